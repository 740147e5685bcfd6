//! The edits that could put a value inside brackets: in JSON, or in YAML's `{...}` and `[...]`.

use super::address::starts_a_list;
use super::placement::{Edits, with_spaces_before};
use super::spelling::{NewValue, Slot, spell_key};
use super::style::FileStyle;
use crate::base::source::{Source, Span};
use crate::yaml::{Document, NodeId, Segment};

pub(super) struct Brackets<'a> {
    pub(super) source: &'a Source,
    pub(super) document: &'a Document,
    pub(super) value: &'a NewValue<'a>,
    pub(super) style: &'a FileStyle,
    /// [`Slot::Json`] or [`Slot::Flow`].
    pub(super) slot: Slot,
    /// They are the file's outermost ones.
    pub(super) is_root: bool,
}

impl Brackets<'_> {
    /// New brackets in place of a null.
    pub(super) fn in_place_of(&self, id: NodeId, rest: &[Segment]) -> Vec<Edits> {
        let null = with_spaces_before(
            self.source,
            self.document.content_span(id, self.source.bytes()),
        );
        let values = self.values(rest).into_iter();
        values
            .map(|value| vec![(null, [b" ", &value[..]].concat())])
            .collect()
    }

    /// A new entry after the last one, whose first and last node are `last`.
    pub(super) fn additions(
        &self,
        brackets: Span,
        last: Option<(NodeId, NodeId)>,
        rest: &[Segment],
        is_list: bool,
    ) -> Vec<Edits> {
        let (is_json, newline) = (self.slot == Slot::Json, self.source.newline());
        let (span, before, after) = match last {
            Some((first, last)) => {
                let (start, end) = (
                    self.document.node(first).span.start,
                    self.document.node(last).span.end,
                );
                let indent = self
                    .source
                    .slice(Span::new(self.source.line_span(start).start, start));
                let before = if is_json && indent.trim_ascii().is_empty() {
                    [b",", newline.as_bytes(), indent].concat()
                } else {
                    ", ".into()
                };
                (Span::new(end, end), before, "")
            }
            None => {
                let closing = brackets.end.saturating_sub(1);
                if is_json && self.is_root {
                    let blank = self
                        .source
                        .slice(Span::new(0, closing))
                        .trim_ascii_end()
                        .len();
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
        let entries = self.entries(rest, is_list).into_iter();
        entries
            .map(|entry| vec![(span, [&before, &entry, after.as_bytes()].concat())])
            .collect()
    }

    fn entries(&self, path: &[Segment], is_list: bool) -> Vec<Vec<u8>> {
        let Some((segment, rest)) = path.split_first() else {
            return Vec::new();
        };
        let key = if is_list {
            String::new()
        } else {
            spell_key(segment, self.slot) + ": "
        };
        let values = self.values(rest).into_iter();
        values
            .map(|value| [key.as_bytes(), &value].concat())
            .collect()
    }

    fn values(&self, path: &[Segment]) -> Vec<Vec<u8>> {
        let Some(is_list) = path.first().map(starts_a_list) else {
            let spellings = self.value.spellings(self.slot, self.style, None);
            return spellings
                .into_iter()
                .map(|spelling| spelling.head)
                .collect();
        };
        let (open, close) = if is_list { (b"[", b"]") } else { (b"{", b"}") };
        let entries = self.entries(path, is_list).into_iter();
        entries
            .map(|entry| [open, &entry[..], close].concat())
            .collect()
    }
}
