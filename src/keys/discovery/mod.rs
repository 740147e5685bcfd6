//! Chooses the keys for a file: from options, `./keys`, its level in hiera.yaml, or the repository.

mod for_file;
mod repo;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use repo::{Repo, varies_by_node};

use self::for_file::ForFile;
use crate::base::console::Console;
use crate::gpg::Gpg;
use crate::keys::keyring::{Chosen, Half, KeyStore, Keyring};
use crate::sys::fs;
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

impl KeyOptions {
    pub(crate) fn given(&self, half: Half) -> &[Chosen] {
        match half {
            Half::Private => &self.private,
            Half::Public => self.public.as_slice(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct KeyFinder(Arc<Shared>, crate::keys::Keys);

impl std::ops::Deref for KeyFinder {
    type Target = crate::keys::Keys;

    fn deref(&self) -> &Self::Target {
        &self.1
    }
}

struct Shared {
    options: KeyOptions,
    store: Arc<KeyStore>,
    /// By folder, and by root, so that each repository is read once.
    repos: Mutex<HashMap<PathBuf, Option<Arc<Repo>>>>,
}

impl KeyFinder {
    pub(crate) fn new(options: KeyOptions, console: Arc<dyn Console>) -> Self {
        let keys = crate::keys::Keys::new(Default::default(), Default::default(), console.clone());
        Self::over(keys, options, console)
    }

    pub(crate) fn over(
        keys: crate::keys::Keys,
        options: KeyOptions,
        console: Arc<dyn Console>,
    ) -> Self {
        Self(
            Arc::new(Shared {
                options,
                store: Arc::new(KeyStore::new(console)),
                repos: Mutex::default(),
            }),
            keys,
        )
    }

    pub(crate) fn options(&self) -> &KeyOptions {
        &self.0.options
    }

    /// Reads keys that are not chosen by file, such as a leaked one.
    pub(crate) fn store(&self) -> &Arc<KeyStore> {
        &self.0.store
    }

    /// The keys for a file, which need not exist, or for a value that belongs to no file.
    pub(crate) fn keyring(&self, file: Option<&Path>) -> Arc<Keyring> {
        let chooser = ForFile {
            finder: self.clone(),
            file: file.map(Path::to_owned),
        };
        Arc::new(Keyring::new(Box::new(chooser), Arc::clone(self.store())))
    }

    /// The repository round a file, else the one round the current folder.
    pub(crate) fn repo(&self, file: Option<&Path>) -> Option<Arc<Repo>> {
        let folder = file
            .and_then(Path::parent)
            .filter(|folder| !folder.as_os_str().is_empty());
        let own = folder.and_then(|folder| self.repo_at(folder));
        own.or_else(|| self.repo_at(Path::new(".")))
    }

    pub(crate) fn repo_at(&self, folder: &Path) -> Option<Arc<Repo>> {
        let mut repos = self.0.repos.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = repos.get(folder) {
            return known.clone();
        }
        let repo = fs::repo_root(folder).and_then(|root| {
            let entry = repos.entry(root.clone());
            entry
                .or_insert_with(|| Some(Arc::new(Repo::new(root))))
                .clone()
        });
        repos.insert(folder.into(), repo.clone());
        repo
    }

    /// Uses a repository that was loaded with the user's own choice of configs.
    pub(crate) fn adopt(&self, repo: Repo) -> Arc<Repo> {
        let repo = Arc::new(repo);
        let mut repos = self.0.repos.lock().unwrap_or_else(PoisonError::into_inner);
        repos.insert(repo.root().into(), Some(Arc::clone(&repo)));
        repo
    }

    /// Warns if Puppet would not decrypt a secret in this file.
    pub(crate) fn warn_if_unread(&self, file: &Path, console: &dyn Console) {
        let own_repo = std::path::absolute(file)
            .ok()
            .and_then(|file| self.repo_at(file.parent()?));
        if let Some(problem) = own_repo.and_then(|repo| repo.why_not_decrypted(file)) {
            console.warn(&format!("{}: {problem}", file.display()));
        }
    }
}
