//! From names to commits: branches, and revisions as `git diff` takes them.

use super::{Error, ObjectId, Repo, Snapshot, ids};

/// A local or remote-tracking branch.
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    /// Such as `staging` or `origin/staging`.
    pub(crate) name: String,
    /// The name without its remote, which is that of the Puppet environment.
    pub(crate) environment: String,
    pub(crate) tip: ObjectId,
    pub(crate) is_current: bool,
}

impl Repo {
    pub(crate) fn branches(&self) -> Result<Vec<Branch>, Error> {
        let format = "--format=%(HEAD) %(objectname) %(refname) %(symref)";
        let listing = self.run(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let branch = |line: &str| {
            // An alias such as origin/HEAD ends with its target, and so does not match.
            let (tip, full_name) = line.get(2..)?.strip_suffix(' ')?.split_once(' ')?;
            let (name, environment) = match full_name.strip_prefix("refs/remotes/") {
                Some(name) => (name, name.split_once('/').map_or(name, |(_, rest)| rest)),
                None => full_name
                    .strip_prefix("refs/heads/")
                    .map(|name| (name, name))?,
            };
            Some(Branch {
                name: name.into(),
                environment: environment.into(),
                tip: ObjectId::parse(tip.as_bytes())?,
                is_current: line.starts_with('*'),
            })
        };
        Ok(String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(branch)
            .collect())
    }

    /// The remote of a clone that fetches only some branches, as `--single-branch` and `--depth`
    /// have it do.
    pub(crate) fn partly_fetched_remote(&self) -> Option<String> {
        let listing = self
            .run(&["config", "--get-regexp", r"^remote\..*\.fetch$"])
            .ok()?;
        let listing = String::from_utf8_lossy(&listing);
        if listing.contains('*') {
            return None;
        }
        let (remote, _) = listing.strip_prefix("remote.")?.split_once(".fetch ")?;
        Some(remote.into())
    }

    pub(crate) fn head(&self) -> Snapshot {
        let answer = self.run(&["rev-parse", "--verify", "--quiet", "HEAD"]);
        let id = ids(&answer.unwrap_or_default()).next();
        id.map_or(Snapshot::Empty, Snapshot::Commit)
    }

    /// The commits that a revision or a range stands for, one on each line.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Vec<u8>, Error> {
        let unknown = Error::UnknownRevision(revision.into());
        if revision.starts_with('-') {
            return Err(unknown);
        }
        self.run(&["rev-parse", revision, "--"]).or(Err(unknown))
    }

    /// The one commit that a revision names.
    pub(crate) fn commit(&self, revision: &str) -> Result<ObjectId, Error> {
        let unknown = || Error::UnknownCommit(revision.into());
        let named = Vec::from_iter(ids(&self.resolve(revision).unwrap_or_default()));
        let [only] = &named[..] else {
            return Err(unknown());
        };
        let peeled = self.resolve(&format!("{only}^{{commit}}"));
        let is_range = revision.contains("..") && !revision.contains(":/");
        let commit = ids(&peeled.unwrap_or_default()).next();
        commit.filter(|_| !is_range).ok_or_else(unknown)
    }

    /// The old and the new side that `git diff [--cached] REVISIONS` compares.
    pub(crate) fn sides(&self, revisions: &[String], cached: bool) -> Result<[Snapshot; 2], Error> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for revision in revisions {
            let answer = self.resolve(revision)?;
            // `A..B` gives B and ^A; `A...B` gives B, A and ^ their merge base.
            let lines = || answer.split(|&byte| byte == b'\n');
            included.extend(ids(&answer));
            excluded.extend(lines().filter_map(|line| ObjectId::parse(line.strip_prefix(b"^")?)));
            if revision.contains("...") && included.len() > 1 && excluded.is_empty() {
                return Err(Error::NoMergeBase(revision.clone()));
            }
        }
        let commit = |id: &ObjectId| Snapshot::Commit(id.clone());
        match (&included[..], &excluded[..], cached) {
            ([], [], false) => Ok([Snapshot::Index, Snapshot::WorkTree]),
            ([], [], true) => Ok([self.head(), Snapshot::Index]),
            ([old], [], false) => Ok([commit(old), Snapshot::WorkTree]),
            ([old], [], true) => Ok([commit(old), Snapshot::Index]),
            ([old, new], [], false) => Ok([commit(old), commit(new)]),
            ([new, ..], [old, ..], false) if revisions.len() == 1 => Ok([commit(old), commit(new)]),
            _ => Err(Error::NotTwoSides),
        }
    }
}
