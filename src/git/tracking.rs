//! Whether git would pick up a file, asked before a private key is written there.

use std::path::Path;

use crate::git;
use crate::sys::fs;

/// Whether a file, which need not exist, is in a work tree and either tracked or not ignored.
/// Where git can't say, or is not installed, any `.git` above the file means yes.
pub(crate) fn would_track(path: &Path) -> bool {
    let Ok(path) = fs::resolve(path) else {
        return true;
    };
    let mut folders = path.ancestors().skip(1);
    let Some(top) = folders.find(|folder| folder.join(".git").symlink_metadata().is_ok()) else {
        return false;
    };
    let git = git::command_outside_hook(top);
    // The dot keeps a name that starts with a colon from being read as a pattern.
    let inside = Path::new(".").join(path.strip_prefix(top).unwrap_or(&path));
    let question = [inside.as_os_str().as_encoded_bytes(), b"\0"].concat();
    // A tracked file is never reported as ignored.
    let answer = git::attempt(git, &["check-ignore", "-z", "--stdin"], &question);
    !answer.is_ok_and(|answer| answer.status.success())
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
            let git = git::command_outside_hook(&top);
            assert!(git::attempt(git, arguments, b"").unwrap().status.success());
        };
        git(&["init"]);
        std::fs::write(top.join(".gitignore"), "/keys/\n/later/\n").unwrap();
        std::fs::write(top.join("keys/forced.pem"), "").unwrap();
        git(&["add", "--force", "keys/forced.pem"]);
        fs::symlink("repo/new", base.path().join("link")).unwrap();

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
