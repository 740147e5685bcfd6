//! hiera-eyaml's default method: a PKCS#7 envelope, RSA round AES.

mod create;
mod envelope;
mod error;
mod private_key;
mod public_key;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

pub(crate) use create::Recipe;
pub(crate) use envelope::{Envelope, der_children};
pub(crate) use error::{CryptoError, KeyError, OpenError};
pub(crate) use private_key::PrivateKey;
pub(crate) use public_key::PublicKey;

pub(crate) use crate::method::Fingerprint;

use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::method::{Addressing, Error, Method, Opened, Permit};
use crate::token::{self, Ciphertext};

/// Supplies keys when they are first needed, so that sealing never touches a private key.
pub(crate) trait KeySupply: Sync {
    fn public(&self) -> Result<&PublicKey, Error>;

    /// Calls `open` with each private key at hand, until it finds one that is not the wrong key.
    fn try_private(
        &self,
        envelope: &Envelope,
        open: &dyn Fn(&PrivateKey) -> Result<Plaintext, OpenError>,
    ) -> Result<Opened, Error>;
}

pub(crate) struct Pkcs7<'a>(pub(crate) &'a dyn KeySupply);

impl Method for Pkcs7<'_> {
    fn inspect(&self, value: &Ciphertext) -> Result<Addressing, Error> {
        let envelope = Envelope::parse(&value.bytes)?;
        Ok(self.0.public()?.addressing(&envelope))
    }

    fn open(&self, values: &[&Ciphertext], permit: &Permit) -> Vec<Result<Opened, Error>> {
        let open = |value: &&Ciphertext| {
            let envelope = Envelope::parse(&value.bytes)?;
            self.0
                .try_private(&envelope, &|key| key.open(&envelope, permit))
        };
        match values {
            // One value is not worth starting the threads for.
            [only] => vec![open(only)],
            _ => values.par_iter().map(open).collect(),
        }
    }

    fn seal(&self, values: &[&Plaintext]) -> Result<Vec<Ciphertext>, Error> {
        let key = self.0.public()?;
        let seal = |value: &&Plaintext| {
            let (method, bytes) = (token::Tag::Pkcs7, key.seal(value)?);
            Ok(Ciphertext::new(method, bytes))
        };
        match values {
            [] | [_] => values.iter().map(seal).collect(),
            _ => values.par_iter().map(seal).collect(),
        }
    }
}

fn contains(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// A key file as OpenSSL wants it, however an editor saved it.
fn normalise(stored: &[u8]) -> Plaintext {
    let source = crate::base::source::Source::new("", stored.to_vec());
    let text = source.bytes();
    if !contains(text, "-----BEGIN ") {
        return stored.into();
    }
    let mut pem = Plaintext::default();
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
