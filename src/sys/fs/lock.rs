//! Locks on folders. They need no lock file, and the system drops them when a run dies.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Error, holder};

const PATIENCE: Duration = Duration::from_secs(30);

/// Excludes any other run on these folders, on one above them or on one below.
pub(crate) struct Lock {
    _held: Vec<File>,
}

impl Lock {
    /// `folders` are canonical, and none is inside another. `on_wait` is called if one is busy.
    pub(crate) fn acquire(folders: &[PathBuf], on_wait: impl FnOnce()) -> Result<Self, Error> {
        let (started, mut on_wait) = (Instant::now(), Some(on_wait));
        loop {
            match Self::attempt(folders) {
                Ok(lock) => return Ok(lock),
                Err(path) if started.elapsed() > PATIENCE || crate::sys::signals::is_pending() => {
                    return Err(Error::Busy { path: path.into() });
                }
                Err(_) if started.elapsed() > Duration::from_millis(500) => {
                    on_wait.take().into_iter().for_each(|tell| tell())
                }
                Err(_) => {}
            }
            std::thread::sleep(Duration::from_millis(
                10 + u64::from(std::process::id() % 10),
            ));
        }
    }

    /// Takes every lock or none, so that two runs can't wait on each other.
    fn attempt(folders: &[PathBuf]) -> Result<Self, &Path> {
        /// Each lock is an open file, and the usual limit on those is 256 or 1,024.
        const MOST: usize = 64;
        let common = |folder: &&Path| folders.iter().all(|other| other.starts_with(folder));
        let own = match folders {
            [first, ..] if folders.len() > MOST => Vec::from_iter(first.ancestors().find(common)),
            _ => folders.iter().map(PathBuf::as_path).collect(),
        };
        let above = std::collections::BTreeSet::from_iter(
            own.iter().flat_map(|folder| folder.ancestors().skip(1)),
        );
        let (mut held, mut shared_with_script) = (Vec::new(), None);
        for (folder, is_own) in above
            .into_iter()
            .map(|folder| (folder, false))
            .chain(own.into_iter().map(|folder| (folder, true)))
        {
            let Ok(file) = File::open(folder) else {
                continue;
            };
            // Where a file system has no locks, the check before each rename still holds.
            match if is_own {
                file.try_lock()
            } else {
                file.try_lock_shared()
            } {
                Err(TryLockError::WouldBlock) if holder::is_foreign(&file) => {
                    shared_with_script = Some(folder)
                }
                Err(TryLockError::WouldBlock) => return Err(folder),
                Ok(()) | Err(TryLockError::Error(_)) => held.push(file),
            }
        }
        // Runs that can't lock a folder take turns by locking the program's own file.
        if let Some(folder) = shared_with_script
            && let Ok(program) = std::env::current_exe().and_then(File::open)
        {
            if matches!(program.try_lock(), Err(TryLockError::WouldBlock)) {
                return Err(folder);
            }
            held.push(program);
        }
        Ok(Self { _held: held })
    }
}
