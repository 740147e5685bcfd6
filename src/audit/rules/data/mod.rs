//! Rules about what the files hold, which need no analysis of trust.

pub(super) mod decrypted_marker;
pub(super) mod global_override;
pub(super) mod invalid_config;
pub(super) mod invalid_data;
pub(super) mod key_hygiene;
pub(super) mod malformed_secret;
pub(super) mod not_sensitive;
pub(in crate::audit) mod plaintext_secret;
pub(super) mod private_key_committed;
pub(super) mod undecrypted_secret;
pub(super) mod unreachable_secret;
pub(super) mod unread_data;

use rayon::prelude::*;

use crate::audit::{DataFile, Finding, Project};
use crate::hiera::SecretRef;
use crate::token;
use crate::token::{Flaw, Place};
use crate::yaml::KeyPath;

/// Runs a check over every data file, on all cores.
fn each_file(
    repo: &Project,
    check: impl Fn(&DataFile) -> Vec<Finding> + Sync + Send,
) -> Vec<Finding> {
    repo.data().par_iter().flat_map_iter(check).collect()
}

/// "`db::password`", or "a value" where the file gives no key.
fn subject(key: Option<&KeyPath>) -> String {
    let key = key.filter(|key| !key.segments().is_empty());
    key.map_or("a value".into(), |key| format!("`{key}`"))
}

/// Whether a file belongs to a test or an example. `manifests/test/` is a class's folder.
fn is_fixture(name: &str) -> bool {
    const FOLDERS: [&str; 7] = [
        "spec", "test", "tests", "fixtures", "example", "examples", "vagrant",
    ];
    let mut folders = name
        .split('/')
        .take_while(|it| !["manifests", "templates"].contains(it));
    folders.any(|it| FOLDERS.contains(&it))
}

impl Finding {
    fn at_secret(secret: &SecretRef, message: String) -> Self {
        Self::new(&secret.file, secret.span(), message).key_path(secret.key())
    }

    fn key_path(self, key: Option<&KeyPath>) -> Self {
        key.into_iter().fold(self, Self::key)
    }
}

/// The flaws outside comments.
fn flaws(data: &DataFile) -> impl Iterator<Item = &Flaw> {
    let flaws = data.file.data().inventory.flaws.iter();
    flaws.filter(|flaw| flaw.place != Place::Comment)
}

/// Why Puppet passes over text that is whole ciphertext, or None if the text is damaged.
fn skipped_spelling(text: &[u8]) -> Option<&'static str> {
    if memchr::memmem::find(text, b",data:").is_some() {
        return Some("this is the format of SOPS, which hiera-eyaml does not read");
    }
    let mut tidy = Vec::from_iter(text.iter().copied().filter(|it| !it.is_ascii_whitespace()));
    tidy.get_mut(..3)?.make_ascii_uppercase();
    let is_whole = !token::scan(&tidy).tokens.is_empty();
    is_whole.then_some("Puppet wants `ENC[` in capitals, with no space before the comma")
}
