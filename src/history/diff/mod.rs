//! What changed between two revisions, by key path. No value is ever part of the result.

mod data;
mod file;
mod key_switch;
mod moves;
pub(crate) mod render;
mod report;
mod selected;
mod strings;
mod work_tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub(crate) use report::{Check, Report};

use self::key_switch::{KeySwitch, Switched};
use self::report::{Change, Note, Verdict};
use self::selected::Selected;
use super::{BATCH_BYTES, History, sighting};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::printable::shell_word;
use crate::base::source::Source;
use crate::git::{self, Entry, FileKind, Files, Objects, Pathspecs, Snapshot};

/// What to compare, as `git diff` takes it.
pub(crate) struct Request<'a> {
    pub(crate) revisions: &'a [String],
    pub(crate) cached: bool,
    /// None means every file.
    pub(crate) paths: Option<&'a Pathspecs>,
}

impl Request<'_> {
    /// The command with which git compares the same two sides.
    pub(crate) fn git_command(&self) -> String {
        let mut words = vec!["git diff".to_owned()];
        words.extend(self.cached.then(|| "--cached".to_owned()));
        words.extend(self.revisions.iter().map(shell_word));
        words.join(" ")
    }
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

pub(crate) fn compare(mut history: History, request: &Request) -> Result<Report, Diagnostic> {
    let [old, new] = history.repo.sides(request.revisions, request.cached)?;
    history.take_interest_in(&old);
    history.take_interest_in(&new);
    history.read_configs_of(&new)?;
    let (history, repo) = (&history, &history.repo);
    history.keys_for(None).check_named_keys()?;
    let mut report = Report::default();
    report.failures.extend(history.config_errors());

    let (mut old_files, mut new_files) = (repo.files(&old)?, repo.files(&new)?);
    let is_work_tree = new == Snapshot::WorkTree;
    let selected = Selected::by(request.paths, repo, &[old, new], &mut report)?;
    let is_wanted = |path: &PathBuf, entry: &mut Entry| {
        let is_submodule = entry.kind == FileKind::Submodule;
        selected.has(path) || is_submodule && selected.reaches(path) && history.is_read_under(path)
    };
    old_files.retain(is_wanted);
    new_files.retain(is_wanted);

    let mut objects = repo.objects()?;
    compare_files(history, [&old_files, &new_files], &mut objects, &mut report)?;
    if is_work_tree {
        work_tree::note_untracked(history, &selected, &objects, &mut report)?;
        work_tree::note_ignored(history, &selected, &mut report)?;
        work_tree::note_clones(history, &selected, &mut report)?;
        work_tree::note_submodules(history, [&old_files, &new_files], &mut report);
    }
    report.files.sort_by(|a, b| a.file.cmp(&b.file));
    report.other_files.sort();
    moves::find(history, &mut report);
    Ok(report)
}

fn compare_files(
    history: &History,
    [old, new]: [&Files; 2],
    objects: &mut Objects,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for path in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let entries = [old.get(path), new.get(path)];
        // On disk the markers tell, and a file that was mended there needs no `git add` yet.
        if new
            .get(path)
            .is_some_and(|it| it.is_unmerged && !it.is_on_disk)
        {
            let unmerged = Diagnostic::new("a merge left this file in conflict")
                .help("resolve the conflict with `eyaml edit`, then `git add` the file");
            report.conflicts.push(unmerged.at(Location::file(path)));
        }
        let [old, new] = entries.map(|entry| entry.map(|entry| (entry.kind, &entry.id)));
        if old == new {
            continue;
        }
        report.add(path, Vec::from_iter(special_change(entries)));
        match read_pair(objects, path, entries) {
            Ok(None) => {}
            Ok(Some(pair)) => {
                batch_bytes += pair.sides().map(|side| side.bytes().len()).sum::<usize>();
                batch.push(pair);
            }
            Err(error @ git::Error::TooLarge { .. }) if !history.is_data(path) => {
                let help = "if it holds no secret, leave it out with a pathspec such as ':!FILE'";
                report.fail(Diagnostic::from(error).help(help));
                report.skipped.push(path.clone());
            }
            Err(error) => return Err(error.into()),
        }
        if batch_bytes > BATCH_BYTES {
            compare_batch(history, std::mem::take(&mut batch), report)?;
            batch_bytes = 0;
        }
    }
    compare_batch(history, batch, report)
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
) -> Result<Option<Pair>, git::Error> {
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
    history: &History,
    batch: Vec<Pair>,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let parts: Vec<_> = batch
        .into_par_iter()
        .map(|pair| compare_pair(history, pair))
        .collect();
    parts
        .into_iter()
        .try_for_each(|part| part.map(|part| report.append(part)))
}

fn compare_pair(history: &History, pair: Pair) -> Result<Report, Diagnostic> {
    let mut report = Report::default();
    if history.is_data(&pair.path) || pair.sides().any(sighting::holds_secrets) {
        return file::compare(history, &pair);
    }
    if let Some(switch) = key_switch::of_file(history, &pair) {
        report.key_switches.push(switch);
    } else if pair.differs_beyond_line_endings() {
        report.other_files.push(pair.path);
    }
    Ok(report)
}
