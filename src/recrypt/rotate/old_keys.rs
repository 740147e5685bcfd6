//! The private keys that a rotation may move away from.

use std::sync::Arc;

use super::Rotation;
use super::levels::{Levels, Standing};
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::shell_word;
use crate::keys::{ErrorKind, Fingerprint, KeySource, NewPair, PrivateKey, home_folder};
use crate::project::Project;
use crate::sys::fs;

/// The keys that flags name, or else all that are at hand. The new key is not among them.
pub(super) fn at_hand(
    job: &Rotation<'_>,
    project: &Arc<Project>,
    levels: &Levels<'_>,
    new: &NewPair,
) -> Result<Vec<PrivateKey>, Diagnostic> {
    let mut keys = Vec::new();
    for source in flagged(job) {
        keys.push(job.keys.load_private(source)?);
    }
    if keys.is_empty() {
        // A key path with a variable in it leads to a key only from one of the level's files.
        let varying = levels.slots.iter().filter(|it| it.key.varies_by_node());
        let of_files = varying.filter_map(|it| Some(job.keys.for_file(it.files.first()?)));
        for file_keys in [job.keys.for_project(project.clone())]
            .into_iter()
            .chain(of_files)
        {
            match file_keys.private_keys() {
                Ok(found) => keys.extend(found),
                Err(error) if error.kind == ErrorKind::NoKey => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    if keys.is_empty() {
        let error =
            "found no old private key in ./keys, in keys/ at the root, or where hiera.yaml says";
        return Err(Diagnostic::new(error).help("name it with --pkcs7-private-key"));
    }
    let mut seen = std::collections::HashSet::from([new.public.fingerprint()]);
    keys.retain(|key| seen.insert(key.fingerprint()));
    Ok(keys)
}

/// Sorts the keys into those to retire and the spare ones. A key that only staying levels have is
/// neither.
pub(super) fn sort(
    job: &Rotation<'_>,
    levels: &Levels<'_>,
    at_hand: Vec<PrivateKey>,
    new: Fingerprint,
) -> Result<(Vec<PrivateKey>, Vec<PrivateKey>), Diagnostic> {
    let is_in_home = |key: &PrivateKey| {
        let both = key.source().path().zip(home_folder());
        both.is_some_and(|(path, home)| fs::is_inside(path, &home))
    };
    let mut standings = levels.slots.iter().map(|it| it.standing);
    let has_level = standings.any(|it| matches!(it, Standing::Moves | Standing::Keeps));
    // Once the levels have moved, a value under another key is one that a merge brought in. Until
    // then it may be another environment's, which the new key must not open unasked.
    let has_moved = levels.moving().all(|it| it.under == Some(new));
    let (mut retired, mut spare) = (Vec::new(), Vec::new());
    for key in at_hand {
        let own = Some(key.fingerprint());
        if levels.moving().any(|it| it.under == own) {
            retired.push(key);
        } else if levels.is_kept(key.fingerprint()) {
            continue;
        } else if flagged(job).next().is_some()
            || levels.moving().any(|it| it.committed.as_ref().map(|it| it.fingerprint()) == own)
            // With no level to go by, it is the key that this repository would use.
            || !has_level && !is_in_home(&key)
        {
            retired.push(key);
        } else if has_moved {
            spare.push(key);
        }
    }
    if !has_level && flagged(job).next().is_none() && retired.len() != 1 {
        let error = "no level with data here names a key, so nothing says which one to rotate";
        return Err(Diagnostic::new(error).help("name it with --pkcs7-private-key"));
    }
    for key in &retired {
        job.console
            .debug(&format!("Using {} as the old private key", key.source()));
    }
    Ok((retired, spare))
}

fn flagged<'j>(job: &'j Rotation<'_>) -> impl Iterator<Item = &'j KeySource> {
    let named = job.keys.settings().private.iter();
    named.filter(|it| it.is_flag()).map(|it| &it.value)
}

/// The first of the old keys, for a command in a message.
pub(super) fn as_word(keys: &[PrivateKey]) -> String {
    let path = keys.first().and_then(|key| key.source().path());
    let path = path.filter(|path| path.is_file() && !path.starts_with("/dev"));
    path.map_or("OLD_KEY".into(), |path| shell_word(path.display()))
}
