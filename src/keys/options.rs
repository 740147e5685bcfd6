//! What the user's flags and config files say about keys, and who said it.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Half, KeySource};
use crate::gpg::Gpg;
use crate::method::Plugins;
use crate::token::Tag;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setting<T> {
    pub(crate) value: T,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Flag,
    /// A config file of the user's or the system's.
    User(PathBuf),
    /// `./.eyaml/config.yaml`, which came with a clone, from anyone.
    Clone(PathBuf),
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    /// In the order to try them. The key command is among them.
    pub(crate) private: Vec<Setting<KeySource>>,
    pub(crate) public: Option<Setting<KeySource>>,
    /// The halves for which both a file and a variable were named, so that the file is ignored.
    pub(crate) named_twice: Vec<Half>,
    /// The method for new values.
    pub(crate) method: Option<Setting<Tag>>,
    pub(crate) gpg: Gpg,
    pub(crate) gpg_recipients: Option<Setting<String>>,
    pub(crate) gpg_recipients_file: Option<Setting<PathBuf>>,
    /// None where the command may not start a plugin.
    pub(crate) plugins: Option<Arc<dyn Plugins>>,
}

impl Options {
    pub(crate) fn names_recipients(&self) -> bool {
        self.gpg_recipients.is_some() || self.gpg_recipients_file.is_some()
    }
}

impl<T> Setting<T> {
    pub(crate) fn flag(value: T) -> Self {
        let origin = Origin::Flag;
        Self { value, origin }
    }

    pub(crate) fn is_flag(&self) -> bool {
        self.origin == Origin::Flag
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Setting<U> {
        Setting {
            value: change(self.value),
            origin: self.origin,
        }
    }
}

impl Origin {
    /// `--pkcs7-public-key`, or `pkcs7_public_key in /home/me/.eyaml/config.yaml`.
    pub(crate) fn describe(&self, option: &str) -> String {
        match self {
            Self::Flag => format!("--{}", option.replace('_', "-")),
            Self::User(file) | Self::Clone(file) => format!("{option} in {}", file.display()),
        }
    }
}
