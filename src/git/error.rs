//! Why a repository could not be read, or set up.

use std::io;
use std::path::PathBuf;

use crate::base::limits;
use crate::sys::fs;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot run git: {0}\nhelp: install git, and put it on the PATH")]
    Unavailable(io::Error),
    #[error(
        "this folder is not in a git repository\nhelp: run this in a clone of the control repository"
    )]
    NotARepository,
    #[error("git {command} failed: {message}")]
    Failed { command: String, message: String },
    #[error(
        "this clone lacks the content of {}\n\
         help: make a clone without --filter; nothing is fetched from here",
        path.display()
    )]
    Missing { path: PathBuf },
    #[error(
        "{0} names no commit in this clone\n\
         help: fetch it first; or, if it is a path, put it after --"
    )]
    UnknownRevision(String),
    #[error(
        "the two sides of {0} have no commit in common\n\
         help: if this clone is shallow, run `git fetch --unshallow`"
    )]
    NoMergeBase(String),
    #[error(
        "these revisions do not make two sides\n\
         help: give two revisions or one range; with --cached, at most one revision"
    )]
    NotTwoSides,
    #[error("this clone has no branch {0}\nhelp: `git branch --all` lists them")]
    UnknownBranch(String),
    #[error(
        "this clone has no work tree\nhelp: name two revisions, or use a clone that is not bare"
    )]
    NoWorkTree,
    #[error(
        "git's config puts the work tree in {}, which is not this repository's\n\
         help: run `git config --unset core.worktree`",
        .0.display()
    )]
    ForeignWorkTree(PathBuf),
    #[error(
        "{} is a symbolic link, and writing through it could change a file outside this clone\n\
         help: replace it with a copy, then try again",
        .0.display()
    )]
    LinkedGitFile(PathBuf),
    #[error(
        "git's list of files is longer than the limit of {} MiB",
        limits::GIT_LISTING_BYTES >> 20
    )]
    ListingTooLong,
    /// A data file is past one of the parser's limits.
    #[error("{0}")]
    Limit(String),
    /// A key that the user named can't be read.
    #[error("{0}")]
    Key(String),
    #[error(transparent)]
    Fs(#[from] fs::Error),
}
