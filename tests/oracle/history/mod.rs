//! `diff`, `leak` and the git drivers, on real repositories.

mod gpg;
mod merge;
