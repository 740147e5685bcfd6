//! What `verify` found, as text and as JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::{Checked, CheckedFile, Status};
use crate::base::console::{Console, count};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::printable::printable;
use crate::gpg::{Gpg, KeyId};
use crate::keys::{Fingerprint, Keys};
use crate::recrypt::readers;
use crate::sys::fs;
use crate::token::Tag;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// Nothing failed, but something that bears on the answer could not be checked.
    Incomplete,
}

pub(crate) struct Report {
    files: Vec<CheckedFile>,
    /// The PKCS7 keys.
    keys: Vec<KeyUse>,
    /// Paths in JSON start here.
    root: Option<PathBuf>,
    unread: Diagnostics,
    warnings: Diagnostics,
}

struct KeyUse {
    name: String,
    fingerprint: Option<Fingerprint>,
    levels: IndexSet<String>,
    values: usize,
    /// How many of them may be under any key.
    unknown: usize,
    is_private_at_hand: bool,
}

impl Report {
    /// `unused` has an empty file for each level, which may have no value.
    pub(super) fn new(
        files: Vec<CheckedFile>,
        unused: Vec<CheckedFile>,
        root: Option<PathBuf>,
        unread: Diagnostics,
        warnings: Diagnostics,
    ) -> Self {
        let mut keys = IndexMap::new();
        for file in unused.iter().chain(&files) {
            let Some(expected) = &file.expected else {
                continue;
            };
            let identity = expected.key().ok_or(&expected.name);
            let key = keys.entry(identity).or_insert_with(|| KeyUse {
                name: expected.name.clone(),
                fingerprint: expected.key(),
                levels: IndexSet::new(),
                values: 0,
                unknown: 0,
                is_private_at_hand: false,
            });
            let values = file
                .values
                .iter()
                .filter(|it| it.method == Some(Tag::Pkcs7));
            key.levels.extend(file.level.clone());
            key.is_private_at_hand |= expected.private.is_some()
                || expected.key().is_none() && values.clone().any(|it| it.status == Status::Opens);
            key.unknown += values
                .clone()
                .filter(|it| matches!(it.status, Status::Unknown(_)))
                .count();
            key.values += values.count();
        }
        Self {
            keys: keys.into_values().collect(),
            files,
            root,
            unread,
            warnings,
        }
    }

    fn values(&self) -> impl Iterator<Item = &Checked> {
        self.files.iter().flat_map(|file| &file.values)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        if self
            .values()
            .any(|it| matches!(it.status, Status::Failed(_)))
        {
            Verdict::Failed
        } else if self.is_complete() {
            Verdict::Passed
        } else {
            Verdict::Incomplete
        }
    }

    fn is_complete(&self) -> bool {
        self.unread.is_empty()
            && !self
                .values()
                .any(|it| matches!(it.status, Status::Unchecked(_)))
    }

    /// The warnings, and what could not be checked.
    pub(crate) fn tell(&self, console: &dyn Console) {
        let (mut warnings, mut errors) = (self.warnings.clone(), Diagnostics::default());
        let (mut unknown, mut unchecked) = (IndexMap::new(), IndexMap::new());
        for value in self.values() {
            match &value.status {
                Status::Unknown(reason) => *unknown.entry(reason).or_default() += 1,
                Status::Unchecked(reason) => *unchecked.entry(reason).or_default() += 1,
                _ => {}
            }
        }
        let after = |start: String, reason: &Diagnostic| Diagnostic {
            message: format!("{start}: {}", reason.message),
            ..reason.clone()
        };
        for (reason, values) in unknown {
            let values = count(values, "value");
            warnings.add(after(
                format!("only the form of {values} was checked"),
                reason,
            ));
        }
        for (reason, values) in unchecked {
            errors.add(after(
                format!("could not check {}", count(values, "value")),
                reason,
            ));
        }
        errors.append(self.unread.clone());
        console.warn_of_all(&warnings);
        console.report(&errors);
    }

    /// `most_places` bounds how many values are named for one cause.
    pub(crate) fn text(&self, keys: &Keys, most_places: usize) -> String {
        let mut failures = Diagnostics::default();
        for value in self.values() {
            if let Status::Failed(problem) = &value.status {
                failures.add_at(value.location.clone(), problem.clone());
            }
        }
        let help = failures.help().map(|help| format!("help: {help}"));
        let mut lines = Vec::from_iter(failures.causes(most_places).chain(help));
        lines.push(self.tally());
        lines.extend(self.keys.iter().map(KeyUse::line));
        lines.extend(self.gpg_lines(keys));
        lines.extend(self.plugin_lines());
        if !self.is_complete() {
            lines.push("The check is not complete: the errors say what it could not read".into());
        }
        let lines = lines.iter().flat_map(|text| text.split('\n'));
        lines.map(|line| printable(line) + "\n").collect()
    }

    fn tally(&self) -> String {
        let (values, files) = (self.values().count(), self.files.len());
        let mut line = format!(
            "Checked {} in {}",
            count(values, "value"),
            count(files, "file")
        );
        let mut separator = ':';
        for (status, words) in [
            ("opens", "opened"),
            ("addressed", "for the right key"),
            ("unknown", "of unknown key"),
            ("failed", "failed"),
        ] {
            if let values @ 1.. = self
                .values()
                .filter(|it| name(&it.status) == status)
                .count()
            {
                let _ = write!(line, "{separator} {values} {words}");
                separator = ',';
            }
        }
        line
    }

    /// A line for each set of keys that GPG values are encrypted for.
    fn gpg_lines(&self, keys: &Keys) -> Vec<String> {
        /// Naming a key takes a run of gpg.
        const MOST_NAMED: usize = 200;
        let mut sets = BTreeMap::<&BTreeSet<KeyId>, (Vec<&Checked>, Vec<&str>)>::new();
        for file in &self.files {
            for value in file.values.iter().filter(|it| !it.readers.is_empty()) {
                let (values, levels) = sets.entry(&value.readers).or_default();
                values.push(value);
                levels.extend(file.level.as_deref());
            }
        }
        let (mut lines, mut names, mut held) = (Vec::new(), BTreeMap::new(), HashMap::new());
        for (readers, (values, levels)) in sets {
            let Some(first) = values.first().map(|it| &it.location) else {
                continue;
            };
            let file_keys = keys.for_file(&first.file);
            let held = held.entry(file_keys.gpg().clone());
            let held = held.or_insert_with_key(Gpg::secret_key_ids);
            let private = if !held.is_disjoint(readers) {
                "at hand"
            } else if readers.contains(&KeyId::HIDDEN) && !held.is_empty() {
                "may be at hand"
            } else {
                "not at hand"
            };
            let describe = |&id: &KeyId| {
                let has_room = names.len() < MOST_NAMED;
                let name = names.entry(id).or_insert_with(|| match has_room {
                    true => file_keys.gpg().describe(id),
                    false => id.to_string(),
                });
                name.clone()
            };
            let readers = Vec::from_iter(readers.iter().map(describe)).join(", ");
            let values = count(values.len(), "GPG value");
            let levels = levels_or_none(levels);
            lines.push(format!(
                "{values}, such as {first}, can be read by {readers}; {levels}; private key {private}"
            ));
        }
        lines
    }

    /// A line for each plugin's method, whose keys only the plugin knows.
    fn plugin_lines(&self) -> Vec<String> {
        let mut methods = BTreeMap::<&Tag, (Vec<&Status>, Vec<&str>)>::new();
        for file in &self.files {
            for value in &file.values {
                if let Some(tag @ Tag::Other(_)) = &value.method {
                    let (statuses, levels) = methods.entry(tag).or_default();
                    statuses.push(&value.status);
                    levels.extend(file.level.as_deref());
                }
            }
        }
        let line = |(tag, (statuses, levels)): (&Tag, (Vec<&Status>, _))| {
            let (levels, values) = (levels_or_none(levels), count(statuses.len(), "value"));
            let is_skipped = statuses.iter().any(|it| matches!(it, Status::Unknown(_)));
            let end = if is_skipped {
                "; not checked, as no plugin was run"
            } else {
                ""
            };
            format!("Method {tag}: {levels}; {values}{end}")
        };
        methods.into_iter().map(line).collect()
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        let root = self
            .root
            .clone()
            .or_else(|| Path::new(".").canonicalize().ok());
        let root = root.unwrap_or_default();
        let mut values = Vec::new();
        for file in &self.files {
            let Some(path) = file.values.first().map(|it| &it.location.file) else {
                continue;
            };
            let path = fs::relative(&path.canonicalize().unwrap_or(path.clone()), &root);
            values.extend(file.values.iter().map(|value| {
                let message = match &value.status {
                    Status::Unknown(why) | Status::Unchecked(why) | Status::Failed(why) => {
                        Some(&why.message)
                    }
                    Status::Opens | Status::Addressed => None,
                };
                json!({
                    "file": path.to_string_lossy(),
                    "line": value.location.line,
                    "key": value.location.key.as_ref().map(ToString::to_string),
                    "method": value.method.as_ref().map(ToString::to_string),
                    "status": name(&value.status),
                    "message": message,
                    "recipients": Vec::from_iter(value.readers.iter().map(ToString::to_string)),
                })
            }));
        }
        let keys = self.keys.iter().map(|key| {
            json!({
                "name": key.name,
                "fingerprint": key.fingerprint.map(|it| it.to_string()),
                "levels": Vec::from_iter(&key.levels),
                "values": key.values,
                "private_key_at_hand": key.is_private_at_hand,
            })
        });
        json!({
            "schema_version": 1,
            "files": self.files.len(),
            "values": values,
            "keys": Vec::from_iter(keys),
            "complete": self.is_complete(),
        })
    }
}

impl KeyUse {
    fn line(&self) -> String {
        let levels = levels_or_none(self.levels.iter().map(String::as_str).collect());
        let (name, values) = (&self.name, count(self.values, "value"));
        let not = if self.is_private_at_hand { "" } else { "not " };
        let line = format!("Key {name}: {levels}; {values}; private key {not}at hand");
        match self.unknown {
            0 => line,
            number => format!(
                "{line}, so the key of {} was not checked",
                count(number, "value")
            ),
        }
    }
}

fn levels_or_none(names: Vec<&str>) -> String {
    match names.is_empty() {
        true => "no level".into(),
        false => readers::named(names),
    }
}

fn name(status: &Status) -> &'static str {
    match status {
        Status::Opens => "opens",
        Status::Addressed => "addressed",
        Status::Unknown(_) | Status::Unchecked(_) => "unknown",
        Status::Failed(_) => "failed",
    }
}
