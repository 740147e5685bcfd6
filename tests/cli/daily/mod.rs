//! An engineer's commands.

mod discovery;
mod get;
mod gpg;
mod set;
mod unset;
