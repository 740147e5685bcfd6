//! A key of the environment that the global layer answers first.

use std::collections::{HashMap, HashSet};

use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding};
use crate::hiera::{KeyOptions, LOOKUP_OPTIONS, Layer, OptionTable};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    let is_in =
        |data: &DataFile, layer: Layer| repo.readers(data).any(|it| it.config.layer == layer);
    let (global, others): (Vec<_>, Vec<_>) =
        repo.read_files().partition(|it| is_in(it, Layer::Global));
    if global.is_empty() {
        return Vec::new();
    }
    let mut hidden = HashMap::new();
    for data in others
        .into_iter()
        .filter(|data| is_in(data, Layer::Environment))
    {
        for key in data.file.data().keys.keys() {
            hidden.entry(key.as_str()).or_insert(&data.file);
        }
    }
    let tables = repo.shared_options();
    let mut seen = HashSet::from([LOOKUP_OPTIONS]);
    let mut findings = Vec::new();
    for file in global.into_iter().map(|data| &data.file) {
        for key in file.data().keys.keys() {
            if let Some(&loser) = hidden.get(key.as_str())
                && !OptionTable::select(&tables, key).is_some_and(KeyOptions::merges)
                && seen.insert(key)
            {
                let message = format!("the global layer hides the environment's `{key}`");
                let finding = Finding::new(
                    loser,
                    loser.data().key_span(key).unwrap_or_default(),
                    message,
                );
                findings.push(
                    finding
                        .key(key)
                        .label("a change here, or a new secret, has no effect")
                        .related(
                            file,
                            file.data().key_span(key).unwrap_or_default(),
                            "Puppet finds this first",
                        )
                        .help("keep the key in one layer"),
                );
            }
        }
    }
    findings
}
