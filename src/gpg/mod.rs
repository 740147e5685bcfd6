//! `ENC[GPG,...]` through the `gpg` program, so that agents and smart cards keep working.

mod packets;
mod program;
mod recipients;

use rayon::prelude::*;

pub(crate) use packets::{KeyId, addressees};
pub(crate) use program::Gpg;
pub(crate) use recipients::{Comparison, RECIPIENTS_FILE, Recipients};

use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::method::{self, Addressing, ErrorKind, Method, Opened, Permit};
use crate::token::{self, Ciphertext};

/// Supplies the recipients when they are first needed, since opening a value needs none.
pub(crate) trait RecipientSupply: Sync {
    fn recipients(&self) -> Result<&Recipients, method::Error>;
}

pub(crate) struct GpgMethod<'a> {
    pub(crate) gpg: &'a Gpg,
    pub(crate) supply: &'a dyn RecipientSupply,
}

impl Method for GpgMethod<'_> {
    fn inspect(&self, value: &Ciphertext) -> Result<Addressing, method::Error> {
        let found = self.gpg.compare(&value.bytes, self.supply.recipients()?)?;
        Ok(if found.agrees() {
            Addressing::ThisKey
        } else if found.missing.is_empty() && found.extra.is_empty() {
            Addressing::Unknowable
        } else {
            Addressing::AnotherKey
        })
    }

    fn open(&self, values: &[&Ciphertext], _: &Permit) -> Vec<Result<Opened, method::Error>> {
        let open = |value: &&Ciphertext| {
            let plaintext = self.gpg.open(&value.bytes)?;
            Ok(Opened {
                plaintext,
                key: None,
            })
        };
        values.par_iter().map(open).collect()
    }

    fn seal(&self, values: &[&Plaintext]) -> Result<Vec<Ciphertext>, method::Error> {
        let recipients = self.supply.recipients()?;
        let seal = |value: &&Plaintext| {
            let (method, bytes) = (token::Tag::Gpg, self.gpg.seal(value, recipients)?);
            Ok(Ciphertext::new(method, bytes))
        };
        values.par_iter().map(seal).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot run gpg: {0}")]
    Unavailable(String),
    #[error("wrong key: gpg holds no secret key for it")]
    NoSecretKey,
    #[error("the ciphertext is damaged: it is not an OpenPGP message to a public key")]
    Malformed,
    #[error("gpg does not trust the key of {0}")]
    Untrusted(String),
    #[error("gpg has no usable public key for {0}")]
    UnknownRecipient(String),
    #[error("gpg failed: {0}")]
    Failed(String),
}

impl From<Error> for method::Error {
    fn from(error: Error) -> Self {
        let said = Diagnostic::new(error.to_string());
        match error {
            Error::Unavailable(_) => Self::new(
                ErrorKind::NoKey,
                said.help("install GnuPG, and put it on the PATH"),
            ),
            Error::NoSecretKey => Self::new(ErrorKind::WrongKey, said),
            Error::Malformed => Self::new(ErrorKind::Malformed, said),
            Error::Untrusted(_) => Self::new(
                ErrorKind::UnusableKey,
                said.help("sign that key, or pass --gpg-always-trust"),
            ),
            Error::UnknownRecipient(_) => Self::new(
                ErrorKind::UnusableKey,
                said.help("import it with `gpg --import`"),
            ),
            Error::Failed(_) => Self::new(ErrorKind::Failed, said),
        }
    }
}
