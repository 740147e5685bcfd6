//! Mistakes on a command line that are easy to make and hard to notice.

use std::path::Path;

use super::address::Address;
use super::pitfalls;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::printable;
use crate::base::secret::Plaintext;
use crate::sys::fs;
use crate::yaml::{KeyPath, Role, Segment};

/// Comparing two names costs the product of their lengths.
const LONGEST_NAME: usize = 200;

/// Refuses `set db::password data/common.eyaml`, which would make a file named for the key.
pub(crate) fn check_order(file: &Path, key: &KeyPath) -> Result<(), Diagnostic> {
    let is_data = |path: &Path| fs::is_yaml(path) || fs::is_json(path);
    let (name, key) = (file.to_string_lossy(), key.to_string());
    let is_swapped = is_data(Path::new(&key)) || name.contains("::") || Path::new(&key).is_file();
    if !is_swapped || is_data(file) || file.exists() {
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
    let wanted = address.key.to_string().to_lowercase();
    let score = |key: &KeyPath| {
        let name = key.to_string().to_lowercase();
        if name.len().max(wanted.len()) > LONGEST_NAME {
            return None;
        }
        // `password` may stand for `db::password` or `users.admin.password`.
        let ends_with = |long: &str, short: &str| {
            long.strip_suffix(short)
                .is_some_and(|start| start.ends_with([':', '.']))
        };
        let allowed = (wanted.len() / 3).min(4);
        if ends_with(&name, &wanted) || ends_with(&wanted, &name) {
            return Some(allowed);
        }
        if name.len().abs_diff(wanted.len()) > allowed {
            return None;
        }
        Some(strsim::osa_distance(&name, &wanted)).filter(|&distance| distance <= allowed)
    };
    let mut best: Option<(usize, KeyPath)> = None;
    let mut consider = |key: KeyPath| {
        if let Some(score) =
            score(&key).filter(|score| best.as_ref().is_none_or(|(least, _)| score < least))
        {
            best = Some((score, key));
        }
    };
    let document = address.document;
    document.visit_scalars(|id, path, role| {
        let mut key = path.clone();
        if role == Role::Key {
            key.push(Segment::from_key(&document.key(id)));
        }
        consider(key);
    });
    best.map(|(_, key)| key).filter(|key| *key != address.key)
}

/// The key that a new one seems to misspell, by its case or by one letter dropped, added or swapped.
/// `db1` and `db2` differ by design.
pub(super) fn misspelt_key(address: &Address<'_>) -> Option<KeyPath> {
    const SHORTEST: usize = 8;
    let nearest = nearest_key(address)?;
    let [new, old] = [&address.key, &nearest].map(|key| key.to_string().to_lowercase());
    let digits = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_digit));
    let is_substitution = strsim::hamming(&new, &old) == Ok(1);
    let is_slip =
        strsim::osa_distance(&new, &old) <= 1 && !is_substitution && digits(&new) == digits(&old);
    (is_slip && new.len() >= SHORTEST).then_some(nearest)
}
