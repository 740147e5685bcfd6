//! Reading and changing the values of one file: through an editor, or by key path.

mod layout;
mod opened;
mod pitfalls;
mod seal;
mod view;

pub(crate) use opened::Opened;
pub(crate) use pitfalls::{Encoding, pitfalls};
pub(crate) use seal::encrypt_markers;
