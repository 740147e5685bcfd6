//! Version 5 of hiera.yaml.

use super::{Draft, Layer};
use crate::base::source::Span;
use crate::hiera::fields::{Fields, Reader, Spanned};
use crate::hiera::{Backend, LevelOption, Location, LocationKind, Variable};
use crate::yaml::NodeId;

const TOP: [&str; 5] = [
    "version",
    "defaults",
    "hierarchy",
    "plan_hierarchy",
    "default_hierarchy",
];
const FUNCTIONS: [&str; 5] = [
    "data_hash",
    "lookup_key",
    "data_dig",
    "hiera3_backend",
    "v4_data_hash",
];
const LOCATIONS: [&str; 7] = [
    "path",
    "paths",
    "glob",
    "globs",
    "uri",
    "uris",
    "mapped_paths",
];

/// What `defaults` and a level can both set.
#[derive(Clone, Default)]
struct Shared {
    backend: Option<(Backend, Span)>,
    datadir: Option<Spanned>,
    options: Option<Vec<LevelOption>>,
}

pub(super) fn read(reader: &mut Reader, mut top: Fields, layer: &Layer) -> Vec<Draft> {
    reader.refuse_others(&top, "a version 5 config", &TOP);
    reader.drop_unset(&mut top, &["defaults", "hierarchy"]);
    let defaults = match top.get("defaults") {
        Some(entry) => {
            let known = [&FUNCTIONS[..3], &["datadir", "options"]].concat();
            let fields = reader.record(entry.value, "`defaults`", &known);
            shared(reader, &fields, layer)
        }
        None => Shared {
            backend: Some((Backend::Yaml, Span::default())),
            ..Shared::default()
        },
    };
    let hierarchy = |reader: &mut Reader, name: &str| {
        let items = reader.list(top.get(name)?.value, name).iter();
        Some(Vec::from_iter(
            items.map(|&id| level(reader, id, &defaults, layer)),
        ))
    };
    hierarchy(reader, "plan_hierarchy");

    let mut drafts = hierarchy(reader, "hierarchy").unwrap_or_else(|| {
        let backend = backend(reader, "Common", Span::default(), &defaults);
        let datadir = reader.datadir(defaults.datadir.clone(), "data");
        let mut common = Draft::common(reader, "Common", backend, datadir);
        common.options = defaults.options.clone().unwrap_or_default();
        vec![common]
    });
    reader.refuse_repeats(drafts.iter().map(|draft| &draft.name), "the level");

    let mut fallbacks = hierarchy(reader, "default_hierarchy").unwrap_or_default();
    reader.refuse_repeats(fallbacks.iter().map(|draft| &draft.name), "the level");
    if let Some(entry) = top.get("default_hierarchy")
        && !matches!(layer, Layer::Module(_))
    {
        let message = "only a module can have a `default_hierarchy`";
        let help = "move its levels to the end of `hierarchy`";
        reader.reject(reader.span(entry.key), message, help);
    }
    fallbacks
        .iter_mut()
        .for_each(|draft| draft.is_default = true);
    drafts.extend(fallbacks);
    drafts.iter().for_each(|draft| check_call(reader, draft));
    drafts
}

fn level(reader: &mut Reader, id: NodeId, defaults: &Shared, layer: &Layer) -> Draft {
    let known = [&["name", "datadir", "options"][..], &FUNCTIONS, &LOCATIONS].concat();
    let fields = reader.record(id, "a level", &known);
    let name = reader.level_name(id, &fields);
    let own = shared(reader, &fields, layer);
    let merged = Shared {
        backend: own.backend.or_else(|| defaults.backend.clone()),
        datadir: own.datadir.or_else(|| defaults.datadir.clone()),
        options: own.options.or_else(|| defaults.options.clone()),
    };
    Draft {
        backend: backend(reader, &name.text, name.span, &merged),
        name,
        is_default: false,
        is_hiera3_backend: fields.contains_key("hiera3_backend"),
        datadir: reader.datadir(merged.datadir, "data"),
        locations: match only_one(reader, &fields, &LOCATIONS) {
            Some((key, id)) => locations(reader, key, id),
            None => Vec::new(),
        },
        options: merged.options.unwrap_or_default(),
    }
}

fn backend(reader: &mut Reader, level: &str, span: Span, shared: &Shared) -> (Backend, Span) {
    shared.backend.clone().unwrap_or_else(|| {
        let help = "add `data_hash: yaml_data` or `lookup_key: eyaml_lookup_key`, \
                    to the level or to `defaults`";
        reader.reject(span, format!("level \"{level}\" names no function"), help);
        (Backend::Yaml, span)
    })
}

fn shared(reader: &mut Reader, fields: &Fields, layer: &Layer) -> Shared {
    let function = only_one(reader, fields, &FUNCTIONS);
    Shared {
        backend: function.and_then(|(kind, id)| {
            let name = reader.string(id, kind)?;
            Some((function_backend(reader, kind, &name, layer), name.span))
        }),
        datadir: reader.field(fields, "datadir"),
        options: fields
            .get("options")
            .map(|entry| options(reader, entry.value)),
    }
}

/// The first of some keys that exclude each other.
fn only_one<'k>(
    reader: &mut Reader,
    fields: &Fields,
    keys: &[&'k str],
) -> Option<(&'k str, NodeId)> {
    let mut present = keys.iter().filter_map(|&key| Some((key, fields.get(key)?)));
    let (first, entry) = present.next()?;
    for (other, extra) in present {
        let message = format!("`{first}` and `{other}` can't be used together");
        let help = "keep one, or make two levels";
        reader.reject(reader.span(extra.key), message, help);
    }
    Some((first, entry.value))
}

fn function_backend(reader: &mut Reader, kind: &str, name: &Spanned, layer: &Layer) -> Backend {
    let (backend, right_kind) = match (kind, name.text.as_str()) {
        ("hiera3_backend", old) => {
            if *layer != Layer::Global {
                let message = "only the global layer can use `hiera3_backend`";
                reader.reject(name.span, message, "use the backend's version 5 function");
            } else if matches!(old, "yaml" | "json" | "hocon") {
                let message = format!("`hiera3_backend` can't be `{old}`");
                reader.reject(name.span, message, &format!("use `data_hash: {old}_data`"));
            }
            match old {
                "eyaml" => (Backend::Eyaml, kind),
                _ => (Backend::Other(old.into()), kind),
            }
        }
        (_, "yaml_data") => (Backend::Yaml, "data_hash"),
        (_, "json_data") => (Backend::Json, "data_hash"),
        (_, "eyaml_lookup_key") => (Backend::Eyaml, "lookup_key"),
        (_, other) => (Backend::Other(other.into()), kind),
    };
    if kind != right_kind {
        let message = format!(
            "`{}` is not a `{kind}` function, so lookups fail",
            name.text
        );
        let help = format!("write `{right_kind}: {}`", name.text);
        reader.misread(name.span, message, &help);
    }
    backend
}

fn options(reader: &mut Reader, id: NodeId) -> Vec<LevelOption> {
    let fields = reader.map(id, "`options`");
    for (name, entry) in &fields {
        let span = reader.span(entry.key);
        if matches!(name.as_str(), "path" | "uri") {
            let message = format!("the option name `{name}` is reserved");
            reader.reject(span, message, "move it out of `options`");
        } else if !is_option_name(name) {
            let help = "use letters, digits, `_` and `-`, starting with a letter";
            reader.reject(span, format!("`{name}` is not a valid option name"), help);
        } else if !reader.document.value(entry.value).is_data() {
            let message = format!("the option `{name}` holds a symbol, or a key that is not text");
            reader.reject(span, message, "put it in quotes");
        }
    }
    reader.options(&fields)
}

fn is_option_name(name: &str) -> bool {
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // Puppet's pattern has `(:?` where `(?:` was meant, and so allows a colon here.
    let rest = name.strip_prefix(|c: char| c.is_ascii_alphabetic());
    rest.is_some_and(|rest| rest.strip_prefix(':').unwrap_or(rest).chars().all(is_inner))
        && name.ends_with(|c: char| c.is_ascii_alphanumeric())
}

fn locations(reader: &mut Reader, key: &str, id: NodeId) -> Vec<Location> {
    let written = if key.ends_with('s') {
        reader.strings(id, key)
    } else {
        Vec::from_iter(reader.string(id, key))
    };
    let count = reader.document.items(id).map(<[_]>::len);
    let kind = match key {
        "mapped_paths" => return Vec::from_iter(mapped(reader, id, written)),
        "glob" | "globs" => LocationKind::Glob,
        "uri" | "uris" => LocationKind::Uri,
        _ => LocationKind::Path,
    };
    if count == Some(0) {
        let help = "list at least one, or remove the level";
        reader.reject(reader.span(id), format!("`{key}` is empty"), help);
    }
    let location = |written| reader.location(kind.clone(), written);
    written.into_iter().map(location).collect()
}

fn mapped(reader: &mut Reader, id: NodeId, written: Vec<Spanned>) -> Option<Location> {
    const HELP: &str = "write it as `[variable, item, \"folder/%{item}.yaml\"]`";
    let Ok([source, item, path]) = <[Spanned; 3]>::try_from(written) else {
        reader.reject(reader.span(id), "`mapped_paths` takes three strings", HELP);
        return None;
    };
    let variable = Variable::parse(&source.text)
        .map_err(|error| reader.reject(source.span, error.to_string(), HELP));
    let kind = LocationKind::Mapped {
        source: variable.ok()?,
        source_span: source.span,
        item: item.text,
    };
    Some(reader.location(kind, path))
}

/// Notes what passes Puppet's validation and then fails when the function is called.
fn check_call(reader: &mut Reader, draft: &Draft) {
    let (Spanned { text: name, span }, backend) = (&draft.name, &draft.backend.0);
    let is_rejected = !reader.problems.is_empty();
    if matches!(backend, Backend::Other(_)) || is_rejected {
        return;
    }
    let mut kinds = draft.locations.iter().map(|location| &location.kind);
    if kinds.all(|kind| *kind == LocationKind::Uri) {
        let message = format!("level \"{name}\" has no path, so every lookup fails");
        reader.misread(*span, message, "add `path`, `paths`, `glob` or `globs`");
    } else if *backend != Backend::Eyaml && !draft.options.is_empty() {
        let message = format!(
            "level \"{name}\" passes options to `{backend}_data`, so lookups fail once it has a file"
        );
        let help = "give the level `options: {}`, or make it `lookup_key: eyaml_lookup_key`";
        reader.misread(*span, message, help);
    }
}
