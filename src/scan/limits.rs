//! Bounds on what `scan` looks for and lists.

/// A shorter secret would turn up by chance.
pub(crate) const SHORTEST_SECRET: usize = 6;

/// Masking a shorter secret in a path or a title would only point it out.
pub(crate) const SHORTEST_MASKED: usize = 3;

/// Hits that are listed for one file.
pub(crate) const HITS_IN_FILE: usize = 100_000;
