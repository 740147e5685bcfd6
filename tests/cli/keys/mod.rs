//! Which key serves a file, and the methods.

mod discovery;
mod snapshots;
