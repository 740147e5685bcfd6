//! Where a write may go by way of a symbolic link.

use std::path::{Path, PathBuf};

use super::{Root, git_root};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::printable::shell_word;
use crate::sys::fs;

/// A clone's symbolic link must not take a write out of the clone, or into git's own files.
pub(crate) fn check_links(path: &Path) -> Result<(), Diagnostic> {
    let absolute = std::path::absolute(path).map_err(fs::Error::io("write", path))?;
    let real = fs::resolve(path)?;
    let here = repository(Path::new("."));
    let mut links = absolute.ancestors().filter(|part| part.is_symlink());
    let leaves = |link: &Path| {
        let Some(top) = link.parent().and_then(repository) else {
            return false;
        };
        let stays = real
            .strip_prefix(&top)
            .is_ok_and(|inside| !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")));
        // With `~` as a clone of dotfiles, the link `~/puppet` names another repository on purpose.
        let names_another = here.as_ref() != Some(&top)
            && absolute
                .ancestors()
                .any(|part| part.starts_with(link) && part.join(".git").exists());
        !stays && !names_another
    };
    if !links.any(leaves) {
        return Ok(());
    }
    let message = "a symbolic link leads out of the repository's files, so nothing was written";
    let help = format!(
        "only if you mean to change {}, name that path",
        shell_word(real.display())
    );
    Err(Diagnostic::new(message).at(Location::file(path)).help(help))
}

/// The top of the clone round a folder, or with no git, of the Hiera project.
fn repository(folder: &Path) -> Option<PathBuf> {
    let root = Root::round(folder)?.folder;
    Some(git_root(&root).unwrap_or(&root).into())
}
