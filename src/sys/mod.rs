//! Every call that differs by platform: files, locks, signals, the terminal and subprocesses.

pub(crate) mod fs;
pub(crate) mod platform;
pub(crate) mod signals;
