//! Whether git would pick up a file, asked before a private key is written there.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::git;

/// Whether a file, which need not exist, is in a work tree and either tracked or not ignored.
/// Where git can't say, or is not installed, any `.git` above the file means yes.
pub(crate) fn would_track(path: &Path) -> bool {
    let path = resolve(path);
    let mut folders = path.ancestors().skip(1);
    let Some(top) = folders.find(|folder| folder.join(".git").symlink_metadata().is_ok()) else {
        return false;
    };
    let mut git = git::command(top);
    // A hook's environment describes the hook's repository, which may be another one.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(variable);
    }
    // The dot keeps a name that starts with a colon from being read as a pattern.
    let inside = Path::new(".").join(path.strip_prefix(top).unwrap_or(&path));
    let question = [inside.as_os_str().as_bytes(), b"\0"].concat();
    // A tracked file is never reported as ignored.
    let answer = git::attempt(git, &["check-ignore", "-z", "--stdin"], &question);
    !answer.is_ok_and(|answer| answer.status.success())
}

/// The absolute path that a write would reach, through links that dangle too.
fn resolve(path: &Path) -> PathBuf {
    let mut links_left = 40;
    let mut real = PathBuf::new();
    follow(
        &mut real,
        &std::path::absolute(path).unwrap_or(path.into()),
        &mut links_left,
    );
    real
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u8) {
    for component in path.components() {
        match component {
            Component::CurDir => continue,
            Component::ParentDir => _ = real.pop(),
            _ => real.push(component),
        }
        if *links_left > 0
            && let Ok(target) = real.read_link()
        {
            *links_left -= 1;
            real.pop();
            follow(real, &target, links_left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_ignored_and_untracked_path_is_safe_in_a_work_tree() {
        let base = tempfile::tempdir().unwrap();
        let top = base.path().join("repo");
        std::fs::create_dir_all(top.join("keys")).unwrap();
        let git = |arguments: &[&str]| {
            let mut git = git::command(&top);
            git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
            assert!(git::attempt(git, arguments, b"").unwrap().status.success());
        };
        git(&["init"]);
        std::fs::write(top.join(".gitignore"), "/keys/\n/later/\n").unwrap();
        std::fs::write(top.join("keys/forced.pem"), "").unwrap();
        git(&["add", "--force", "keys/forced.pem"]);
        std::os::unix::fs::symlink("repo/new", base.path().join("link")).unwrap();

        for tracked in [
            "repo/new/key.pem",
            "repo/keys/forced.pem",
            "repo/later/../a",
            "link/a",
        ] {
            assert!(would_track(&base.path().join(tracked)), "{tracked}");
        }
        for safe in [
            "repo/keys/key.pem",
            "repo/later/deep/key.pem",
            "repo/../key.pem",
        ] {
            assert!(!would_track(&base.path().join(safe)), "{safe}");
        }
    }

    #[test]
    fn a_repository_that_git_cannot_read_counts_as_tracking() {
        let top = tempfile::tempdir().unwrap();
        std::fs::write(top.path().join(".git"), "gitdir: nowhere\n").unwrap();
        std::fs::write(top.path().join(".gitignore"), "*\n").unwrap();
        assert!(would_track(&top.path().join("key.pem")));
    }
}
