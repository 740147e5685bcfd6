//! Secrets across git revisions: `diff`, `leak`, and git's diff and merge drivers.

mod branches;
mod clone;
pub(crate) mod diff;
pub(crate) mod install;
pub(crate) mod leak;
pub(crate) mod merge;
mod sighting;
pub(crate) mod textconv;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexSet;

pub(crate) use branches::branches_holding;
pub(crate) use clone::History;

use crate::base::printable::printable;
use crate::keys::{self, FileKeys, Opened};
use crate::token::Ciphertext;
use crate::yaml::KeyPath;

/// Text held in memory at once, on its way to the other cores.
const BATCH_BYTES: usize = 8 * 1024 * 1024;

/// For a report in which a plugin's value did not open.
const PLUGINS_HELP: &str = "to open a plugin's values, install it and give --plugins";

type Openings = HashMap<Ciphertext, Result<Opened, keys::Error>>;

/// Opens each distinct value once, on all cores. Values under one key should come together.
fn open_all<'c>(keys: &FileKeys, values: impl IntoIterator<Item = &'c Ciphertext>) -> Openings {
    let distinct = Vec::from_iter(IndexSet::<&Ciphertext>::from_iter(values));
    let results = keys.open_all(&distinct);
    distinct.into_iter().cloned().zip(results).collect()
}

/// Whether a value failed to open for a reason other than itself or the lack of its key, as when
/// OpenSSL's config forbids RSA.
fn is_failure(error: &keys::Error) -> bool {
    matches!(
        error.kind,
        keys::ErrorKind::Failed | keys::ErrorKind::UnusableKey
    )
}

fn file_name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn key_name(key: &KeyPath) -> String {
    printable(&key.to_string())
}
