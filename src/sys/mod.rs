//! Every call that differs by platform: files, locks, signals, the terminal and subprocesses.

pub(crate) mod bytes;
pub(crate) mod fs;
mod hidden_line;
pub(crate) mod platform;
pub(crate) mod process;
pub(crate) mod scratch;
pub(crate) mod signals;
pub(crate) mod terminal;
