//! Which other branches still hold certain values.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::base::diagnostic::Diagnostic;
use crate::git::{self, FileKind, ObjectId, Repo, Snapshot};
use crate::sys::fs;
use crate::token::{self, Ciphertext};

/// The local and remote-tracking branches, other than the current one, whose tip holds a value
/// that passes `test`. Each distinct ciphertext is tested at most once.
pub(crate) fn branches_holding(
    repo: &Repo,
    test: impl Fn(&Ciphertext) -> bool + Sync,
) -> Result<Vec<String>, Diagnostic> {
    let mut objects = repo.objects()?;
    let mut blobs = HashMap::<ObjectId, bool>::new();
    let mut verdicts = HashMap::<Ciphertext, bool>::new();
    let mut holding = Vec::new();
    for branch in repo
        .branches()?
        .into_iter()
        .filter(|branch| !branch.is_current)
    {
        for (path, entry) in repo.files(&Snapshot::Commit(branch.tip))? {
            if entry.kind != FileKind::Regular {
                continue;
            }
            if !blobs.contains_key(&entry.id) {
                let source = match objects.read(&entry.id, &path) {
                    Err(git::Error::TooLarge { .. }) if !fs::is_yaml(&path) => continue,
                    other => other?,
                };
                let tokens = token::scan(source.bytes()).tokens.into_iter();
                let values = Vec::from_iter(tokens.map(|token| token.ciphertext(source.bytes())));
                blobs.insert(entry.id.clone(), any_passes(values, &mut verdicts, &test));
            }
            if blobs.get(&entry.id) == Some(&true) {
                holding.push(branch.name);
                break;
            }
        }
    }
    Ok(holding)
}

fn any_passes(
    values: Vec<Ciphertext>,
    verdicts: &mut HashMap<Ciphertext, bool>,
    test: &(impl Fn(&Ciphertext) -> bool + Sync),
) -> bool {
    // Small batches use every core and still stop soon after the first hit.
    values
        .chunks(rayon::current_num_threads() * 8)
        .any(|batch| {
            let untested = batch.iter().filter(|value| !verdicts.contains_key(value));
            let untested = HashSet::<&Ciphertext>::from_iter(untested);
            verdicts.par_extend(
                untested
                    .into_par_iter()
                    .map(|value| (value.clone(), test(value))),
            );
            batch.iter().any(|value| verdicts.get(value) == Some(&true))
        })
}
