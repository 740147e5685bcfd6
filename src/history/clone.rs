//! The clone that a command runs in. Paths here start at its top, which in a monorepo is above
//! the projects that it holds.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::git::{ObjectId, Repo, Snapshot};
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

    /// The control repositories of the clone: the one round the current folder, the one at the
    /// top, and in a monorepo those below it.
    pub(super) fn projects(&self) -> Vec<Arc<Project>> {
        let top = self.keys.projects().round(self.root());
        let hieras = top.iter().map(|top| &top.hiera);
        let configs = hieras.flat_map(|hiera| {
            let main = hiera.configs.iter().take(1).map(|config| &config.file);
            main.chain(&hiera.rival_configs)
        });
        let below = configs.filter_map(|config| self.keys.projects().holding(config.path()));
        let mut projects = Vec::<Arc<Project>>::new();
        for project in self
            .keys
            .projects()
            .here()
            .into_iter()
            .chain(below)
            .chain(top.clone())
        {
            if !projects.iter().any(|known| Arc::ptr_eq(known, &project)) {
                projects.push(project);
            }
        }
        projects
    }

    /// The project round the current folder, as a commit has it. The clone may be bare.
    pub(super) fn project_at(&self, commit: &ObjectId) -> Result<Project, Diagnostic> {
        match self
            .keys
            .projects()
            .here()
            .filter(|it| it.root().starts_with(self.root()))
        {
            Some(project) => project.at_commit(&self.repo, commit),
            None => Project::in_commit(&self.repo, commit),
        }
    }

    /// The mistakes in the configs of the work tree.
    pub(super) fn config_errors(&self) -> IndexSet<Diagnostic> {
        let projects = self.projects();
        let nearest = projects.iter().filter(|it| it.hiera.has_config());
        // From inside one control repository of a monorepo, its neighbours are no concern.
        let here = self
            .keys
            .projects()
            .here()
            .filter(|it| it.root() != self.root());
        match here {
            Some(here) => here.config_errors().into_iter().collect(),
            None => nearest.flat_map(|it| it.config_errors()).collect(),
        }
    }

    /// Whether a level of the work tree's hierarchy names a file.
    pub(super) fn is_read_by_a_level(&self, path: &Path) -> bool {
        let names = [self.root().join(path)];
        let project = self.project_of(path);
        project.is_some_and(|project| !project.hiera.levels_naming(&names).is_empty())
    }

    /// Whether a file is data. Any JSON counts, since another revision's levels may read it.
    pub(super) fn is_data(&self, path: &Path) -> bool {
        fs::is_json(path) || self.keys.projects().is_data(&self.root().join(path))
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
