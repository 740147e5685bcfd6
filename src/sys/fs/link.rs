//! Where a path leads.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::Error;

/// Linux's limit for one path.
const MOST_LINKS: u8 = 40;

/// The absolute path that a write would reach. Every link is followed, even one that dangles,
/// and no part of the path needs to exist. It fails on a loop of links.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf, Error> {
    if let Ok(real) = path.canonicalize() {
        return Ok(real);
    }
    let failed = Error::io("follow", path);
    let absolute = std::path::absolute(path).map_err(&failed)?;
    let (mut real, mut links_left) = (PathBuf::new(), MOST_LINKS);
    follow(&mut real, &absolute, &mut links_left).map_err(&failed)?;
    Ok(real)
}

/// Whether a write to `path` would land in `folder` or below it.
pub(crate) fn is_inside(path: &Path, folder: &Path) -> bool {
    matches!((resolve(path), resolve(folder)), (Ok(path), Ok(folder)) if path.starts_with(&folder))
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut u8) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => continue,
            Component::ParentDir => _ = real.pop(),
            _ => real.push(component),
        }
        if let Ok(target) = real.read_link() {
            *links_left = links_left.checked_sub(1).ok_or(rustix::io::Errno::LOOP)?;
            real.pop();
            follow(real, &target, links_left)?;
        }
    }
    Ok(())
}

#[cfg(test)]
pub(crate) use std::os::unix::fs::symlink;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_whether_or_not_their_targets_exist() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let repo = top.join("repo");
        std::fs::create_dir(&repo).unwrap();
        symlink("../outside", repo.join("out")).unwrap();
        symlink("loop", repo.join("loop")).unwrap();

        let through = repo.join("out/new/file");
        assert_eq!(resolve(&through).unwrap(), top.join("outside/new/file"));
        assert!(!is_inside(&through, &repo));
        assert!(is_inside(&repo.join("new/../file"), &repo));
        assert!(resolve(&repo.join("loop/file")).is_err());
    }
}
