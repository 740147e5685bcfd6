//! Which commit a report is about.

use crate::audit::Project;
use crate::git::{ObjectId, Repo, Snapshot};

pub(super) struct CheckedOut {
    pub(super) id: ObjectId,
    pub(super) branch: Option<String>,
    /// Some file under the root is not as the commit has it, or git could not say.
    pub(super) is_changed: bool,
}

impl CheckedOut {
    /// None outside a clone, and before its first commit.
    pub(super) fn of(repo: &Project) -> Option<Self> {
        repo.git_root()?;
        let clone = Repo::discover(repo.root()).ok()?;
        let Snapshot::Commit(id) = clone.head() else {
            return None;
        };
        let mut branches = clone.branches().unwrap_or_default().into_iter();
        Some(Self {
            branch: branches.find(|it| it.is_current).map(|it| it.name),
            is_changed: is_unchanged(repo, &clone, &id) != Some(true),
            id,
        })
    }
}

fn is_unchanged(repo: &Project, clone: &Repo, head: &ObjectId) -> Option<bool> {
    let prefix = repo.root().strip_prefix(clone.root()).ok()?;
    let ids = |snapshot| {
        let files = clone.files(&snapshot).ok()?.into_iter();
        let inside = files.filter(|(path, _)| path.starts_with(prefix));
        Some(Vec::from_iter(inside.map(|(path, entry)| (path, entry.id))))
    };
    // The report itself is often written into the work tree, so only data and code count.
    let is_read = |path: &std::path::PathBuf| {
        let is_manifest = path.extension().is_some_and(|it| it == "pp");
        path.starts_with(prefix) && (is_manifest || repo.is_data(&clone.root().join(path)))
    };
    let has_new_file = clone.untracked().ok()?.iter().any(is_read);
    Some(!has_new_file && ids(Snapshot::Commit(head.clone()))? == ids(Snapshot::WorkTree)?)
}
