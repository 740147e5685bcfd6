//! The ways in which a token could be written at a key path, best first.
//!
//! These are proposals. The caller parses each and takes the first that means what it should.

use super::address::{Address, Obstacle, PathError, starts_a_list};
use crate::base::source::{Source, Span};
use crate::base::value::Value;
use crate::token::{self, Ciphertext};
use crate::yaml::{self, Kind, NodeId, Segment, Style};

pub(super) type Edits = Vec<(Span, Vec<u8>)>;

/// Puppet drops one line ending from a decrypted string. A `>` block supplies one to drop;
/// so does an escape inside quotes, where a block can't stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    Folded,
    Quoted(&'static str, &'static str),
}

const FORMS: [Form; 5] = [
    Form::Plain,
    Form::Folded,
    Form::Quoted("\"", "\""),
    Form::Quoted("\"", "\\n\""),
    Form::Quoted("\"", "\\r\""),
];

pub(super) struct Speller<'a> {
    pub(super) address: &'a Address<'a>,
    pub(super) ciphertext: &'a Ciphertext,
}

impl Speller<'_> {
    pub(super) fn proposals(&self) -> Result<Vec<Edits>, PathError> {
        let Address {
            document,
            steps,
            key,
            source,
        } = self.address;
        let rest = &key.segments()[steps.len()..];
        let Some(id) = steps.last().map(|step| step.value).or(document.root()) else {
            let end = source.bytes().len();
            return Ok(FORMS
                .map(|form| self.insertion(end, 0, rest, false, form))
                .into());
        };
        let (line, blocked) = (self.address.line(id), |obstacle| {
            Err(self.address.blocked(obstacle))
        });
        match (&document.node(id).kind, rest.first()) {
            (Kind::Map { pairs, .. }, None) if !pairs.is_empty() => {
                blocked(Obstacle::NotScalar(line))
            }
            (Kind::List { items, .. }, None) if !items.is_empty() => {
                blocked(Obstacle::NotScalar(line))
            }
            (_, None) => Ok(self.replacements(id)),
            (Kind::Alias(target), _) => blocked(Obstacle::Shared(self.address.line(*target))),
            (Kind::Scalar { .. }, _) if document.value(id) != Value::Null => {
                blocked(Obstacle::UnderScalar(line))
            }
            (Kind::Scalar { .. }, _) => Ok(self.under_null(id, rest)),
            (Kind::List { items, .. }, Some(next))
                if *next != Segment::Index(items.len() as i64) =>
            {
                blocked(Obstacle::BadIndex(line, items.len()))
            }
            (Kind::List { items, flow }, _) => {
                Ok(self.additions(id, items.last().copied(), *flow, rest, true))
            }
            (Kind::Map { pairs, flow }, _) => {
                Ok(self.additions(id, pairs.last().map(|pair| pair.value), *flow, rest, false))
            }
        }
    }

    /// The text on the key's line, and the lines below it.
    fn render(&self, form: Form, indent: usize) -> (Vec<u8>, Vec<u8>) {
        let line = self.ciphertext.to_string();
        match form {
            Form::Plain => (line.into(), Vec::new()),
            Form::Quoted(open, close) => (format!("{open}{line}{close}").into(), Vec::new()),
            Form::Folded => {
                let separator =
                    format!("{}{:indent$}", self.address.source.newline(), "").into_bytes();
                (
                    ">".into(),
                    [&separator[..], &token::wrap(self.ciphertext, &separator)].concat(),
                )
            }
        }
    }

    fn replacements(&self, id: NodeId) -> Vec<Edits> {
        let Address {
            document, source, ..
        } = self.address;
        let node = document.node(id);
        let mut head = document.content_span(id, source.bytes());
        let mut proposals = Vec::new();
        if let [old] = &token::scan(source.slice(head)).tokens[..] {
            let span = Span::new(head.start + old.span.start, head.start + old.span.end);
            proposals.push(vec![(
                span,
                old.respell(source.slice(head), self.ciphertext),
            )]);
        }
        let style = match node.kind {
            Kind::Scalar { style, .. } => style,
            _ => Style::Plain,
        };
        let content_end = head.start + source.slice(head).trim_ascii_end().len();
        if style.is_block() {
            head.end = head.start
                + source
                    .slice(head)
                    .iter()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .count();
        }
        let below = line_end(source, head.end);
        let below = Span::new(below, content_end.max(below));
        let own_form = match style {
            Style::SingleQuoted => Some(Form::Quoted("'", "'")),
            Style::DoubleQuoted => Some(Form::Quoted("\"", "\"")),
            Style::Folded | Style::Literal => Some(Form::Folded),
            Style::Plain => None,
        };
        // A tag such as `!!binary` would change the token's meaning, so it may have to go.
        let heads = [
            Some(head),
            node.tag
                .as_ref()
                .map(|_| Span::new(node.span.start, head.end)),
        ];
        for head in heads.into_iter().flatten() {
            for form in own_form.into_iter().chain(FORMS) {
                let (mut first, mut lines) = self.render(form, self.child_indent());
                if head.range().is_empty() {
                    first.insert(0, b' ');
                }
                if form == Form::Folded && below.end == source.bytes().len() {
                    lines.extend(source.newline().bytes());
                }
                proposals.push(vec![(head, first), (below, lines)]);
            }
        }
        proposals
    }

    fn under_null(&self, id: NodeId, rest: &[Segment]) -> Vec<Edits> {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        let null = document.content_span(id, source.bytes());
        let at = if steps.is_empty() {
            document.end()
        } else {
            source.line_span(null.end).end
        };
        let is_list = !steps.is_empty() && rest.first().is_some_and(starts_a_list);
        let spaces = source
            .slice(Span::new(0, null.start))
            .iter()
            .rev()
            .take_while(|&&byte| byte == b' ')
            .count();
        let removal = (Span::new(null.start - spaces, null.end), Vec::new());
        let block = |form| {
            [
                vec![removal.clone()],
                self.insertion(at.max(null.end), self.child_indent(), rest, is_list, form),
            ]
            .concat()
        };
        let flow = |form| vec![(null, [b" ", &self.flow_value(rest, form)[..]].concat())];
        FORMS
            .map(block)
            .into_iter()
            .chain(FORMS.map(flow))
            .collect()
    }

    fn additions(
        &self,
        parent: NodeId,
        last: Option<NodeId>,
        flow: bool,
        rest: &[Segment],
        is_list: bool,
    ) -> Vec<Edits> {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        let whole = document.node(parent).span;
        if flow {
            let at = last.map_or(whole.end - 1, |last| document.node(last).span.end);
            let addition = |form| {
                let comma: &[u8] = if last.is_some() { b", " } else { b"" };
                vec![(
                    Span::new(at, at),
                    [comma, &self.flow_entry(rest, is_list, form)].concat(),
                )]
            };
            return FORMS.map(addition).into();
        }
        let first = document.content_span(parent, source.bytes()).start;
        let content_end = whole.start + source.slice(whole).trim_ascii_end().len();
        // A block at the very end with no newline would gain one, so a key may have to go first.
        let places = [
            steps.is_empty().then(|| document.end()),
            Some(source.line_span(content_end.saturating_sub(1)).end),
            Some(whole.end),
            Some(source.line_span(first).start.max(source.text_start())),
        ];
        let indent = source.position(first).column - 1;
        let at_each = |at| FORMS.map(|form| self.insertion(at, indent, rest, is_list, form));
        places.into_iter().flatten().flat_map(at_each).collect()
    }

    /// Whole lines for a new entry, nested as deep as the path goes.
    fn insertion(
        &self,
        at: usize,
        mut indent: usize,
        path: &[Segment],
        mut is_list: bool,
        form: Form,
    ) -> Edits {
        let source = self.address.source;
        let newline = source.newline();
        let mut text = String::new();
        if at > source.text_start() && !matches!(source.bytes()[at - 1], b'\n' | b'\r') {
            text += newline;
        }
        for (depth, segment) in path.iter().enumerate() {
            if depth > 0 {
                text += newline;
                is_list = starts_a_list(segment);
            }
            let lead = if is_list {
                "-".into()
            } else {
                key_text(segment) + ":"
            };
            text += &format!("{:indent$}{lead}", "");
            indent += 2;
        }
        let (first, lines) = self.render(form, indent);
        vec![(
            Span::new(at, at),
            [text.as_bytes(), b" ", &first, &lines, newline.as_bytes()].concat(),
        )]
    }

    fn flow_entry(&self, path: &[Segment], is_list: bool, form: Form) -> Vec<u8> {
        let Some((segment, rest)) = path.split_first() else {
            return Vec::new();
        };
        let key = if is_list {
            String::new()
        } else {
            key_text(segment) + ": "
        };
        [key.into_bytes(), self.flow_value(rest, form)].concat()
    }

    fn flow_value(&self, path: &[Segment], form: Form) -> Vec<u8> {
        match path.first().map(starts_a_list) {
            None => self.render(form, 0).0,
            Some(true) => [b"[", &self.flow_entry(path, true, form)[..], b"]"].concat(),
            Some(false) => [b"{", &self.flow_entry(path, false, form)[..], b"}"].concat(),
        }
    }

    /// The indentation for lines that belong to the last step's value.
    fn child_indent(&self) -> usize {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        steps.last().map_or(0, |step| {
            let first = document.content_span(step.parent, source.bytes()).start;
            source.position(first).column + 1
        })
    }
}

fn key_text(segment: &Segment) -> String {
    match segment {
        Segment::Index(number) => number.to_string(),
        Segment::Key(name) => yaml::inline_text(name).to_string(),
    }
}

/// Where the line round a byte ends, before its line ending.
pub(super) fn line_end(source: &Source, at: usize) -> usize {
    let line = source.line_span(at);
    let ending = source
        .slice(line)
        .iter()
        .rev()
        .take_while(|byte| b"\r\n".contains(byte));
    (line.end - ending.count()).max(at)
}
