//! Files to read: those on disk, or those of a commit.
//!
//! Both go by the same absolute paths, so code that reads a repository can't tell them apart,
//! and comparing two revisions is two loads.

mod commit;

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::commit::Commit;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::git::{self, ObjectId, Repo};
use crate::sys::{bytes, fs};

#[derive(Clone, Debug, Default)]
pub(crate) enum Tree {
    #[default]
    Disk,
    /// The work tree as it would be after checking the commit out. What git ignores, other
    /// clones, and whatever is outside this one still come from the disk.
    Commit(Arc<Commit>),
    /// Another tree, with other content for some of its files, by their canonical paths.
    Edited(Arc<Tree>, Arc<HashMap<PathBuf, Vec<u8>>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Anything that is neither of the others, so on disk also a pipe or a device.
    File,
    Folder,
    Link,
}

impl Tree {
    /// The canonical paths in `on_disk` come from the disk too, unless the commit has them.
    pub(crate) fn at(
        repo: &Repo,
        commit: &ObjectId,
        on_disk: &[PathBuf],
    ) -> Result<Self, git::Error> {
        Ok(Self::Commit(Arc::new(Commit::load(repo, commit, on_disk)?)))
    }

    pub(crate) fn commit(&self) -> Option<&ObjectId> {
        Some(&self.loaded_commit()?.id)
    }

    /// What is at a path, if anything. Only its last name may be a link.
    pub(crate) fn kind(&self, path: &Path) -> Option<Kind> {
        match self.commit_with(path) {
            Some(commit) => commit.kind(path),
            None => Some(Kind::of(path.symlink_metadata().ok()?.file_type())),
        }
    }

    /// The names in a folder whose path is canonical, in no order.
    pub(crate) fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        if let Some(commit) = self.commit_with(folder) {
            let names = commit.names(folder).into_iter();
            return Ok(names
                .filter_map(|name| Some((name.to_owned(), self.kind(&folder.join(name))?)))
                .collect());
        }
        let named = |entry: io::Result<std::fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name(), Kind::of(entry.file_type()?)))
        };
        folder.read_dir()?.map(named).collect()
    }

    /// A regular file whose path is canonical.
    pub(crate) fn read(&self, path: &Path) -> Result<Source, Diagnostic> {
        if let Self::Edited(base, files) = self {
            let edited = files.get(path).map(|it| Source::new(path, it.clone()));
            return edited.map_or_else(|| base.read(path), Ok);
        }
        match self.commit_with(path) {
            Some(commit) => Ok(commit.read(path)?),
            None => Ok(fs::read(path)?),
        }
    }

    /// An absolute path with its links followed. None if it leads nowhere, or in a circle.
    pub(crate) fn canonicalize(&self, path: &Path) -> Option<PathBuf> {
        /// Linux gives up after as many.
        const MOST_LINKS: usize = 40;
        if self.loaded_commit().is_none() {
            return path.canonicalize().ok();
        }
        let (mut real, mut links) = (PathBuf::new(), 0);
        let mut names = Vec::from_iter(path.iter().rev().map(OsString::from));
        while let Some(name) = names.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
            }
            if self.kind(&real)? == Kind::Link {
                links += 1;
                let target = self.read_link(&real).filter(|_| links <= MOST_LINKS)?;
                names.extend(target.iter().rev().map(OsString::from));
                real.pop();
            }
        }
        Some(real)
    }

    /// The submodules whose commit this clone does not have, and which therefore look empty.
    pub(crate) fn absent_submodules(&self) -> &[PathBuf] {
        self.loaded_commit().map_or(&[], Commit::absent_submodules)
    }

    pub(crate) fn read_link(&self, link: &Path) -> Option<PathBuf> {
        match self.commit_with(link) {
            Some(commit) => Some(bytes::path(commit.read(link).ok()?.bytes())),
            None => link.read_link().ok(),
        }
    }

    /// The commit, unless the path is one for the disk to answer.
    fn commit_with(&self, path: &Path) -> Option<&Commit> {
        self.loaded_commit().filter(|commit| commit.covers(path))
    }

    fn loaded_commit(&self) -> Option<&Commit> {
        match self {
            Self::Disk => None,
            Self::Commit(commit) => Some(commit),
            Self::Edited(base, _) => base.loaded_commit(),
        }
    }
}

impl Kind {
    fn of(found: std::fs::FileType) -> Self {
        if found.is_dir() {
            Self::Folder
        } else if found.is_symlink() {
            Self::Link
        } else {
            Self::File
        }
    }
}
