//! Git repositories inside a project: which are part of it, and which only happen to be there.

use std::path::Path;

use super::Project;
use super::root::is_control_repo;
use crate::sys::fs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nested {
    Submodule,
    /// Made by `git worktree add`.
    Worktree,
    Clone,
}

impl Nested {
    /// None unless the canonical folder is the top of a repository below the project's root.
    pub(super) fn at(project: &Project, folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        if folder == project.root() || dot_git.symlink_metadata().is_err() {
            return None;
        }
        // Such a file holds `gitdir: ../.git/worktrees/NAME` or `gitdir: ../.git/modules/PATH`.
        let Ok(pointer) = fs::read(&dot_git) else {
            return Some(Self::Clone);
        };
        let pointer = String::from_utf8_lossy(pointer.bytes());
        Some(
            if pointer.trim_end().rsplit('/').nth(1) == Some("worktrees") {
                Self::Worktree
            } else if pointer.contains("/modules/") {
                Self::Submodule
            } else {
                Self::Clone
            },
        )
    }
}

pub(super) fn is_foreign(project: &Project, folder: &Path) -> bool {
    let Some(nested) = Nested::at(project, folder) else {
        return false;
    };
    let hiera = &project.hiera;
    let holds_config = hiera
        .configs
        .iter()
        .any(|it| it.file.path().starts_with(folder));
    if holds_config || hiera.names_folder(folder) {
        return false;
    }
    let is_read = hiera.reads_under(folder);
    match nested {
        Nested::Submodule => is_control_repo(folder) && !is_read,
        // A glob such as `**/*.eyaml` may reach another branch's worktree, which is never deployed.
        _ => is_control_repo(folder) || !is_read && !holds_code(project, folder),
    }
}

/// Whether a canonical folder is, holds or lies in a module or the main manifest.
pub(super) fn holds_code(project: &Project, folder: &Path) -> bool {
    let modules = project.hiera.modules.iter().map(|it| it.folder.clone());
    modules.chain([project.hiera.manifest()]).any(|code| {
        let code = project.root().join(code);
        code.starts_with(folder) || folder.starts_with(code)
    })
}
