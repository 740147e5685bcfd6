//! One page that needs nothing else: no script, no font, no request. The template escapes
//! whatever comes from the repository.

use askama::Template;

use super::diagram::{Diagram, ROW};
use super::findings::{FindingRow, shown_in_full};
use super::{ExposureRow, Report};
use crate::base::console::count;
use crate::base::printable::printable;

/// A page with more rows than this helps nobody; JSON has them all.
const MOST_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "audit.html")]
struct Page<'r> {
    report: &'r Report,
    diagram: Diagram<'r>,
    rules: Vec<RuleFindings<'r>>,
    exposures: &'r [ExposureRow],
}

struct RuleFindings<'r> {
    full: &'r [FindingRow],
    listed: &'r [FindingRow],
    left_out: usize,
}

impl Report {
    pub(crate) fn html(&self) -> askama::Result<String> {
        let runs = self
            .findings
            .chunk_by(|a, b| (a.rule, a.severity) == (b.rule, b.severity));
        let page = Page {
            report: self,
            diagram: Diagram::of(self),
            rules: runs.map(RuleFindings::new).collect(),
            exposures: &self.exposures[..self.exposures.len().min(MOST_ROWS)],
        };
        Ok(page
            .render()?
            .split('\n')
            .map(|line| printable(line) + "\n")
            .collect())
    }
}

impl<'r> RuleFindings<'r> {
    fn new(rows: &'r [FindingRow]) -> Self {
        let in_full = rows.first().map_or(0, |row| shown_in_full(row.severity));
        let (full, rest) = rows.split_at(rows.len().min(in_full));
        let (listed, left_out) = rest.split_at(rest.len().min(MOST_ROWS));
        let left_out = left_out.len();
        Self {
            full,
            listed,
            left_out,
        }
    }
}

impl Page<'_> {
    fn tone(&self) -> &'static str {
        let summary = &self.report.summary;
        match summary.exposed + summary.errors {
            0 if summary.warnings == 0 => "good",
            0 => "warning",
            _ => "error",
        }
    }
}
