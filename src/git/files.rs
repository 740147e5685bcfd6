//! Lists the files of a commit, the index or the work tree.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use super::{Error, ObjectId, Repo, records};
use crate::sys::{bytes, fs};

/// One state of a repository's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Snapshot {
    /// Before the first commit.
    Empty,
    Commit(ObjectId),
    Index,
    /// The tracked files, as they are on disk.
    WorkTree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Regular,
    Link,
    Submodule,
}

impl FileKind {
    pub(crate) fn of_mode(mode: &[u8]) -> Self {
        match mode {
            b"120000" => Self::Link,
            b"160000" => Self::Submodule,
            _ => Self::Regular,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) kind: FileKind,
    pub(crate) id: ObjectId,
    /// The content is in the work tree, and git may not have it.
    pub(crate) is_on_disk: bool,
    /// A sparse checkout leaves it out.
    pub(crate) is_sparse: bool,
    /// A merge left it in conflict. In the index, this is our side.
    pub(crate) is_unmerged: bool,
}

/// By path from the root.
pub(crate) type Files = BTreeMap<PathBuf, Entry>;

impl Repo {
    pub(crate) fn files(&self, snapshot: &Snapshot) -> Result<Files, Error> {
        match snapshot {
            Snapshot::Empty => Ok(Files::new()),
            Snapshot::Commit(id) => self.committed(id),
            _ if !self.has_work_tree => Err(Error::NoWorkTree),
            Snapshot::Index => self.indexed(false),
            Snapshot::WorkTree => self.indexed(true),
        }
    }

    /// What a user would call the present: the work tree, or HEAD in a bare clone.
    pub(crate) fn present(&self) -> Snapshot {
        if self.has_work_tree {
            Snapshot::WorkTree
        } else {
            self.head()
        }
    }

    pub(crate) fn is_sparse(&self) -> bool {
        let setting = self.run(&["config", "--type=bool", "core.sparseCheckout"]);
        setting.is_ok_and(|value| value.starts_with(b"true"))
    }

    /// The files on disk whose changes `git add` would not see, by their absolute paths.
    pub(crate) fn overlooked(&self) -> Result<Vec<PathBuf>, Error> {
        let listing = self.run(&["ls-files", "-z", "-v"])?;
        let path = |record: &[u8]| match record {
            [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(self.root.join(bytes::path(path))),
            _ => None,
        };
        Ok(records(&listing)
            .filter_map(path)
            .filter(|it| it.exists())
            .collect())
    }

    /// Regular files that git neither tracks nor ignores.
    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>, Error> {
        self.others(Metadata::is_file)
    }

    /// Repositories in the work tree that are neither submodules nor ignored.
    pub(crate) fn untracked_clones(&self) -> Result<Vec<PathBuf>, Error> {
        // Git lists a folder only if it does not look inside.
        self.others(Metadata::is_dir)
    }

    fn others(&self, is_wanted: fn(&Metadata) -> bool) -> Result<Vec<PathBuf>, Error> {
        if !self.has_work_tree {
            return Ok(Vec::new());
        }
        let listing = self.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut paths = Vec::from_iter(records(&listing).map(bytes::path));
        paths.retain(|it| {
            self.root
                .join(it)
                .symlink_metadata()
                .is_ok_and(|it| is_wanted(&it))
        });
        Ok(paths)
    }

    /// What git ignores in the work tree. A folder stands for all that it holds.
    pub(crate) fn ignored(&self) -> Result<Vec<PathBuf>, Error> {
        if !self.has_work_tree {
            return Ok(Vec::new());
        }
        let options = ["--others", "--ignored", "--exclude-standard", "--directory"];
        let listing = self.run(&[&["ls-files", "-z"], &options[..]].concat())?;
        Ok(records(&listing).map(bytes::path).collect())
    }

    fn committed(&self, commit: &ObjectId) -> Result<Files, Error> {
        let listing = self.walk_trees(
            &["ls-tree", "-r", "-z", "--full-tree", commit.as_str()],
            b"",
        )?;
        let file = |record| {
            let ([mode, _, id], path) = split(record)?;
            Some((path, stored(mode, id)?))
        };
        Ok(records(&listing).filter_map(file).collect())
    }

    fn indexed(&self, from_disk: bool) -> Result<Files, Error> {
        let listing = self.run(&["ls-files", "-z", "-t", "--stage"])?;
        let mut files = BTreeMap::new();
        for ([tag, mode, id, stage], path) in records(&listing).filter_map(split) {
            // Of a file in conflict, our side counts.
            if let Some(mut entry) = stored(mode, id)
                && (stage == b"2" || !files.contains_key(&path))
            {
                entry.is_sparse = tag == b"S";
                entry.is_unmerged = stage != b"0";
                files.insert(path, entry);
            }
        }
        let refresh = |(path, entry): (PathBuf, Entry)| {
            if !from_disk || entry.kind == FileKind::Submodule {
                return Some(Ok((path, entry)));
            }
            let is_gone = |cause: &io::Error| {
                matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
            };
            match on_disk(&self.root.join(&path), &entry) {
                Ok(entry) => Some(Ok((path, entry?))),
                Err(cause) if is_gone(&cause) => entry.is_sparse.then_some(Ok((path, entry))),
                Err(cause) => {
                    let why = fs::Error::io("read", &path)(cause);
                    Some(Err(Error::Unreadable(Box::new(why.into()))))
                }
            }
        };
        files.into_par_iter().filter_map(refresh).collect()
    }
}

/// A listing's fields and its path. A forged index or tree can hold a path that leaves the root.
fn split<const N: usize>(record: &[u8]) -> Option<([&[u8]; N], PathBuf)> {
    let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let fields = Vec::from_iter(fields.split(|&byte| byte == b' '))
        .try_into()
        .ok()?;
    let path = bytes::path(path.get(1..)?);
    let stays_inside = path
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    stays_inside.then_some((fields, path))
}

fn stored(mode: &[u8], id: &[u8]) -> Option<Entry> {
    Some(Entry {
        kind: FileKind::of_mode(mode),
        id: ObjectId::parse(id)?,
        is_on_disk: false,
        is_unmerged: false,
        is_sparse: false,
    })
}

/// We hash the file ourselves, since git would pass it through the repository's filters.
fn on_disk(path: &Path, indexed: &Entry) -> io::Result<Option<Entry>> {
    // As in git, a file behind a linked folder counts as deleted.
    if path.ancestors().skip(1).any(Path::is_symlink) {
        return Ok(None);
    }
    let found = path.symlink_metadata()?;
    let (kind, id) = if found.is_symlink() {
        let target = path.read_link()?;
        let target = target.as_os_str().as_encoded_bytes();
        (
            FileKind::Link,
            indexed.id.of_blob(target.len() as u64, target)?,
        )
    } else if found.is_file() {
        (
            FileKind::Regular,
            indexed.id.of_blob(found.len(), File::open(path)?)?,
        )
    } else {
        return Ok(None);
    };
    Ok(Some(Entry {
        kind,
        id,
        is_on_disk: true,
        is_unmerged: indexed.is_unmerged,
        is_sparse: false,
    }))
}
