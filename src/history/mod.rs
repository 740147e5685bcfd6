//! Secrets across git revisions: diff, merge and leak.

mod branches;
mod git;
mod tracking;

pub(crate) use branches::branches_holding;
pub(crate) use git::{Error, Repo};
pub(crate) use tracking::would_track;
