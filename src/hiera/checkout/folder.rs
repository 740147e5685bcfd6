//! One folder, listed at most once.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::File;
use crate::sys::fs;
use crate::tree::{self, Tree};

#[derive(Debug)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    tree: Tree,
    /// The subfolders on the way to a readable folder, which need no listing.
    pub(super) ways: BTreeMap<String, Folder>,
    /// It is inside the fence.
    pub(super) readable: bool,
    listing: OnceLock<Result<Vec<Entry>, fs::Error>>,
}

#[derive(Debug)]
pub(super) struct Entry {
    name: String,
    /// The name as it is stored, if that is not UTF-8.
    raw_name: Option<OsString>,
    pub(super) kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Folder(Box<Folder>),
    /// Made on first use, since a lookup needs few of a folder's thousands.
    File(OnceLock<Arc<File>>),
    /// With its canonical target, unless it dangles or loops.
    Link(Option<PathBuf>),
}

impl Folder {
    pub(super) fn new(path: PathBuf, tree: &Tree, readable: bool) -> Self {
        Self {
            path,
            tree: tree.clone(),
            ways: BTreeMap::new(),
            readable,
            listing: OnceLock::new(),
        }
    }

    /// Sorted by name. None outside the fence.
    pub(super) fn listing(&self) -> Option<&Result<Vec<Entry>, fs::Error>> {
        let list = || self.list().map_err(fs::Error::io("list", &self.path));
        self.readable.then(|| self.listing.get_or_init(list))
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Entry> {
        // Most paths of a hierarchy do not exist, and one question is cheaper than a listing.
        let is_absent = || self.tree.kind(&self.path.join(name)).is_none();
        if self.readable && self.listing.get().is_none() && is_absent() {
            return None;
        }
        let entries = self.listing()?.as_ref().ok()?;
        entries.get(
            entries
                .binary_search_by(|it| it.name.as_str().cmp(name))
                .ok()?,
        )
    }

    pub(super) fn is_link(&self, name: &str) -> bool {
        self.entry(name)
            .is_some_and(|it| matches!(it.kind, Kind::Link(_)))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        match self.listing() {
            Some(Ok(entries)) => entries.iter().map(|it| it.name.as_str()).collect(),
            _ => self.ways.keys().map(String::as_str).collect(),
        }
    }

    pub(super) fn subfolders(&self) -> Vec<PathBuf> {
        let entries = self.listing().into_iter().flatten().flatten();
        let path = |entry: &Entry| match &entry.kind {
            Kind::Folder(folder) => Some(folder.path.clone()),
            _ => None,
        };
        entries.filter_map(path).collect()
    }

    fn list(&self) -> std::io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (name, kind) in self.tree.list(&self.path)? {
            let path = || self.path.join(&name);
            let kind = match kind {
                tree::Kind::Folder => Kind::Folder(Box::new(Self::new(path(), &self.tree, true))),
                tree::Kind::Link => Kind::Link(self.tree.canonicalize(&path())),
                tree::Kind::File => Kind::File(OnceLock::new()),
            };
            let (name, raw_name) = match name.into_string() {
                Ok(name) => (name, None),
                Err(raw) => (raw.to_string_lossy().into_owned(), Some(raw)),
            };
            entries.push(Entry {
                name,
                raw_name,
                kind,
            });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

impl Entry {
    pub(super) fn stored_name(&self) -> &OsStr {
        self.raw_name.as_deref().unwrap_or(self.name.as_ref())
    }
}
