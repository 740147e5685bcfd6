//! An engineer's commands.

mod get;
mod set;
