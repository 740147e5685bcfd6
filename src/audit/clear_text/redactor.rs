//! Takes secrets that are in clear out of a title or a path that a report is to show.
//!
//! With `root_password: vT7qLw2x` in the data, `Exec[login vT7qLw2x]` becomes `Exec[login …]`. So
//! does `Exec[login --password=vT7qLw2x]`, wherever that comes from.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;

use super::{ClearValue, name, text};
use crate::base::source::Span;
use crate::project::Project;

/// A shorter value would match parts of ordinary words.
const LEAST_BYTES: usize = 4;
const HIDDEN: &str = "…";
/// What stands for a part that is hidden already, or unknown.
const MASKS: [&str; 4] = ["<secret>", "<unknown>", "[secret]", HIDDEN];

/// None if the values are too many to search for, and then all text is hidden.
pub(crate) struct Redactor(Option<AhoCorasick>);

impl Redactor {
    /// For the values in a repository's data, manifests and templates.
    pub(crate) fn of(project: &Project) -> Self {
        let data = project.data().par_iter();
        let in_data = data.flat_map_iter(|it| super::in_data(&it.file));
        let code = project.contents().files.par_iter();
        let code = code.filter(|it| super::is_code(it.name()));
        let values: Vec<_> = in_data
            .chain(code.flat_map_iter(|it| super::in_code(it)))
            .collect();
        Self::new(values.iter())
    }

    pub(in crate::audit) fn new<'v>(values: impl Iterator<Item = &'v ClearValue>) -> Self {
        let real = values.filter(|value| !value.guess.is_placeholder);
        let texts = real.map(|value| value.text.expose().trim_ascii());
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(texts.filter(|text| text.len() >= LEAST_BYTES));
        Self(searcher.ok())
    }

    /// For `Type[title]`. A class's title is only its name.
    pub(crate) fn resource(&self, name: &str) -> String {
        match name.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some(("Class", _)) => name.into(),
            Some((kind, title)) => format!("{kind}[{}]", self.redact(title)),
            None => self.redact(name),
        }
    }

    pub(in crate::audit) fn redact(&self, text: &str) -> String {
        let Some(searcher) = &self.0 else {
            return HIDDEN.into();
        };
        let settings = text::scan(text.as_bytes(), Span::new(0, text.len())).into_iter();
        let mut ranges = Vec::from_iter(settings.map(|it| it.span.range()));
        ranges.extend(after_flags(text));
        let is_masked = |part: &str| MASKS.iter().any(|mask| part.contains(mask));
        ranges.retain(|it| !text.get(it.clone()).is_some_and(is_masked));
        ranges.extend(searcher.find_iter(text).map(|it| it.range()));
        ranges.sort_by_key(|it| it.start);
        let (mut shown, mut copied) = (String::new(), 0);
        for range in ranges {
            if let Some(before) = text.get(copied..range.start) {
                shown.extend([before, HIDDEN]);
            }
            copied = copied.max(range.end);
        }
        shown + text.get(copied..).unwrap_or_default()
    }
}

/// The passwords in `--password X`, `-u name:X`, `pass:X` and MySQL's `-pX`.
fn after_flags(command: &str) -> Vec<Range<usize>> {
    let is_mysql = command.contains("mysql") || command.contains("mariadb");
    let (mut ranges, mut start, mut previous) = (Vec::new(), 0, "");
    for word in command.split(' ') {
        let kept = match previous {
            "-u" | "--user" => word.find(':').map(|at| at + 1),
            _ if previous.starts_with('-') && name::kind_of(previous, "").is_some() => Some(0),
            _ if word.starts_with("pass:") => Some("pass:".len()),
            _ if is_mysql && word.starts_with("-p") => Some("-p".len()),
            _ => None,
        };
        if let Some(kept) = kept.filter(|&kept| kept < word.len()) {
            let is_quoted = |quote| word.matches(quote).count() % 2 == 1;
            // A quoted password may go on past a space.
            let end = match is_quoted('\'') || is_quoted('"') {
                true => command.len(),
                false => start + word.len(),
            };
            ranges.push(start + kept..end);
        }
        start += word.len() + 1;
        previous = if word.is_empty() { previous } else { word };
    }
    ranges
}
