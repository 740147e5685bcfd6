//! Changes in the work tree that git's list of files does not show.

use std::path::{Path, PathBuf};

use super::{Change, Note, Report, Selected, Verdict, report};
use crate::base::diagnostic::Diagnostic;
use crate::git::{self, Entry, FileKind, Files, Objects, Repo, Snapshot};
use crate::history::{History, file_name, sighting};

/// As in git, untracked files are not compared. A check can't pass beside one that matters.
pub(super) fn note_untracked(
    history: &History,
    selected: &Selected,
    objects: &Objects,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let matters = |path: &PathBuf| {
        let source = || objects.read_on_disk(path).ok();
        history.is_read_by_a_level(path) || source().is_none_or(|it| sighting::holds_secrets(&it))
    };
    let files = history.repo.untracked()?.into_iter();
    let data = files.filter(|path| selected.has(path) && history.is_data(path));
    let (skipped, harmless): (Vec<_>, Vec<_>) = data.partition(matters);
    if !skipped.is_empty() {
        report.fail(report::untracked(&skipped));
    }
    report.skipped.extend(skipped);
    report.untracked = harmless;
    Ok(())
}

/// Nor can it pass beside secrets that a level reads and git ignores.
pub(super) fn note_ignored(
    history: &History,
    selected: &Selected,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let mut files = Vec::from_iter(history.ignored_secrets()?);
    files.retain(|path| selected.reaches(path));
    if !files.is_empty() {
        let message = format!(
            "a level reads secrets that git ignores: {}",
            report::names(&files)
        );
        let help = "compare them in their own repository, if any, and leave them out here with the pathspec ':!PATH'";
        report.fail(Diagnostic::new(message).help(help));
        report.skipped.extend(files);
    }
    Ok(())
}

/// Nor beside another clone whose data a level reads.
pub(super) fn note_clones(
    history: &History,
    selected: &Selected,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let clones = history.repo.untracked_clones()?.into_iter();
    for clone in clones.filter(|path| selected.reaches(path)) {
        // Without the slash that git puts after it.
        let folder = PathBuf::from_iter(&history.root().join(&clone));
        let project = history.project_of(&clone);
        if project.is_some_and(|it| it.hiera.reads_under(&folder) && !it.is_foreign(&folder)) {
            let message = format!("a level reads {}, a clone of its own", file_name(&clone));
            let help = "run this inside it too, and leave it out here with the pathspec ':!FOLDER'";
            report.fail(Diagnostic::new(message).help(help));
            report.skipped.push(clone);
        }
    }
    Ok(())
}

/// Adds the submodules that are recorded at the same commit on both sides, and differ from it.
pub(super) fn note_submodules(history: &History, [old, new]: [&Files; 2], report: &mut Report) {
    for (path, entry) in new.iter().filter(|(_, it)| it.kind == FileKind::Submodule) {
        if old.get(path).is_some_and(|old| old.id == entry.id) && is_dirty(history, path, entry) {
            report.add(
                path,
                vec![Change::of_file(Verdict::Unknown, Note::Submodule)],
            );
        }
    }
}

/// Whether a submodule's work tree differs from the commit that is recorded for it, or can't be
/// read. One that was never fetched has not changed.
fn is_dirty(history: &History, path: &Path, recorded: &Entry) -> bool {
    let top = history.root().join(path);
    let differs = || -> Result<bool, git::Error> {
        let repo = Repo::at_top(&top)?;
        let committed = repo.files(&Snapshot::Commit(recorded.id.clone()))?;
        let on_disk = repo.files(&Snapshot::WorkTree)?;
        let is_changed = |(inner, entry): (&PathBuf, &Entry)| {
            committed.get(inner).is_none_or(|old| old.id != entry.id)
                || entry.kind == FileKind::Submodule && is_dirty(history, &path.join(inner), entry)
        };
        let is_data = |inner: &PathBuf| history.is_data(&path.join(inner));
        Ok(committed.len() != on_disk.len()
            || on_disk.iter().any(is_changed)
            || repo.untracked()?.iter().any(is_data))
    };
    top.join(".git").exists() && differs().unwrap_or(true)
}
