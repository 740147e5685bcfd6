//! `.gitignore` files, for a repository that came without git's own folder.

use crate::hiera::{Checkout, Wildcard};

/// Whether git would ignore a file, given by its path from the root.
pub(super) fn ignores(checkout: &Checkout, name: &str) -> bool {
    let folder_ends = || name.match_indices('/').map(|(at, _)| at);
    // Nothing inside an ignored folder can be brought back.
    folder_ends().chain([name.len()]).any(|end| {
        let starts = [0].into_iter().chain(folder_ends().map(|at| at + 1));
        let verdicts = starts.take_while(|&start| start < end).filter_map(|start| {
            let file = checkout.file(format!("{}.gitignore", &name[..start]))?;
            let rules = String::from_utf8_lossy(file.source().bytes());
            let mut lines = rules.lines().rev();
            lines.find_map(|line| verdict(line, &name[start..end], end < name.len()))
        });
        verdicts.last().unwrap_or(false)
    })
}

/// Whether one line ignores a path or brings it back. None if it does not match.
fn verdict(line: &str, path: &str, is_folder: bool) -> Option<bool> {
    let line = line.trim_end();
    let pattern = line.strip_prefix('!').unwrap_or(line);
    if pattern.is_empty() || line.starts_with('#') || pattern.ends_with('/') && !is_folder {
        return None;
    }
    let glob = match pattern.trim_end_matches('/') {
        anchored if anchored.contains('/') => anchored.trim_start_matches('/').to_owned(),
        anywhere => format!("**/{anywhere}"),
    };
    let glob = glob
        .strip_suffix("/**")
        .map_or(glob.clone(), |folder| format!("{folder}/**/*"));
    Wildcard::glob(&glob)
        .matches(path, false)
        .then_some(pattern == line)
}
