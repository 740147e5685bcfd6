//! The name of a method in a token: the `PKCS7` of `ENC[PKCS7,...]`.

use std::fmt;

use super::PluginName;

/// Says how a value was encrypted. It may be written in any case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Tag {
    #[default]
    Pkcs7,
    Gpg,
    /// One of hiera-eyaml's plugins.
    Other(PluginName),
}

impl From<&str> for Tag {
    fn from(tag: &str) -> Self {
        match tag.to_ascii_uppercase().as_str() {
            "PKCS7" => Self::Pkcs7,
            "GPG" => Self::Gpg,
            _ => Self::Other(tag.into()),
        }
    }
}

impl std::str::FromStr for Tag {
    type Err = std::convert::Infallible;

    fn from_str(tag: &str) -> Result<Self, Self::Err> {
        Ok(tag.into())
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pkcs7 => "PKCS7",
            Self::Gpg => "GPG",
            Self::Other(tag) => tag.as_str(),
        })
    }
}
