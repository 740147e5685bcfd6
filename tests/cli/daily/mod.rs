//! An engineer's commands.

mod copy;
mod edit;
mod get;
mod seal;
mod set;
mod slips;
mod snapshots;
mod style;
mod unset;
