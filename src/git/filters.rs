//! Files whose content git-crypt or Git LFS has replaced with something else.

use std::io::Read;
use std::path::Path;

const STARTS: [&[u8]; 2] = [b"\0GITCRYPT", b"version https://git-lfs"];

pub(crate) fn is_filtered(content: &[u8]) -> bool {
    STARTS.iter().any(|start| content.starts_with(start))
}

/// Reads only the start of a regular file.
pub(crate) fn is_filtered_file(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: std::fs::File| file.take(32).read_to_end(&mut start);
    path.is_file() && std::fs::File::open(path).and_then(read).is_ok() && is_filtered(&start)
}
