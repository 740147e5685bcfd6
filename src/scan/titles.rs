//! Withholds the titles that could hold a secret which was not opened, and so can't be masked.
//!
//! `File[/etc/app.conf]` is shown if a manifest or a data file spells that title out, since no
//! encrypted value is then part of it. `Exec[login s3cret]` becomes `Exec[[withheld]]`.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;

use super::report::Hit;
use crate::project::Project;

/// Returns whether any was withheld.
pub(super) fn withhold(hits: &mut [Hit], project: &Project) -> bool {
    let names = hits.iter().filter_map(|hit| parts(hit.resource.as_ref()?));
    let written = spelt_out(&names.map(|(_, title)| title).collect(), project);
    let mut has_withheld = false;
    for name in hits.iter_mut().filter_map(|hit| hit.resource.as_mut()) {
        if let Some((kind, _)) = parts(name).filter(|(_, title)| !written.contains(*title)) {
            *name = format!("{kind}[[withheld]]");
            has_withheld = true;
        }
    }
    has_withheld
}

/// The type and the title. None for a class, whose title is only its name.
fn parts(name: &str) -> Option<(&str, &str)> {
    let parts = name.strip_suffix(']')?.split_once('[');
    parts.filter(|(kind, _)| *kind != "Class")
}

fn spelt_out(titles: &IndexSet<&str>, project: &Project) -> HashSet<String> {
    let searcher = AhoCorasick::new(titles).ok().filter(|_| !titles.is_empty());
    let Some(searcher) = searcher else {
        return HashSet::new();
    };
    let files = project.contents().files.iter();
    let manifests = files.filter(|file| file.name().ends_with(".pp"));
    let files = manifests.chain(project.data().iter().map(|data| &data.file));
    let found = files.flat_map(|file| searcher.find_overlapping_iter(file.source().bytes()));
    let found = HashSet::<_>::from_iter(found.map(|it| it.pattern().as_usize()));
    let found = found.into_iter().filter_map(|at| titles.get_index(at));
    found.map(|title| (*title).into()).collect()
}
