//! Moving values to another key, as a transaction, and checking that they are under the right one.

mod convert;
mod input;
mod journal;
mod plan;
mod readers;
mod rotate;
mod summary;
mod transaction;
mod verify;

pub(crate) use convert::Recrypt;
#[cfg(any(test, fuzzing))]
pub(crate) use journal::parse as parse_journal;
pub(crate) use rotate::Rotation;
pub(crate) use summary::Summary;
pub(crate) use verify::{Verdict, verify};
