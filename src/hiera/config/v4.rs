//! Version 4 of hiera.yaml.

use super::Draft;
use crate::base::source::Span;
use crate::hiera::fields::{Fields, Reader, Spanned};
use crate::hiera::{Backend, Datadir, Placement, Template};
use crate::yaml::NodeId;

pub(super) fn read(reader: &mut Reader, mut top: Fields) -> Vec<Draft> {
    let known = ["version", "datadir", "hierarchy"];
    reader.refuse_others(&top, "a version 4 config", &known);
    reader.drop_unset(&mut top, &known);
    let default = reader.field(&top, "datadir");
    let Some(hierarchy) = top.get("hierarchy") else {
        let backend = (Backend::Yaml, Span::default());
        return vec![Draft::common(reader, "common", backend, datadir(default))];
    };
    let items = reader.list(hierarchy.value, "hierarchy").iter();
    let drafts = Vec::from_iter(items.map(|&id| level(reader, id, default.clone())));
    reader.refuse_repeats(drafts.iter().map(|draft| &draft.name), "the level");
    drafts
}

fn level(reader: &mut Reader, id: NodeId, default_datadir: Option<Spanned>) -> Draft {
    let known = ["name", "backend", "datadir", "path", "paths"];
    let fields = reader.record(id, "a level", &known);
    let name = reader.level_name(id, &fields);
    let written = reader.required((id, "a level"), &fields, "backend");
    let (backend, extension) = match &written {
        None => (Backend::Yaml, "yaml"),
        Some(written) => match written.text.as_str() {
            "yaml" => (Backend::Yaml, "yaml"),
            "json" => (Backend::Json, "json"),
            "hocon" => (Backend::Other("hocon".into()), "conf"),
            other => {
                let message = format!("version 4 has no `{other}` backend");
                reader.reject(written.span, message, "convert the file to version 5");
                (Backend::Other(other.into()), other)
            }
        },
    };
    let path = reader.field(&fields, "path");
    let paths = match fields.get("paths") {
        Some(entry) => reader.strings(entry.value, "paths"),
        None => vec![path.unwrap_or_else(|| name.clone())],
    };
    let locations = paths.into_iter();
    let locations = locations.map(|path| reader.path_with_extension(path, extension));
    Draft {
        locations: locations.collect(),
        is_default: false,
        is_hiera3_backend: false,
        backend: (backend, written.map_or(name.span, |written| written.span)),
        name,
        datadir: datadir(reader.field(&fields, "datadir").or(default_datadir)),
        options: Vec::new(),
    }
}

/// Version 4 does not interpolate it.
fn datadir(written: Option<Spanned>) -> Datadir {
    let text = written.as_ref().map_or("data", |written| &written.text);
    Datadir {
        template: Template::literal(text),
        written: text.into(),
        span: written.as_ref().map(|written| written.span),
        placement: Placement::Inside,
    }
}
