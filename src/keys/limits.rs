//! Bounds on the search for keys.

/// Files that are looked at under `~/.eyaml/keys/`, or beside a private key.
pub(super) const KEY_FOLDER_FILES: usize = 10_000;

/// Values that are tried to learn which key a file, or a repository, is under.
pub(super) const SAMPLED_VALUES: usize = 16;
