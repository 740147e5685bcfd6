//! The name of a plugin in a token: the `KMS` of `ENC[KMS,...]`.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// As in hiera-eyaml, tags that differ only in case are equal.
#[derive(Clone, Debug)]
pub(crate) struct PluginName {
    capitals: Box<str>,
    spelling: Box<str>,
}

impl PluginName {
    /// In capitals.
    pub(crate) fn as_str(&self) -> &str {
        &self.capitals
    }

    /// As it was written, such as `SecretBox`.
    pub(crate) fn spelling(&self) -> &str {
        &self.spelling
    }
}

impl From<&str> for PluginName {
    fn from(spelling: &str) -> Self {
        Self {
            capitals: spelling.to_ascii_uppercase().into(),
            spelling: spelling.into(),
        }
    }
}

impl PartialEq for PluginName {
    fn eq(&self, other: &Self) -> bool {
        self.capitals == other.capitals
    }
}

impl Eq for PluginName {}

impl PartialOrd for PluginName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for PluginName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.capitals.cmp(&other.capitals)
    }
}

impl Hash for PluginName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.capitals.hash(state);
    }
}

impl std::fmt::Display for PluginName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}
