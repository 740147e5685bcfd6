//! Arranges findings for a person: by file, with only a rule's first few in full.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::findings::FindingRow;
use crate::audit::Severity;
use crate::base::printable::first_few;

/// How much of a finding is shown at first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Full,
    /// One line.
    Brief,
    Folded,
}

pub(super) struct FileOutline<'r> {
    pub(super) name: &'r str,
    /// By tier, and then worst first.
    pub(super) entries: Vec<Entry<'r>>,
}

pub(super) struct Entry<'r> {
    pub(super) row: &'r FindingRow,
    pub(super) tier: Tier,
    /// The same finding at the same place, for other secrets.
    echoes: Vec<&'r FindingRow>,
}

/// Files come in the order of their worst findings, which `rows` has first.
pub(super) fn by_file<'r>(rows: impl Iterator<Item = &'r FindingRow>) -> Vec<FileOutline<'r>> {
    let (mut files, mut seen) = (IndexMap::<_, Vec<Entry>>::new(), HashMap::new());
    for row in rows {
        let entries = files.entry(row.at.file.as_str()).or_default();
        if let Some(last) = entries.last_mut().filter(|last| is_echo(last.row, row)) {
            last.echoes.push(row);
            continue;
        }
        let earlier = seen.entry((row.rule, row.severity)).or_insert(0);
        entries.push(Entry {
            row,
            tier: tier(row.severity, *earlier),
            echoes: Vec::new(),
        });
        *earlier += 1;
    }
    let outline = |(name, mut entries): (_, Vec<Entry<'r>>)| {
        entries.sort_by_key(|entry| entry.tier);
        FileOutline { name, entries }
    };
    files.into_iter().map(outline).collect()
}

fn is_echo(first: &FindingRow, row: &FindingRow) -> bool {
    let place = |it: &FindingRow| (it.rule, it.severity, it.at.line, it.at.column);
    row.secret.is_some() && place(first) == place(row)
}

/// `earlier` is how many findings of the same rule and severity came before.
fn tier(severity: Severity, earlier: usize) -> Tier {
    let (in_full, at_all) = match severity {
        Severity::Error => (2, 15),
        Severity::Warning => (2, 10),
        Severity::Note => (1, 3),
    };
    if earlier < in_full {
        Tier::Full
    } else if earlier < at_all {
        Tier::Brief
    } else {
        Tier::Folded
    }
}

impl Entry<'_> {
    /// How many it stands for.
    pub(super) fn findings(&self) -> usize {
        1 + self.echoes.len()
    }

    /// A note on what else it stands for.
    pub(super) fn also(&self) -> Option<String> {
        let secrets = self.echoes.iter().filter_map(|it| it.secret.as_ref());
        let names = Vec::from_iter(secrets.map(|it| format!("{} in {}", it.key, it.file)));
        let names = self
            .row
            .others()
            .or_else(|| (!names.is_empty()).then(|| first_few(names.into_iter())))?;
        Some(format!("also {names}"))
    }
}
