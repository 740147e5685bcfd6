//! The name of a plugin in a token: the `KMS` of `ENC[KMS,...]`.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// As in hiera-eyaml, tags that differ only in case are equal.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    capitals: Box<str>,
    spelling: Box<str>,
}

impl Tag {
    /// In capitals.
    pub(crate) fn as_str(&self) -> &str {
        &self.capitals
    }

    /// As it was written, such as `SecretBox`.
    pub(crate) fn spelling(&self) -> &str {
        &self.spelling
    }
}

impl From<&str> for Tag {
    fn from(spelling: &str) -> Self {
        Self {
            capitals: spelling.to_ascii_uppercase().into(),
            spelling: spelling.into(),
        }
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.capitals == other.capitals
    }
}

impl Eq for Tag {}

impl PartialOrd for Tag {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Tag {
    fn cmp(&self, other: &Self) -> Ordering {
        self.capitals.cmp(&other.capitals)
    }
}

impl Hash for Tag {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.capitals.hash(state);
    }
}

impl std::fmt::Display for Tag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}
