//! `.gitignore` files, for a repository that came without git's own folder.

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::hiera::Checkout;

/// Whether git would ignore a file, given by its path from the root.
pub(super) fn ignores(checkout: &Checkout, name: &str) -> bool {
    let folder_ends = || name.match_indices('/').map(|(at, _)| at);
    let starts = [0].into_iter().chain(folder_ends().map(|at| at + 1));
    let rules = starts.filter_map(|start| Some((start, rules_in(checkout, name.get(..start)?)?)));
    let rules = Vec::from_iter(rules);
    // Nothing inside an ignored folder can be brought back, and the deepest file decides.
    folder_ends().chain([name.len()]).any(|end| {
        let mut above = rules.iter().rev().filter(|(start, _)| *start < end);
        let verdict = above.find_map(|(start, rules)| {
            match rules.matched(name.get(*start..end)?, end < name.len()) {
                Match::None => None,
                found => Some(found.is_ignore()),
            }
        });
        verdict.unwrap_or(false)
    })
}

fn rules_in(checkout: &Checkout, folder: &str) -> Option<Gitignore> {
    let file = checkout.file(format!("{folder}.gitignore"))?;
    let text = String::from_utf8_lossy(file.source().bytes());
    let mut builder = GitignoreBuilder::new(".");
    for line in text.trim_start_matches('\u{feff}').lines() {
        // As in git, a line that is no pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
