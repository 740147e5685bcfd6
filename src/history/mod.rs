//! Secrets across git revisions: diff, merge and leak.

mod branches;
pub(crate) mod diff;
pub(crate) mod install;
pub(crate) mod leak;
pub(crate) mod merge;
mod opener;
mod sighting;
pub(crate) mod textconv;
mod workspace;

pub(crate) use crate::git::{Error, Repo};
pub(crate) use branches::branches_holding;
pub(crate) use workspace::Workspace;
