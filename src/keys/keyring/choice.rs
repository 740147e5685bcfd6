//! How a keyring learns which keys to use.

use super::{Half, KeySource};
use crate::gpg::{Gpg, Recipients};
use crate::token::Method;

/// Asked only for what a command turns out to need, since an answer may mean reading hiera.yaml.
pub(crate) trait Chooser: Send + Sync {
    fn keys(&self, half: Half) -> Search;
    /// The method for new values.
    fn method(&self) -> Method;
    fn gpg(&self) -> Gpg;
    /// The GPG recipients, or why there are none.
    fn recipients(&self) -> Result<Recipients, String>;
}

/// The outcome of looking for one half of a pair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Search {
    /// Best first.
    pub(crate) found: Vec<Chosen>,
    /// The places that held nothing.
    pub(crate) looked: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chosen {
    pub(crate) source: KeySource,
    pub(crate) origin: Origin,
    /// For `--verbose`.
    pub(crate) reason: String,
    /// Shown when the key is first used.
    pub(crate) warning: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A flag or a config file.
    Given,
    /// `./keys`.
    Default,
    /// A level of hiera.yaml.
    Level,
    /// `keys/` at the repository's root.
    Repository,
}
