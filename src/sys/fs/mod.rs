//! Bounded reads, atomic writes and finding files.

pub(super) mod access;
mod holder;
mod link;
mod lock;
pub(super) mod own_name;
mod read;
mod walk;
mod write;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use access::{is_executable, is_own_folder, is_readable, is_readable_by_all};
#[cfg(test)]
pub(crate) use link::symlink;
pub(crate) use link::{is_inside, resolve};
pub(crate) use lock::Lock;
pub(crate) use read::{read, read_all, read_if_present, read_named};
pub(crate) use walk::{Link, is_json, is_yaml, relative, trusted_ancestors, walk};
pub(crate) use write::{Destination, Mode, create_parent, remove_prepared, sync_folder};

use crate::base::diagnostic::Diagnostic;

/// A file that is always empty.
pub(crate) const NULL_DEVICE: &str = "/dev/null";

#[derive(Debug)]
pub(crate) enum Error {
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    NotAFile {
        path: PathBuf,
        what: &'static str,
    },
    TooLarge {
        path: PathBuf,
        limit: u64,
    },
    HardLinked {
        path: PathBuf,
        count: u64,
    },
    Owner {
        path: PathBuf,
    },
    Changed {
        path: PathBuf,
    },
    Busy {
        path: PathBuf,
    },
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

impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        match error {
            Error::Io {
                action,
                path,
                cause,
            } => Self::new(format!(
                "cannot {action} {}: {}",
                path.display(),
                describe(cause)
            )),
            Error::NotAFile { path, what } => {
                Self::new(format!("{} is {what}, not a regular file", path.display()))
            }
            Error::TooLarge { path, limit } => Self::new(format!(
                "{} is larger than the limit of {} MiB",
                path.display(),
                limit >> 20
            )),
            Error::HardLinked { path, count } => Self::new(format!(
                "{} has {count} hard links, and replacing it safely would leave the others with \
                 the old content",
                path.display()
            ))
            .help("make the other names symbolic links or separate copies, then try again"),
            Error::Owner { path } => Self::new(format!(
                "cannot replace {} and keep its owner and group",
                path.display()
            ))
            .help("run this as its owner and a member of its group, or as root"),
            Error::Changed { path } => Self::new(format!(
                "{} was changed by something else meanwhile, and was left as it is",
                path.display()
            )),
            Error::Busy { path } => Self::new(format!(
                "another eyaml run is still changing files in {}",
                path.display()
            ))
            .help("try again when it has ended"),
            Error::Interrupted => Self::new("interrupted"),
        }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Diagnostic::from(self).fmt(f)
    }
}

impl std::error::Error for Error {}

/// The system's words without its error number.
pub(crate) fn describe(cause: &io::Error) -> String {
    let text = cause.to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}
