//! git's ignore rules, for a repository that came without git's own folder.

use std::path::Path;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::hiera::Checkout;

/// Whether the `.gitignore` files would have git ignore a file, given by its path from the root.
pub(super) fn is_ignored(checkout: &Checkout, name: &str) -> bool {
    let (mut rules, mut path) = (Vec::new(), checkout.root().to_owned());
    let mut names = name.split('/').peekable();
    while let Some(name) = names.next() {
        rules.extend(rules_in(checkout, &path));
        path.push(name);
        let is_folder = names.peek().is_some();
        // The deepest file that has a word to say decides.
        let mut verdicts = rules.iter().rev().map(|it| it.matched(&path, is_folder));
        // Nothing inside an ignored folder can be brought back.
        if let Some(Match::Ignore(_)) = verdicts.find(|verdict| !verdict.is_none()) {
            return true;
        }
    }
    false
}

fn rules_in(checkout: &Checkout, folder: &Path) -> Option<Gitignore> {
    let file = checkout.file(folder.join(".gitignore"))?;
    let mut builder = GitignoreBuilder::new(folder);
    let text = String::from_utf8_lossy(file.source().bytes());
    for line in text.trim_start_matches('\u{feff}').lines() {
        // Git too passes over a pattern that is malformed.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
