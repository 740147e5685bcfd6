//! Why git could not answer.

use std::io;
use std::path::PathBuf;

use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::printable::shell_word;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot run git: {0}")]
    Unavailable(io::Error),
    #[error("this folder is not in a git repository")]
    NotARepository,
    #[error("git refuses the clone at {0}, since another user owns it")]
    NotOwned(String),
    #[error("git {command} failed: {message}")]
    Failed { command: String, message: String },
    #[error("this clone lacks the content of {}", path.display())]
    Missing { path: PathBuf },
    #[error("this is a partial clone, and it lacks the trees of some commits")]
    MissingTrees,
    #[error("git's copy of {} is damaged, or could not be read", path.display())]
    Corrupt { path: PathBuf },
    #[error("{} is larger than the limit of {} MiB", path.display(), limits::FILE_BYTES >> 20)]
    TooLarge { path: PathBuf },
    #[error("git-crypt or Git LFS hides the values in this file")]
    Filtered,
    /// A tracked file in the work tree.
    #[error("{}", .0.message)]
    Unreadable(Box<Diagnostic>),
    #[error("{0} names no commit in this clone")]
    UnknownCommit(String),
    /// Where a path may stand too.
    #[error("{0} names no commit in this clone")]
    UnknownRevision(String),
    #[error("the two sides of {0} have no commit in common")]
    NoMergeBase(String),
    #[error("these revisions do not make two sides")]
    NotTwoSides,
    #[error("this clone has no work tree")]
    NoWorkTree,
    #[error("git's config puts the work tree in {}, which is not this repository's", .0.display())]
    ForeignWorkTree(PathBuf),
    #[error(
        "git's list of files is longer than the limit of {} MiB",
        limits::GIT_LISTING_BYTES >> 20
    )]
    ListingTooLong,
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let help = match &error {
            Error::Unavailable(_) => "install git, and put it on the PATH",
            Error::NotARepository => "run this in a clone of the control repository",
            Error::NotOwned(folder) => &format!(
                "if you trust that user, run `git config --global --add safe.directory {}`",
                shell_word(folder)
            ),
            Error::Missing { .. } | Error::MissingTrees => {
                "make a clone without --filter; nothing is fetched from here"
            }
            Error::Corrupt { .. } => "check the clone with `git fsck`",
            Error::Filtered => "unlock the clone, or fetch the file's content, with that tool",
            Error::UnknownCommit(_) => {
                "fetch it first; `git branch --all` lists the branches that are here"
            }
            Error::UnknownRevision(_) => "fetch it first; or, if it is a path, put it after --",
            Error::NoMergeBase(_) => "if this clone is shallow, run `git fetch --unshallow`",
            Error::NotTwoSides => {
                "give two revisions or one range; with --cached, at most one revision"
            }
            Error::NoWorkTree => "name two revisions, or use a clone that is not bare",
            Error::ForeignWorkTree(_) => "run `git config --unset core.worktree`",
            Error::Unreadable(why) => return (**why).clone(),
            Error::Failed { .. } | Error::TooLarge { .. } | Error::ListingTooLong => {
                return Self::new(error.to_string());
            }
        };
        Self::new(error.to_string()).help(help)
    }
}
