//! Finds and writes `ENC[...]` tokens. There is no cryptography here.

mod defect;
mod layout;
pub(crate) mod marker;
mod scan;
mod secret_file;
mod served;
mod unit;

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};

pub(crate) use defect::{Defect, DefectKind, conflict, defects, has_known_tag as has_tag};
pub(crate) use layout::wrap;
pub(crate) use scan::{Damage, Scan, scan};
pub(crate) use secret_file::{Flaw, FlawKind, Place, Secret, SecretFile};
pub(crate) use served::{deliver, served, without_block_header};

use crate::base::lenient_base64;
use crate::base::source::Span;

/// How a value was encrypted: its tag, in any case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Method {
    #[default]
    Pkcs7,
    Gpg,
    /// A plugin that we do not implement, in capitals.
    Other(String),
}

impl From<&str> for Method {
    fn from(tag: &str) -> Self {
        match tag.to_ascii_uppercase().as_str() {
            "PKCS7" => Self::Pkcs7,
            "GPG" => Self::Gpg,
            other => Self::Other(other.into()),
        }
    }
}

impl std::str::FromStr for Method {
    type Err = std::convert::Infallible;

    fn from_str(tag: &str) -> Result<Self, Self::Err> {
        Ok(tag.into())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pkcs7 => "PKCS7",
            Self::Gpg => "GPG",
            Self::Other(tag) => tag,
        })
    }
}

/// An encrypted value, however it was spelt. It prints as a token on one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ciphertext {
    pub(crate) method: Method,
    pub(crate) bytes: Vec<u8>,
}

impl fmt::Display for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base64 = BASE64_STANDARD.encode(&self.bytes);
        write!(f, "ENC[{},{base64}]", self.method)
    }
}

/// Where a token is in some text. Its methods take that same text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    /// From `ENC[` through `]`.
    pub(crate) span: Span,
    /// Where the base64 starts.
    body: usize,
    pub(crate) method: Method,
}

impl Token {
    pub(crate) fn ciphertext(&self, text: &[u8]) -> Ciphertext {
        let body = Span::new(self.body, self.span.end).of(text);
        let bytes = if body.contains(&b'\\') {
            lenient_base64::decode(unit::units(body).filter_map(|(unit, _)| unit.character()))
        } else {
            lenient_base64::decode(body.iter().copied())
        };
        Ciphertext {
            method: self.method.clone(),
            bytes,
        }
    }
}
