//! Finds the secrets that a node can obtain by lying, and other faults of a Hiera repository.

mod finding;
mod repo;
mod rules;
pub(crate) mod trust;

pub(crate) use finding::{Finding, Severity};
pub(crate) use repo::{DataFile, Repo};
