//! The files that were ever committed, for a search that needs no key.

use std::collections::HashSet;
use std::path::Path;

use super::Project;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::git::{self, Commit, FileKind, Repo};

#[derive(Default)]
pub(crate) struct Past {
    /// Oldest first.
    pub(crate) files: Vec<PastFile>,
    /// False in a shallow or partial clone.
    pub(crate) is_complete: bool,
}

/// One content, where it first appeared.
pub(crate) struct PastFile {
    /// From the project's root. In a monorepo it may start with `..`.
    pub(crate) name: String,
    pub(crate) commit: Commit,
    pub(crate) source: Source,
}

impl Past {
    /// Each distinct content in the history of the branches and tags that has at most
    /// `most_bytes`, and passes both tests. `is_candidate` gets a path from the top of the clone.
    ///
    /// For a project at a commit, what HEAD has added since then is left out.
    pub(crate) fn search(
        project: &Project,
        most_bytes: u64,
        is_candidate: impl Fn(&Path) -> bool,
        is_wanted: impl Fn(&Source) -> bool,
    ) -> Result<Past, Diagnostic> {
        let repo = Repo::discover(project.root())?;
        let commits = repo.published_commits(project.hiera.checkout.tree().commit())?;
        let mut versions = match repo.versions(&commits) {
            Err(git::Error::MissingTrees) => return Ok(Past::default()),
            other => other?,
        };
        let mut seen = HashSet::new();
        versions.retain(|it| {
            it.kind == FileKind::Regular && is_candidate(&it.path) && seen.insert(it.id.clone())
        });
        let sizes = repo.sizes(versions.iter().map(|version| &version.id));
        let sizes = sizes.unwrap_or_default();
        let mut past = Past {
            files: Vec::new(),
            is_complete: !repo.is_shallow()? && sizes.len() == versions.len(),
        };
        let mut objects = repo.objects()?;
        for version in versions {
            if sizes.get(&version.id).is_none_or(|&size| size > most_bytes) {
                continue;
            }
            let source = objects.read(&version.id, &version.path)?;
            if let Some(commit) = commits.get(version.commit).filter(|_| is_wanted(&source)) {
                past.files.push(PastFile {
                    name: project
                        .hiera
                        .checkout
                        .name_of(&repo.root().join(&version.path)),
                    commit: commit.clone(),
                    source,
                });
            }
        }
        Ok(past)
    }
}
