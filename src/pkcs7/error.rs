//! What can go wrong with a key or an envelope.

use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};

use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::method::{self, ErrorKind};

/// Why a value did not open. "Not my key" is kept apart from "broken".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum OpenError {
    #[error("wrong key: it was encrypted for another one")]
    WrongKey,
    #[error("the ciphertext is damaged: {0}")]
    Malformed(&'static str),
    #[error("the envelope uses {0}, which hiera-eyaml does not read either")]
    Unsupported(&'static str),
    #[error(transparent)]
    Crypto(#[from] CryptoError),
}

impl From<OpenError> for method::Error {
    fn from(error: OpenError) -> Self {
        let kind = match error {
            OpenError::WrongKey => ErrorKind::WrongKey,
            OpenError::Malformed(_) => ErrorKind::Malformed,
            OpenError::Unsupported(_) => ErrorKind::Unsupported,
            OpenError::Crypto(error) => return error.into(),
        };
        Self::new(kind, Diagnostic::new(error.to_string()))
    }
}

/// Why some bytes are not a usable key. It never quotes them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("it is a private key")]
    PrivateAsPublic,
    #[error("it is a public key")]
    PublicAsPrivate,
    #[error("it is empty")]
    Empty,
    #[error("it is not a key in PEM or DER form, or it is damaged")]
    Unreadable,
    #[error("it is not an RSA key, and hiera-eyaml uses no other kind")]
    NotRsa,
    #[error("it has {0} bits, over the limit of {limit}", limit = limits::KEY_BITS)]
    TooLarge(u32),
    #[error("it needs a passphrase")]
    NeedsPassphrase,
    /// As `NeedsPassphrase`, once the user has been asked.
    #[error("it needs a passphrase")]
    NoPassphraseGiven,
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    #[error(transparent)]
    Crypto(#[from] CryptoError),
}

impl KeyError {
    pub(crate) fn is_about_passphrase(&self) -> bool {
        matches!(
            self,
            Self::NeedsPassphrase | Self::NoPassphraseGiven | Self::WrongPassphrase
        )
    }

    /// OpenSSL rejects every key when its config leaves it no algorithms. Then the key is not
    /// at fault.
    pub(super) fn unless_openssl_is_at_fault(self) -> Self {
        match (&self, hash(MessageDigest::sha256(), b"")) {
            (Self::Unreadable | Self::WrongPassphrase | Self::NotRsa, Err(error)) => {
                Self::Crypto(error.into())
            }
            _ => self,
        }
    }
}

impl From<KeyError> for Diagnostic {
    fn from(error: KeyError) -> Self {
        let diagnostic = Self::new(error.to_string());
        diagnostic.help(match error {
            KeyError::PrivateAsPublic => "give the certificate, usually public_key.pkcs7.pem",
            KeyError::PublicAsPrivate => "give the private one, usually private_key.pkcs7.pem",
            KeyError::NoPassphraseGiven => "run this on a terminal, or pipe the passphrase in",
            KeyError::Crypto(error) => return error.into(),
            _ => return Self::new(error.to_string()),
        })
    }
}

/// OpenSSL refused an operation on sound input, or returned something unsound.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("OpenSSL failed: {0}")]
pub(crate) struct CryptoError(pub(super) &'static str);

impl From<ErrorStack> for CryptoError {
    fn from(stack: ErrorStack) -> Self {
        let reason = stack.errors().first().and_then(|error| error.reason());
        Self(reason.unwrap_or("no reason given"))
    }
}

impl From<CryptoError> for Diagnostic {
    fn from(error: CryptoError) -> Self {
        Self::new(error.to_string()).help(
            "check whether OpenSSL's config (openssl.cnf, or the file in $OPENSSL_CONF) \
             allows RSA and AES-CBC",
        )
    }
}

impl From<CryptoError> for method::Error {
    fn from(error: CryptoError) -> Self {
        Self::new(ErrorKind::Failed, error)
    }
}
