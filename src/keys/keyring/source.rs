//! Where a key comes from, and a store that reads each key once.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::console::Console;
use crate::base::lenient_base64;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::gpg::{self, Gpg, KeyId};
use crate::pkcs7::{KeyError, PrivateKey, PublicKey};
use crate::sys::fs;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KeySource {
    File(PathBuf),
    /// The name of an environment variable that holds the key.
    Variable(String),
    Base64Variable(String),
}

impl KeySource {
    pub(crate) fn read(&self) -> Result<Plaintext, String> {
        let variable = |name: &str| {
            let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
            let value = is_valid.then(|| std::env::var_os(name)).flatten();
            let value =
                value.ok_or("it is not set\nhelp: export it, or drop the option that names it");
            Ok::<_, String>(Plaintext::from(value?.into_vec()))
        };
        match self {
            Self::File(_) if self.is_pasted_key() => {
                Err("that is the key itself\nhelp: give the path of a file that holds it".into())
            }
            Self::File(path) => {
                fs::read_named(path, limits::KEY_FILE_BYTES).map_err(|e| e.to_string())
            }
            Self::Variable(name) => variable(name),
            Self::Base64Variable(name) => {
                Ok(lenient_base64::decode(variable(name)?.expose().iter().copied()).into())
            }
        }
    }

    /// A slip such as `--pkcs7-private-key-env-var "$KEY"` must not print the key.
    pub(crate) fn is_pasted_key(&self) -> bool {
        let name = match self {
            Self::File(path) => path.to_string_lossy(),
            Self::Variable(name) | Self::Base64Variable(name) => name.into(),
        };
        name.contains("-----") || name.len() > 400 && !name.contains('.')
    }
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if self.is_pasted_key() => {
                f.write_str("(not shown: it looks like a key, not a name)")
            }
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Variable(name) | Self::Base64Variable(name) => write!(f, "${name}"),
        }
    }
}

pub(crate) use crate::keys::Half;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use the {half} key {from}: {cause}")]
pub(crate) struct LoadError {
    half: Half,
    from: KeySource,
    cause: String,
}

/// A key, and where it was read.
pub(crate) struct Loaded<K> {
    pub(crate) key: K,
    pub(crate) source: KeySource,
}

type GpgKeyIds = Result<BTreeSet<KeyId>, gpg::Error>;
type Cache<K> = Mutex<HashMap<KeySource, Result<Arc<Loaded<K>>, LoadError>>>;

/// Parses each key, and asks for its passphrase, once however many files use it.
pub(crate) struct KeyStore {
    pub(super) console: Arc<dyn Console>,
    may_ask: AtomicBool,
    private: Cache<PrivateKey>,
    public: Cache<PublicKey>,
    gpg_keys: Mutex<HashMap<(Gpg, String), GpgKeyIds>>,
}

impl KeyStore {
    pub(crate) fn new(console: Arc<dyn Console>) -> Self {
        Self {
            console,
            may_ask: AtomicBool::new(true),
            private: Cache::default(),
            public: Cache::default(),
            gpg_keys: Mutex::default(),
        }
    }

    /// From now on, a key with a passphrase counts as unusable.
    pub(crate) fn never_ask(&self) {
        self.may_ask.store(false, Ordering::Relaxed);
    }

    pub(crate) fn private(&self, source: &KeySource) -> Result<Arc<Loaded<PrivateKey>>, LoadError> {
        let may_ask = self.may_ask.load(Ordering::Relaxed);
        let ask = || may_ask.then(|| self.console.passphrase(&source.to_string()))?;
        load(&self.private, Half::Private, source, |bytes| {
            PrivateKey::parse(bytes, ask)
        })
    }

    pub(super) fn gpg_key_ids(&self, gpg: &Gpg, name: &str) -> GpgKeyIds {
        let mut known = self.gpg_keys.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry((gpg.clone(), name.into()))
            .or_insert_with(|| gpg.key_ids(name))
            .clone()
    }

    pub(crate) fn public(&self, source: &KeySource) -> Result<Arc<Loaded<PublicKey>>, LoadError> {
        load(&self.public, Half::Public, source, PublicKey::parse)
    }
}

fn load<K>(
    cache: &Cache<K>,
    half: Half,
    source: &KeySource,
    parse: impl FnOnce(&[u8]) -> Result<K, KeyError>,
) -> Result<Arc<Loaded<K>>, LoadError> {
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = cache.entry(source.clone()).or_insert_with(|| {
        let source = source.clone();
        match source
            .read()
            .and_then(|bytes| parse(bytes.expose()).map_err(|e| e.to_string()))
        {
            Ok(key) => Ok(Arc::new(Loaded { key, source })),
            Err(cause) => Err(LoadError {
                half,
                from: source,
                cause,
            }),
        }
    });
    entry.clone()
}
