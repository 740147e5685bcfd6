//! A commit's files, under the paths that they would have in the work tree.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Kind;
use crate::base::source::Source;
use crate::git::{Error, FileKind, ObjectId, Objects, Repo, Snapshot};

pub(crate) struct Commit {
    pub(super) id: ObjectId,
    /// The top of the work tree.
    top: PathBuf,
    /// By absolute path.
    nodes: HashMap<PathBuf, Node>,
    /// One reader for the clone, and one for each submodule.
    stores: Vec<Mutex<Objects>>,
    absent_submodules: Vec<PathBuf>,
}

enum Node {
    Folder(BTreeSet<OsString>),
    Blob {
        kind: Kind,
        id: ObjectId,
        store: usize,
    },
    /// No commit changes it: git ignores it, as it does r10k's modules, or it is another clone.
    OnDisk,
}

impl Commit {
    pub(super) fn load(repo: &Repo, id: &ObjectId, on_disk: &[PathBuf]) -> Result<Self, Error> {
        let top = repo.root().to_owned();
        let mut commit = Self {
            id: id.clone(),
            nodes: HashMap::from([(top.clone(), Node::Folder(BTreeSet::new()))]),
            top,
            stores: Vec::new(),
            absent_submodules: Vec::new(),
        };
        let mut submodules = commit.add_files(repo, id)?;
        while let Some((folder, id)) = submodules.pop() {
            let added = Repo::at_top(&folder).and_then(|repo| commit.add_files(&repo, &id));
            match added {
                Ok(deeper) => submodules.extend(deeper),
                Err(_) => commit.absent_submodules.push(folder),
            }
        }
        for path in on_disk.iter().filter(|path| path.starts_with(repo.root())) {
            commit.add(path.clone(), Node::OnDisk);
        }
        Ok(commit)
    }

    /// Adds one repository's files, and returns its submodules with their commits.
    fn add_files(&mut self, repo: &Repo, id: &ObjectId) -> Result<Vec<(PathBuf, ObjectId)>, Error> {
        let files = repo.files(&Snapshot::Commit(id.clone()))?;
        let store = self.stores.len();
        self.stores.push(Mutex::new(repo.objects()?));
        let mut submodules = Vec::new();
        for (path, entry) in files {
            let (path, id) = (repo.root().join(path), entry.id);
            let blob = |kind, id| Node::Blob { kind, id, store };
            let node = match entry.kind {
                FileKind::Regular => blob(Kind::File, id),
                FileKind::Link => blob(Kind::Link, id),
                FileKind::Submodule => {
                    submodules.push((path.clone(), id));
                    Node::Folder(BTreeSet::new())
                }
            };
            self.add(path, node);
        }
        for path in [repo.ignored()?, repo.untracked_clones()?].concat() {
            self.add(repo.root().join(path), Node::OnDisk);
        }
        Ok(submodules)
    }

    /// Adds a node and the folders above it, unless something is there already.
    fn add(&mut self, path: PathBuf, node: Node) {
        for child in path.ancestors().take_while(|child| *child != self.top) {
            let (Some(parent), Some(name)) = (child.parent(), child.file_name()) else {
                break;
            };
            let parent = self.nodes.entry(parent.into());
            let is_new = match parent.or_insert(Node::Folder(BTreeSet::new())) {
                Node::Folder(names) => names.insert(name.into()),
                _ => false,
            };
            if !is_new {
                break;
            }
        }
        self.nodes.entry(path).or_insert(node);
    }

    /// Whether the commit decides what is at a path, rather than the disk.
    pub(super) fn covers(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find_map(|above| self.nodes.get(above));
        !matches!(nearest, None | Some(Node::OnDisk))
    }

    pub(super) fn kind(&self, path: &Path) -> Option<Kind> {
        match self.nodes.get(path)? {
            Node::Folder(_) => Some(Kind::Folder),
            Node::Blob { kind, .. } => Some(*kind),
            Node::OnDisk => None,
        }
    }

    pub(super) fn names(&self, folder: &Path) -> Vec<&OsStr> {
        match self.nodes.get(folder) {
            Some(Node::Folder(names)) => names.iter().map(OsString::as_os_str).collect(),
            _ => Vec::new(),
        }
    }

    /// A file's content, or a link's target.
    pub(super) fn read(&self, path: &Path) -> Result<Source, Error> {
        if let Some(Node::Blob { id, store, .. }) = self.nodes.get(path)
            && let Some(store) = self.stores.get(*store)
        {
            let mut objects = store.lock().unwrap_or_else(PoisonError::into_inner);
            return objects.read(id, path);
        }
        Err(Error::Missing { path: path.into() })
    }

    pub(super) fn absent_submodules(&self) -> &[PathBuf] {
        &self.absent_submodules
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Commit({})", self.id)
    }
}
