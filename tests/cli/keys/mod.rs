//! Which key serves a file, and the methods.

mod at_hand;
mod discovery;
mod init;
mod snapshots;
mod stale;
