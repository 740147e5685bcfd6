//! What git tracks and the disk lacks: a submodule that was never fetched, and the files that a
//! sparse checkout leaves out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Gap, GapKind, Project};
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::shell_word;
use crate::git::{self, FileKind, Repo, Snapshot};
use crate::hiera::{AUDIT_SETTINGS_FILE, SETTINGS_FILE};
use crate::sys::fs;

/// The gaps under the project's root, in the clone at `top`.
pub(super) fn find(project: &Project, top: &Path) -> Vec<Gap> {
    if project.hiera.checkout.tree().commit().is_some() {
        return Vec::new();
    }
    match in_index(project, top) {
        Ok(gaps) => gaps,
        // Something named .git does not make a clone.
        Err(git::Error::NotARepository) => Vec::new(),
        Err(_) if !may_lack_files(top) => Vec::new(),
        Err(error) => vec![Gap::of_folder(
            project,
            GapKind::Unlisted,
            top.into(),
            error.into(),
        )],
    }
}

/// A glance that starts no git, so that a plain clone pays nothing for the question.
pub(super) fn may_lack_files(top: &Path) -> bool {
    let text = |path: PathBuf| {
        let source = fs::read(&path).unwrap_or_default();
        String::from_utf8_lossy(source.bytes()).into_owned()
    };
    // In a worktree or a submodule, .git is a file that names git's folder.
    let pointer = text(top.join(".git"));
    let own = pointer.strip_prefix("gitdir:").map_or(".git", str::trim);
    let is_absent_submodule = |line: &str| {
        line.split_once('=').is_some_and(|(name, path)| {
            name.trim() == "path" && !top.join(path.trim()).join(".git").exists()
        })
    };
    top.join(own).join("info/sparse-checkout").exists()
        || text(top.join(".gitmodules"))
            .lines()
            .any(is_absent_submodule)
}

fn in_index(project: &Project, top: &Path) -> Result<Vec<Gap>, git::Error> {
    const CONFIGS: [&str; 4] = [
        "hiera.yaml",
        "environment.conf",
        SETTINGS_FILE,
        AUDIT_SETTINGS_FILE,
    ];
    // By the highest folder that is missing, so that one cause is one gap.
    let mut gaps = BTreeMap::<PathBuf, Gap>::new();
    for (path, entry) in Repo::at_top(top)?.files(&Snapshot::Index)? {
        let path = top.join(path);
        if !path.starts_with(project.root()) {
            continue;
        }
        if entry.kind == FileKind::Submodule {
            if !path.join(".git").exists() {
                gaps.insert(path.clone(), absent_submodule(project, path));
            }
        } else if entry.is_sparse {
            let missing = path.ancestors();
            let Some(highest) = missing
                .take_while(|it| it.symlink_metadata().is_err())
                .last()
            else {
                continue;
            };
            let gap = gaps.entry(highest.into());
            let gap = gap.or_insert_with(|| sparse(project, highest));
            gap.affects_data |= CONFIGS.iter().any(|name| path.ends_with(name))
                || !project.hiera.levels_reading(&path).is_empty();
            // The modules in such a folder are not on disk, so only their files' names tell of them.
            gap.affects_code |= path
                .extension()
                .is_some_and(|it| it == "pp" || it == "epp" || it == "erb");
        }
    }
    Ok(gaps.into_values().collect())
}

fn sparse(project: &Project, path: &Path) -> Gap {
    let name = project.hiera.checkout.name_of(path);
    let message = format!("{name} is tracked, but this sparse checkout leaves it out");
    let diagnostic = Diagnostic::new(message).help("run `git sparse-checkout disable`");
    Gap {
        affects_data: false,
        ..Gap::of_folder(project, GapKind::Sparse, path.into(), diagnostic)
    }
}

pub(super) fn absent_submodule(project: &Project, folder: PathBuf) -> Gap {
    let name = project.hiera.checkout.name_of(&folder);
    let diagnostic = if folder.join(".git").exists() {
        Diagnostic::new(format!(
            "the submodule {name} lacks the commit that this revision records"
        ))
        .help("run `git fetch` in it, with --unshallow if it is shallow")
    } else {
        // With no path, the command would also move the other submodules off their branches.
        let here = fs::resolve(Path::new(".")).unwrap_or_default();
        Diagnostic::new(format!("the submodule {name} is not checked out")).help(format!(
            "run `git submodule update --init --recursive {}`",
            shell_word(fs::relative(&folder, &here).display())
        ))
    };
    Gap::of_folder(project, GapKind::AbsentSubmodule, folder, diagnostic)
}
