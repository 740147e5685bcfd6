//! Walks history: its commits, and the versions of files that they bring.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Error, FileKind, ObjectId, Repo, Snapshot, ids, lines, records};
use crate::base::limits;
use crate::base::source::Source;
use crate::sys::bytes;

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    /// The day of the commit, as `2026-12-25`.
    pub(crate) date: String,
    /// It is HEAD or one of its ancestors.
    pub(crate) is_behind_head: bool,
}

/// Content that a commit put at a path, and that none of its parents had there.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    /// The commit's place in the list that was given.
    pub(crate) commit: usize,
    pub(crate) path: PathBuf,
    pub(crate) kind: FileKind,
    pub(crate) id: ObjectId,
}

impl Repo {
    pub(crate) fn is_shallow(&self) -> Result<bool, Error> {
        Ok(self
            .run(&["rev-parse", "--is-shallow-repository"])?
            .starts_with(b"true"))
    }

    /// Every commit on any ref or in any stash, oldest first and never before its parents.
    pub(crate) fn commits(&self, with_reflog: bool) -> Result<Vec<Commit>, Error> {
        // Only the newest stash is on a ref. With no stash at all, this fails.
        let stashes = self.run(&["rev-list", "--walk-reflogs", "refs/stash", "--"]);
        let refs: &[_] = if with_reflog {
            &["--all", "--reflog"]
        } else {
            &["--all"]
        };
        self.log(refs, &stashes.unwrap_or_default())
    }

    /// The commits of HEAD, the branches and the tags, oldest first: those that a push could
    /// have carried. With a base, those that HEAD has added since are left out.
    pub(crate) fn published_commits(&self, base: Option<&ObjectId>) -> Result<Vec<Commit>, Error> {
        let mut tips = Vec::from_iter(base.cloned());
        let mut added = HashSet::new();
        if let Snapshot::Commit(head) = self.head() {
            if let Some(base) = base {
                added.extend(ids(&self.run(&[
                    "rev-list",
                    &format!("{base}..{head}"),
                    "--",
                ])?));
            }
            tips.push(head);
        }
        let mut commits = self.log(&["--branches", "--tags", "--remotes"], &lines(tips))?;
        commits.retain(|commit| !added.contains(&commit.id));
        Ok(commits)
    }

    /// The history of some kinds of ref, and of the commits on the lines of `tips`.
    fn log(&self, refs: &[&str], tips: &[u8]) -> Result<Vec<Commit>, Error> {
        let behind_head = match self.head() {
            Snapshot::Commit(head) => self.run(&["rev-list", head.as_str(), "--"])?,
            _ => Vec::new(),
        };
        let behind_head = HashSet::<ObjectId>::from_iter(ids(&behind_head));
        let order = ["rev-list", "--stdin", "--date-order", "--reverse"];
        let format = ["--date=short", "--encoding=none", "--format=%cd"];
        let listing = self.feed(&[&order, refs, &format].concat(), tips)?;

        let mut commits = Vec::<Commit>::new();
        for line in listing
            .split(|&byte| byte == b'\n')
            .filter(|line| !line.is_empty())
        {
            if let Some(id) = line.strip_prefix(b"commit ").and_then(ObjectId::parse) {
                let (date, is_behind_head) = (String::new(), behind_head.contains(&id));
                commits.push(Commit {
                    id,
                    date,
                    is_behind_head,
                });
            } else if let Some(commit) = commits.last_mut() {
                commit.date = String::from_utf8_lossy(line).into();
            }
        }
        Ok(commits)
    }

    /// In the order of the commits. The cost is that of their changes, not of their trees.
    pub(crate) fn versions(&self, commits: &[Commit]) -> Result<Vec<Version>, Error> {
        let arguments = [
            "diff-tree",
            "--stdin",
            "--always",
            "--root",
            "-r",
            "-c",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
        ];
        let listing =
            self.walk_trees(&arguments, &lines(commits.iter().map(|commit| &commit.id)))?;
        let mut records = records(&listing);
        let (mut versions, mut commit) = (Vec::new(), 0);
        while let Some(record) = records.next() {
            // A colon for each parent; then the modes, the ids and a status, the result's last.
            let parents = record.iter().take_while(|&&byte| byte == b':').count();
            if parents == 0 {
                let is_named = |later: &Commit| later.id.as_str().as_bytes() == record;
                commit += commits.iter().skip(commit).position(is_named).unwrap_or(0);
                continue;
            }
            let mut fields = record.split(|&byte| byte == b' ');
            let (mode, id) = (
                fields.nth(parents),
                fields.nth(parents).and_then(ObjectId::parse),
            );
            if let (Some(mode), Some(id), Some(path)) = (mode, id, records.next())
                && mode != b"000000"
            {
                let (path, kind) = (bytes::path(path), FileKind::of_mode(mode));
                versions.push(Version {
                    commit,
                    path,
                    kind,
                    id,
                });
            }
        }
        Ok(versions)
    }

    /// The latest commits on all refs, and the tip of every branch.
    pub(crate) fn recent_commits(&self) -> Result<Vec<ObjectId>, Error> {
        let most = format!("--max-count={}", limits::RECENT_COMMITS);
        let latest = self.run(&["rev-list", "--all", &most])?;
        let tips = self.branches()?.into_iter().map(|branch| branch.tip);
        Ok(ids(&latest).chain(tips).collect())
    }

    /// Each distinct content that a file has in some commits.
    pub(crate) fn contents(&self, commits: &[ObjectId], path: &Path) -> Result<Vec<Source>, Error> {
        let Some(name) = path.to_str().filter(|name| !name.contains('\n')) else {
            return Ok(Vec::new());
        };
        let names = lines(commits.iter().map(|commit| format!("{commit}:{name}")));
        let found = self.feed(&["cat-file", "--batch-check=%(objectname)"], &names)?;
        let mut objects = self.objects()?;
        let distinct = IndexSet::<ObjectId>::from_iter(ids(&found));
        Ok(distinct
            .iter()
            .filter_map(|id| objects.read(id, path).ok())
            .collect())
    }
}
