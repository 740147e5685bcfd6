//! The clone that a command runs in. Paths here start at its top, which in a monorepo is above
//! the projects that it holds.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use super::sighting;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::git::{ObjectId, Repo, Snapshot};
use crate::hiera::Layer;
use crate::keys::{FileKeys, Half, Keys};
use crate::project::Project;
use crate::sys::fs;
use crate::yaml::{Document, Role, Segment};

#[derive(Clone)]
pub(crate) struct History {
    pub(crate) repo: Repo,
    pub(super) keys: Keys,
    /// Commits whose keys matter, however old they are.
    of_interest: Vec<ObjectId>,
    /// The projects of a commit, whose configs count beside the work tree's.
    committed: Vec<Arc<Project>>,
    recent_commits: Arc<OnceLock<Vec<ObjectId>>>,
    private_key_paths: Arc<OnceLock<Vec<PathBuf>>>,
}

impl History {
    /// The clone round the current folder.
    pub(crate) fn here(keys: Keys) -> Result<Self, Diagnostic> {
        Ok(Self {
            repo: Repo::discover(Path::new("."))?,
            keys,
            of_interest: Vec::new(),
            committed: Vec::new(),
            recent_commits: Arc::default(),
            private_key_paths: Arc::default(),
        })
    }

    pub(crate) fn root(&self) -> &Path {
        self.repo.root()
    }

    pub(crate) fn is_revision(&self, word: &str) -> bool {
        self.repo.resolve(word).is_ok()
    }

    /// The keys for any revision of a file, or for a file whose path is not known: those at hand
    /// today, and those that the Hiera configs lately named.
    pub(super) fn keys_for(&self, file: Option<&Path>) -> FileKeys {
        let keys = match file {
            Some(file) => self.keys.for_file(&self.root().join(file)),
            None => self.keys.for_value(),
        };
        let history = self.clone();
        keys.also_trying(move || {
            let find = || history.key_paths(Half::Private).into_iter().collect();
            history.private_key_paths.get_or_init(find).clone()
        })
    }

    pub(super) fn take_interest_in(&mut self, snapshot: &Snapshot) {
        if let Snapshot::Commit(id) = snapshot {
            self.of_interest.push(id.clone());
        }
    }

    /// The project that holds a file.
    pub(super) fn project_of(&self, path: &Path) -> Option<Arc<Project>> {
        self.keys.projects().holding(&self.root().join(path))
    }

    /// Reads the configs of the side that is being checked, unless the work tree has them. A
    /// sparse checkout may lack some, and HEAD's then stand in.
    pub(super) fn read_configs_of(&mut self, side: &Snapshot) -> Result<(), Diagnostic> {
        let side = match side {
            Snapshot::Index | Snapshot::WorkTree if self.repo.is_sparse() => &self.repo.head(),
            _ => side,
        };
        if let Snapshot::Commit(commit) = side {
            let mut projects = Project::all_in_commit(&self.repo, commit)?;
            if let Some(here) = self.project_below_top() {
                projects.push(here.at_commit(&self.repo, commit)?);
            }
            self.committed = projects.into_iter().map(Arc::new).collect();
        }
        Ok(())
    }

    /// The project round the current folder, if that is one part of a monorepo.
    fn project_below_top(&self) -> Option<Arc<Project>> {
        let is_below = |root: &Path| root != self.root() && root.starts_with(self.root());
        self.keys.projects().here().filter(|it| is_below(it.root()))
    }

    /// The control repositories of the work tree: the one round the current folder, the one at
    /// the top, and in a monorepo those below it.
    pub(super) fn projects(&self) -> Vec<Arc<Project>> {
        let known = self.keys.projects();
        let top = known.round(self.root());
        let configs = top.iter().flat_map(|top| top.possible_configs());
        let below = configs.filter_map(|config| known.holding(config.path()));
        let mut projects = Vec::<Arc<Project>>::new();
        for project in known.here().into_iter().chain(below).chain(top.clone()) {
            if !projects.iter().any(|other| Arc::ptr_eq(other, &project)) {
                projects.push(project);
            }
        }
        projects
    }

    /// Those, and the ones that [`Self::read_configs_of`] found.
    pub(super) fn all_projects(&self) -> Vec<Arc<Project>> {
        [self.projects(), self.committed.clone()].concat()
    }

    /// The mistakes in the configs. From inside one control repository of a monorepo, its
    /// neighbours' are no concern.
    pub(super) fn config_errors(&self) -> IndexSet<Diagnostic> {
        let (here, mut errors) = (self.project_below_top(), IndexSet::new());
        for project in self.all_projects() {
            if here.as_ref().is_some_and(|it| it.root() != project.root()) {
                continue;
            }
            for mut error in project.config_errors() {
                if let Some(at) = &mut error.at {
                    at.file = fs::relative(&project.root().join(&at.file), self.root());
                }
                errors.insert(error);
            }
        }
        errors
    }

    pub(super) fn is_read_by_a_level(&self, path: &Path) -> bool {
        let names = [self.root().join(path)];
        let own = self.project_of(path);
        let mut projects = own.iter().chain(&self.committed);
        projects.any(|project| !project.hiera.levels_naming(&names).is_empty())
    }

    pub(super) fn is_read_under(&self, folder: &Path) -> bool {
        let (own, folder) = (self.project_of(folder), self.root().join(folder));
        let mut projects = own.iter().chain(&self.committed);
        projects.any(|project| project.hiera.reads_under(&folder))
    }

    /// Whether a file may be data in the work tree, or on the side that is being checked.
    pub(super) fn is_data(&self, path: &Path) -> bool {
        let path = self.root().join(path);
        self.keys.projects().may_be_data(&path)
            || self.committed.iter().any(|project| project.is_data(&path))
    }

    /// The files with secrets that a level reads and git ignores, so that no commit has them.
    /// Those of modules are left out, since r10k fetches modules into an ignored folder.
    pub(super) fn ignored_secrets(&self) -> Result<BTreeSet<PathBuf>, Diagnostic> {
        let ignored = HashSet::<PathBuf>::from_iter(self.repo.ignored()?);
        let mut found = BTreeSet::new();
        if ignored.is_empty() {
            return Ok(found);
        }
        for project in self.projects() {
            let levels = project.hiera.levels.iter();
            let own = levels.filter(|it| !matches!(it.config.layer, Layer::Module(_)));
            for file in own.flat_map(|level| project.hiera.files_of(level)) {
                if let Ok(path) = file.path().strip_prefix(self.root())
                    && path.ancestors().any(|it| ignored.contains(it))
                    && sighting::holds_secrets(file.source())
                {
                    found.insert(path.into());
                }
            }
        }
        Ok(found)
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
        // Each config with the folder that its relative paths start at. A bare clone has no project.
        let mut configs = IndexSet::new();
        for project in self.projects() {
            let files = project
                .hiera
                .configs
                .iter()
                .map(|it| it.file.path().to_owned());
            let files = files.chain([project.root().join("hiera.yaml")]);
            configs.extend(files.map(|file| (file, project.root().to_owned())));
        }
        configs.insert((self.root().join("hiera.yaml"), self.root().to_owned()));

        let (option, mut paths) = (Segment::Key(half.option().into()), IndexSet::new());
        for (config, root) in configs {
            let versions = config
                .strip_prefix(self.root())
                .map(|it| self.recent_contents(it));
            for document in versions.iter().flatten().flat_map(Document::read) {
                document.visit_scalars(|id, key, role| {
                    if role == Role::Value && key.segments().last() == Some(&option) {
                        paths.extend(document.text(id).map(|path| root.join(path)));
                    }
                });
            }
            paths.insert(root.join("keys").join(half.file_name()));
        }
        paths
    }
}
