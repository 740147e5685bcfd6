//! Chooses the keys for a file: from options, `./keys`, its level in hiera.yaml, or the repository.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::console::Console;
use crate::gpg::Gpg;
use crate::keyring::{Choice, Chosen, KeyStore, Keyring, Search};
use crate::token::Method;

/// What flags and config files say about keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeyOptions {
    pub(crate) private: Vec<Chosen>,
    pub(crate) public: Option<Chosen>,
    pub(crate) method: Option<Method>,
    pub(crate) gpg: Gpg,
    pub(crate) gpg_recipients: Option<String>,
    pub(crate) gpg_recipients_file: Option<PathBuf>,
}

pub(crate) const PRIVATE_NAME: &str = "private_key.pkcs7.pem";
pub(crate) const PUBLIC_NAME: &str = "public_key.pkcs7.pem";

pub(crate) struct KeyFinder {
    options: KeyOptions,
    store: Arc<KeyStore>,
    keyrings: Mutex<HashMap<Option<PathBuf>, Arc<Keyring>>>,
}

impl KeyFinder {
    pub(crate) fn new(options: KeyOptions, console: Arc<dyn Console>) -> Self {
        Self {
            options,
            store: Arc::new(KeyStore::new(console)),
            keyrings: Mutex::default(),
        }
    }

    pub(crate) fn options(&self) -> &KeyOptions {
        &self.options
    }

    /// Reads keys that are not chosen by file, such as a leaked one.
    pub(crate) fn store(&self) -> &Arc<KeyStore> {
        &self.store
    }

    /// The keys for a file, which need not exist, or for a value that belongs to no file.
    pub(crate) fn keyring(&self, file: Option<&Path>) -> Arc<Keyring> {
        let search = |given: Vec<Chosen>, name: &str| {
            let path = Path::new("./keys").join(name);
            let looked = vec![path.display().to_string()];
            let default = path.exists().then(|| Chosen {
                source: crate::keyring::KeySource::File(path),
                reason: "it is in ./keys".into(),
                warning: None,
            });
            let found = if given.is_empty() {
                Vec::from_iter(default)
            } else {
                given
            };
            Search { found, looked }
        };
        let mut keyrings = self.keyrings.lock().unwrap_or_else(PoisonError::into_inner);
        let keyring = keyrings.entry(file.map(Path::to_owned)).or_insert_with(|| {
            let listed = self.options.gpg_recipients.as_deref();
            let choice = Choice {
                private: search(self.options.private.clone(), PRIVATE_NAME),
                public: search(Vec::from_iter(self.options.public.clone()), PUBLIC_NAME),
                method: self.options.method.clone().unwrap_or_default(),
                gpg: self.options.gpg.clone(),
                recipients: listed
                    .map(crate::gpg::Recipients::from_option)
                    .ok_or("no GPG recipients".into()),
            };
            Arc::new(Keyring::new(choice, Arc::clone(&self.store)))
        });
        Arc::clone(keyring)
    }
}
