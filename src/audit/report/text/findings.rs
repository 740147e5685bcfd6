//! The findings, file by file. A rule's first few are shown in rustc's style, and the next few
//! get a line each.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use indexmap::IndexMap;
use textwrap::core::display_width;

use crate::audit::Severity;
use crate::audit::report::findings::{FindingRow, Site};
use crate::audit::report::outline::{self, Entry, Tier};
use crate::base::page::{DIM, PLAIN, Page, RED, YELLOW};
use crate::base::printable::printable;

/// What the gutter and `= note: ` take, at most.
const MARGIN: usize = 13;

pub(super) fn write<'r>(
    page: &mut Page,
    rows: impl Iterator<Item = &'r FindingRow>,
    is_whole: bool,
) {
    let mut left_out = IndexMap::<_, usize>::new();
    for file in outline::by_file(rows) {
        let mut has_heading = false;
        for entry in &file.entries {
            let tier = if is_whole { Tier::Full } else { entry.tier };
            if tier != Tier::Folded && !std::mem::replace(&mut has_heading, true) {
                page.heading(&format!("── {}", file.name));
            }
            match tier {
                Tier::Full => page.text += &(in_full(page, entry) + "\n\n"),
                Tier::Brief => in_brief(page, entry.row),
                Tier::Folded => *left_out.entry(entry.row.rule).or_default() += entry.findings(),
            }
        }
    }
    if !left_out.is_empty() {
        let counts = left_out
            .iter()
            .map(|(rule, more)| format!("{more} more of {rule}"));
        let counts = Vec::from_iter(counts).join(", ");
        page.blank_line();
        page.paragraph("", &format!("Not shown: {counts}. -v shows them all."), DIM);
    }
}

fn in_brief(page: &mut Page, row: &FindingRow) {
    let style = match row.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => DIM,
    };
    let lead = format!("{style}{}{style:#}", row.severity);
    let text = format!("{lead}[{}]: ", row.rule);
    page.paragraph(
        &text,
        &format!("line {}: {}", row.at.line, row.message),
        PLAIN,
    );
}

fn in_full(page: &Page, entry: &Entry) -> String {
    let row = entry.row;
    let level = match row.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = page.wrapped(
        format!("{}[{}]: ", row.severity, row.rule).len(),
        &row.message,
    );
    let mut elements = site(page, &row.at, AnnotationKind::Primary);
    for related in &row.related {
        elements.extend(site(page, related, AnnotationKind::Context));
    }
    let mut notes = Vec::from_iter(entry.also());
    if !row.trail.is_empty() {
        let step = |it: &Site| format!("\n{}:{}: {}", it.file, it.line, it.label);
        notes.push(format!(
            "the way here:{}",
            String::from_iter(row.trail.iter().map(step))
        ));
    }
    let notes = notes.iter().chain(&row.remarks.notes);
    elements.extend(notes.map(|note| Level::NOTE.message(page.wrapped(MARGIN, note)).into()));
    if let Some(command) = &row.remarks.replay {
        elements.push(
            Level::NOTE
                .message(format!("replay: {}", printable(command)))
                .into(),
        );
    }
    if !row.help.is_empty() {
        elements.push(Level::HELP.message(page.wrapped(MARGIN, &row.help)).into());
    }
    let group = Group::with_title(level.primary_title(title).id(row.rule)).elements(elements);
    Renderer::styled().term_width(page.width).render(&[group])
}

fn site(page: &Page, site: &Site, kind: AnnotationKind) -> Vec<Element<'static>> {
    let (path, label) = (printable(&site.file), printable(&site.label));
    let as_note = Level::NOTE.message(page.wrapped(MARGIN, &label));
    let as_note = (!label.is_empty()).then(|| as_note.into());
    let Some(excerpt) = &site.excerpt else {
        let origin = Origin::path(path).line(site.line).char_column(site.column);
        return [origin.into()].into_iter().chain(as_note).collect();
    };
    let underlined = format!("{}{}", excerpt.before, excerpt.marked);
    let mark = kind.span(excerpt.before.len()..underlined.len());
    let fits = MARGIN + display_width(&underlined) + display_width(&label) <= page.width;
    let snippet = Snippet::source(underlined + &excerpt.after);
    let snippet = snippet.line_start(site.line).path(path);
    if fits && !label.is_empty() {
        return vec![snippet.annotation(mark.label(label)).into()];
    }
    [snippet.annotation(mark).into()]
        .into_iter()
        .chain(as_note)
        .collect()
}
