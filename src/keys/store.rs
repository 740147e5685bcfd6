//! Reads keys. Each is parsed, and its passphrase asked for, once however many files use it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::limits::KEY_FOLDER_FILES;
use super::{Error, ErrorKind, Half, KeySource, PrivateKey, PublicKey};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::pkcs7::{self, KeyError};
use crate::sys::fs;

/// Whether getting a key may involve the user: a passphrase, or the key command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asking {
    Allowed,
    Never,
}

type Parsed<K> = Mutex<HashMap<Plaintext, Result<Arc<K>, KeyError>>>;

pub(super) struct Store {
    console: Arc<dyn Console>,
    /// A pipe or a command gives its bytes only once.
    read: Mutex<HashMap<KeySource, Result<Plaintext, Diagnostic>>>,
    /// By their bytes, since one file goes by several paths.
    private: Parsed<pkcs7::PrivateKey>,
    public: Parsed<pkcs7::PublicKey>,
    in_home: OnceLock<Vec<KeySource>>,
}

impl Store {
    pub(super) fn new(console: Arc<dyn Console>) -> Self {
        Self {
            console,
            read: Mutex::default(),
            private: Parsed::default(),
            public: Parsed::default(),
            in_home: OnceLock::new(),
        }
    }

    pub(super) fn private(&self, source: &KeySource, asking: Asking) -> Result<PrivateKey, Error> {
        let unusable = |cause| unusable(Half::Private, source, cause);
        let is_new_command =
            matches!(source, KeySource::Command(_)) && !lock(&self.read).contains_key(source);
        if is_new_command && asking == Asking::Never {
            return Err(unusable(Diagnostic::new("the command was not run")));
        }
        let bytes = self.read_once(source).map_err(unusable)?;
        let key = self.parse_private(source, bytes, asking);
        Ok(PrivateKey {
            key: key.map_err(|error| not_a_key(Half::Private, source, error))?,
            source: source.clone(),
        })
    }

    /// Whether getting this key would involve the user.
    pub(super) fn needs_asking(&self, source: &KeySource) -> bool {
        if matches!(source, KeySource::Command(_)) {
            return true;
        }
        self.read_once(source).is_ok_and(|bytes| {
            let key = self.parse_private(source, bytes, Asking::Never);
            key.is_err_and(|error| error.is_about_passphrase())
        })
    }

    /// Whether a file holds a private key, locked or not.
    pub(super) fn is_private_key(&self, source: &KeySource) -> bool {
        let is_sound = |error: Error| error.kind == ErrorKind::Failed || self.needs_asking(source);
        self.private(source, Asking::Never)
            .err()
            .is_none_or(is_sound)
    }

    fn parse_private(
        &self,
        source: &KeySource,
        bytes: Plaintext,
        asking: Asking,
    ) -> Result<Arc<pkcs7::PrivateKey>, KeyError> {
        let mut parsed = lock(&self.private);
        let parse = |ask: &dyn Fn() -> Option<Plaintext>| {
            pkcs7::PrivateKey::parse(bytes.expose(), ask).map(Arc::new)
        };
        let key = parsed
            .entry(bytes.clone())
            .or_insert_with(|| parse(&|| None));
        if asking == Asking::Allowed && matches!(key, Err(KeyError::NeedsPassphrase)) {
            *key = match parse(&|| self.console.passphrase(&source.to_string())) {
                Err(KeyError::NeedsPassphrase) => Err(KeyError::NoPassphraseGiven),
                answered => answered,
            };
        }
        key.clone()
    }

    /// A regular file is read afresh each time, since a rotation may have replaced it.
    pub(super) fn public(&self, source: &KeySource) -> Result<PublicKey, Error> {
        let bytes = match source.path() {
            Some(path) if path.is_file() => source.read(),
            _ => self.read_once(source),
        };
        let bytes = bytes.map_err(|cause| unusable(Half::Public, source, cause))?;
        self.parse_public(source, bytes)
    }

    pub(super) fn parse_public(
        &self,
        source: &KeySource,
        bytes: Plaintext,
    ) -> Result<PublicKey, Error> {
        let parse = || pkcs7::PublicKey::parse(bytes.expose()).map(Arc::new);
        let key = lock(&self.public)
            .entry(bytes.clone())
            .or_insert_with(parse)
            .clone();
        Ok(PublicKey {
            key: key.map_err(|error| not_a_key(Half::Public, source, error))?,
            source: source.clone(),
            stored: bytes.expose().into(),
        })
    }

    /// Every file under `~/.eyaml/keys/` that holds a private key, locked or not.
    pub(super) fn in_home(&self) -> &[KeySource] {
        self.in_home.get_or_init(|| {
            let Some(folder) = super::home_folder() else {
                return Vec::new();
            };
            let entries = walkdir::WalkDir::new(folder).follow_links(true);
            let entries = entries.sort_by_file_name().into_iter();
            let files = entries
                .filter_entry(|entry| entry.file_name() != ".git")
                .take(KEY_FOLDER_FILES)
                .flatten()
                .filter(|entry| could_be_a_key(entry.path()));
            let sources = files.map(|entry| KeySource::File(entry.into_path()));
            sources.filter(|it| self.is_private_key(it)).collect()
        })
    }

    /// The certificates in the folder of a private key's file.
    pub(super) fn certificates_beside(&self, private: &KeySource) -> Vec<PublicKey> {
        let folder = private.path().and_then(|path| {
            let path = std::path::absolute(path).ok()?;
            path.parent()?.read_dir().ok()
        });
        let entries = folder.into_iter().flatten().take(KEY_FOLDER_FILES);
        let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let signs = ["pub", "cert", ".crt", ".pem"];
            signs.iter().any(|sign| name.contains(sign)) && could_be_a_key(path)
        });
        paths.sort_by_key(|path| (!path.ends_with(Half::Public.file_name()), path.clone()));
        let keys = paths
            .into_iter()
            .flat_map(|path| self.public(&KeySource::File(path)));
        keys.filter(|key| !key.is_bare()).collect()
    }

    /// The certificate beside a private key that belongs to it.
    pub(super) fn certificate_of(&self, private: &PrivateKey) -> Option<PublicKey> {
        let mut beside = self.certificates_beside(&private.source).into_iter();
        beside.find(|public| public.fingerprint() == private.fingerprint())
    }

    fn read_once(&self, source: &KeySource) -> Result<Plaintext, Diagnostic> {
        let mut read = lock(&self.read);
        let entry = read.entry(source.clone());
        entry.or_insert_with(|| source.read()).clone()
    }
}

fn could_be_a_key(path: &std::path::Path) -> bool {
    let is_small = |file: std::fs::Metadata| file.len() <= limits::KEY_FILE_BYTES;
    fs::is_readable(path) && path.metadata().is_ok_and(is_small)
}

fn not_a_key(half: Half, source: &KeySource, error: KeyError) -> Error {
    match error {
        KeyError::Crypto(error) => error.into(),
        other => unusable(half, source, other.into()),
    }
}

fn unusable(half: Half, source: &KeySource, mut cause: Diagnostic) -> Error {
    cause.message = format!("cannot use the {half} key {source}: {}", cause.message);
    Error::new(ErrorKind::UnusableKey, cause)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
