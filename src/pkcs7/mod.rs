//! hiera-eyaml's default method: a PKCS#7 envelope, RSA round AES.

mod create;
mod envelope;
mod inspect;
mod private_key;
mod public_key;

pub(crate) use create::{NewPair, Recipe};
pub(crate) use envelope::Envelope;
pub(crate) use private_key::PrivateKey;
pub(crate) use public_key::{Addressing, Fingerprint, PublicKey};

use openssl::error::ErrorStack;

use crate::base::limits;

/// Why a value did not open. "Not my key" is kept apart from "broken".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum OpenError {
    #[error("wrong key: it was encrypted for another one")]
    WrongKey,
    #[error("the ciphertext is damaged: {0}")]
    Malformed(&'static str),
    #[error("the envelope uses {0}, which hiera-eyaml does not read either")]
    Unsupported(&'static str),
}

/// Why some bytes are not a usable key. It never quotes them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("it is a private key\nhelp: give the certificate, usually public_key.pkcs7.pem")]
    PrivateAsPublic,
    #[error("it is a public key\nhelp: give the private one, usually private_key.pkcs7.pem")]
    PublicAsPrivate,
    #[error("it is empty")]
    Empty,
    #[error("it is not a key in PEM or DER form, or it is damaged")]
    Unreadable,
    #[error("it is not an RSA key, and hiera-eyaml uses no other kind")]
    NotRsa,
    #[error("it has {0} bits, over the limit of {limit}", limit = limits::KEY_BITS)]
    TooLarge(u32),
    #[error("it needs a passphrase\nhelp: run this on a terminal, or pipe the passphrase in")]
    NeedsPassphrase,
    #[error("the passphrase is wrong")]
    WrongPassphrase,
}

/// OpenSSL refused an operation on sound input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("OpenSSL failed: {}", .0.errors().first().and_then(|e| e.reason()).unwrap_or("no reason given"))]
pub(crate) struct CryptoError(#[from] ErrorStack);

fn contains(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// A key file as OpenSSL wants it, however an editor saved it.
fn normalise(stored: &[u8]) -> crate::base::secret::Plaintext {
    let source = crate::base::source::Source::new("", stored.to_vec());
    let text = source.bytes();
    if !contains(text, "-----BEGIN ") {
        return stored.into();
    }
    let mut pem = crate::base::secret::Plaintext::default();
    let text = text.strip_prefix(crate::base::source::BOM).unwrap_or(text);
    let separator = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    for line in text.split(|&byte| byte == separator) {
        pem.push(line.trim_ascii());
        pem.push(b"\n");
    }
    pem
}

fn check_size<T: openssl::pkey::HasPublic>(
    key: &openssl::pkey::PKeyRef<T>,
) -> Result<(), KeyError> {
    match (key.id(), key.bits()) {
        (openssl::pkey::Id::RSA, ..=limits::KEY_BITS) => Ok(()),
        (openssl::pkey::Id::RSA, bits) => Err(KeyError::TooLarge(bits)),
        _ => Err(KeyError::NotRsa),
    }
}
