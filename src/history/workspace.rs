//! A clone, with what its Hiera configs say about data files and keys, now and of late.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use super::Error;
use crate::base::source::Source;
use crate::git::{ObjectId, Repo, Snapshot};
use crate::hiera::Hiera;
use crate::keys::discovery::{self, KeyFinder};
use crate::keys::keyring::{Half, KeySource, Private};
use crate::sys::fs;
use crate::yaml::{Document, Role, Segment};

pub(crate) struct Workspace<'a> {
    pub(super) repo: Repo,
    pub(super) keys: &'a KeyFinder,
    /// Commits whose keys matter, however old they are.
    of_interest: Vec<ObjectId>,
    configs: Option<Arc<discovery::Repo>>,
    recent_commits: OnceLock<Vec<ObjectId>>,
    spare_keys: OnceLock<Vec<Private>>,
}

impl<'a> Workspace<'a> {
    /// The clone round the current folder.
    pub(crate) fn here(keys: &'a KeyFinder) -> Result<Self, Error> {
        let repo = Repo::discover(Path::new("."))?;
        Ok(Self {
            configs: keys.repo_at(repo.root()),
            repo,
            keys,
            of_interest: Vec::new(),
            recent_commits: OnceLock::new(),
            spare_keys: OnceLock::new(),
        })
    }

    pub(crate) fn root(&self) -> &Path {
        self.repo.root()
    }

    pub(crate) fn is_revision(&self, word: &str) -> bool {
        self.repo.resolve(word).is_ok()
    }

    /// Fails if the user named a private key that can't be read, which is not the same as none.
    pub(super) fn check_named_keys(&self) -> Result<(), Error> {
        for named in &self.keys.options().private {
            self.keys
                .store()
                .private(&named.source)
                .map_err(|error| Error::Key(error.to_string()))?;
        }
        Ok(())
    }

    pub(super) fn take_interest_in(&mut self, snapshot: &Snapshot) {
        if let Snapshot::Commit(id) = snapshot {
            self.of_interest.push(id.clone());
        }
    }

    pub(super) fn hiera(&self) -> Option<&Hiera> {
        self.configs.as_ref()?.hiera()
    }

    /// Whether a level of the work tree's hierarchy names a path from the root.
    pub(super) fn is_read_by_a_level(&self, path: &Path) -> bool {
        let names = [self.root().join(path)];
        self.hiera()
            .is_some_and(|hiera| !hiera.levels_naming(&names).is_empty())
    }

    /// Whether a file may hold Hiera data, under this hierarchy or another.
    pub(super) fn is_data(&self, path: &Path) -> bool {
        fs::is_yaml(path) || is_json(path) || self.is_read_by_a_level(path)
    }

    /// The distinct contents of a file in the work tree and in recent commits.
    pub(super) fn recent_contents(&self, path: &Path) -> Vec<Source> {
        // These only add keys to try, so failing to read them is no error.
        let commits = self.recent_commits.get_or_init(|| {
            let recent = self.repo.recent_commits().unwrap_or_default();
            self.of_interest.iter().cloned().chain(recent).collect()
        });
        let committed = self.repo.contents(commits, path).unwrap_or_default();
        fs::read(&self.root().join(path))
            .into_iter()
            .chain(committed)
            .collect()
    }

    /// The key files that the Hiera configs name or lately named, and the one in `keys/`.
    pub(super) fn key_paths(&self, half: Half) -> IndexSet<PathBuf> {
        let configs = self.hiera().into_iter().flat_map(|hiera| &hiera.configs);
        let configs = configs
            .map(|config| config.file.name())
            .chain(["hiera.yaml"]);
        let option = Segment::Key(half.option().into());
        let mut paths = IndexSet::new();
        for name in IndexSet::<&str>::from_iter(configs) {
            for document in self
                .recent_contents(Path::new(name))
                .iter()
                .flat_map(Document::read)
            {
                document.visit_scalars(|id, key, role| {
                    if role == Role::Value && key.segments().last() == Some(&option) {
                        paths.extend(document.text(id).map(|path| self.root().join(path)));
                    }
                });
            }
        }
        paths.insert(self.root().join("keys").join(half.file_name()));
        paths
    }

    /// The private keys of other revisions that are on this machine. There are none if the user
    /// has said which keys to use.
    pub(super) fn spare_keys(&self) -> &[Private] {
        self.spare_keys.get_or_init(|| {
            if !self.keys.options().private.is_empty() {
                return Vec::new();
            }
            let present = self
                .key_paths(Half::Private)
                .into_iter()
                .filter(|path| path.is_file());
            let load = |path| self.keys.store().private(&KeySource::File(path)).ok();
            present.filter_map(load).collect()
        })
    }
}

pub(super) fn is_json(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}
