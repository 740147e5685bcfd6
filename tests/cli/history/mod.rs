//! `diff`, `leak` and the git drivers, on real repositories.

mod diff;
mod install;
mod leak;
mod merge;
mod recipes;
mod snapshots;
mod untrusted;
