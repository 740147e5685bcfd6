//! `diff`, `leak` and the git drivers, on real repositories.

mod diff;
mod install;
mod leak;
mod merge;
mod moves;
mod neighbours;
mod snapshots;
mod unread;
mod untrusted;
