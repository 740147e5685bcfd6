//! Bounded reads, atomic writes and finding files.

mod lock;
mod read;
mod walk;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use lock::Lock;
pub(crate) use read::{read, read_all, read_if_present, read_named};
pub(crate) use walk::{Link, current_repo, is_yaml, relative, repo_root, trusted_ancestors, walk};
pub(crate) use write::{Destination, Mode, create_parent, remove_prepared, sync_folder};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot {action} {}: {}", path.display(), describe(cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{} is {what}, not a regular file", path.display())]
    NotAFile { path: PathBuf, what: &'static str },
    #[error("{} is larger than the limit of {} MiB", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error(
        "{} has {count} hard links, and replacing it safely would leave the others with the old content\n\
         help: make the other names symbolic links or separate copies, then try again",
        path.display()
    )]
    HardLinked { path: PathBuf, count: u64 },
    #[error(
        "cannot replace {} and keep its owner and group\n\
         help: run this as its owner and a member of its group, or as root",
        path.display()
    )]
    Owner { path: PathBuf },
    #[error("{} was changed by something else meanwhile, and was left as it is", path.display())]
    Changed { path: PathBuf },
    #[error("another eyaml run is still changing files in {}\nhelp: try again when it has ended", path.display())]
    Busy { path: PathBuf },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// For `map_err`: `action` completes "cannot ...".
    pub(crate) fn io<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause: cause.into(),
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

/// The system's words without its error number.
fn describe(cause: &io::Error) -> String {
    let text = cause.to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}
