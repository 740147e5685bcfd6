//! The report for a terminal: the answer first, then what to change, the levels and the findings.

mod findings;
mod levels;

use super::Report;
use super::exposures::{self, place_of};
use crate::access::{BlastRadius, Exposure, Verdict};
use crate::base::console::count;
use crate::base::page::{BOLD, Cell, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::base::printable::printable;

/// A list that is only part of the answer stops after this many rows.
const MOST_ROWS: usize = 10;

pub(crate) struct Layout {
    /// The terminal's columns. None leaves every line whole.
    pub(crate) width: Option<usize>,
    /// Nothing is folded.
    pub(crate) is_whole: bool,
}

impl Report<'_> {
    /// With colours, which the caller strips if it must.
    pub(crate) fn text(&self, layout: &Layout) -> String {
        let page = &mut Page::new(layout.width);
        let most_rows = if layout.is_whole {
            usize::MAX
        } else {
            MOST_ROWS
        };
        if let Some(node) = &self.node {
            blast_radius(page, node);
        }
        self.write_verdict(page);
        self.write_new_exposures(page, most_rows);
        self.write_undecided(page, most_rows);
        self.write_changes(page);
        if self.base.is_none() {
            levels::write(page, &self.levels);
        }
        findings::write(page, self.current_findings(), layout.is_whole);
        self.write_ending(page);
        std::mem::take(&mut page.text)
    }

    fn write_verdict(&self, page: &mut Page) {
        let style = match self.summary.verdict {
            Verdict::Exposed => RED,
            Verdict::Safe if self.is_all_clear() => GREEN.bold(),
            _ => YELLOW.bold(),
        };
        page.blank_line();
        if let Some(news) = self.news() {
            page.paragraph("", &news, BOLD);
        }
        page.paragraph("", &self.headline(), style);
        for sentence in self.details() {
            page.paragraph("", &sentence, PLAIN);
        }
        if self.base.is_none() && !self.findings.is_empty() {
            page.paragraph("", &format!("Findings: {}.", self.tally()), PLAIN);
        }
    }

    fn write_new_exposures(&self, page: &mut Page, most_rows: usize) {
        let new = exposures::by_secret(&self.exposures).filter(|it| it.is_new);
        let new = Vec::from_iter(new.map(|it| it.example));
        let Some(first) = new.first() else {
            return;
        };
        page.heading("Newly exposed");
        let row = |exposure: &&Exposure| {
            let [place, key] = secret_cells(exposure);
            let level = format!("level \"{}\"", self.level_name(exposure.level));
            [
                place,
                key,
                (exposure.status.to_string(), RED),
                (level, PLAIN),
            ]
        };
        let rows = Vec::from_iter(new.iter().take(most_rows).map(row));
        page.text.extend(page.table(&rows));
        and_more(page, new.len() - rows.len());
        let replay = printable(&self.analysis.replay(first));
        page.text += &format!("  {DIM}replay: {replay}{DIM:#}\n");
    }

    fn write_undecided(&self, page: &mut Page, most_rows: usize) {
        let rows = Vec::from_iter(self.undecided.iter().filter(|row| row.new != Some(false)));
        if rows.is_empty() {
            return;
        }
        page.heading("Neither proved nor ruled out");
        for row in rows.iter().take(most_rows) {
            let accepted = if row.is_accepted { " (ignored)" } else { "" };
            let text = format!("{}:{}: {}{accepted}", row.file, row.line, row.reason);
            page.paragraph("  - ", &text, PLAIN);
            if !row.has_finding {
                page.paragraph("    help: ", &row.help, PLAIN);
            }
        }
        and_more(page, rows.len().saturating_sub(most_rows));
    }

    fn write_changes(&self, page: &mut Page) {
        for (number, change) in (1..).zip(self.changes()) {
            if number == 1 {
                page.heading("Start here");
            }
            let at = &change.first.at;
            let title = format!("{}:{}: {}", at.file, at.line, change.title());
            page.paragraph(&format!("  {number}. "), &title, PLAIN);
            page.paragraph("     ", &change.first.help, DIM);
        }
    }

    /// The last lines of a long report are all that a log shows.
    fn write_ending(&self, page: &mut Page) {
        page.blank_line();
        if let Some(first) = self.current_findings().next() {
            let hint = format!("For more on a rule: eyaml audit --explain {}", first.rule);
            page.paragraph("", &hint, DIM);
        }
        let verdict = match (self.summary.verdict, self.way_without_a_lie()) {
            (Verdict::Exposed, _) => format!("{} exposed", count(self.summary.exposed, "secret")),
            (Verdict::Undecided, _) => "Undecided, since not everything could be analysed".into(),
            (Verdict::Safe, Some(way)) => format!("No exposure by lying, but {way}"),
            (Verdict::Safe, None) => "No exposure".into(),
        };
        let mut sentences = vec![format!("{verdict}; {}.", self.tally())];
        sentences.extend(self.news().into_iter().chain(self.skipped()));
        page.paragraph("", &sentences.join(" "), BOLD);
    }
}

fn and_more(page: &mut Page, more: usize) {
    if more > 0 {
        page.paragraph("  ", &format!("and {more} more, which -v shows"), DIM);
    }
}

fn secret_cells(exposure: &Exposure) -> [Cell; 2] {
    let secret = &exposure.secret;
    [
        (format!("  {}", place_of(secret)), PLAIN),
        (secret.key_text(), PLAIN),
    ]
}

/// Every secret is named whole, since each must be changed.
fn blast_radius(page: &mut Page, node: &BlastRadius) {
    let (given, taken) = (node.by_certificate.len(), node.by_lying.len());
    let at_least = if node.caveats.is_empty() {
        ""
    } else {
        "at least "
    };
    let total = count(given + taken, "secret");
    page.heading(&format!(
        "After a break-in on {}, change {at_least}{total}",
        node.certname
    ));
    for caveat in &node.caveats {
        page.paragraph("", caveat, YELLOW);
    }
    let whole = Page::new(None);

    page.paragraph(
        "",
        &format!("Its certificate alone gives {}", count(given, "secret")),
        PLAIN,
    );
    let secrets = node.by_certificate.iter().map(|it| &it.secret);
    let rows = secrets.map(|it| {
        [
            (format!("  {}", place_of(it)), PLAIN),
            (it.key_text(), PLAIN),
        ]
    });
    page.text.extend(whole.table(&Vec::from_iter(rows)));

    page.paragraph("", &format!("Lying adds {}", count(taken, "secret")), PLAIN);
    let rows = node.by_lying.iter().map(|exposure| {
        let [place, key] = secret_cells(exposure);
        [place, key, (exposure.status.to_string(), DIM)]
    });
    page.text.extend(whole.table(&Vec::from_iter(rows)));
}
