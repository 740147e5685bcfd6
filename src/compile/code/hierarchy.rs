//! What a compilation needs to know of hiera.yaml before it looks anything up.
//!
//! The level `roles/%{facts.role}.yaml` opens another file only when `facts.role` changes.

use crate::base::value::Value;
use crate::hiera::{Hiera, Layer, Level, LocationKind, Variable, Version};

/// The variables that decide which files a level opens.
pub(in crate::compile) fn variables_of(level: &Level) -> Vec<&Variable> {
    let mut variables = Vec::from_iter(level.datadir.template.variables());
    for location in &level.locations {
        let named = location.template.variables();
        match &location.kind {
            LocationKind::Mapped { source, item, .. } => {
                variables.extend(
                    named
                        .filter(|it| it.top_scope || it.name != *item)
                        .chain([source]),
                );
            }
            _ => variables.extend(named),
        }
    }
    variables
}

/// A version 3 config's `merge_behavior` applies to `hiera_hash` alone. None for `deep`, in which
/// later levels win, and for `deeper` with options.
pub(super) fn hiera_hash_merge(hiera: &Hiera) -> Option<&'static str> {
    let mut configs = hiera.configs.iter();
    let config = configs.find(|it| it.layer == Layer::Global && it.version == Version::V3);
    let document = config.and_then(|it| it.file.data().document());
    let Some(Value::Map(top)) = document.and_then(|it| Some(it.value(it.root()?))) else {
        return Some("hash");
    };
    let is = |written: &Value, word: &str| matches!(written, Value::String(text) | Value::Symbol(text) if &**text == word);
    let setting = |name: &str| top.iter().find(|(key, _)| is(key, name)).map(|(_, it)| it);
    match setting("merge_behavior") {
        Some(it) if is(it, "deeper") && setting("deep_merge_options").is_none() => Some("deep"),
        Some(it) if is(it, "deeper") || is(it, "deep") => None,
        _ => Some("hash"),
    }
}
