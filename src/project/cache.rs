//! Finds the project round a path, and opens each one once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::root::is_control_repo;
use super::{Project, Root};
use crate::hiera::Overrides;
use crate::sys::fs;
use crate::tree::Tree;

/// The projects on disk that one run has met. Its clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Projects(Arc<Mutex<Known>>);

#[derive(Debug, Default)]
struct Known {
    by_folder: HashMap<PathBuf, Option<Arc<Project>>>,
    by_root: HashMap<Root, Arc<Project>>,
    /// For a root's folder, the nearest control repository above it.
    outer: HashMap<PathBuf, Option<Root>>,
}

impl Projects {
    /// The project round a folder, which need not exist.
    pub(crate) fn round(&self, folder: &Path) -> Option<Arc<Project>> {
        if let Some(known) = self.known().by_folder.get(folder) {
            return known.clone();
        }
        let project = self.root_round(folder).map(|root| self.open(root));
        self.known()
            .by_folder
            .insert(folder.into(), project.clone());
        project
    }

    /// The project round the current folder.
    pub(crate) fn here(&self) -> Option<Arc<Project>> {
        self.round(Path::new("."))
    }

    /// The project that holds a file, which need not exist.
    ///
    /// A submodule of data may have a hiera.yaml of its own, as for its tests. A file that only
    /// the outer repository's levels read is then the outer one's.
    pub(crate) fn holding(&self, file: &Path) -> Option<Arc<Project>> {
        let own = match file.parent() {
            Some(folder) if !folder.as_os_str().is_empty() => self.round(folder)?,
            _ => self.here()?,
        };
        let reads_it = |project: &Project| !project.hiera.levels_reading(file).is_empty();
        match self.outer(own.root()) {
            Some(outer) if !reads_it(&own) && reads_it(&outer) && !outer.is_foreign(own.root()) => {
                Some(outer)
            }
            _ => Some(own),
        }
    }

    /// Whether a file is data in the project that holds it. Outside any, only YAML is.
    pub(crate) fn is_data(&self, file: &Path) -> bool {
        fs::is_yaml(file) || self.holding(file).is_some_and(|it| it.is_data(file))
    }

    /// Whether a file is data, or would be under some other hiera.yaml, such as another revision's.
    pub(crate) fn may_be_data(&self, file: &Path) -> bool {
        fs::is_json(file) || self.is_data(file)
    }

    /// The way from the current folder to its project's root, or else `.`.
    pub(crate) fn way_to_root(&self) -> PathBuf {
        let here = Path::new(".");
        match (self.root_round(here), here.canonicalize()) {
            (Some(root), Ok(here)) => fs::relative(&root.folder, &here),
            _ => here.into(),
        }
    }

    /// From now on, answers for a project's root with one that the user's options opened.
    pub(crate) fn adopt(&self, project: Project) -> Arc<Project> {
        let (project, mut known) = (Arc::new(project), self.known());
        known.by_folder.clear();
        let root = project.opened_as.0.clone();
        known.by_root.insert(root, project.clone());
        project
    }

    /// Reads every project afresh, with the same options. A command that has waited for a lock does
    /// this, since a rotation may have changed hiera.yaml meanwhile.
    pub(crate) fn reload(&self) {
        let mut known = self.known();
        known.by_folder.clear();
        for project in known.by_root.values_mut() {
            let (root, overrides) = project.opened_as.clone();
            *project = Arc::new(Project::read(Tree::Disk, root, overrides));
        }
    }

    /// A clone of data alone, such as a submodule in the datadir, is part of the control
    /// repository that reads it.
    pub(super) fn root_round(&self, folder: &Path) -> Option<Root> {
        let own = Root::round(folder)?;
        if is_control_repo(&own.folder) || own.folder.join("hiera.yaml").exists() {
            return Some(own);
        }
        match self.outer(&own.folder) {
            Some(outer) if outer.hiera.reads_under(&own.folder) => Some(outer.opened_as.0.clone()),
            _ => Some(own),
        }
    }

    fn outer(&self, root: &Path) -> Option<Arc<Project>> {
        let find = || {
            let mut above = fs::trusted_ancestors(root).skip(1);
            Root::round(above.find(|it| is_control_repo(it))?)
        };
        let outer = self
            .known()
            .outer
            .entry(root.into())
            .or_insert_with(find)
            .clone();
        Some(self.open(outer?))
    }

    fn open(&self, root: Root) -> Arc<Project> {
        let read = |root: &Root| Project::read(Tree::Disk, root.clone(), Overrides::default());
        let mut known = self.known();
        let entry = known.by_root.entry(root);
        entry
            .or_insert_with_key(|root| Arc::new(read(root)))
            .clone()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
