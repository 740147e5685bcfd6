//! A level that the node steers can add to a merged list or hash.

use indexmap::IndexMap;

use super::{at_location, for_each_level, listed, steered};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{KeyOptions, Level, Session};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let is_possible = cx.analysis.has_merges() && !cx.analysis.weaknesses.is_empty();
    let Some(scope) = is_possible
        .then(|| cx.analysis.scope_of_reader(None))
        .flatten()
    else {
        return Vec::new();
    };
    let mut session = Session::new(&cx.repo.hiera, &scope);
    for_each_level(cx, |level| finding(cx, level, &mut session))
}

fn finding(cx: &Context, level: &Level, session: &mut Session) -> Option<Finding> {
    // For each key: None if it is not merged, and else any `lookup_options` that ask for it.
    let mut keys = IndexMap::<&str, Option<Option<KeyOptions>>>::new();
    let mut first_location = None;
    for (_, steered, location) in steered(cx, level).filter(|(it, ..)| it.influence.fact.is_some())
    {
        // What every node gets already is nothing to add.
        let files = cx.analysis.files_opened(steered);
        for (file, _) in files.filter(|(file, _)| !cx.analysis.is_read_by_all(file, None)) {
            let data = file.data();
            for (key, entry) in &data.keys {
                let is_collection = data
                    .document()
                    .is_some_and(|it| it.text(entry.value).is_none());
                if !is_collection
                    || keys.contains_key(key.as_str())
                    || !level.config.layer.answers(key)
                {
                    continue;
                }
                let options = session
                    .options_for(key)
                    .ok()
                    .flatten()
                    .filter(KeyOptions::merges);
                let is_merged = options.is_some() || cx.analysis.merge_of(key).is_some();
                keys.insert(key, is_merged.then_some(options));
                first_location = first_location.or(is_merged.then_some(location));
            }
        }
    }
    keys.retain(|_, merged| merged.is_some());
    let message = format!(
        "a node can add to merged values by lying to level \"{}\"",
        level.name
    );
    let mut finding = at_location(cx, level, first_location?, message)
        .note(format!("merged from files that it can open: {}", listed(keys.keys().copied())))
        .help("if one of these grants access, set it only in levels keyed on trusted data, or stop merging it");
    if let Some(options) = keys.values().flatten().flatten().next() {
        finding = finding.related(&options.file, options.span, "merged here");
    }
    Some(finding)
}
