//! Why a value could not be opened or sealed.

use super::{Half, LoadError};
use crate::gpg;
use crate::pkcs7::{self, CryptoError};
use crate::token::Method;

/// It never holds plaintext.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "found no {half} key; looked for {}\nhelp: name one with --pkcs7-{half}-key FILE",
        looked.join(", ")
    )]
    NoKey { half: Half, looked: Vec<String> },
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(
        "wrong key: the value was not encrypted for {0}\n\
         help: give its private key with --pkcs7-private-key, which may be repeated"
    )]
    WrongKey(String),
    #[error(transparent)]
    Envelope(pkcs7::OpenError),
    #[error("the method {0} is not one that this program has; it has PKCS7 and GPG")]
    UnknownMethod(Method),
    #[error(
        "{0}\nhelp: list them in {file} beside the data, or pass --gpg-recipients",
        file = gpg::RECIPIENTS_FILE
    )]
    NoRecipients(String),
    #[error(transparent)]
    Gpg(#[from] gpg::Error),
    #[error(transparent)]
    Crypto(#[from] CryptoError),
}

impl Error {
    /// The value may be sound, and we just lack its key.
    pub(crate) fn is_not_ours(&self) -> bool {
        matches!(
            self,
            Self::NoKey { .. }
                | Self::WrongKey(_)
                | Self::UnknownMethod(_)
                | Self::Gpg(gpg::Error::NoSecretKey | gpg::Error::Unavailable(_))
        )
    }

    /// The text is not a real ciphertext, whatever the key.
    pub(crate) fn is_malformed(&self) -> bool {
        matches!(
            self,
            Self::Envelope(pkcs7::OpenError::Malformed(_)) | Self::Gpg(gpg::Error::Malformed)
        )
    }

    /// The fault lies with the keys, so every value would fail in the same way.
    pub(crate) fn is_about_keys(&self) -> bool {
        matches!(
            self,
            Self::NoKey { .. } | Self::Load(_) | Self::Gpg(gpg::Error::Unavailable(_))
        )
    }
}
