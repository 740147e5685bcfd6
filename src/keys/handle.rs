//! The keys as other modules hold them: usable, but with their numbers out of reach.

use std::sync::Arc;

use super::{Addressing, Error, Fingerprint, KeySource, PERMIT};
use crate::base::secret::Plaintext;
use crate::pkcs7::{self, Envelope};
use crate::token::{Ciphertext, Tag};

#[derive(Clone)]
pub(crate) struct PrivateKey {
    pub(super) key: Arc<pkcs7::PrivateKey>,
    pub(super) source: KeySource,
}

impl PrivateKey {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.key.fingerprint()
    }

    pub(crate) fn source(&self) -> &KeySource {
        &self.source
    }

    /// Opens a PKCS7 value with this key alone.
    pub(crate) fn open(&self, value: &Ciphertext) -> Result<Plaintext, Error> {
        Ok(self.key.open(&Envelope::parse(&value.bytes)?, PERMIT)?)
    }
}

#[derive(Clone)]
pub(crate) struct PublicKey {
    pub(super) key: Arc<pkcs7::PublicKey>,
    pub(super) source: KeySource,
    pub(super) stored: Arc<[u8]>,
}

impl PublicKey {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.key.fingerprint()
    }

    pub(crate) fn source(&self) -> &KeySource {
        &self.source
    }

    /// The bytes that it was read from.
    pub(crate) fn stored(&self) -> &[u8] {
        &self.stored
    }

    /// It has no certificate, which hiera-eyaml 3 needs.
    pub(crate) fn is_bare(&self) -> bool {
        self.key.is_bare()
    }

    pub(crate) fn seal(&self, plaintext: &Plaintext) -> Result<Ciphertext, Error> {
        let (method, bytes) = (Tag::Pkcs7, self.key.seal(plaintext)?);
        Ok(Ciphertext::new(method, bytes))
    }

    pub(crate) fn addressing(&self, envelope: &Envelope) -> Addressing {
        self.key.addressing(envelope)
    }

    /// See [`pkcs7::PublicKey::place_in`].
    pub(crate) fn place_in(&self, envelope: &Envelope) -> Option<usize> {
        self.key.place_in(envelope)
    }
}
