//! Finds the files under a folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::Error;

#[derive(Debug, Default)]
pub(crate) struct Walk {
    /// Regular files, sorted by name within each folder.
    pub(crate) files: Vec<PathBuf>,
    /// Symbolic links, which are never followed.
    pub(crate) links: Vec<Link>,
    /// Folders that could not be listed, and pipes or devices named like YAML files.
    pub(crate) errors: Vec<Error>,
}

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) path: PathBuf,
    /// The canonical path. None if the link dangles or loops.
    pub(crate) target: Option<PathBuf>,
}

/// Everything under `root` but git's own folders.
pub(crate) fn walk(root: &Path) -> Walk {
    let mut found = Walk::default();
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                let cause = error
                    .into_io_error()
                    .unwrap_or(std::io::ErrorKind::Other.into());
                found.errors.push(Error::io("list", &path)(cause));
                continue;
            }
        };
        let kind = entry.file_type();
        if kind.is_file() {
            found.files.push(entry.into_path());
        } else if kind.is_symlink() && entry.depth() > 0 {
            let target = entry.path().canonicalize().ok();
            let path = entry.into_path();
            found.links.push(Link { path, target });
        } else if !kind.is_dir() && !kind.is_symlink() && is_yaml(entry.path()) {
            let (path, what) = (entry.into_path(), "a pipe, device or socket");
            found.errors.push(Error::NotAFile { path, what });
        }
    }
    found
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        let mut known = ["yaml", "yml", "eyaml", "eyml"].into_iter();
        known.any(|known| extension.eq_ignore_ascii_case(known))
    })
}

pub(crate) fn is_json(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// A folder and those above it, short of one such as /tmp, where anyone could plant a key.
pub(crate) fn trusted_ancestors(folder: &Path) -> impl Iterator<Item = &Path> {
    const STICKY_AND_WORLD_WRITABLE: u32 = 0o1002;
    let is_shared = |folder: &Path| {
        folder.metadata().is_ok_and(|found| {
            found.mode() & STICKY_AND_WORLD_WRITABLE == STICKY_AND_WORLD_WRITABLE
        })
    };
    folder
        .ancestors()
        .take_while(move |&above| above == folder || !is_shared(above))
}

/// The way from `base` to `path`, both canonical.
pub(crate) fn relative(path: &Path, base: &Path) -> PathBuf {
    let pairs = path.components().zip(base.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    if way.as_os_str().is_empty() {
        ".".into()
    } else {
        way
    }
}
