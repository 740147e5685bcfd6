//! What changed between two revisions, by key path. No value is ever part of the result.

mod data;
mod file;
mod key_switch;
mod strings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub(crate) use key_switch::{KeySwitch, Switched};

use super::{Error, Workspace, sighting};
use crate::base::source::Source;
use crate::git::{Entry, FileKind, Objects, Snapshot};
use crate::sys::fs;
use crate::yaml::KeyPath;

/// Text held in memory at once, on its way to the other cores.
const BATCH_BYTES: usize = 16 * 1024 * 1024;

/// In rising order of concern, so that the greatest of a value's parts speaks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Reencrypted,
    Unknown,
    Added,
    Removed,
    Changed,
}

/// What the key path and the verdict leave unsaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Note {
    NowEncrypted,
    NowInClear,
    Damaged,
    Surroundings,
    Style,
    Order,
    Shadowed,
    InComment,
    Unparsed,
    Reading,
    Link,
    Submodule,
}

impl Note {
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::NowEncrypted => "was in clear, now encrypted",
            Self::NowInClear => "was encrypted, now in clear",
            Self::Damaged => "the ciphertext is damaged",
            Self::Surroundings => "the text round the secret differs",
            Self::Style => "the new spelling can alter what Puppet delivers",
            Self::Order => "the keys are in another order",
            Self::Shadowed => "overridden by a later key",
            Self::InComment => "in a comment",
            Self::Unparsed => "compared as text, since Puppet does not read it as YAML",
            Self::Reading => "the encoding or syntax alters how Puppet reads the file",
            Self::Link => "a symbolic link",
            Self::Submodule => "a submodule; run this inside it",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    /// None for the file as a whole, and for a value that has no key.
    pub(crate) key: Option<KeyPath>,
    pub(crate) verdict: Verdict,
    /// Either side is encrypted.
    pub(crate) is_secret: bool,
    pub(crate) note: Option<Note>,
}

impl Change {
    fn of_file(verdict: Verdict, note: Note) -> Self {
        Self {
            key: None,
            verdict,
            is_secret: false,
            note: Some(note),
        }
    }
}

#[derive(Debug)]
pub(crate) struct FileChanges {
    pub(crate) file: PathBuf,
    pub(crate) changes: Vec<Change>,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// Sorted by path; none is empty.
    pub(crate) files: Vec<FileChanges>,
    /// What a rotation changes besides ciphertext.
    pub(crate) key_switches: Vec<KeySwitch>,
    /// Changed files that hold neither data nor secrets, and were not compared.
    pub(crate) other_files: Vec<PathBuf>,
    /// Data files in the work tree that git does not track, and that were not compared.
    pub(crate) untracked: Vec<PathBuf>,
}

impl Report {
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.files
            .iter()
            .flat_map(|of| of.changes.iter().map(|change| (of.file.as_path(), change)))
    }

    /// Whether it is proved that only ciphertext and keys changed.
    pub(crate) fn is_pure_rotation(&self) -> bool {
        self.changes()
            .all(|(_, change)| change.verdict == Verdict::Reencrypted)
            && self
                .key_switches
                .iter()
                .all(|switch| switch.what != Switched::UnmatchedPublicKey)
    }

    fn append(&mut self, other: Report) {
        self.files.extend(other.files);
        self.key_switches.extend(other.key_switches);
        self.other_files.extend(other.other_files);
    }
}

/// What to compare, as `git diff` takes it.
pub(crate) struct Request<'a> {
    pub(crate) revisions: &'a [String],
    pub(crate) cached: bool,
    /// Files or folders, from the root. None means all.
    pub(crate) paths: &'a [PathBuf],
}

/// A file's old and new content. One may be absent.
struct Pair {
    path: PathBuf,
    old: Option<Source>,
    new: Option<Source>,
}

impl Pair {
    fn sides(&self) -> impl Iterator<Item = &Source> {
        self.old.iter().chain(&self.new)
    }

    /// A checkout may convert line endings, which is no change to report.
    fn differs_beyond_line_endings(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else {
            return true;
        };
        let is_kept = |byte: &&u8| **byte != b'\r';
        old.bytes()
            .iter()
            .filter(is_kept)
            .ne(new.bytes().iter().filter(is_kept))
    }
}

pub(crate) fn compare(mut workspace: Workspace, request: &Request) -> Result<Report, Error> {
    let [old, new] = workspace.repo.sides(request.revisions, request.cached)?;
    workspace.take_interest_in(&old);
    workspace.take_interest_in(&new);
    let (workspace, repo) = (&workspace, &workspace.repo);
    workspace.check_named_keys()?;
    let is_wanted = |path: &Path| {
        request.paths.is_empty() || request.paths.iter().any(|wanted| path.starts_with(wanted))
    };

    let (old_files, new_files) = (repo.files(&old)?, repo.files(&new)?);
    let paths = old_files
        .keys()
        .chain(new_files.keys())
        .filter(|path| is_wanted(path));
    let mut objects = repo.objects()?;
    let (mut report, mut batch, mut batch_bytes) = (Report::default(), Vec::new(), 0);
    for path in BTreeSet::from_iter(paths) {
        let entries = [old_files.get(path), new_files.get(path)];
        let [old, new] = entries.map(|entry| entry.map(|entry| (entry.kind, &entry.id)));
        if old == new {
            continue;
        }
        if let Some(change) = special_change(entries) {
            let (file, changes) = (path.clone(), vec![change]);
            report.files.push(FileChanges { file, changes });
        }
        match read_pair(&mut objects, path, entries) {
            Err(Error::Fs(fs::Error::TooLarge { .. })) if !workspace.is_data(path) => {
                report.other_files.push(path.clone());
            }
            pair => batch.extend(pair?.inspect(|pair| {
                batch_bytes += pair.sides().map(|side| side.bytes().len()).sum::<usize>();
            })),
        }
        if batch_bytes > BATCH_BYTES {
            compare_batch(workspace, std::mem::take(&mut batch), &mut report)?;
            batch_bytes = 0;
        }
    }
    compare_batch(workspace, batch, &mut report)?;
    report.files.sort_by(|a, b| a.file.cmp(&b.file));
    report.other_files.sort();
    if new == Snapshot::WorkTree {
        report.untracked = repo.untracked()?;
        report
            .untracked
            .retain(|path| is_wanted(path) && workspace.is_data(path));
    }
    Ok(report)
}

/// A link or a submodule can stand for any data, so a change to one is never passed over.
fn special_change(entries: [Option<&Entry>; 2]) -> Option<Change> {
    let has = |kind| entries.iter().flatten().any(|entry| entry.kind == kind);
    let verdict = |otherwise| match entries {
        [None, _] => Verdict::Added,
        [_, None] => Verdict::Removed,
        _ => otherwise,
    };
    if has(FileKind::Submodule) {
        return Some(Change::of_file(verdict(Verdict::Unknown), Note::Submodule));
    }
    has(FileKind::Link).then(|| Change::of_file(verdict(Verdict::Changed), Note::Link))
}

fn read_pair(
    objects: &mut Objects,
    path: &Path,
    entries: [Option<&Entry>; 2],
) -> Result<Option<Pair>, Error> {
    let [old, new] = entries.map(|entry| {
        let regular = entry.filter(|entry| entry.kind == FileKind::Regular);
        regular
            .map(|entry| objects.read_entry(entry, path))
            .transpose()
    });
    let pair = Pair {
        path: path.into(),
        old: old?,
        new: new?,
    };
    Ok(Some(pair).filter(|pair| pair.sides().next().is_some()))
}

fn compare_batch(
    workspace: &Workspace,
    batch: Vec<Pair>,
    report: &mut Report,
) -> Result<(), Error> {
    let parts: Vec<_> = batch
        .into_par_iter()
        .map(|pair| compare_pair(workspace, pair))
        .collect();
    parts
        .into_iter()
        .try_for_each(|part| part.map(|part| report.append(part)))
}

fn compare_pair(workspace: &Workspace, pair: Pair) -> Result<Report, Error> {
    let mut report = Report::default();
    if workspace.is_data(&pair.path) || pair.sides().any(sighting::holds_secrets) {
        let (changes, key_switches) = file::compare(workspace, &pair)?;
        report.key_switches = key_switches;
        if !changes.is_empty() {
            report.files.push(FileChanges {
                file: pair.path,
                changes,
            });
        }
    } else if let Some(switch) = key_switch::of_file(workspace, &pair) {
        report.key_switches.push(switch);
    } else if pair.differs_beyond_line_endings() {
        report.other_files.push(pair.path);
    }
    Ok(report)
}
