//! The repository's files, listed and read on first use and then held in memory.
//!
//! Paths resolve as the operating system would resolve them, but stop at a fence, so that
//! neither `..` nor a symbolic link in an unknown repository leads to a file outside it.

mod data;
mod file;
mod folder;
mod glob;
mod wildcard;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub(crate) use data::Fault;
pub(crate) use file::{File, SecretRef};
pub(super) use glob::glob_as_regex;
pub(crate) use glob::{Braces, TooManyPatterns, escape_glob};
pub(super) use wildcard::VARIABLE;
pub(crate) use wildcard::{GlobPiece, Wildcard};

use self::folder::{Folder, Kind};
use crate::sys::fs;
use crate::tree::Tree;

/// Which files may be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fence {
    /// Those in the repository, and beside a config that the user named.
    #[default]
    Repository,
    /// Any that Puppet would read on this machine.
    Machine,
}

#[derive(Debug)]
pub(crate) struct Checkout {
    root: PathBuf,
    tree: Tree,
    top: Folder,
    /// Folders of modules outside the root, whose files go by their absolute paths.
    pub(super) installed: Vec<PathBuf>,
}

/// What a path names.
#[derive(Clone, Debug)]
pub(crate) enum Resolved {
    File(Arc<File>),
    /// With its canonical path.
    Folder(PathBuf),
    Missing,
}

#[derive(Clone, Copy)]
enum Node<'c> {
    Folder(&'c Folder),
    File(&'c Arc<File>),
}

/// Everything in the repository but git's own folders, sorted by name within each folder.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub(crate) files: Vec<Arc<File>>,
    /// Relative to the root, which is not among them.
    pub(crate) folders: Vec<String>,
    /// Each symbolic link's name, and what it leads to inside the fence.
    pub(crate) links: Vec<(String, Resolved)>,
    /// The canonical path of each folder that has a `.git`, whether it was entered or not.
    pub(crate) repositories: Vec<PathBuf>,
    /// Why each folder that could not be listed was not, after its name.
    pub(crate) unlisted: Vec<(String, String)>,
}

impl Checkout {
    /// `root` and the folders in `also` are canonical.
    pub(super) fn new(tree: Tree, root: PathBuf, also: &[PathBuf], fence: Fence) -> Self {
        let mut top = Folder::new("/".into(), &tree, fence == Fence::Machine);
        let mut readable = Vec::from_iter(also.iter().chain([&root]));
        readable.sort();
        for path in readable {
            let mut folder = &mut top;
            for name in path.iter().skip(1) {
                let way = Folder::new(folder.path.join(name), &tree, folder.readable);
                let name = name.to_string_lossy().into_owned();
                folder = folder.ways.entry(name).or_insert(way);
            }
            folder.readable = true;
        }
        Self {
            root,
            tree,
            top,
            installed: Vec::new(),
        }
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A canonical path as reports show it: relative to the root, unless it is an installed module's.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let way = match path.strip_prefix(&self.root) {
            Ok(inside) if !inside.as_os_str().is_empty() => inside.to_owned(),
            Err(_) if self.installed.iter().any(|it| path.starts_with(it)) => path.to_owned(),
            _ => fs::relative(path, &self.root),
        };
        way.to_string_lossy().into_owned()
    }

    /// Whether the fence lets a canonical path be read.
    pub(crate) fn admits(&self, path: &Path) -> bool {
        let mut folder = &self.top;
        for name in path.iter().skip(1) {
            match folder.ways.get(&*name.to_string_lossy()) {
                Some(way) => folder = way,
                None => break,
            }
        }
        folder.readable
    }

    /// Follows a path that is absolute or relative to the root.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> Resolved {
        let path = self.root.join(path);
        let names_a_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        match self.walk(&path) {
            Some(Node::File(file)) if !names_a_folder => Resolved::File(file.clone()),
            Some(Node::Folder(folder)) => Resolved::Folder(folder.path.clone()),
            _ => Resolved::Missing,
        }
    }

    pub(crate) fn file(&self, path: impl AsRef<Path>) -> Option<Arc<File>> {
        match self.resolve(path) {
            Resolved::File(file) => Some(file),
            _ => None,
        }
    }

    pub(crate) fn is_folder(&self, path: impl AsRef<Path>) -> bool {
        matches!(self.resolve(path), Resolved::Folder(_))
    }

    /// The names in a folder, sorted.
    pub(crate) fn names(&self, path: impl AsRef<Path>) -> Vec<&str> {
        match self.walk(&self.root.join(path)) {
            Some(Node::Folder(folder)) => folder.names(),
            _ => Vec::new(),
        }
    }

    /// The canonical paths of the folders in a folder. Links are left out.
    pub(super) fn subfolders(&self, path: &Path) -> Vec<PathBuf> {
        match self.walk(path) {
            Some(Node::Folder(folder)) => folder.subfolders(),
            _ => Vec::new(),
        }
    }

    /// Lists some folders. `enters` is asked about each folder but the root, with its canonical
    /// path and the names in it, and can leave it out.
    pub(crate) fn contents(
        &self,
        folders: &[PathBuf],
        mut enters: impl FnMut(&Path, &[&str]) -> bool,
    ) -> Contents {
        let mut contents = Contents::default();
        let mut pending = Vec::from_iter(folders.iter().filter_map(|it| self.walk(it)));
        while let Some(node) = pending.pop() {
            let folder = match node {
                Node::Folder(folder) => folder,
                Node::File(file) => {
                    contents.files.push(file.clone());
                    continue;
                }
            };
            let (name, names) = (self.name_of(&folder.path), folder.names());
            if folder.path != self.root && names.contains(&".git") {
                contents.repositories.push(folder.path.clone());
            }
            if folder.path != self.root && !enters(&folder.path, &names) {
                continue;
            }
            if let Some(Err(error)) = folder.listing() {
                contents.unlisted.push((name.clone(), error.to_string()));
            }
            if folder.path != self.root {
                contents.folders.push(name);
            }
            for name in names.into_iter().rev() {
                if folder.is_link(name) {
                    let path = folder.path.join(name);
                    let link = (self.name_of(&path), self.resolve(&path));
                    contents.links.push(link);
                } else if name != ".git" {
                    pending.extend(self.child(folder, name));
                }
            }
        }
        contents
    }

    fn walk(&self, absolute: &Path) -> Option<Node<'_>> {
        let mut node = Node::Folder(&self.top);
        for component in absolute.components() {
            let Node::Folder(folder) = node else {
                return None;
            };
            node = match component {
                Component::Normal(name) => self.child(folder, &name.to_string_lossy())?,
                Component::ParentDir => self.child(folder, "..")?,
                _ => node,
            };
        }
        Some(node)
    }

    fn child<'c>(&'c self, folder: &'c Folder, name: &str) -> Option<Node<'c>> {
        match name {
            "" | "." => return Some(Node::Folder(folder)),
            ".." => return self.walk(folder.path.parent().unwrap_or(&folder.path)),
            _ => {}
        }
        if let Some(way) = folder.ways.get(name) {
            return Some(Node::Folder(way));
        }
        let entry = folder.entry(name)?;
        match &entry.kind {
            Kind::Folder(folder) => Some(Node::Folder(folder)),
            Kind::File(file) => Some(Node::File(file.get_or_init(|| {
                let path = folder.path.join(entry.stored_name());
                Arc::new(File::new(self.name_of(&path), path, self.tree.clone()))
            }))),
            Kind::Link(target) => self.walk(target.as_ref()?),
        }
    }
}

/// Ruby's `Pathname#+`: an absolute `path` stands alone, and each `..` at its start removes
/// the last name from `base` without asking whether that folder exists.
pub(crate) fn join(base: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.into();
    }
    let (mut base, mut rest) = (base.trim_end_matches('/'), path);
    loop {
        let (first, after) = rest.split_once('/').unwrap_or((rest, ""));
        let (parent, last) = base.rsplit_once('/').unwrap_or_default();
        match (first, last) {
            _ if rest.is_empty() => break,
            (_, ".") => base = parent.trim_end_matches('/'),
            ("" | ".", _) => rest = after,
            ("..", name) if name != ".." => (base, rest) = (parent.trim_end_matches('/'), after),
            _ => break,
        }
    }
    format!("{base}/{rest}")
}

/// An absolute path with `.`, `..` and doubled slashes worked out as text.
pub(super) fn normalise(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_dots_are_folded_into_the_base() {
        for (base, path, joined) in [
            ("/r/data", "../x/../y", "/r/x/../y"),
            ("/r/data/", "./../../../a", "/a"),
            ("/r/./", "../a", "/a"),
            ("/r/..", "../a", "/r/../../a"),
            ("/r/data", "/etc/a", "/etc/a"),
        ] {
            assert_eq!(join(base, path), joined);
        }
    }

    #[test]
    fn no_path_leads_past_the_fence() {
        let scratch = tempfile::tempdir().unwrap();
        let outer = scratch.path().canonicalize().unwrap();
        std::fs::create_dir_all(outer.join("repo/data")).unwrap();
        std::fs::write(outer.join("outside.yaml"), "").unwrap();
        std::fs::write(outer.join("repo/data/a.yaml"), "").unwrap();
        fs::symlink("../outside.yaml", outer.join("repo/link")).unwrap();

        let fenced = Checkout::new(Tree::Disk, outer.join("repo"), &[], Fence::Repository);
        let open = Checkout::new(Tree::Disk, outer.join("repo"), &[], Fence::Machine);
        for path in ["link", "data/../../outside.yaml"] {
            assert!(fenced.file(path).is_none(), "{path}");
            assert_eq!(open.file(path).unwrap().name(), "../outside.yaml");
        }
        assert!(fenced.file("../repo/data/a.yaml").is_some());
        assert!(fenced.file("missing/../data/a.yaml").is_none());
    }
}
