//! Secrets across git revisions: diff, merge and leak.

mod branches;
pub(crate) mod diff;
mod error;
mod git;
pub(crate) mod install;
pub(crate) mod leak;
pub(crate) mod merge;
mod opener;
mod sighting;
pub(crate) mod textconv;
mod tracking;
mod workspace;

pub(crate) use branches::branches_holding;
pub(crate) use error::Error;
pub(crate) use git::Repo;
pub(crate) use tracking::would_track;
pub(crate) use workspace::Workspace;
