//! Every secret that a leaked key opens in any commit, and which of them are still in use.

mod exposed;
mod today;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::exposed::{Exposed, Exposure};
use self::today::Today;
use super::{Error, Workspace};
use crate::git::Commit;
use crate::keys::keyring::Private;
use crate::yaml::KeyPath;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// An exposed plaintext is still a value somewhere.
    InUse,
    /// It could be any of today's values that no key at hand opens.
    Unknown,
    /// The key now has another value.
    Changed,
    /// The key is gone, and so is its value.
    Removed,
}

/// A place where a value stands today.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Site {
    /// None for the work tree.
    pub(crate) branch: Option<String>,
    pub(crate) file: PathBuf,
    pub(crate) key: Option<KeyPath>,
}

/// A place in history that held at least one exposed value.
#[derive(Clone, Debug)]
pub(crate) struct Secret {
    pub(crate) file: PathBuf,
    /// None for a value in a comment, or in text that has no keys.
    pub(crate) key: Option<KeyPath>,
    /// In the first commit.
    pub(crate) line: usize,
    pub(crate) status: Status,
    pub(crate) first: Commit,
    /// The last commit that wrote the file with an exposed value here.
    pub(crate) last: Commit,
    /// How many different plaintexts were exposed here.
    pub(crate) values: usize,
    /// The first few places that make it `InUse`.
    pub(crate) uses: Vec<Site>,
    /// How many more such places there are.
    pub(crate) more_uses: usize,
}

/// A reason why the list may be short.
#[derive(Debug)]
pub(crate) enum Gap {
    Shallow,
    /// A partial clone lacks versions of these files.
    Missing(BTreeSet<PathBuf>),
    TooLarge(BTreeSet<PathBuf>),
}

#[derive(Debug)]
pub(crate) struct Report {
    /// Worst first, then by file and key.
    pub(crate) secrets: Vec<Secret>,
    pub(crate) commits: usize,
    /// Distinct ciphertexts that the leaked key was tried on.
    pub(crate) ciphertexts: usize,
    pub(crate) gaps: Vec<Gap>,
    /// Today's values that no key opens.
    pub(crate) unopened: Vec<Site>,
    /// Other branches whose tip holds an exposed value that the current branch has replaced.
    pub(crate) stale_branches: Vec<String>,
    /// Their history is not part of this repository's.
    pub(crate) submodules: BTreeSet<PathBuf>,
}

pub(crate) struct Request<'a> {
    pub(crate) leaked: &'a [Private],
    /// Branches all of whose values are in use, besides the current one and `production`.
    pub(crate) deployed: &'a [String],
    /// Also search commits that only the reflog remembers.
    pub(crate) with_reflog: bool,
    /// Told how many versions of files have been searched, and of how many.
    pub(crate) progress: &'a dyn Fn(usize, usize),
}

/// A password shared by a thousand nodes would otherwise list them all, a thousand times.
const USES_SHOWN: usize = 5;

pub(crate) fn search(workspace: &Workspace, request: &Request) -> Result<Report, Error> {
    workspace.check_named_keys()?;
    let branches = today::branches(&workspace.repo, request.deployed)?;
    let commits = workspace.repo.commits(request.with_reflog)?;
    let exposed = Exposed::search(&workspace.repo, &commits, request)?;
    let today = if exposed.places.is_empty() {
        Today::default()
    } else {
        Today::read(workspace, &exposed, &branches)?
    };

    let judge = |exposure| judge(exposure, &today, &commits);
    let mut secrets = Vec::from_iter(exposed.places.values().filter_map(judge));
    secrets.sort_by(|a, b| {
        (a.status, &a.file, &a.key, a.line).cmp(&(b.status, &b.file, &b.key, b.line))
    });
    let ciphertexts = exposed.ciphertext_count();
    let gaps = [
        workspace.repo.is_shallow()?.then_some(Gap::Shallow),
        (!exposed.missing.is_empty()).then_some(Gap::Missing(exposed.missing)),
        (!exposed.too_large.is_empty()).then_some(Gap::TooLarge(exposed.too_large)),
    ];
    Ok(Report {
        secrets,
        commits: commits.len(),
        ciphertexts,
        gaps: gaps.into_iter().flatten().collect(),
        unopened: today.unopened,
        stale_branches: today.stale_branches,
        submodules: exposed.submodules,
    })
}

fn judge(exposure: &Exposure, today: &Today, commits: &[Commit]) -> Option<Secret> {
    let lists = || {
        exposure
            .plaintexts
            .iter()
            .map(|&plaintext| today.uses_of(plaintext))
    };
    let uses = Vec::from_iter(lists().flatten().take(USES_SHOWN).cloned());
    Some(Secret {
        file: exposure.file.clone(),
        key: exposure.key.clone(),
        line: exposure.line,
        status: today.status_of(exposure),
        first: commits.get(exposure.first_commit)?.clone(),
        last: commits.get(exposure.last_commit)?.clone(),
        values: exposure.plaintexts.len(),
        more_uses: lists().map(<[Site]>::len).sum::<usize>() - uses.len(),
        uses,
    })
}
