//! What keys are wanted for: a file, or a value that is in none.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::limits::SAMPLED_VALUES;
use super::store::Store;
use super::{Half, Keys, LevelKey, Options};
use crate::base::console::Console;
use crate::hiera::Level;
use crate::project::Project;
use crate::sys::fs;
use crate::token::{Ciphertext, Place, SecretFile, Tag};

pub(super) struct Subject {
    pub(super) keys: Keys,
    pub(super) file: Option<PathBuf>,
    /// Found on first use, since a command that is given its keys may not need it.
    project: OnceLock<Option<Arc<Project>>>,
}

impl Subject {
    pub(super) fn file(keys: Keys, file: &Path) -> Self {
        Self {
            keys,
            file: Some(file.into()),
            project: OnceLock::new(),
        }
    }

    pub(super) fn value(keys: Keys, project: Option<Arc<Project>>) -> Self {
        Self {
            keys,
            file: None,
            project: project.map_or_else(OnceLock::new, |project| Some(project).into()),
        }
    }

    pub(super) fn options(&self) -> &Options {
        &self.keys.0.options
    }

    pub(super) fn store(&self) -> &Store {
        &self.keys.0.store
    }

    pub(super) fn console(&self) -> &dyn Console {
        self.keys.console()
    }

    /// The project that holds the file, or else the one round the current folder.
    pub(super) fn project(&self) -> Option<&Project> {
        let find = || self.own_project().or_else(|| self.keys.projects().here());
        self.project.get_or_init(find).as_deref()
    }

    pub(super) fn own_project(&self) -> Option<Arc<Project>> {
        self.keys.projects().holding(self.file.as_deref()?)
    }

    /// Whether the current folder is in another repository than the file. Then `./keys` and
    /// `./.eyaml/config.yaml` say nothing about the file.
    pub(super) fn is_in_another_project(&self) -> bool {
        let both = self.keys.projects().here().zip(self.own_project());
        both.is_some_and(|(here, own)| here.hiera.has_config() && here.root() != own.root())
    }

    /// The decrypting levels that read the file, in lookup order.
    pub(super) fn readers(&self) -> Vec<&Level> {
        let (Some(project), Some(file)) = (self.project(), &self.file) else {
            return Vec::new();
        };
        let mut levels = project.levels_for(file);
        levels.retain(|level| level.decrypts());
        levels
    }

    /// Those levels, or if there are none, every decrypting level.
    pub(super) fn levels(&self) -> Vec<&Level> {
        let readers = self.readers();
        if !readers.is_empty() {
            return readers;
        }
        let all = self.project().into_iter().flat_map(|it| &it.hiera.levels);
        all.filter(|level| level.decrypts()).collect()
    }

    /// The PKCS7 keys of [`Self::levels`], one for each level that names one.
    pub(super) fn level_keys(&self) -> Vec<LevelKey<'_>> {
        let Some(project) = self.project() else {
            return Vec::new();
        };
        let key = |level| LevelKey::of(project, level, self.file.as_deref());
        let keys = self.levels().into_iter().map(key);
        keys.filter(|key| key.name().is_some()).collect()
    }

    /// Where a repository with one key keeps it: in `keys/` beside hiera.yaml, or else at the
    /// top of the clone.
    pub(super) fn usual_path(&self, half: Half) -> Option<PathBuf> {
        let project = self.project()?;
        let under = |folder: &Path| folder.join("keys").join(half.file_name());
        let own = under(project.root());
        if own.exists() {
            return Some(own);
        }
        let at_top = project.git_root().map(under);
        Some(at_top.filter(|key| key.exists()).unwrap_or(own))
    }

    /// That path for a message, unless it is the one in `./keys`.
    pub(super) fn usual_path_elsewhere(&self, half: Half) -> Option<String> {
        let usual = self.usual_path(half)?;
        let is_here = Path::new(".").join(self.shown(&usual)) == half.default_path();
        (!is_here).then(|| usual.display().to_string())
    }

    /// A file of the repository as the user would type it, from the current folder.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        let is_inside = |path: &Path| self.project().is_some_and(|it| path.starts_with(it.root()));
        match fs::resolve(Path::new(".")) {
            Ok(here) if is_inside(path) && is_inside(&here) => fs::relative(path, &here),
            _ => path.into(),
        }
    }

    /// The first few PKCS7 values that the file holds now, which show the key that it is under.
    pub(super) fn sample(&self) -> Vec<Ciphertext> {
        self.file.as_deref().map(sample_of).unwrap_or_default()
    }
}

pub(super) fn sample_of(file: &Path) -> Vec<Ciphertext> {
    let Ok(source) = fs::read(file) else {
        return Vec::new();
    };
    let secrets = SecretFile::of(&source).secrets.into_iter();
    let live = secrets.filter(|it| it.token.method == Tag::Pkcs7 && it.place != Place::Comment);
    let values = live.map(|secret| secret.token.ciphertext(source.bytes()));
    values.take(SAMPLED_VALUES).collect()
}
