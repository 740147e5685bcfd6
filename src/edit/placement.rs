//! The edits that could put a value at a key path, best first.
//!
//! These are proposals. The caller parses each and takes the first that means what it should.

use super::address::{Address, Obstacle, Step, starts_a_list};
use super::brackets::Brackets;
use super::spelling::{NewValue, Slot, Spelling, spell_key};
use super::style::{FileStyle, Form, Output};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::value::Value;
use crate::token;
use crate::yaml::{Document, Kind, NodeId, Segment, Style, Syntax};

pub(super) type Edits = Vec<(Span, Vec<u8>)>;

pub(super) fn proposals(
    address: &Address<'_>,
    value: &NewValue<'_>,
    style: &FileStyle,
) -> Result<Vec<Edits>, Diagnostic> {
    Placement {
        address,
        source: address.source,
        document: address.document,
        steps: &address.steps,
        value,
        style,
    }
    .proposals()
}

struct Placement<'a> {
    address: &'a Address<'a>,
    source: &'a Source,
    document: &'a Document,
    steps: &'a [Step],
    value: &'a NewValue<'a>,
    style: &'a FileStyle,
}

impl Placement<'_> {
    fn proposals(&self) -> Result<Vec<Edits>, Diagnostic> {
        let rest = self
            .address
            .key
            .segments()
            .get(self.steps.len()..)
            .unwrap_or_default();
        let Some(id) = self
            .steps
            .last()
            .map(|step| step.value)
            .or(self.document.root())
        else {
            return Ok(self.insertions(self.source.bytes().len(), 0, rest, false));
        };
        let line = self.address.line(id);
        let obstacle = match (&self.document.node(id).kind, rest.first()) {
            (Kind::Map { pairs, .. }, None) if !pairs.is_empty() => Obstacle::NotScalar(line),
            (Kind::List { items, .. }, None) if !items.is_empty() => Obstacle::NotScalar(line),
            (_, None) => return Ok(self.replacements(id)),
            (Kind::Alias(target), _) => Obstacle::Shared(self.address.line(*target)),
            (Kind::Scalar { .. }, _) if self.document.value(id) != Value::Null => {
                Obstacle::UnderScalar(line)
            }
            (Kind::Scalar { .. }, _) => {
                let in_brackets = self.brackets().in_place_of(id, rest);
                return Ok([self.in_place_of(id, rest), in_brackets].concat());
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
        if self.document.syntax() == Syntax::Json {
            return Slot::Json;
        }
        let Some(step) = self.steps.last() else {
            return Slot::Block(0);
        };
        match self.document.node(step.parent).kind {
            Kind::Map { flow: true, .. } | Kind::List { flow: true, .. } => Slot::Flow,
            _ => {
                let first = self
                    .document
                    .content_span(step.parent, self.source.bytes())
                    .start;
                Slot::Block(self.source.position(first).column - 1)
            }
        }
    }

    fn replacements(&self, id: NodeId) -> Vec<Edits> {
        let node = self.document.node(id);
        let mut head = self.document.content_span(id, self.source.bytes());
        let old_text = self.source.slice(head);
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
        let below = line_end(self.source, head.end);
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
                let mut lines = spelling.below(self.source.newline());
                if !lines.is_empty() && below.end == self.source.bytes().len() {
                    lines.extend(self.source.newline().bytes());
                }
                let first = if head.range().is_empty() || spelling.head.is_empty() {
                    (
                        with_spaces_before(self.source, head),
                        after_a_space(&spelling),
                    )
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
        let Slot::Block(column) = self.slot() else {
            return Vec::new();
        };
        let mut old = with_spaces_before(
            self.source,
            self.document.content_span(id, self.source.bytes()),
        );
        let line = self.source.line_span(old.start);
        if !old.range().is_empty()
            && self.source.slice(line).trim_ascii() == self.source.slice(old).trim_ascii()
        {
            old = line;
        }
        let (at, indent) = if self.steps.is_empty() {
            (self.document.end(), 0)
        } else {
            (
                self.source.line_span(old.end.saturating_sub(1)).end,
                column + self.style.step,
            )
        };
        let is_list = !self.steps.is_empty() && rest.first().is_some_and(starts_a_list);
        let insertions = self
            .insertions(at.max(old.end), indent, rest, is_list)
            .into_iter();
        insertions
            .map(|insertion| [vec![(old, Vec::new())], insertion].concat())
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
        let whole = self.document.node(parent).span;
        if flow {
            let prefers_lines = self.steps.is_empty()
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
            let in_brackets = self.brackets().additions(whole, last, rest, is_list);
            return [lines, in_brackets].concat();
        }
        let first = self
            .document
            .content_span(parent, self.source.bytes())
            .start;
        let content_end = whole.start + self.source.slice(whole).trim_ascii_end().len();
        // A block at the very end with no newline would gain one, so a key may have to go first.
        let places = [
            self.steps.is_empty().then(|| self.document.end()),
            Some(self.source.line_span(content_end.saturating_sub(1)).end),
            Some(whole.end),
            Some(
                self.source
                    .line_span(first)
                    .start
                    .max(self.source.text_start()),
            ),
        ];
        let indent = self.source.position(first).column - 1;
        let at_each = |at| self.insertions(at, indent, rest, is_list);
        places.into_iter().flatten().flat_map(at_each).collect()
    }

    /// Whole lines for a new entry, nested as deep as the path goes.
    fn insertions(
        &self,
        at: usize,
        mut indent: usize,
        path: &[Segment],
        mut is_list: bool,
    ) -> Vec<Edits> {
        let newline = self.source.newline();
        let mut keys = String::new();
        if !matches!(
            self.source
                .slice(Span::new(self.source.text_start(), at))
                .last(),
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

    fn brackets(&self) -> Brackets<'_> {
        Brackets {
            source: self.source,
            document: self.document,
            value: self.value,
            style: self.style,
            slot: match self.slot() {
                Slot::Json => Slot::Json,
                Slot::Block(_) | Slot::Flow => Slot::Flow,
            },
            is_root: self.steps.is_empty(),
        }
    }
}

fn after_a_space(spelling: &Spelling) -> Vec<u8> {
    if spelling.head.is_empty() {
        Vec::new()
    } else {
        [b" ", &spelling.head[..]].concat()
    }
}

pub(super) fn with_spaces_before(source: &Source, span: Span) -> Span {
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
