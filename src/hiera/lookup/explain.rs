//! The record of a lookup: each level and path tried, and what came of it.
//!
//! ```text
//! Level "Roles" (eyaml)
//!   data/roles/db.eyaml: found
//! ```

/// Holds names and paths, and never a value.
#[derive(Debug, Default)]
pub(super) struct Explanation {
    pub(super) lines: Vec<String>,
    depth: usize,
    /// The files that have answered, for each lookup that is under way.
    answers: Vec<Vec<String>>,
}

impl Explanation {
    /// Starts a line and returns its number. Later lines are indented under it until [`Self::close`].
    pub(super) fn open(&mut self, text: &str) -> usize {
        self.lines.push("  ".repeat(self.depth) + text);
        self.depth += 1;
        self.lines.len() - 1
    }

    pub(super) fn begin_lookup(&mut self) {
        self.answers.push(Vec::new());
    }

    pub(super) fn note_answer(&mut self, file: &str, level: &str) {
        if let Some(answers) = self.answers.last_mut() {
            answers.push(format!("{file} (level \"{level}\")"));
        }
    }

    /// Names the winner, or the files that were merged.
    pub(super) fn end_lookup(&mut self) {
        let answers = self.answers.pop().unwrap_or_default();
        let lead = match answers.len() {
            0 => return,
            1 => "Answered by",
            _ => "Merged from",
        };
        let indent = "  ".repeat(self.depth + 1);
        self.lines
            .push(format!("{indent}{lead} {}", answers.join(", ")));
    }

    /// Ends the line that `open` started, with its outcome.
    pub(super) fn close(&mut self, line: usize, outcome: &str) {
        self.depth -= 1;
        if let Some(text) = self.lines.get_mut(line) {
            text.push_str(outcome);
        }
    }
}
