//! Bounds on reading a repository.

/// Folders searched for a Hiera config, in a repository that has none at its root.
pub(super) const CONFIG_SEARCH_FOLDERS: usize = 2_000;
