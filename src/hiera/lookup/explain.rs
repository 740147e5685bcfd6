//! The record of a lookup: each level and path tried, and what came of it.

/// Holds names and paths, and never a value.
#[derive(Debug, Default)]
pub(crate) struct Explanation {
    pub(crate) lines: Vec<String>,
    depth: usize,
}

impl Explanation {
    /// Starts a line, under which the following ones are indented until [`Self::close`].
    pub(super) fn open(&mut self, text: &str) -> usize {
        self.lines.push("  ".repeat(self.depth) + text);
        self.depth += 1;
        self.lines.len() - 1
    }

    /// Ends the line that `open` started, with its outcome.
    pub(super) fn close(&mut self, line: usize, outcome: &str) {
        self.depth -= 1;
        if let Some(text) = self.lines.get_mut(line) {
            text.push_str(outcome);
        }
    }
}
