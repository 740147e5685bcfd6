//! Version 3 of hiera.yaml, in which each backend walks the whole hierarchy.

use super::Draft;
use crate::base::limits;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::hiera::Backend;
use crate::hiera::fields::{Fields, Reader, Spanned};
use crate::yaml;

const TOP: [&str; 6] = [
    "version",
    "backends",
    "hierarchy",
    "merge_behavior",
    "deep_merge_options",
    "logger",
];
const DEFAULT_DATADIR: &str = "/etc/puppetlabs/code/environments/%{::environment}/hieradata";

pub(super) fn read(reader: &mut Reader, mut top: Fields) -> Vec<Draft> {
    if let Some(span) = mark_of_version_5(reader, &top) {
        let message = "the file has no `version`, so Puppet reads it as version 3 and refuses it";
        reader.reject(span, message, "add `version: 5` at the top");
        return Vec::new();
    }
    reader.drop_unset(&mut top, &TOP[..5]);
    let backends = names(reader, &top, "backends", &["yaml"]);
    let paths = ["nodes/%{::trusted.certname}", "common"];
    let hierarchy = names(reader, &top, "hierarchy", &paths);
    reader.refuse_repeats(backends.iter(), "the backend");
    check_settings(reader, &top, &backends);
    if backends.len() * hierarchy.len() > limits::LEVELS {
        let message = format!("there are more levels than the limit of {}", limits::LEVELS);
        reader.reject(Span::default(), message, "shorten the hierarchy");
        return Vec::new();
    }

    let mut drafts = Vec::new();
    for written in &backends {
        let name = written.text.as_str();
        let mut section = match top.get(name) {
            Some(entry) => reader.map(entry.value, &format!("the `{name}` section")),
            None => Fields::new(),
        };
        reader.drop_unset(&mut section, &["datadir", "extension"]);
        let datadir = reader.field(&section, "datadir");
        let datadir = reader.datadir(datadir, DEFAULT_DATADIR);
        let extension = reader.field(&section, "extension").map(|field| field.text);
        let usual = if name == "hocon" { "conf" } else { name };
        let extension = extension.as_deref().unwrap_or(usual);
        let backend = match name {
            "yaml" => Backend::Yaml,
            "json" => Backend::Json,
            "eyaml" => Backend::Eyaml,
            other => Backend::Other(other.into()),
        };
        section
            .retain(|key, _| backend == Backend::Eyaml && key != "datadir" && key != "extension");
        let options = reader.options(&section);
        drafts.extend(hierarchy.iter().map(|path| Draft {
            name: path.clone(),
            is_default: false,
            is_hiera3_backend: false,
            backend: (backend.clone(), written.span),
            datadir: datadir.clone(),
            locations: vec![reader.path_with_extension(path.clone(), extension)],
            options: options.clone(),
        }));
    }
    drafts
}

/// The first level that is a map, as only later versions write them.
fn mark_of_version_5(reader: &Reader, top: &Fields) -> Option<Span> {
    let hierarchy = top
        .get("hierarchy")
        .filter(|_| !top.contains_key("version"))?;
    let first = *reader.document.items(hierarchy.value)?.first()?;
    let is_map = matches!(reader.document.node(first).kind, yaml::Kind::Map { .. });
    is_map.then(|| reader.span(hierarchy.key))
}

fn names(reader: &mut Reader, top: &Fields, key: &str, default: &[&str]) -> Vec<Spanned> {
    let unwritten = |&text: &&str| Spanned {
        text: text.into(),
        span: Span::default(),
    };
    match top.get(key) {
        Some(entry) => reader.one_or_more(entry.value, key),
        None => default.iter().map(unwritten).collect(),
    }
}

fn check_settings(reader: &mut Reader, top: &Fields, backends: &[Spanned]) {
    let backends = backends.iter().map(|backend| backend.text.as_str());
    let known = Vec::from_iter(TOP.into_iter().chain(backends));
    reader.refuse_others(top, "a version 3 config with these backends", &known);
    reader.field(top, "logger");
    if let Some(behavior) = reader.field(top, "merge_behavior")
        && !["native", "deep", "deeper"].contains(&behavior.text.as_str())
    {
        let help = "use native, deep or deeper";
        reader.reject(behavior.span, "`merge_behavior` is not known", help);
    }
    let options = top.get("deep_merge_options");
    let options = options.map(|entry| reader.map(entry.value, "`deep_merge_options`"));
    for (name, entry) in options.unwrap_or_default() {
        let value = reader.document.value(entry.value);
        if !matches!(value, Value::String(_) | Value::Bool(_)) {
            let message = format!("`{name}` must be a string, true or false");
            reader.reject(reader.span(entry.value), message, "put it in quotes");
        }
    }
}
