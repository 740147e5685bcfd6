//! The files that a scan reads.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::diagnostic::{Diagnostic, Location};
use crate::sys::fs;

/// The path that stands for the standard input.
pub(super) const STDIN: &str = "-";

#[derive(Default)]
pub(super) struct Targets {
    /// Each with its size, or None for a pipe.
    pub(super) files: Vec<(PathBuf, Option<u64>)>,
    /// What should have been read, and was not. These are not masked yet.
    pub(super) unread: Vec<Diagnostic>,
    pub(super) has_left_out_git: bool,
}

impl Targets {
    pub(super) fn gather(paths: &[PathBuf]) -> Self {
        let mut targets = Self::default();
        let roots = Vec::from_iter(paths.iter().filter_map(|path| path.canonicalize().ok()));
        for path in paths {
            match path.metadata() {
                _ if path == Path::new(STDIN) => targets.files.push((path.clone(), None)),
                Ok(found) if found.is_dir() => targets.walk(path, &roots),
                Ok(found) => {
                    let size = found.is_file().then_some(found.len());
                    targets.files.push((path.clone(), size));
                }
                Err(cause) => targets.unread.push(unreadable(path, &cause)),
            }
        }
        let mut seen = std::collections::HashSet::new();
        targets.files.retain(|(path, _)| seen.insert(path.clone()));
        targets
    }

    /// A pipe or a socket in a folder holds nothing at rest, and is passed over.
    fn walk(&mut self, folder: &Path, roots: &[PathBuf]) {
        let before = (self.files.len(), self.unread.len());
        let mut entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    let cause = error.into_io_error();
                    let cause = cause.unwrap_or(std::io::ErrorKind::Other.into());
                    self.unread.push(unreadable(&path, &cause));
                    continue;
                }
            };
            let (path, is_link) = (entry.path(), entry.path_is_symlink());
            if entry.depth() == 0 {
                continue;
            } else if entry.file_type().is_dir() && entry.file_name() == ".git" {
                self.has_left_out_git = true;
                entries.skip_current_dir();
                continue;
            }
            let is_covered = || roots.iter().any(|root| fs::is_inside(path, root));
            match path.metadata() {
                Ok(_) if is_link && is_covered() => {}
                Ok(found) if found.is_file() => self.files.push((path.into(), Some(found.len()))),
                Ok(found) if found.is_dir() && is_link => self.unread.push(
                    Diagnostic::new("it links to a folder elsewhere, and was not followed")
                        .at(Location::file(path))
                        .help("to search that folder too, name the link on the command line"),
                ),
                Ok(_) => {}
                Err(cause) if is_link && cause.kind() == std::io::ErrorKind::NotFound => {}
                Err(cause) => self.unread.push(unreadable(path, &cause)),
            }
        }
        if before == (self.files.len(), self.unread.len()) {
            self.unread.push(empty(folder));
        }
    }
}

/// An empty folder or pipe is more likely a slip, such as a failed download, than a clean result.
pub(super) fn empty(path: &Path) -> Diagnostic {
    Diagnostic::new("it holds nothing to search").at(Location::file(path))
}

pub(super) fn unreadable(path: &Path, cause: &std::io::Error) -> Diagnostic {
    let cause = fs::describe(cause);
    Diagnostic::new(format!("it was not searched in full: {cause}")).at(Location::file(path))
}

/// For a file that starts like a compressed one, in which nothing could be found.
pub(super) fn compressed(path: &Path, head: &[u8]) -> Option<Diagnostic> {
    let unpack = match head {
        [0x1F, 0x8B, ..] => "gzip -dc",
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => "bzip2 -dc",
        [0xFD, b'7', b'z', b'X', b'Z', ..] => "xz -dc",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "zstd -dc",
        [0x04, 0x22, 0x4D, 0x18, ..] => "lz4 -dc",
        [b'P', b'K', 3, 4, ..] => "unzip -p",
        [b'7', b'z', 0xBC, 0xAF, ..] => "7z e -so",
        _ => return None,
    };
    let problem = Diagnostic::new("it is compressed, so what it holds was not searched");
    let mut help = format!("unpack it into the scan: `{unpack} FILE | eyaml scan -`");
    if unpack.starts_with("7z") {
        help += "; some systems name that program 7zz";
    }
    Some(problem.at(Location::file(path)).help(help))
}
