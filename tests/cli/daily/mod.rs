//! An engineer's commands.

mod get;
mod set;
mod snapshots;
mod unset;
