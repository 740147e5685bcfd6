//! Who owns a file, and who may use it. Each test follows links, and is false for a missing file.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::Access;
use rustix::process::geteuid;

/// Whether this is a folder of the user's. For root, every folder is.
pub(crate) fn is_own_folder(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_dir() && (geteuid().is_root() || is_own(&found)))
}

/// Whether this is a regular file that we may read.
pub(crate) fn is_readable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::READ_OK).is_ok()
}

/// Whether this is a regular file that we may run.
pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// Whether this is a regular file whose mode lets every user read it.
pub(crate) fn is_readable_by_all(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.mode() & 0o004 != 0)
}

pub(in crate::sys) fn is_own(metadata: &Metadata) -> bool {
    metadata.uid() == geteuid().as_raw()
}
