//! From a method's tag to its keys: the only door to encryption and decryption.

mod create;
mod source;

use std::sync::{Arc, OnceLock};

pub(crate) use create::{CreateError, create_pair};
pub(crate) use source::{Half, KeySource, KeyStore, LoadError, Loaded};

use crate::gpg::{self, Gpg, Recipients};
use crate::pkcs7::{self, CryptoError, Envelope, PrivateKey, PublicKey};
use crate::secret::Plaintext;
use crate::token::{Ciphertext, Method};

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

/// A key that was chosen, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chosen {
    pub(crate) source: KeySource,
    pub(crate) reason: String,
    /// Shown when the key is first used.
    pub(crate) warning: Option<String>,
}

/// The outcome of looking for one half of a pair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Search {
    pub(crate) found: Vec<Chosen>,
    /// The places that held nothing.
    pub(crate) looked: Vec<String>,
}

/// Which keys serve a file. Nothing has been read yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub(crate) private: Search,
    pub(crate) public: Search,
    /// For new values.
    pub(crate) method: Method,
    pub(crate) gpg: Gpg,
    /// Or why there are none.
    pub(crate) recipients: Result<Recipients, String>,
}

pub(crate) type Private = Arc<Loaded<PrivateKey>>;
pub(crate) type Public = Arc<Loaded<PublicKey>>;

/// Keys are read on first use, so that work which needs only one half never touches the other.
pub(crate) struct Keyring {
    choice: Choice,
    store: Arc<KeyStore>,
    private: OnceLock<Result<Vec<Private>, Error>>,
    public: OnceLock<Result<Public, Error>>,
}

impl Keyring {
    pub(crate) fn new(choice: Choice, store: Arc<KeyStore>) -> Self {
        Self {
            choice,
            store,
            private: OnceLock::new(),
            public: OnceLock::new(),
        }
    }

    pub(crate) fn choice(&self) -> &Choice {
        &self.choice
    }

    /// At least one, and no two alike.
    pub(crate) fn private_keys(&self) -> Result<&[Private], Error> {
        let load = || {
            let mut keys = Vec::<Private>::new();
            for chosen in self.found(Half::Private, &self.choice.private)? {
                let loaded = self.store.private(self.announce(Half::Private, chosen))?;
                if !keys
                    .iter()
                    .any(|held| held.key.fingerprint() == loaded.key.fingerprint())
                {
                    keys.push(loaded);
                }
            }
            Ok(keys)
        };
        self.private
            .get_or_init(load)
            .as_deref()
            .map_err(Clone::clone)
    }

    pub(crate) fn public_key(&self) -> Result<&Public, Error> {
        let load = || {
            let chosen = &self.found(Half::Public, &self.choice.public)?[0];
            Ok(self.store.public(self.announce(Half::Public, chosen))?)
        };
        self.public.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn recipients(&self) -> Result<&Recipients, Error> {
        let recipients = self.choice.recipients.as_ref();
        recipients.map_err(|cause| Error::NoRecipients(cause.clone()))
    }

    pub(crate) fn open(&self, ciphertext: &Ciphertext) -> Result<Plaintext, Error> {
        match self.method_of(ciphertext) {
            Method::Pkcs7 => {
                let envelope = Envelope::parse(&ciphertext.bytes).map_err(Error::Envelope)?;
                Ok(self.open_envelope(&envelope)?.0)
            }
            Method::Gpg => {
                self.store.console.trace("GPG decrypt");
                Ok(self.choice.gpg.open(&ciphertext.bytes)?)
            }
            other => Err(Error::UnknownMethod(other.clone())),
        }
    }

    /// The plaintext, and the key that gave it.
    pub(crate) fn open_envelope(
        &self,
        envelope: &Envelope,
    ) -> Result<(Plaintext, &Private), Error> {
        let keys = self.private_keys()?;
        self.store.console.trace("PKCS7 decrypt");
        for loaded in keys {
            match loaded.key.open(envelope) {
                Err(pkcs7::OpenError::WrongKey) => {}
                opened => return Ok((opened.map_err(Error::Envelope)?, loaded)),
            }
        }
        let tried = Vec::from_iter(keys.iter().map(|loaded| loaded.source.to_string()));
        Err(Error::WrongKey(tried.join(" or ")))
    }

    /// Fails now, and not after the user has typed a secret.
    pub(crate) fn check_can_seal(&self, method: &Method) -> Result<(), Error> {
        match method {
            Method::Pkcs7 => self.public_key().map(drop),
            Method::Gpg => self.recipients().map(drop),
            Method::Other(_) => Err(Error::UnknownMethod(method.clone())),
        }
    }

    pub(crate) fn seal(&self, method: &Method, plaintext: &Plaintext) -> Result<Ciphertext, Error> {
        let bytes = match method {
            Method::Pkcs7 => {
                self.store.console.trace("PKCS7 encrypt");
                self.public_key()?.key.seal(plaintext)?
            }
            Method::Gpg => {
                self.store.console.trace("GPG encrypt");
                self.choice.gpg.seal(plaintext, self.recipients()?)?
            }
            Method::Other(_) => return Err(Error::UnknownMethod(method.clone())),
        };
        let method = method.clone();
        Ok(Ciphertext { method, bytes })
    }

    /// Checks what can be checked of a value with no key.
    pub(crate) fn check_form(&self, ciphertext: &Ciphertext) -> Result<(), Error> {
        match self.method_of(ciphertext) {
            Method::Pkcs7 => Envelope::parse(&ciphertext.bytes)
                .map(drop)
                .map_err(Error::Envelope),
            Method::Gpg => gpg::addressees(&ciphertext.bytes)
                .map(drop)
                .ok_or(gpg::Error::Malformed.into()),
            Method::Other(_) => Ok(()),
        }
    }

    /// A token with no tag is scanned as PKCS7, but belongs to the default method.
    pub(crate) fn method_of<'a>(&'a self, ciphertext: &'a Ciphertext) -> &'a Method {
        let is_gpg = || gpg::addressees(&ciphertext.bytes).is_some();
        match (&ciphertext.method, &self.choice.method) {
            (Method::Pkcs7, default @ Method::Gpg) if is_gpg() => default,
            (tagged, _) => tagged,
        }
    }

    fn found<'a>(&self, half: Half, search: &'a Search) -> Result<&'a [Chosen], Error> {
        if search.found.is_empty() {
            let looked = search.looked.clone();
            return Err(Error::NoKey { half, looked });
        }
        Ok(&search.found)
    }

    fn announce<'a>(&self, half: Half, chosen: &'a Chosen) -> &'a KeySource {
        let console = &self.store.console;
        console.debug(&format!(
            "Using the {half} key {}: {}",
            chosen.source, chosen.reason
        ));
        if let Some(warning) = &chosen.warning {
            console.warn(warning);
        }
        &chosen.source
    }
}
