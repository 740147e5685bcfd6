//! Moving values to another key, as a transaction, and checking that they are under the right one.

mod convert;
mod journal;
mod plan;
mod rotate;
mod scope;
mod transaction;
mod verify;

pub(crate) use convert::Recrypt;
#[cfg(any(test, fuzzing))]
pub(crate) use journal::parse as parse_journal;
pub(crate) use plan::{Progress, Summary};
pub(crate) use rotate::{Rotated, Rotation};
pub(crate) use verify::{Report, Status, verify};
