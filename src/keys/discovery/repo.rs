//! What a repository's hiera.yaml says about keys, as seen from this machine.

use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use crate::hiera::{self, Backend, Hiera, Level, LoadError, Overrides};
use crate::keys::keyring::{Half, KeySource};
use crate::sys::fs;

pub(crate) struct Repo {
    root: PathBuf,
    hiera: OnceLock<Result<Hiera, LoadError>>,
}

/// A key file that stands for the one a level names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Located {
    pub(crate) path: PathBuf,
    /// It is the very file. Otherwise it is the repository's copy, going by its name.
    pub(crate) is_exact: bool,
}

impl Repo {
    pub(super) fn new(root: PathBuf) -> Self {
        let hiera = OnceLock::new();
        Self { root, hiera }
    }

    pub(crate) fn with_hiera(root: PathBuf, hiera: Hiera) -> Self {
        let hiera = OnceLock::from(Ok(hiera));
        Self { root, hiera }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn hiera(&self) -> Option<&Hiera> {
        let load = || Hiera::load(&self.root, &Overrides::default());
        self.hiera.get_or_init(load).as_ref().ok()
    }

    /// Where the repository keeps its own copy of a key: in keys/ beside hiera.yaml, or else at
    /// the top of the git work tree round it.
    pub(crate) fn default_key(&self, half: Half) -> PathBuf {
        let under = |folder: &Path| folder.join("keys").join(half.file_name());
        let top = || fs::trusted_ancestors(&self.root).find(|folder| folder.join(".git").exists());
        let own = under(&self.root);
        if own.exists() {
            return own;
        }
        top().map(under).filter(|key| key.exists()).unwrap_or(own)
    }

    pub(crate) fn decrypting_levels(&self) -> Vec<&Level> {
        let levels = self.hiera().into_iter().flat_map(|hiera| &hiera.levels);
        levels.filter(|level| level.decrypts()).collect()
    }

    /// The levels that read a file, in lookup order. A level that names it outright hides
    /// those that could reach it only through a variable.
    pub(crate) fn levels_for(&self, file: &Path) -> Vec<&Level> {
        let mut levels = self
            .hiera()
            .map(|hiera| hiera.levels_reading(file))
            .unwrap_or_default();
        let file = std::path::absolute(file).unwrap_or_default();
        let names_it = |level: &&Level| {
            level
                .locations
                .iter()
                .any(|location| file.ends_with(&location.written))
        };
        if levels
            .iter()
            .any(|level| level.decrypts() && names_it(level))
        {
            levels.retain(names_it);
        }
        levels
    }

    pub(crate) fn decrypting_levels_for(&self, file: &Path) -> Vec<&Level> {
        let mut levels = self.levels_for(file);
        levels.retain(|level| level.decrypts());
        levels
    }

    pub(super) fn why_not_decrypted(&self, file: &Path) -> Option<String> {
        self.hiera()?;
        let levels = self.levels_for(file);
        let may_decrypt =
            |level: &&Level| matches!(level.backend, Backend::Eyaml | Backend::Other(_));
        match levels.first() {
            None => Some(
                "no level of hiera.yaml reads this file, so Puppet will not find its secrets\n\
                 help: check the file's name and folder against the levels that `eyaml audit` lists"
                    .into(),
            ),
            Some(first) if !levels.iter().any(may_decrypt) => Some(format!(
                "no decrypting level reads this file: \"{}\" would deliver its secrets as ciphertext\n\
                 help: use a file of a level with `lookup_key: eyaml_lookup_key`",
                first.name
            )),
            Some(first) if !may_decrypt(first) => Some(format!(
                "the level \"{}\" reads this file first and does not decrypt, so Puppet may deliver ciphertext\n\
                 help: put the decrypting level above it",
                first.name
            )),
            Some(_) => None,
        }
    }

    /// The path that a level gives for a key, as written.
    pub(crate) fn written(level: &Level, half: Half) -> Option<&str> {
        level.option(half.option())?.value.as_str()
    }

    /// A level's key, unless all we found is the one in keys/, which could be any level's.
    pub(crate) fn own_key(
        &self,
        level: &Level,
        half: Half,
        file: Option<&Path>,
    ) -> Option<KeySource> {
        let located = self.locate(level, half, file)?;
        (located.is_exact || located.path != self.default_key(half))
            .then_some(KeySource::File(located.path))
    }

    /// Finds a level's key here. A server's path counts if the repository has a file whose
    /// path ends in the same way, such as `keys/team/public.pem`.
    pub(crate) fn locate(&self, level: &Level, half: Half, file: Option<&Path>) -> Option<Located> {
        let spellings = spellings(Self::written(level, half)?, level, file);
        let found =
            |path: PathBuf, is_exact| is_readable(&path).then_some(Located { path, is_exact });
        let exact = spellings
            .iter()
            .find_map(|written| found(self.root.join(written), true));
        exact.or_else(|| {
            spellings.iter().find_map(|written| {
                let names = Path::new(written)
                    .components()
                    .filter(|part| matches!(part, Component::Normal(_)));
                let names = Vec::from_iter(names);
                (0..names.len()).find_map(|skipped| {
                    let tail = PathBuf::from_iter(&names[skipped..]);
                    found(self.root.join("keys").join(&tail), false)
                        .or_else(|| found(self.root.join(&tail), false))
                })
            })
        })
    }
}

/// A key path may hold a variable that also picks the data file, as with a key for each host.
/// Its value is then one of the names in the file's path.
fn spellings(written: &str, level: &Level, file: Option<&Path>) -> Vec<String> {
    let picks_the_file = |variable: &&str| {
        let mut templates = level
            .locations
            .iter()
            .map(|location| &location.written)
            .chain([&level.datadir.written]);
        templates.any(|template| template.contains(variable))
    };
    let mut variables =
        hiera::interpolations(written).filter_map(|(span, _)| written.get(span.range()));
    let (Some(variable), Some(file)) = (variables.find(picks_the_file), file) else {
        return vec![written.into()];
    };
    let file = std::path::absolute(file)
        .unwrap_or_default()
        .with_extension("");
    let names = file.iter().rev().filter_map(|name| name.to_str());
    names
        .filter(|name| !matches!(*name, "/" | ".."))
        .map(|name| written.replace(variable, name))
        .collect()
}

/// A regular file only: a path from a repository must not make us wait on a pipe.
pub(super) fn is_readable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}

/// Whether a key path could differ between the nodes of one environment.
pub(crate) fn varies_by_node(written: &str) -> bool {
    let is_shared =
        |variable: &str| variable.contains("environment") || variable.contains("settings::");
    hiera::interpolations(written).any(|(_, variable)| !is_shared(variable))
}
