//! A level that the node steers can add to a merged list or hash.

use indexmap::IndexMap;

use super::{at_location, listed};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::value::{Map, Value};
use crate::hiera::{KeyOptions, Level, Session};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let model = &cx.analysis.model;
    let asks_for_a_merge = |(.., options): (_, _, Map)| options.contains_key(&Value::from("merge"));
    if !model.lookup_options().any(asks_for_a_merge) && model.manifests.merges.is_empty() {
        return Vec::new();
    }
    let scope = model.final_scope(&model.any_node());
    let mut session = Session::new(model.hiera, &scope);
    let levels = cx.repo.hiera.levels.iter();
    levels
        .filter_map(|level| finding(cx, level, &mut session))
        .collect()
}

fn finding(cx: &Context, level: &Level, session: &mut Session) -> Option<Finding> {
    let model = &cx.analysis.model;
    let scope = model.usual_scope();
    let mut merged = IndexMap::<&str, Option<KeyOptions>>::new();
    let mut first_location = None;
    for location in &level.locations {
        if !model
            .location_terms(level, location, scope)
            .any(|term| model.follows_facts(term))
        {
            continue;
        }
        for target in model.openable(level, location, scope, model.targets.iter()) {
            let data = target.file.data();
            for (key, entry) in &data.keys {
                let is_collection = data
                    .document()
                    .is_some_and(|it| it.text(entry.value).is_none());
                if !is_collection
                    || merged.contains_key(key.as_str())
                    || !level.config.layer.answers(key)
                {
                    continue;
                }
                let options = session
                    .options_for(key)
                    .ok()
                    .flatten()
                    .filter(KeyOptions::merges);
                let is_merged = options.is_some() || model.manifests.merges.contains_key(key);
                // What every node gets already is nothing to add.
                if is_merged && !model.is_read_by_all(target) {
                    merged.insert(key, options);
                    first_location = first_location.or(Some(location));
                }
            }
        }
    }
    let message = format!(
        "a node can add to merged values by lying to level \"{}\"",
        level.name
    );
    let mut finding = at_location(cx, level, first_location?, message)
        .note(format!("merged from files that it can open: {}", listed(merged.keys().copied())))
        .help("if one of these grants access, set it only in levels keyed on trusted data, or stop merging it");
    if let Some(options) = merged.values().flatten().next() {
        finding = finding.related(&options.file, options.span, "merged here");
    }
    Some(finding)
}
