//! Finds and writes `ENC[...]` tokens. There is no cryptography here.

mod defect;
mod layout;
pub(crate) mod marker;
mod plugin_name;
mod scan;
mod secret_file;
mod served;
mod tag;
mod unit;

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};

pub(crate) use defect::{DefectKind, conflict, defects};
pub(crate) use layout::wrap;
pub(crate) use plugin_name::PluginName;
pub(crate) use scan::{Damage, Scan, scan};
pub(crate) use secret_file::{Flaw, FlawKind, Place, Secret, SecretFile};
pub(crate) use served::{deliver, served, sole_token, without_block_header};
pub(crate) use tag::Tag;

use crate::base::lenient_base64;
use crate::base::source::Span;

/// An encrypted value, however it was spelt. It prints as a token on one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ciphertext {
    pub(crate) method: Tag,
    /// A plugin has its own encoding, so its bytes are the token's text, without white space.
    pub(crate) bytes: Vec<u8>,
    /// The text of a token that has no tag and is no PKCS7 envelope. It may be a plugin's, in an
    /// encoding that does not survive being read as base64.
    untagged: Option<Box<str>>,
}

impl Ciphertext {
    pub(crate) fn new(method: Tag, bytes: Vec<u8>) -> Self {
        Self {
            method,
            bytes,
            untagged: None,
        }
    }

    /// Whether only the default method says how it was encrypted.
    pub(crate) fn is_untagged(&self) -> bool {
        self.untagged.is_some()
    }

    /// The text between the comma and the bracket.
    pub(crate) fn body(&self) -> String {
        match (&self.untagged, &self.method) {
            (Some(text), _) => text.to_string(),
            (None, Tag::Other(_)) => String::from_utf8_lossy(&self.bytes).into(),
            (None, Tag::Pkcs7 | Tag::Gpg) => BASE64_STANDARD.encode(&self.bytes),
        }
    }

    /// The text up to the comma, and the comma.
    fn head(&self) -> String {
        match &self.method {
            _ if self.is_untagged() => "ENC[".into(),
            Tag::Other(tag) => format!("ENC[{},", tag.spelling()),
            method => format!("ENC[{method},"),
        }
    }
}

impl fmt::Display for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}]", self.head(), self.body())
    }
}

/// Where a token is in some text. Its methods take that same text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    /// From `ENC[` through `]`.
    pub(crate) span: Span,
    /// Where the base64 starts.
    body: usize,
    pub(crate) method: Tag,
}

impl Token {
    pub(crate) fn ciphertext(&self, text: &[u8]) -> Ciphertext {
        let body = Span::new(self.body, self.span.end).of(text);
        let characters = || unit::units(body).filter_map(|(unit, _)| unit.character());
        let digits = || characters().filter(|&c| lenient_base64::is_digit(c) || c == b'=');
        let bytes = if matches!(self.method, Tag::Other(_)) {
            digits().collect()
        } else if body.contains(&b'\\') {
            lenient_base64::decode(characters())
        } else {
            lenient_base64::decode_slice(body.strip_suffix(b"]").unwrap_or(body))
        };
        let has_tag = Span::new(self.span.start, self.body)
            .of(text)
            .contains(&b',');
        // An envelope is a DER sequence of over 127 bytes.
        let is_envelope = matches!(bytes[..], [0x30, 0x80..=0x84, ..]);
        Ciphertext {
            method: self.method.clone(),
            bytes,
            untagged: (!has_tag && !is_envelope).then(|| digits().map(char::from).collect()),
        }
    }
}
