//! What every way of encrypting a value can do. `pkcs7`, `gpg` and `plugin` each implement
//! [`Method`], and `keys` gives each the keys for the file at hand.

mod error;

use std::fmt;

pub(crate) use error::{Error, ErrorKind};

use crate::base::secret::Plaintext;
use crate::token::{self, Ciphertext};

/// Values come in batches, so that a method can use all cores or start a helper once.
pub(crate) trait Method: Sync {
    /// Whether a value is for the readers that [`Self::seal`] writes for. Nothing is decrypted.
    fn inspect(&self, value: &Ciphertext) -> Result<Addressing, Error>;

    /// One result for each value, in order.
    fn open(&self, values: &[&Ciphertext], permit: &Permit) -> Vec<Result<Opened, Error>>;

    /// One ciphertext for each value, in order. Even with no values, it fails if the method
    /// lacks a key to seal with.
    fn seal(&self, values: &[&Plaintext]) -> Result<Vec<Ciphertext>, Error>;
}

/// Serves the tags that this program does not implement.
pub(crate) trait Plugins: Send + Sync {
    /// Fails with [`ErrorKind::UnknownMethod`] if no plugin has the tag.
    fn method(&self, tag: &token::Tag) -> Result<Box<dyn Method + '_>, Error>;
}

/// Every function that decrypts takes a permit, and only `keys` can make one.
///
/// The type is defined in `keys`, with a private field. This module lies below `keys` and can't
/// import it, so `keys` supplies it by implementing [`IssuesPermits`] for [`Issuer`]. The compiler
/// allows only one such implementation.
pub(crate) type Permit = <Issuer as IssuesPermits>::Permit;

pub(crate) enum Issuer {}

pub(crate) trait IssuesPermits {
    type Permit: Sync;
}

#[derive(Clone, Debug)]
pub(crate) struct Opened {
    pub(crate) plaintext: Plaintext,
    /// The private key that opened it. None where another program holds the keys, as gpg does.
    pub(crate) key: Option<Fingerprint>,
}

/// What a value says about whether it is for a given key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addressing {
    ThisKey,
    AnotherKey,
    /// The value does not say, as with hiera-eyaml's own certificates, which have no name.
    Unknowable,
}

/// Identifies an RSA key pair: the SHA-256 of its modulus, which both halves hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fingerprint(pub(crate) [u8; 32]);

impl Fingerprint {
    pub(crate) fn of_modulus(modulus: &[u8]) -> Self {
        // Unlike the one-call `sha256`, this works under any openssl.cnf.
        let mut hasher = openssl::sha::Sha256::new();
        hasher.update(modulus);
        Self(hasher.finish())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut start = self.0.iter().take(8);
        start.try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
