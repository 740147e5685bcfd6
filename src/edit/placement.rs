//! The edits that could put a value at a key path, best first.
//!
//! These are proposals. The caller parses each and takes the first that means what it should.

use super::address::{Address, Obstacle, starts_a_list};
use super::spelling::{NewValue, Slot, Spelling, spell_key};
use super::style::{FileStyle, Form, Output};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::value::Value;
use crate::token;
use crate::yaml::{Kind, NodeId, Segment, Style, Syntax};

pub(super) type Edits = Vec<(Span, Vec<u8>)>;

pub(super) fn proposals(
    address: &Address<'_>,
    value: &NewValue<'_>,
    style: &FileStyle,
) -> Result<Vec<Edits>, Diagnostic> {
    Placement {
        address,
        value,
        style,
    }
    .proposals()
}

struct Placement<'a> {
    address: &'a Address<'a>,
    value: &'a NewValue<'a>,
    style: &'a FileStyle,
}

impl Placement<'_> {
    fn proposals(&self) -> Result<Vec<Edits>, Diagnostic> {
        let Address {
            document,
            steps,
            key,
            source,
        } = self.address;
        let rest = key.segments().get(steps.len()..).unwrap_or_default();
        let Some(id) = steps.last().map(|step| step.value).or(document.root()) else {
            return Ok(self.insertions(source.bytes().len(), 0, rest, false));
        };
        let line = self.address.line(id);
        let obstacle = match (&document.node(id).kind, rest.first()) {
            (Kind::Map { pairs, .. }, None) if !pairs.is_empty() => Obstacle::NotScalar(line),
            (Kind::List { items, .. }, None) if !items.is_empty() => Obstacle::NotScalar(line),
            (_, None) => return Ok(self.replacements(id)),
            (Kind::Alias(target), _) => Obstacle::Shared(self.address.line(*target)),
            (Kind::Scalar { .. }, _) if document.value(id) != Value::Null => {
                Obstacle::UnderScalar(line)
            }
            (Kind::Scalar { .. }, _) => {
                return Ok([self.in_place_of(id, rest), self.in_brackets(id, rest)].concat());
            }
            (Kind::List { items, .. }, Some(next))
                if *next != Segment::Index(items.len() as i64) =>
            {
                Obstacle::BadIndex(line, items.len())
            }
            (Kind::List { items, flow }, _) => {
                let last = items.last().map(|&item| (item, item));
                return Ok(self.additions(id, last, *flow, rest, true));
            }
            (Kind::Map { pairs, flow }, _) => {
                let last = pairs.last().map(|pair| (pair.key, pair.value));
                return Ok(self.additions(id, last, *flow, rest, false));
            }
        };
        Err(self.address.blocked(obstacle))
    }

    /// Where the value at the end of the steps stands.
    fn slot(&self) -> Slot {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        if document.syntax() == Syntax::Json {
            return Slot::Json;
        }
        let Some(step) = steps.last() else {
            return Slot::Block(0);
        };
        match document.node(step.parent).kind {
            Kind::Map { flow: true, .. } | Kind::List { flow: true, .. } => Slot::Flow,
            _ => {
                let first = document.content_span(step.parent, source.bytes()).start;
                Slot::Block(source.position(first).column - 1)
            }
        }
    }

    fn replacements(&self, id: NodeId) -> Vec<Edits> {
        let Address {
            document, source, ..
        } = self.address;
        let node = document.node(id);
        let mut head = document.content_span(id, source.bytes());
        let old_text = source.slice(head);
        let (style, text) = match &node.kind {
            Kind::Scalar { style, text } => (*style, &**text),
            _ => (Style::Plain, ""),
        };
        let mut proposals = Vec::new();
        if let NewValue::Token(ciphertext, _) = self.value
            && let [old] = &token::scan(old_text).tokens[..]
            && self
                .style
                .asked
                .is_none_or(|asked| (asked == Output::Block) == style.is_block())
        {
            let span = Span::new(head.start + old.span.start, head.start + old.span.end);
            proposals.push(vec![(span, old.respell(old_text, ciphertext))]);
        }

        let content_end = head.start + old_text.trim_ascii_end().len();
        if style.is_block() {
            head.end = head.start
                + old_text
                    .iter()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .count();
        }
        let below = line_end(source, head.end);
        let below = Span::new(below, content_end.max(below));
        // A tag such as `!!binary` would change the value's meaning, so it may have to go.
        let with_tag = node
            .tag
            .as_ref()
            .map(|_| Span::new(node.span.start, head.end));
        for head in [Some(head), with_tag].into_iter().flatten() {
            for spelling in
                self.value
                    .spellings(self.slot(), self.style, Some(Form::of(style, text)))
            {
                let mut lines = spelling.below(source.newline());
                if !lines.is_empty() && below.end == source.bytes().len() {
                    lines.extend(source.newline().bytes());
                }
                let first = if head.range().is_empty() || spelling.head.is_empty() {
                    (with_spaces_before(source, head), after_a_space(&spelling))
                } else {
                    (head, spelling.head)
                };
                proposals.push(vec![first, (below, lines)]);
            }
        }
        proposals
    }

    /// Whole lines in place of a null, or of empty brackets.
    fn in_place_of(&self, id: NodeId, rest: &[Segment]) -> Vec<Edits> {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        let Slot::Block(column) = self.slot() else {
            return Vec::new();
        };
        let mut old = with_spaces_before(source, document.content_span(id, source.bytes()));
        let line = source.line_span(old.start);
        if !old.range().is_empty()
            && source.slice(line).trim_ascii() == source.slice(old).trim_ascii()
        {
            old = line;
        }
        let (at, indent) = if steps.is_empty() {
            (document.end(), 0)
        } else {
            (
                source.line_span(old.end.saturating_sub(1)).end,
                column + self.style.step,
            )
        };
        let is_list = !steps.is_empty() && rest.first().is_some_and(starts_a_list);
        let insertions = self
            .insertions(at.max(old.end), indent, rest, is_list)
            .into_iter();
        insertions
            .map(|insertion| [vec![(old, Vec::new())], insertion].concat())
            .collect()
    }

    /// New brackets in place of a null.
    fn in_brackets(&self, id: NodeId, rest: &[Segment]) -> Vec<Edits> {
        let Address {
            document, source, ..
        } = self.address;
        let null = with_spaces_before(source, document.content_span(id, source.bytes()));
        let values = self.flow_values(rest).into_iter();
        values
            .map(|value| vec![(null, [b" ", &value[..]].concat())])
            .collect()
    }

    /// `last` is the first and the last node of the parent's last entry.
    fn additions(
        &self,
        parent: NodeId,
        last: Option<(NodeId, NodeId)>,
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
            let prefers_lines = steps.is_empty()
                || matches!(self.value, NewValue::Data(..))
                || self
                    .style
                    .forms(None)
                    .first()
                    .is_some_and(|form| form.is_block());
            let lines = if last.is_none() && prefers_lines {
                self.in_place_of(parent, rest)
            } else {
                Vec::new()
            };
            return [lines, self.flow_additions(whole, last, rest, is_list)].concat();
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
        let at_each = |at| self.insertions(at, indent, rest, is_list);
        places.into_iter().flatten().flat_map(at_each).collect()
    }

    fn flow_additions(
        &self,
        brackets: Span,
        last: Option<(NodeId, NodeId)>,
        rest: &[Segment],
        is_list: bool,
    ) -> Vec<Edits> {
        let Address {
            document,
            source,
            steps,
            ..
        } = self.address;
        let (is_json, newline) = (self.slot() == Slot::Json, source.newline());
        let (span, before, after) = match last {
            Some((first, last)) => {
                let (start, end) = (
                    document.node(first).span.start,
                    document.node(last).span.end,
                );
                let indent = source.slice(Span::new(source.line_span(start).start, start));
                let before = if is_json && indent.trim_ascii().is_empty() {
                    [b",", newline.as_bytes(), indent].concat()
                } else {
                    ", ".into()
                };
                (Span::new(end, end), before, "")
            }
            None => {
                let closing = brackets.end.saturating_sub(1);
                if is_json && steps.is_empty() {
                    let blank = source.slice(Span::new(0, closing)).trim_ascii_end().len();
                    (
                        Span::new(blank, closing),
                        format!("{newline}  ").into(),
                        newline,
                    )
                } else {
                    (Span::new(closing, closing), Vec::new(), "")
                }
            }
        };
        let entries = self.flow_entries(rest, is_list).into_iter();
        entries
            .map(|entry| vec![(span, [&before, &entry, after.as_bytes()].concat())])
            .collect()
    }

    /// Whole lines for a new entry, nested as deep as the path goes.
    fn insertions(
        &self,
        at: usize,
        mut indent: usize,
        path: &[Segment],
        mut is_list: bool,
    ) -> Vec<Edits> {
        let source = self.address.source;
        let newline = source.newline();
        let mut keys = String::new();
        if !matches!(
            source.slice(Span::new(source.text_start(), at)).last(),
            None | Some(b'\n' | b'\r')
        ) {
            keys += newline;
        }
        for (depth, segment) in path.iter().enumerate() {
            if depth > 0 {
                keys += newline;
                indent += self.style.step;
                is_list = starts_a_list(segment);
            }
            keys += &" ".repeat(indent);
            keys += &if is_list {
                "-".into()
            } else {
                spell_key(segment, Slot::Block(indent)) + ":"
            };
        }
        let entry = |spelling: Spelling| {
            let (head, below) = (after_a_space(&spelling), spelling.below(newline));
            vec![(
                Span::new(at, at),
                [keys.as_bytes(), &head, &below, newline.as_bytes()].concat(),
            )]
        };
        let spellings = self.value.spellings(Slot::Block(indent), self.style, None);
        spellings.into_iter().map(entry).collect()
    }

    fn flow_slot(&self) -> Slot {
        match self.slot() {
            Slot::Json => Slot::Json,
            Slot::Block(_) | Slot::Flow => Slot::Flow,
        }
    }

    fn flow_entries(&self, path: &[Segment], is_list: bool) -> Vec<Vec<u8>> {
        let Some((segment, rest)) = path.split_first() else {
            return Vec::new();
        };
        let key = if is_list {
            String::new()
        } else {
            spell_key(segment, self.flow_slot()) + ": "
        };
        let values = self.flow_values(rest).into_iter();
        values
            .map(|value| [key.as_bytes(), &value].concat())
            .collect()
    }

    fn flow_values(&self, path: &[Segment]) -> Vec<Vec<u8>> {
        let Some(is_list) = path.first().map(starts_a_list) else {
            let spellings = self.value.spellings(self.flow_slot(), self.style, None);
            return spellings
                .into_iter()
                .map(|spelling| spelling.head)
                .collect();
        };
        let (open, close) = if is_list { (b"[", b"]") } else { (b"{", b"}") };
        let entries = self.flow_entries(path, is_list).into_iter();
        entries
            .map(|entry| [open, &entry[..], close].concat())
            .collect()
    }
}

fn after_a_space(spelling: &Spelling) -> Vec<u8> {
    if spelling.head.is_empty() {
        Vec::new()
    } else {
        [b" ", &spelling.head[..]].concat()
    }
}

fn with_spaces_before(source: &Source, span: Span) -> Span {
    let before = source.slice(Span::new(0, span.start)).iter().rev();
    Span::new(
        span.start - before.take_while(|&&byte| byte == b' ').count(),
        span.end,
    )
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
