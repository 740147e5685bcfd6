//! The report for a terminal: a table of levels, then the findings in rustc's style.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::findings::{FindingRow, Site, shown_in_full};
use super::{LevelRow, NodeRow, Report};
use crate::access::Trust;
use crate::audit::Severity;
use crate::base::console::count;
use crate::base::printable::printable;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Findings past those shown in full get a line each, up to this many for one rule.
const MOST_LINES: usize = 20;

type Cell = (String, Style);

impl Report {
    /// With colours, which the caller strips if it must.
    pub(crate) fn text(&self) -> String {
        let mut out = String::new();
        if !self.levels.is_empty() {
            out += &self.level_table();
        }
        let runs = self
            .findings
            .chunk_by(|a, b| (a.rule, a.severity) == (b.rule, b.severity));
        out.extend(runs.map(one_rule));
        out.extend(self.node.iter().map(blast_radius));
        let style = match self.worst() {
            _ if self.summary.exposed > 0 => RED,
            Some(Severity::Error) => BOLD,
            _ => PLAIN,
        };
        out += &format!("{style}{}{style:#}\n{}", self.verdict(), self.tally());
        if let Some(first) = self.findings.first() {
            out += &format!(
                "{DIM}. For more on a rule: eyaml audit --explain {}{DIM:#}",
                first.rule
            );
        }
        out + "\n"
    }

    fn level_table(&self) -> String {
        let heading = ["Level", "Trust", "Backend", "Secrets", "Exposes", "Path"];
        let mut rows = vec![heading.map(|it| (it.to_owned(), BOLD))];
        let mut captions = vec![None];
        let mut quiet_modules = 0;
        for levels in self.levels.chunk_by(|a, b| a.config == b.config) {
            let is_quiet =
                |it: &LevelRow| it.layer.starts_with("module") && !it.decrypts && it.secrets == 0;
            if levels.iter().all(is_quiet)
                && self.summary.data_files > 0
                && levels.len() < self.levels.len()
            {
                quiet_modules += 1;
                continue;
            }
            let start = captions.len();
            captions.resize(start + levels.len(), None);
            captions[start] = Some(caption(levels));
            rows.extend(levels.iter().map(cells));
        }
        let mut out = String::new();
        for (line, caption) in aligned(&rows).into_iter().zip(captions) {
            out.extend(caption.map(|it| format!("{DIM}{}{DIM:#}\n", printable(&it))));
            out += &line;
        }
        if quiet_modules > 0 {
            let modules = count(quiet_modules, "module");
            out +=
                &format!("{DIM}and {modules} with no secrets and no level that decrypts{DIM:#}\n");
        }
        out + "\n"
    }
}

/// Names the config of some levels, and each guess that was made about their datadirs.
fn caption(levels: &[LevelRow]) -> String {
    let mut parts = Vec::new();
    for level in levels {
        let mapping = level
            .mapped_to
            .as_ref()
            .map(|to| format!("{} is read from {to}/", level.datadir));
        for part in [format!("{} ({} layer)", level.config, level.layer)]
            .into_iter()
            .chain(mapping)
        {
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
    }
    parts.join("; ")
}

fn cells(level: &LevelRow) -> [Cell; 6] {
    let trust = match level.trust {
        Trust::Static => PLAIN,
        Trust::Trusted => GREEN,
        Trust::Untrusted if level.exposes > 0 => RED,
        Trust::Unknown | Trust::Untrusted => YELLOW,
    };
    let number = |number: usize, style| match number {
        _ if !level.audited => ("not read".into(), YELLOW),
        0 => ("-".into(), DIM),
        _ => (number.to_string(), style),
    };
    [
        (format!("  {}", level.name), PLAIN),
        (level.trust.to_string(), trust),
        (level.backend.clone(), PLAIN),
        number(level.secrets, PLAIN),
        number(level.exposes, RED),
        (level.short_paths(), PLAIN),
    ]
}

/// A line for each row. A very long cell pushes only its own row out of line.
fn aligned<const N: usize>(rows: &[[Cell; N]]) -> Vec<String> {
    const WIDEST: usize = 48;
    let width = |column: usize| {
        let widths = rows
            .iter()
            .map(|row| printable(&row[column].0).chars().count());
        widths.max().unwrap_or(0).min(WIDEST)
    };
    let widths: [usize; N] =
        std::array::from_fn(|column| if column + 1 < N { width(column) } else { 0 });
    let cell = |((text, style), width): (&Cell, usize)| {
        format!("{style}{:width$}{style:#}", printable(text))
    };
    let line = |row: &[Cell; N]| Vec::from_iter(row.iter().zip(widths).map(cell)).join("  ") + "\n";
    rows.iter().map(line).collect()
}

fn one_rule(rows: &[FindingRow]) -> String {
    let Some(first) = rows.first() else {
        return String::new();
    };
    let (full, rest) = rows.split_at(rows.len().min(shown_in_full(first.severity)));
    let mut out = String::from_iter(full.iter().map(|row| in_full(row) + "\n\n"));
    if rest.is_empty() {
        return out;
    }
    out += &format!("{BOLD}{} more of {}:{BOLD:#}\n", rest.len(), first.rule);
    for FindingRow { at, message, .. } in rest.iter().take(MOST_LINES) {
        out += &printable(&format!("  {}:{}: {message}", at.file, at.line));
        out += "\n";
    }
    if rest.len() > MOST_LINES {
        out += &format!("  {DIM}and others, which --format json lists{DIM:#}\n");
    }
    out + "\n"
}

fn in_full(row: &FindingRow) -> String {
    let level = match row.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let lines = |text: &str| Vec::from_iter(text.split('\n').map(printable)).join("\n");
    let related = row
        .related
        .iter()
        .flat_map(|it| site(it, AnnotationKind::Context));
    let notes = row.notes.iter().map(|it| Level::NOTE.message(lines(it)));
    let help = (!row.help.is_empty()).then(|| Level::HELP.message(lines(&row.help)));
    let group = Group::with_title(level.primary_title(printable(&row.message)).id(row.rule))
        .elements(
            site(&row.at, AnnotationKind::Primary)
                .into_iter()
                .chain(related),
        )
        .elements(notes.chain(help));
    Renderer::styled().render(&[group])
}

fn site(site: &Site, kind: AnnotationKind) -> Vec<Element<'static>> {
    let path = printable(&site.file);
    let label = Some(printable(&site.label)).filter(|label| !label.is_empty());
    let Some(excerpt) = &site.excerpt else {
        let origin = Origin::path(path).line(site.line).char_column(site.column);
        let label = label.map(|label| Level::NOTE.message(label).into());
        return [origin.into()].into_iter().chain(label).collect();
    };
    let marked = excerpt.before.len()..excerpt.before.len() + excerpt.marked.len();
    let text = format!("{}{}{}", excerpt.before, excerpt.marked, excerpt.after);
    let snippet = Snippet::source(text).line_start(site.line).path(path);
    vec![snippet.annotation(kind.span(marked).label(label)).into()]
}

fn blast_radius(node: &NodeRow) -> String {
    let total = count(node.by_certificate.len() + node.by_lying.len(), "secret");
    let name = printable(&node.certname);
    let mut out = format!("{BOLD}After a break-in on {name}, change {total}{BOLD:#}\n");
    let place = |file: &str, line| (format!("  {file}:{line}"), PLAIN);

    out += &format!(
        "Its certificate alone gives {}\n",
        count(node.by_certificate.len(), "secret")
    );
    let given = node.by_certificate.iter();
    let given = given.map(|it| {
        [
            place(&it.file, it.line),
            (it.key.clone().unwrap_or_default(), PLAIN),
        ]
    });
    out.extend(aligned(&Vec::from_iter(given)));

    out += &format!("Lying adds {}\n", count(node.by_lying.len(), "secret"));
    let taken = node.by_lying.iter();
    let taken = taken.map(|it| {
        [
            place(&it.file, it.line),
            (it.key.clone(), PLAIN),
            (it.facts.to_string(), DIM),
        ]
    });
    out.extend(aligned(&Vec::from_iter(taken)));

    out.extend(
        node.caveats
            .iter()
            .map(|it| format!("{YELLOW}{}{YELLOW:#}\n", printable(it))),
    );
    out + "\n"
}
