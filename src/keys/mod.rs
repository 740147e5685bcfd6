//! The key map: which key a file is *for*, and which keys are *at hand*. It is also the only
//! door to decryption.
//!
//! The repository answers the first question, and the user's settings the second. Take
//! `eyaml set data/prod.eyaml`, where the level that reads that file has
//! `pkcs7_public_key: /etc/eyaml/prod/public.pem`:
//!
//! 1. `level` reads the level's options, and finds `keys/prod/public.pem`, the repository's copy
//!    of the server's file.
//! 2. `repository` checks that no entry of `keys:` in `.eyaml/repo.yaml` names another, and asks
//!    `rivals` whether any other level could mean that file.
//! 3. `choice` weighs that against a key from a flag, a config file or `./keys`.
//! 4. [`FileKeys`] seals the value with it. To open one, `at_hand` tries the private keys that
//!    `places` finds.

mod at_hand;
mod choice;
mod file_keys;
mod for_gpg;
mod handle;
mod init;
mod level;
mod limits;
mod new_pair;
mod options;
mod pairing;
mod places;
mod repository;
mod rivals;
mod source;
mod store;
mod subject;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use file_keys::FileKeys;
pub(crate) use handle::{PrivateKey, PublicKey};
pub(crate) use init::Init;
pub(crate) use level::{KeyOption, LevelKey, missing_option};
pub(crate) use new_pair::{Existing, NewPair};
pub(crate) use options::{Options, Origin, Setting};
pub(crate) use source::{Half, KeySource};

pub(crate) use crate::method::{Addressing, Error, ErrorKind, Fingerprint, Opened};

use self::store::{Asking, Store};
use self::subject::Subject;
use crate::base::console::Console;
use crate::method::{Issuer, IssuesPermits};
use crate::project::{Project, Projects};

/// See [`crate::method::Permit`].
pub(crate) struct Permit(());

const PERMIT: &Permit = &Permit(());

impl IssuesPermits for Issuer {
    type Permit = Permit;
}

/// One run's keys. Its clones share them, so each key is parsed and unlocked once.
#[derive(Clone)]
pub(crate) struct Keys(Arc<Shared>);

struct Shared {
    options: Options,
    projects: Projects,
    store: Store,
    console: Arc<dyn Console>,
    notes: Mutex<HashSet<String>>,
}

impl Keys {
    pub(crate) fn new(options: Options, projects: Projects, console: Arc<dyn Console>) -> Self {
        Self(Arc::new(Shared {
            options,
            projects,
            store: Store::new(console.clone()),
            console,
            notes: Mutex::default(),
        }))
    }

    /// The keys for a file, which need not exist.
    pub(crate) fn for_file(&self, file: &Path) -> FileKeys {
        FileKeys::new(Subject::file(self.clone(), file))
    }

    /// The keys for a value that is in no file, and which any level might come to hold.
    pub(crate) fn for_value(&self) -> FileKeys {
        FileKeys::new(Subject::value(self.clone(), None))
    }

    /// As [`Self::for_value`], in a project that may not be the one round the current folder.
    pub(crate) fn for_project(&self, project: Arc<Project>) -> FileKeys {
        FileKeys::new(Subject::value(self.clone(), Some(project)))
    }

    /// What the user's flags and config files say.
    pub(crate) fn settings(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn projects(&self) -> &Projects {
        &self.0.projects
    }

    /// A private key that is not chosen by file, such as a leaked one.
    pub(crate) fn load_private(&self, source: &KeySource) -> Result<PrivateKey, Error> {
        self.0.store.private(source, Asking::Allowed)
    }

    pub(crate) fn load_public(&self, source: &KeySource) -> Result<PublicKey, Error> {
        self.0.store.public(source)
    }

    /// A public key that is not on disk, such as one from another commit.
    pub(crate) fn parse_public(&self, name: &Path, stored: &[u8]) -> Result<PublicKey, Error> {
        let source = KeySource::File(name.into());
        self.0.store.parse_public(&source, stored.into())
    }

    /// Many files share a key, and a note about it is worth reading once.
    fn note_once(&self, note: String) {
        let mut said = self.0.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if said.insert(note.clone()) {
            self.console().note(&note);
        }
    }

    fn console(&self) -> &dyn Console {
        &*self.0.console
    }
}

/// `~/.eyaml/keys`, where a user keeps private keys.
pub(crate) fn home_folder() -> Option<PathBuf> {
    let home = std::env::var_os("HOME").filter(|home| !home.is_empty())?;
    Some(Path::new(&home).join(".eyaml/keys"))
}
