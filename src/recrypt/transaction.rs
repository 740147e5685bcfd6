//! Replaces many files: stage them all, write the journal, then rename each.
//!
//! Many renames can't be one atomic step, so the promise is another: at every moment each file is
//! whole, under the old key or the new, and running the same command again finishes the job.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use super::journal::{self, Journal};
use crate::base::diagnostic::Diagnostics;
use crate::base::source::Source;
use crate::project::Selection;
use crate::sys::fs::{self, Destination, Mode};

const STAGED_SUFFIX: &str = ".eyaml-staged";

/// A sync waits on the disk and not the processor, and file systems commit several at once.
const WRITERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digest([u8; 32]);

impl Digest {
    pub(super) fn of(source: &Source) -> Self {
        Self::of_bytes(&source.encode())
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        // The one-call `sha256` fails under an openssl.cnf that offers no SHA-256.
        let mut hasher = openssl::sha::Sha256::new();
        hasher.update(bytes);
        Self(hasher.finish())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub(super) struct Change {
    pub(super) destination: Destination,
    /// Of the file that the change was planned from.
    pub(super) before: Digest,
    pub(super) after: Source,
    /// The new key's fingerprint, for the journal.
    pub(super) key: String,
}

impl Change {
    fn staged(&self) -> PathBuf {
        staged_name(self.destination.real_path())
    }

    fn check_unchanged(&self) -> Result<(), fs::Error> {
        if Digest::of(&fs::read(self.destination.real_path())?) != self.before {
            return Err(fs::Error::Changed {
                path: self.after.path().into(),
            });
        }
        Ok(())
    }
}

/// The same for every run, so that a rerun finds it, and short whatever the file's own name.
fn staged_name(file: &Path) -> PathBuf {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    file.with_file_name(format!(
        ".{:.16}{STAGED_SUFFIX}",
        Digest::of_bytes(name).to_string()
    ))
}

/// What interrupted runs left behind.
#[derive(Default)]
pub(super) struct OwnFiles {
    pub(super) staged: Vec<PathBuf>,
    pub(super) journals: Vec<PathBuf>,
}

/// Takes them out of a selection. A staged file is ours only if it is named for a file beside it.
pub(super) fn take_own_files(selection: &mut Selection) -> OwnFiles {
    let mut own = OwnFiles::default();
    let mut names_by_folder = HashMap::new();
    let mut is_staged = |file: &Path| {
        let folder = file.with_file_name(".");
        let names = names_by_folder.entry(folder).or_insert_with_key(|folder| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let names = entries
                .map(|it| it.file_name())
                .chain([journal::NAME.into()]);
            BTreeSet::from_iter(names.map(|name| staged_name(Path::new(&name))))
        });
        file.file_name()
            .is_some_and(|it| names.contains(Path::new(it)))
    };
    for files in [&mut selection.data, &mut selection.others] {
        files.retain(|file| {
            if file.to_string_lossy().ends_with(STAGED_SUFFIX) && is_staged(file) {
                own.staged.push(file.clone());
            } else if file.ends_with(journal::NAME) {
                own.journals.push(file.clone());
            } else {
                return true;
            }
            false
        });
    }
    own
}

/// The caller holds the lock on every folder involved.
pub(super) struct Transaction<'a> {
    /// Renamed in this order.
    pub(super) changes: &'a [Change],
    pub(super) journal: &'a Journal,
    /// Every file that the run covers, changed or not.
    pub(super) covered: &'a [PathBuf],
    pub(super) leftovers: &'a [PathBuf],
    /// Called before each step. An error stops the transaction there.
    pub(super) checkpoint: &'a (dyn Fn() -> Result<(), fs::Error> + Sync),
}

/// The checkpoint of a real run.
pub(super) fn stop_on_signal() -> Result<(), fs::Error> {
    if crate::sys::signals::is_pending() {
        Err(fs::Error::Interrupted)
    } else {
        Ok(())
    }
}

impl Transaction<'_> {
    pub(super) fn commit(&self) -> Result<(), Diagnostics> {
        let _held_back = crate::sys::signals::Deferred::new();
        self.leftovers.iter().for_each(|leftover| remove(leftover));
        let mut renamed = 0;
        let Err(error) = self.attempt(&mut renamed) else {
            return Ok(());
        };
        (self.changes.iter().skip(renamed)).for_each(|change| remove(&change.staged()));
        remove(&staged_name(self.journal.path()));
        let mut errors = Diagnostics::of(error);
        if renamed == 0 {
            if self.journal.is_empty() {
                remove(self.journal.path());
            }
            errors.advise("no file was changed; run the same command again once the cause is gone");
        } else {
            errors.advise(format!(
                "{renamed} of {} files are done, and every file is whole; run the same \
                 command again to finish",
                self.changes.len()
            ));
        }
        Err(errors)
    }

    fn attempt(&self, renamed: &mut usize) -> Result<(), fs::Error> {
        self.in_parallel(|change| {
            remove(&change.staged());
            change
                .destination
                .stage(&change.staged(), &change.after.encode(), Mode::Kept)
        })?;
        // One rename is atomic by itself, and has its own check.
        if self.changes.len() > 1 {
            self.in_parallel(Change::check_unchanged)?;
            let entry = |change: &Change| {
                self.journal.entry(
                    change.destination.real_path(),
                    Digest::of(&change.after),
                    &change.key,
                )
            };
            self.store_journal(&self.journal.text_with(self.changes.iter().map(entry)))?;
        }
        for change in self.changes {
            (self.checkpoint)()?;
            change.check_unchanged()?;
            rename(&change.staged(), change.destination.real_path())?;
            *renamed += 1;
        }
        for folder in BTreeSet::from_iter(
            self.changes
                .iter()
                .map(|change| change.destination.folder()),
        ) {
            (self.checkpoint)()?;
            fs::sync_folder(folder)?;
        }
        match self.journal.text_without(self.covered) {
            Some(rest) => self.store_journal(&rest)?,
            None => remove(self.journal.path()),
        }
        Ok(())
    }

    fn in_parallel(
        &self,
        step: impl Fn(&Change) -> Result<(), fs::Error> + Sync,
    ) -> Result<(), fs::Error> {
        let work = |share: &[Change]| {
            share
                .iter()
                .try_for_each(|change| (self.checkpoint)().and_then(|()| step(change)))
        };
        std::thread::scope(|scope| {
            let shares = self
                .changes
                .chunks(self.changes.len().div_ceil(WRITERS).max(1));
            let start = |share| {
                std::thread::Builder::new()
                    .spawn_scoped(scope, move || work(share))
                    .or(Err(share))
            };
            Vec::from_iter(shares.map(start))
                .into_iter()
                .try_for_each(|started| match started {
                    Ok(thread) => thread.join().unwrap_or(Err(fs::Error::Interrupted)),
                    Err(share) => work(share),
                })
        })
    }

    /// Renames over the old one, and so never follows a link that stands in its place.
    fn store_journal(&self, text: &[u8]) -> Result<(), fs::Error> {
        let (path, staged) = (self.journal.path(), staged_name(self.journal.path()));
        (self.checkpoint)()?;
        remove(&staged);
        Destination::new(&staged)?.stage(&staged, text, Mode::Kept)?;
        (self.checkpoint)()?;
        rename(&staged, path)?;
        fs::sync_folder(path.parent().unwrap_or(path))
    }
}

fn rename(from: &Path, to: &Path) -> Result<(), fs::Error> {
    std::fs::rename(from, to).map_err(fs::Error::io("replace", to))
}

/// A file that is not there, or can't be removed, holds only ciphertext and harms nothing.
fn remove(path: &Path) {
    let _ = std::fs::remove_file(path);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    const FILES: usize = 5;

    fn plan(folder: &Path) -> (Vec<PathBuf>, Vec<Change>) {
        let paths = Vec::from_iter((0..FILES).map(|index| folder.join(format!("{index}.eyaml"))));
        let change = |path: &PathBuf| {
            let source = fs::read(path).unwrap();
            (source.bytes() != b"new").then(|| Change {
                destination: Destination::new(path).unwrap(),
                before: Digest::of(&source),
                after: source.with_text(b"new".to_vec()),
                key: "k".into(),
            })
        };
        let changes = paths.iter().filter_map(change).collect();
        (paths, changes)
    }

    /// Calls `at_step` before step number `step`, and says whether the run got that far.
    fn commit(
        folder: &Path,
        step: usize,
        at_step: impl Fn() -> Result<(), fs::Error> + Sync,
    ) -> (bool, bool) {
        let ((covered, changes), steps) = (plan(folder), AtomicUsize::new(0));
        let transaction = Transaction {
            changes: &changes,
            journal: &Journal::open(folder).unwrap(),
            covered: &covered,
            leftovers: &[],
            checkpoint: &|| {
                if steps.fetch_add(1, Ordering::SeqCst) == step {
                    at_step()
                } else {
                    Ok(())
                }
            },
        };
        (transaction.commit().is_ok(), steps.into_inner() > step)
    }

    fn fresh() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap();
        (0..FILES)
            .for_each(|index| std::fs::write(path.join(format!("{index}.eyaml")), "old").unwrap());
        (folder, path)
    }

    #[test]
    fn a_failure_at_any_step_leaves_whole_files_and_a_rerun_finishes() {
        for step in 0.. {
            let (_guard, folder) = fresh();
            let (succeeded, reached) = commit(&folder, step, || Err(fs::Error::Interrupted));
            assert_ne!(succeeded, reached);
            if succeeded {
                assert!(step > 3 * FILES, "each file is staged, checked and renamed");
                return;
            }
            let journal = Journal::open(&folder).unwrap();
            for path in plan(&folder).0 {
                let file = fs::read(&path).unwrap();
                let is_recorded = journal.has(&journal.entry(&path, Digest::of(&file), "k"));
                assert!(
                    file.bytes() == b"old" || file.bytes() == b"new" && is_recorded,
                    "step {step}"
                );
            }
            assert!(commit(&folder, usize::MAX, || Ok(())).0);
            assert!(plan(&folder).1.is_empty());
            assert_eq!(folder.read_dir().unwrap().count(), FILES, "step {step}");
        }
    }

    #[test]
    fn a_file_changed_at_any_step_keeps_that_change() {
        for step in 0.. {
            let (_guard, folder) = fresh();
            let last = folder.join(format!("{}.eyaml", FILES - 1));
            let (_, reached) = commit(&folder, step, || {
                std::fs::write(&last, "theirs").map_err(fs::Error::io("write", &last))
            });
            if !reached {
                assert!(step > 3 * FILES);
                return;
            }
            assert_eq!(std::fs::read(&last).unwrap(), b"theirs", "step {step}");
        }
    }
}
