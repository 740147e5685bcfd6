//! Mistakes on a command line that are easy to make and hard to notice.

use std::path::{Path, PathBuf};

use super::address::Address;
use super::pitfalls;
use crate::base::diagnostic::Diagnostic;
use crate::base::nearest::{Nearest, usual_slips};
use crate::base::printable::printable;
use crate::base::secret::Plaintext;
use crate::project::Projects;
use crate::yaml::{KeyPath, Role, Segment};

/// Refuses `set db::password data/common.eyaml`, which would make a file named for the key.
pub(crate) fn check_order(
    file: &Path,
    key: &KeyPath,
    projects: &Projects,
) -> Result<(), Diagnostic> {
    if file.exists() || projects.may_be_data(file) {
        return Ok(());
    }
    let (name, key) = (file.to_string_lossy(), PathBuf::from(key.to_string()));
    if !name.contains("::") && !key.is_file() && !projects.may_be_data(&key) {
        return Ok(());
    }
    let message = format!(
        "there is no file {}, and it looks like a key",
        printable(&name)
    );
    Err(Diagnostic::new(message).help("give the file first, and then the key"))
}

/// Refuses what can hardly be meant as the secret. `echo $UNSET` gives a lone newline, so white
/// space alone replaces no value.
pub(crate) fn check_secret(
    secret: &Plaintext,
    is_piped: bool,
    replaces: bool,
) -> Result<(), Diagnostic> {
    /// Enough for a key's name, or for the labels that `encrypt` prints.
    const LABELS: usize = 100;
    let in_tokens = pitfalls::token_bytes(secret);
    let is_blank = secret.expose().trim_ascii().is_empty();
    if is_piped && (secret.expose().is_empty() || replaces && is_blank) {
        Err(Diagnostic::new(
            "the input is empty, as when the command before a pipe fails, so nothing changed",
        )
        .help("pass -s '' to store an empty secret"))
    } else if in_tokens > 0 && secret.expose().len() - in_tokens < LABELS {
        Err(Diagnostic::new(
            "the secret is an ENC[...] token already, and Puppet does not decrypt twice",
        )
        .help("give the secret itself; `eyaml cp` copies an encrypted value")
        .help("pass --force if the node is to get the token"))
    } else {
        Ok(())
    }
}

/// The key in the file that was most likely meant by one that is not there.
pub(super) fn nearest_key(address: &Address<'_>) -> Option<KeyPath> {
    key_within(address, usual_slips(&address.key.to_string()))
}

/// The key that a new one seems to misspell, by its case or by one letter dropped, added or swapped.
/// `db1` and `db2` differ by design.
pub(super) fn misspelt_key(address: &Address<'_>) -> Option<KeyPath> {
    const SHORTEST: usize = 8;
    let nearest = key_within(address, 1)?;
    let [new, old] = [&address.key, &nearest].map(|key| key.to_string().to_lowercase());
    let digits = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_digit));
    let changed = new.chars().zip(old.chars()).filter(|(a, b)| a != b);
    let is_slip = match new.len().abs_diff(old.len()) {
        0 => changed.count() != 1,
        difference => difference == 1,
    };
    (is_slip && digits(&new) == digits(&old) && new.len() >= SHORTEST).then_some(nearest)
}

fn key_within(address: &Address<'_>, most_edits: usize) -> Option<KeyPath> {
    let mut nearest = Nearest::new(&address.key.to_string(), most_edits);
    let document = address.document;
    document.visit_scalars(|id, path, role| {
        let mut key = path.clone();
        if role == Role::Key {
            key.push(Segment::from_key(&document.key(id)));
        }
        // The hashes above the key are there, but were not what was asked for.
        if !address.key.starts_with(&key) {
            nearest.consider(key);
        }
    });
    nearest.into_best()
}
