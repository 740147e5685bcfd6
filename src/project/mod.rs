//! One repository: where it starts, what it says about itself, which of its files are data,
//! and what of it is not here.
//!
//! In a clone at `/src/infra` with `puppet/hiera.yaml`, the file `puppet/data/db.eyaml` belongs
//! to the [`Project`] whose root is `/src/infra/puppet` and whose git root is `/src/infra`.
//! Reports call it `data/db.eyaml`.
//!
//! Opening a project reads only its settings and Hiera configs. [`Project::contents`] and
//! [`Project::gaps`] list every folder, and [`Project::data`] parses every data file, each on
//! first use. Only `gaps`, [`Project::left_out`], [`Project::at`] and [`Past`] start git.

mod cache;
mod elsewhere;
mod gaps;
mod ignored;
mod left_out;
mod links;
mod nested;
mod past;
mod root;
mod selection;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use cache::Projects;
pub(crate) use elsewhere::Elsewhere;
pub(crate) use gaps::{Gap, GapKind};
pub(crate) use links::check_links;
pub(crate) use past::Past;
pub(crate) use root::{Root, git_root};
pub(crate) use selection::Selection;
pub(crate) use survey::DataFile;

use self::survey::Survey;
use crate::base::diagnostic::Diagnostic;
use crate::git::{ObjectId, Repo};
use crate::hiera::{
    Backend, Contents, File, Hiera, KeyEntry, Level, OptionTable, Overrides, Resolved,
    SETTINGS_FILE, SecretRef, Settings, in_canonical_folder,
};
use crate::sys::fs;
use crate::tree::Tree;

#[derive(Debug)]
pub(crate) struct Project {
    /// It has no levels if the repository has no Hiera config.
    pub(crate) hiera: Hiera,
    /// How it was opened, so that it can be opened in the same way at a commit.
    opened_as: (Root, Overrides),
    contents: OnceLock<Contents>,
    survey: OnceLock<Survey>,
    gaps: OnceLock<Vec<Gap>>,
    left_out: OnceLock<Vec<Gap>>,
}

/// The public key that an entry of `keys:` gives a file.
#[derive(Debug)]
pub(crate) struct MappedKey<'p> {
    /// Absolute. The file may be missing.
    pub(crate) path: PathBuf,
    pub(crate) entry: &'p KeyEntry,
}

impl Project {
    /// The project that the user named: a folder, or its hiera.yaml. With no name, it is the one
    /// round the config in `overrides`, or round the current folder. Fails if it has no config.
    pub(crate) fn open(named: Option<&Path>, overrides: &Overrides) -> Result<Self, Diagnostic> {
        let mut overrides = overrides.canonical()?;
        let real = |path: &Path| path.canonicalize().map_err(fs::Error::io("read", path));
        let here = || Projects::default().root_round(Path::new("."));
        let root = match (named.map(real).transpose()?, &overrides.config) {
            (Some(file), None) if file.is_file() => {
                let root = Root::beside(&file);
                overrides.config = Some(file);
                root
            }
            (Some(folder), _) => Root::named(folder),
            (None, Some(config)) => here()
                .filter(|root| config.starts_with(&root.folder))
                .unwrap_or_else(|| Root::beside(config)),
            (None, None) => match here() {
                Some(root) => root,
                None => Root::named(real(Path::new("."))?),
            },
        };
        let project = Self::read(Tree::Disk, root, overrides);
        match project.missing_config() {
            Some(error) => Err(error),
            None => Ok(project),
        }
    }

    /// The same project as a revision has it. Its files have the same names and paths as on
    /// disk. If the revision has no Hiera config, there are no levels.
    pub(crate) fn at(&self, revision: &str) -> Result<Self, Diagnostic> {
        let repo = Repo::discover(self.root())?;
        self.at_commit(&repo, &repo.commit(revision)?)
    }

    pub(crate) fn at_commit(&self, repo: &Repo, commit: &ObjectId) -> Result<Self, Diagnostic> {
        let (root, overrides) = self.opened_as.clone();
        // What the user brought along is the same on both sides of a comparison.
        let brought = overrides.modulepath.iter().chain(&overrides.global_config);
        let tree = Tree::at(repo, commit, &Vec::from_iter(brought.cloned()))?;
        Ok(Self::read(tree, root, overrides))
    }

    /// The project at the top of a commit and, in a monorepo, those below it. The clone may be bare.
    pub(crate) fn all_in_commit(repo: &Repo, commit: &ObjectId) -> Result<Vec<Self>, Diagnostic> {
        let tree = Tree::at(repo, commit, &[])?;
        let read = |folder: &Path| Self::read(tree.clone(), Root::at(folder), Overrides::default());
        let top = read(repo.root());
        let folders = top.possible_configs().filter_map(|it| it.path().parent());
        let mut all = Vec::from_iter(folders.filter(|it| *it != repo.root()).map(read));
        all.push(top);
        Ok(all)
    }

    /// The first config, or else the files that could each be the live one.
    pub(crate) fn possible_configs(&self) -> impl Iterator<Item = &Arc<File>> {
        let first = self.hiera.configs.iter().take(1).map(|config| &config.file);
        first.chain(&self.hiera.rival_configs)
    }

    /// The project as it would be if some files, by their canonical paths, had other content.
    pub(crate) fn edited(&self, files: HashMap<PathBuf, Vec<u8>>) -> Self {
        let (root, overrides) = self.opened_as.clone();
        let base = self.hiera.checkout.tree().clone();
        Self::read(Tree::Edited(base.into(), files.into()), root, overrides)
    }

    fn read(tree: Tree, root: Root, overrides: Overrides) -> Self {
        let nearest = root.nearest_config.as_deref();
        Self {
            hiera: Hiera::read(tree, root.folder.clone(), &overrides, nearest),
            opened_as: (root, overrides),
            contents: OnceLock::new(),
            survey: OnceLock::new(),
            gaps: OnceLock::new(),
            left_out: OnceLock::new(),
        }
    }

    /// Hiera's root, canonical. The names of files start here.
    pub(crate) fn root(&self) -> &Path {
        self.hiera.checkout.root()
    }

    /// The top of the git work tree: the root, or in a monorepo a folder above it.
    pub(crate) fn git_root(&self) -> Option<&Path> {
        git_root(self.root())
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.hiera.settings
    }

    /// Why there are no levels, if that is for want of a config.
    pub(crate) fn missing_config(&self) -> Option<Diagnostic> {
        if self.hiera.has_config() {
            return None;
        }
        let root = self.root().display();
        let rivals = Vec::from_iter(self.hiera.rival_configs.iter().map(|file| file.name()));
        Some(if rivals.is_empty() {
            Diagnostic::new(format!("found no hiera.yaml in {root}"))
                .help("run this in a control repository, or name the file with --hiera-config")
        } else {
            Diagnostic::new(format!(
                "there is no hiera.yaml at the root of {root}, and these could each be the live \
                 one: {}",
                rivals.join(", ")
            ))
            .help(format!(
                "name it with --hiera-config, or under `config:` in {SETTINGS_FILE}"
            ))
        })
    }

    /// A path from the root, for one that is absolute or starts at the current folder. The file
    /// need not exist. None if it is outside.
    pub(crate) fn name_of(&self, path: &Path) -> Option<String> {
        let path = in_canonical_folder(path)?;
        let is_inside = path.starts_with(self.root());
        is_inside.then(|| self.hiera.checkout.name_of(&path))
    }

    /// Whether a file may hold Hiera data: it is YAML, or a level names it, as one may name JSON
    /// or a file with an extension of its own. The file need not exist.
    pub(crate) fn is_data(&self, path: &Path) -> bool {
        let is_readable = |level: &&Level| !matches!(level.backend, Backend::Other(_));
        fs::is_yaml(path) || self.hiera.levels_reading(path).iter().any(is_readable)
    }

    /// The levels that read a file, in lookup order. A decrypting level that names it outright
    /// hides the others, except a plain one that every node reads too. The file need not exist.
    pub(crate) fn levels_for(&self, path: &Path) -> Vec<&Level> {
        let mut levels = self.hiera.levels_reading(path);
        let path = std::path::absolute(path).unwrap_or_default();
        let names_it = |level: &&Level| {
            let mut locations = level.locations.iter();
            locations.any(|location| path.ends_with(&location.written))
        };
        if levels.iter().any(|it| it.decrypts() && names_it(it)) {
            let is_fixed = |level: &Level| {
                let mut locations = level.locations.iter();
                locations.all(|it| it.template.variables().next().is_none())
            };
            levels.retain(|level| names_it(level) || !level.decrypts() && is_fixed(level));
        }
        levels
    }

    /// Why Puppet would not decrypt a secret in this file, if it would not. None also where the
    /// configs can't tell.
    pub(crate) fn why_not_decrypted(&self, path: &Path) -> Option<Diagnostic> {
        let is_broken = self.hiera.configs.iter().any(|it| it.rejection().is_some());
        if !self.hiera.has_config() || is_broken {
            return None;
        }
        let levels = self.levels_for(path);
        let may_decrypt =
            |level: &&Level| matches!(level.backend, Backend::Eyaml | Backend::Other(_));
        let (message, help) = match levels.first() {
            None => (
                "no level of hiera.yaml reads this file, so Puppet will not find its secrets"
                    .into(),
                "check the file's name and folder against the levels that `eyaml audit` lists",
            ),
            Some(first) if !levels.iter().any(may_decrypt) => (
                format!(
                    "no decrypting level reads this file: \"{}\" would deliver its secrets as \
                     ciphertext",
                    first.name
                ),
                "use a file of a level with `lookup_key: eyaml_lookup_key`",
            ),
            Some(first) if !may_decrypt(first) => (
                format!(
                    "the level \"{}\" reads this file first and does not decrypt, so Puppet may \
                     deliver ciphertext",
                    first.name
                ),
                "put the decrypting level above it",
            ),
            Some(_) => return None,
        };
        Some(Diagnostic::new(format!("{}: {message}", path.display())).help(help))
    }

    /// The key that `keys:` gives a file, under its own name or that of the file it links to.
    pub(crate) fn mapped_key(&self, path: &Path) -> Option<MappedKey<'_>> {
        let entries = &self.settings().keys;
        if entries.is_empty() {
            return None;
        }
        let paths = path.canonicalize().into_iter().chain([path.to_owned()]);
        paths.filter_map(|it| self.name_of(&it)).find_map(|name| {
            entries.iter().find_map(|entry| {
                let path = self.root().join(entry.public_key_for(&name)?);
                Some(MappedKey { path, entry })
            })
        })
    }

    /// Whether the `.gitignore` files cover a path from the root. It asks nothing of git, so in a
    /// clone prefer [`crate::git::would_track`], which also knows what is tracked.
    pub(crate) fn is_ignored(&self, name: &str) -> bool {
        ignored::is_ignored(&self.hiera.checkout, name)
    }

    /// Whether a canonical folder is the top of a repository that only happens to be inside this
    /// one, such as another branch's worktree. No command reads or writes there unasked.
    pub(crate) fn is_foreign(&self, folder: &Path) -> bool {
        nested::is_foreign(self, folder)
    }

    /// Everything that keeps a command from seeing the whole repository, or from changing it in
    /// one commit.
    pub(crate) fn gaps(&self) -> &[Gap] {
        self.gaps.get_or_init(|| gaps::find(self))
    }

    /// The gaps that a sparse checkout or an unfetched submodule makes. It lists no folder, and in
    /// a clone with neither it starts no git, so even a quick command can ask.
    pub(crate) fn left_out(&self) -> &[Gap] {
        self.left_out.get_or_init(|| {
            let top = self.git_root().filter(|top| left_out::may_lack_files(top));
            top.map(|top| left_out::find(self, top)).unwrap_or_default()
        })
    }

    /// The one of those that covers a file, which need not exist.
    pub(crate) fn gap_over(&self, file: &Path) -> Option<&Gap> {
        let mut gaps = self
            .left_out()
            .iter()
            .filter(|it| it.kind != GapKind::Unlisted);
        gaps.find(|gap| fs::resolve(file).is_ok_and(|it| it.starts_with(&gap.path)))
    }

    /// The mistakes in the settings, and what makes Puppet refuse a hiera.yaml or
    /// environment.conf. While there is one, the levels and the key map may be incomplete.
    pub(crate) fn config_errors(&self) -> Vec<Diagnostic> {
        Vec::from_iter(gaps::broken_configs(&self.hiera).map(|gap| gap.diagnostic))
    }

    /// Every file, folder and link, apart from what is foreign.
    pub(crate) fn contents(&self) -> &Contents {
        let enters =
            |folder: &Path, names: &[&str]| !names.contains(&".git") || !self.is_foreign(folder);
        self.contents.get_or_init(|| {
            self.hiera
                .checkout
                .contents(&[self.hiera.checkout.root().into()], enters)
        })
    }

    /// The first call reads every file on all cores, so make it outside any parallel loop.
    fn survey(&self) -> &Survey {
        self.survey
            .get_or_init(|| Survey::of(&self.hiera, self.contents()))
    }

    /// Each symbolic link in the repository or an installed module's data, and what it leads to.
    pub(crate) fn links_to_data(&self) -> impl Iterator<Item = &(String, Resolved)> {
        self.contents()
            .links
            .iter()
            .chain(&self.survey().installed_links)
    }

    /// Every YAML file, and every other file that a level names or that `../` may open, sorted by name.
    pub(crate) fn data(&self) -> &[DataFile] {
        &self.survey().data
    }

    /// The encrypted values in those files, sorted. Tokens in comments are not among them.
    pub(crate) fn secrets(&self) -> &[SecretRef] {
        &self.survey().secrets
    }

    pub(crate) fn data_file(&self, file: &File) -> Option<&DataFile> {
        let at = self.data().binary_search_by(|data| (*data.file).cmp(file));
        self.data().get(at.ok()?)
    }

    /// The levels that name a file without any `..` or wildcard in a variable, in lookup order.
    pub(crate) fn readers<'r>(
        &'r self,
        data: &'r DataFile,
    ) -> impl Iterator<Item = &'r Level> + Clone {
        data.readers
            .iter()
            .filter_map(|&at| self.hiera.levels.get(at))
    }

    /// The files that some level names.
    pub(crate) fn read_files(&self) -> impl Iterator<Item = &DataFile> {
        self.data().iter().filter(|data| data.is_read())
    }

    /// The `lookup_options` that every node sees, in lookup order.
    pub(crate) fn shared_options(&self) -> Vec<Arc<OptionTable>> {
        let files = self
            .hiera
            .levels
            .iter()
            .filter(|it| !it.is_default)
            .flat_map(|level| {
                let mut fixed = level.clone();
                fixed
                    .locations
                    .retain(|it| it.template.variables().next().is_none());
                self.hiera.files_of(&fixed)
            });
        files
            .filter_map(|file| self.hiera.option_table(&file)?.ok())
            .collect()
    }
}
