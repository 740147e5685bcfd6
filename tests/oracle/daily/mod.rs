//! An engineer's commands.

mod copy;
mod get;
mod set;
