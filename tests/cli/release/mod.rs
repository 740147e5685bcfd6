//! What the first release promised, and the files that it made.

mod files;
mod interface;
mod snapshots;
