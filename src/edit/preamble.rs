//! The lines of advice at the top of the editor's buffer.

use std::collections::HashSet;

use crate::base::source::{Source, Span};
use crate::token::Tag;

const PREFIX: &[u8] = b"# |";

pub(super) struct Preamble {
    lines: Vec<String>,
}

impl Preamble {
    pub(super) fn none() -> Self {
        Self { lines: Vec::new() }
    }

    pub(super) fn new(method: &Tag) -> Self {
        let lines = [
            "This is eyaml edit. These lines will not be saved.",
            "",
            "Change a secret between the brackets of its marker, and leave its number as it is.",
            "To add a secret, or to replace an encrypted value, write a marker of this form below:",
            &format!("  DEC::{method}[]!"),
            "All that is between the brackets is the secret, indentation included.",
        ];
        let lines = lines
            .iter()
            .map(|line| format!("# | {line}").trim_end().into());
        Self {
            lines: lines.collect(),
        }
    }

    pub(super) fn text(&self, newline: &str) -> String {
        self.lines.iter().flat_map(|line| [line, newline]).collect()
    }

    /// The lines to drop from a saved buffer: ours wherever they have been moved, and what
    /// has become of them at the top. The file's own `# |` comments stay.
    pub(super) fn find(&self, buffer: &Source, start: usize, original: &Source) -> Vec<Span> {
        let lines_of = |source: &Source, mut at: usize| {
            let spans = std::iter::from_fn(|| {
                let line = Span::new(at, source.line_span(at).end);
                at = line.end;
                (line.start < line.end).then_some(line)
            });
            Vec::from_iter(spans.filter(|&line| source.slice(line).starts_with(PREFIX)))
        };
        if self.lines.is_empty() {
            return Vec::new();
        }
        let own = lines_of(original, original.text_start());
        let own: HashSet<_> = own
            .into_iter()
            .map(|line| original.slice(line).trim_ascii_end())
            .collect();
        let mut ours: HashSet<_> = self.lines.iter().map(String::as_bytes).collect();
        let mut top = start;
        let mut lines = lines_of(buffer, start);
        lines.retain(|&line| {
            let text = buffer.slice(line).trim_ascii_end();
            let is_ours = ours.remove(text)
                || line.start == top
                    && !own.contains(text)
                    && !text.windows(4).any(|w| w == b"DEC(");
            if is_ours && line.start == top {
                top = line.end;
            }
            is_ours
        });
        lines
    }
}
