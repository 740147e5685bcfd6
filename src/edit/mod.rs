//! Reading and changing the values of one file: through an editor, or by key path.
//!
//! `edit` goes from a `view` of the file, through the user's `draft`, to a `check`ed result. The
//! other commands find an `address`, try each `spelling` in each `placement`, and keep the first
//! `data_file` that parses back as it should. Each writes through `target`.

mod address;
mod brackets;
mod check;
mod copy;
mod data_file;
mod decrypted;
mod draft;
mod editor;
mod excerpt;
mod exposure;
mod get;
mod layout;
mod pitfalls;
mod placement;
mod preamble;
mod readers;
mod removal;
mod rename;
mod rescue;
mod resume;
mod route;
mod seal;
mod session;
mod set;
mod shadow;
mod slips;
mod spelling;
mod style;
mod target;
mod unset;
mod view;

pub(crate) use copy::Transfer;
pub(crate) use decrypted::DecryptedFile;
pub(crate) use draft::encrypt_markers;
pub(crate) use get::get;
pub(crate) use pitfalls::{Encoding, pitfall};
pub(crate) use readers::{check_config, check_decrypted};
pub(crate) use resume::KeptWork;
pub(crate) use seal::Sealing;
pub(crate) use session::{Edited, Session};
pub(crate) use set::{Assignment, Stored};
pub(crate) use slips::{check_order, check_secret};
pub(crate) use style::Output;
pub(crate) use unset::unset;
