//! Names from raw bytes, as git and the shell give them. `OsStr::as_encoded_bytes` goes back.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).into()
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    os_string(bytes).into()
}
