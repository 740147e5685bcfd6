//! One page that needs nothing else: no script, no font, no request. The template escapes
//! whatever comes from the repository. What is folded stays out of a printout.

use askama::Template;

use super::Report;
use super::commit::CheckedOut;
use super::diagram::{Diagram, ROW};
use super::exposures::{self, ExposedSecret, place_of};
use super::findings::FindingRow;
use super::levels::{self, LevelRow};
use super::outline::{self, Entry, FileOutline, Tier};
use crate::access::grants::{Origin, Role};
use crate::access::{Status, Verdict};
use crate::base::console::count;
use crate::base::printable::printable;

/// A list is folded after this many rows.
const OPEN_ROWS: usize = 12;
/// A list with more rows than this helps nobody; JSON has them all.
const MOST_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "audit.html")]
struct Page<'r> {
    report: &'r Report<'r>,
    /// The name of the repository's folder.
    title: String,
    commit: Option<CheckedOut>,
    files: Vec<FileOutline<'r>>,
    /// Those with only folded findings.
    more_files: Vec<FileOutline<'r>>,
    /// With a base, the findings that it has too.
    old: Vec<&'r FindingRow>,
    exposed: Vec<ExposedFile<'r>>,
    hierarchy: Diagram,
    /// Those that get any secret, and their picture.
    roles: Vec<Role>,
    map: Diagram,
    levels: Vec<LevelRow>,
}

struct ExposedFile<'r> {
    name: &'r str,
    secrets: Vec<ExposedSecret<'r>>,
}

/// A list in three parts: shown, folded, and only counted.
struct Folded<'l, T> {
    open: &'l [T],
    closed: &'l [T],
    left_out: usize,
}

impl Report<'_> {
    pub(crate) fn html(&self) -> askama::Result<String> {
        let is_shown = |file: &FileOutline| file.entries.iter().any(|it| it.tier != Tier::Folded);
        let files = outline::by_file(self.current_findings()).into_iter();
        let (files, more_files) = files.partition(is_shown);
        let mut roles = self.grants.roles();
        roles.retain(|role| role.delivered.len() + role.possible.len() > 0);
        let page = Page {
            report: self,
            title: self
                .repo
                .root()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            commit: CheckedOut::of(self.repo),
            files,
            more_files,
            old: Vec::from_iter(self.findings.iter().filter(|row| row.new == Some(false))),
            exposed: self.exposed_files(),
            hierarchy: Diagram::of_levels(self),
            map: Diagram::of_roles(self, &roles),
            roles,
            levels: levels::shown(&self.levels).0,
        };
        let text = page.render()?;
        Ok(text
            .split('\n')
            .map(|line| printable(line) + "\n")
            .collect())
    }

    /// Those with something new come first, and then those with the most delivered.
    fn exposed_files(&self) -> Vec<ExposedFile<'_>> {
        let by_file = self
            .exposures
            .chunk_by(|a, b| a.exposure.secret.file == b.exposure.secret.file);
        let mut files = Vec::from_iter(by_file.filter_map(|ways| {
            Some(ExposedFile {
                name: ways.first()?.exposure.secret.file.name(),
                secrets: exposures::by_secret(ways).collect(),
            })
        }));
        files.sort_by_cached_key(|it| {
            std::cmp::Reverse((it.new_ones(), it.delivered(), it.secrets.len()))
        });
        files
    }
}

impl Page<'_> {
    fn tone(&self) -> &'static str {
        let report = self.report;
        match report.summary.verdict {
            Verdict::Exposed => "error",
            Verdict::Safe if report.summary.errors > 0 => "error",
            Verdict::Safe if report.is_all_clear() => "good",
            _ => "warning",
        }
    }
}

impl ExposedFile<'_> {
    fn delivered(&self) -> usize {
        let secrets = self.secrets.iter();
        secrets
            .filter(|it| it.example.status == Status::Delivered)
            .count()
    }

    fn new_ones(&self) -> usize {
        self.secrets.iter().filter(|it| it.is_new).count()
    }
}

impl<'r> FileOutline<'r> {
    fn folded(&self) -> Folded<'_, Entry<'r>> {
        let open = self.entries.partition_point(|it| it.tier != Tier::Folded);
        fold_at(&self.entries, open)
    }
}

fn fold<T>(rows: &[T]) -> Folded<'_, T> {
    fold_at(rows, OPEN_ROWS)
}

fn fold_at<T>(rows: &[T], open: usize) -> Folded<'_, T> {
    let (open, rest) = rows.split_at(rows.len().min(open));
    let (closed, left_out) = rest.split_at(rest.len().min(MOST_ROWS));
    Folded {
        open,
        closed,
        left_out: left_out.len(),
    }
}

impl<T> Folded<'_, T> {
    fn more(&self) -> usize {
        self.closed.len() + self.left_out
    }
}
