//! From a method's tag to its keys: the only door to encryption and decryption.

mod choice;
mod create;
mod error;
mod source;

use std::sync::{Arc, OnceLock};

pub(crate) use choice::{Chooser, Chosen, Origin, Search};
pub(crate) use create::{CreateError, Existing, store_pair};
pub(crate) use error::Error;
pub(crate) use source::{Half, KeySource, KeyStore, LoadError, Loaded};

use crate::base::secret::Plaintext;
use crate::gpg::{self, Gpg, Recipients};
use crate::pkcs7::{self, Envelope, PrivateKey, PublicKey};
use crate::token::{Ciphertext, Method};

pub(crate) type Private = Arc<Loaded<PrivateKey>>;
pub(crate) type Public = Arc<Loaded<PublicKey>>;

/// Keys are read on first use, so that work which needs only one half never touches the other.
pub(crate) struct Keyring {
    chooser: Box<dyn Chooser>,
    store: Arc<KeyStore>,
    private: OnceLock<Result<Vec<Private>, Error>>,
    public: OnceLock<Result<Public, Error>>,
    method: OnceLock<Method>,
    gpg: OnceLock<Gpg>,
    recipients: OnceLock<Result<Recipients, String>>,
}

impl Keyring {
    pub(crate) fn new(chooser: Box<dyn Chooser>, store: Arc<KeyStore>) -> Self {
        Self {
            chooser,
            store,
            private: OnceLock::new(),
            public: OnceLock::new(),
            method: OnceLock::new(),
            gpg: OnceLock::new(),
            recipients: OnceLock::new(),
        }
    }

    /// Where one half of the pair would come from, best first. It reads no private key.
    pub(crate) fn search(&self, half: Half) -> Search {
        self.chooser.keys(half)
    }

    /// The method for new values.
    pub(crate) fn method(&self) -> &Method {
        self.method.get_or_init(|| self.chooser.method())
    }

    pub(crate) fn gpg(&self) -> &Gpg {
        self.gpg.get_or_init(|| self.chooser.gpg())
    }

    /// At least one, and no two alike.
    pub(crate) fn private_keys(&self) -> Result<&[Private], Error> {
        let load = || {
            let mut keys = Vec::<Private>::new();
            for chosen in self.found(Half::Private)? {
                let loaded = match self.store.private(self.announce(Half::Private, &chosen)) {
                    // A spare key that we came across must not stop the ones before it.
                    Err(_) if chosen.origin != Origin::Given && !keys.is_empty() => continue,
                    loaded => loaded?,
                };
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
            let chosen = &self.found(Half::Public)?[0];
            Ok(self.store.public(self.announce(Half::Public, chosen))?)
        };
        self.public.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn recipients(&self) -> Result<&Recipients, Error> {
        let recipients = self.recipients.get_or_init(|| self.chooser.recipients());
        recipients
            .as_ref()
            .map_err(|cause| Error::NoRecipients(cause.clone()))
    }

    pub(crate) fn open(&self, ciphertext: &Ciphertext) -> Result<Plaintext, Error> {
        match self.method_of(ciphertext) {
            Method::Pkcs7 => {
                let envelope = Envelope::parse(&ciphertext.bytes).map_err(Error::Envelope)?;
                Ok(self.open_envelope(&envelope)?.0)
            }
            Method::Gpg => {
                self.store.console.trace("GPG decrypt");
                Ok(self.gpg().open(&ciphertext.bytes)?)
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

    /// Compares who can open a GPG value with who should, without decrypting it.
    pub(crate) fn compare_recipients(
        &self,
        ciphertext: &Ciphertext,
    ) -> Result<gpg::Comparison, Error> {
        let actual = gpg::addressees(&ciphertext.bytes).ok_or(gpg::Error::Malformed)?;
        let with_ids =
            |name: &str| Ok((name.to_owned(), self.store.gpg_key_ids(self.gpg(), name)?));
        let wanted: Result<Vec<_>, Error> = self.recipients()?.names().map(with_ids).collect();
        Ok(gpg::Comparison::new(&actual, &wanted?))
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
                self.gpg().seal(plaintext, self.recipients()?)?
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
        let is_gpg = ciphertext.method == Method::Pkcs7
            && gpg::addressees(&ciphertext.bytes).is_some()
            && *self.method() == Method::Gpg;
        if is_gpg {
            &Method::Gpg
        } else {
            &ciphertext.method
        }
    }

    fn found(&self, half: Half) -> Result<Vec<Chosen>, Error> {
        let Search { found, looked } = self.search(half);
        if found.is_empty() {
            return Err(Error::NoKey { half, looked });
        }
        Ok(found)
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
