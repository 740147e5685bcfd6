//! Reading and changing the values of one file: through an editor, or by key path.

mod address;
mod editor;
mod get;
mod layout;
mod opened;
mod pitfalls;
mod preamble;
mod rescue;
mod seal;
mod session;
mod set;
mod spelling;
mod target;
mod unset;
mod view;

pub(crate) use get::get;
pub(crate) use opened::Opened;
pub(crate) use pitfalls::{Encoding, pitfall};
pub(crate) use seal::encrypt_markers;
pub(crate) use session::{Edited, Session};
pub(crate) use set::{Assignment, Stored};
pub(crate) use unset::unset;
