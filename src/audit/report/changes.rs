//! The few changes to make first.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::Report;
use super::findings::FindingRow;
use crate::audit::Severity;
use crate::base::console::count;

const MOST_CHANGES: usize = 5;

/// One edit, or one kind of edit, that ends some findings.
pub(super) struct Change<'r> {
    /// The worst of them, whose help says what to do.
    pub(super) first: &'r FindingRow,
    findings: usize,
    /// The secrets that they give away.
    secrets: usize,
}

impl Report<'_> {
    /// Of the worst severity, those that protect the most secrets, and then those that end the
    /// most findings. None if the findings themselves are as quick to read.
    pub(super) fn changes(&self) -> Vec<Change<'_>> {
        let mut groups = IndexMap::<_, Vec<&FindingRow>>::new();
        let worst = self.current_findings().map(|it| it.severity).max();
        let worst = worst.filter(|it| *it > Severity::Note);
        for row in self
            .current_findings()
            .filter(|it| Some(it.severity) == worst)
        {
            // All that a level is blamed for ends when it is keyed on trusted data.
            let subject = match &row.level {
                Some(level) if !row.exposes.is_empty() => (row.at.file.as_str(), level.as_str()),
                _ => (row.rule, row.help.as_str()),
            };
            groups.entry(subject).or_default().push(row);
        }
        if groups.values().map(Vec::len).sum::<usize>() < 2 {
            return Vec::new();
        }
        let mut changes = Vec::from_iter(groups.values().filter_map(|rows| self.change(rows)));
        changes.sort_by_key(|it| Reverse((it.secrets, it.findings)));
        changes.truncate(MOST_CHANGES);
        changes
    }

    fn change<'r>(&self, rows: &[&'r FindingRow]) -> Option<Change<'r>> {
        let first = *rows.first()?;
        let secrets = match (first.rule, first.severity) {
            ("private-key-committed", Severity::Error) => self.repo.secrets().len(),
            _ => HashSet::<_>::from_iter(rows.iter().flat_map(|it| &it.exposes)).len(),
        };
        Some(Change {
            first,
            findings: rows.len(),
            secrets,
        })
    }
}

impl Change<'_> {
    /// What it is about, and what it closes.
    pub(super) fn title(&self) -> String {
        let first = self.first;
        let secrets = count(self.secrets, "secret");
        match (&first.level, self.secrets, self.findings) {
            (Some(level), 1.., _) => format!("level \"{level}\" gives away {secrets}"),
            _ if first.exposes.is_empty() && self.secrets > 0 => {
                format!("{}, with up to {secrets} at stake", first.message)
            }
            (_, 1.., _) => format!("{} gives away {secrets}", first.rule),
            (.., 1) => first.message.clone(),
            (.., findings) => format!("{}, and {} more like it", first.message, findings - 1),
        }
    }
}
