//! Reads hiera.yaml, and checks it as Puppet does.

mod v3;
mod v4;
mod v5;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::fields::{Effect, Fields, Problem, Reader, Spanned};
use super::{
    Backend, Datadir, Fault, File, Level, LevelOption, Location, LocationKind, Placement, Template,
};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::yaml::{Document, NodeId};

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) file: Arc<File>,
    pub(crate) layer: Layer,
    pub(crate) version: Version,
    /// In the order of the text.
    pub(crate) problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Layer {
    Global,
    Environment,
    /// It is asked only for keys that start with the module's name and `::`.
    Module(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V3 = 3,
    V4 = 4,
    V5 = 5,
}

/// A level as it is written, before its datadir is placed.
struct Draft {
    name: Spanned,
    is_default: bool,
    backend: (Backend, Span),
    is_hiera3_backend: bool,
    datadir: Datadir,
    locations: Vec<Location>,
    options: Vec<LevelOption>,
}

impl Config {
    /// Reads as many levels as it can, also from a file that Puppet would reject.
    pub(super) fn read(file: Arc<File>, layer: Layer) -> (Arc<Self>, Vec<Level>) {
        let (data, empty) = (file.data(), Document::default());
        let mut reader = Reader::new(data.document().unwrap_or(&empty));
        let version = Version::of(&file).unwrap_or(Version::V5);
        let drafts = match data.document() {
            Some(_) => read_levels(&mut reader, Version::of(&file), &layer),
            None => Vec::new(),
        };
        let mut problems = reader.problems;
        let fault = data.fault.iter().filter(|fault| **fault != Fault::NotAMap);
        problems.extend(fault.map(Problem::from));
        problems.sort_by_key(|problem| problem.span);
        problems.dedup();
        let config = Arc::new(Self {
            file: file.clone(),
            layer,
            version,
            problems,
        });
        let level = |draft: Draft| Level {
            index: 0,
            name: draft.name.text,
            name_span: draft.name.span,
            config: config.clone(),
            is_default: draft.is_default,
            backend: draft.backend.0,
            backend_span: draft.backend.1,
            is_hiera3_backend: draft.is_hiera3_backend,
            datadir: draft.datadir,
            locations: draft.locations,
            options: draft.options,
        };
        let levels = drafts.into_iter().map(level).collect();
        (config, levels)
    }

    /// The first reason for which Puppet refuses the file.
    pub(crate) fn rejection(&self) -> Option<&Problem> {
        let mut problems = self.problems.iter();
        problems.find(|problem| problem.effect == Effect::Rejected)
    }
}

impl Version {
    /// None if the file names a version that Puppet does not know, or is not YAML.
    pub(super) fn of(file: &File) -> Option<Self> {
        file.data().document()?;
        match file.data().value("version") {
            None | Some(Value::Null | Value::Bool(false)) => Some(Self::V3),
            Some(written) => match written.scalar_text()?.split('.').next()? {
                "3" => Some(Self::V3),
                "4" => Some(Self::V4),
                "5" => Some(Self::V5),
                _ => None,
            },
        }
    }
}

fn read_levels(reader: &mut Reader, version: Option<Version>, layer: &Layer) -> Vec<Draft> {
    let document = reader.document;
    let Some(root) = document.root().filter(|&id| document.entries(id).is_some()) else {
        let message = "the file holds no settings, so Puppet takes it for version 3";
        reader.misread(Span::default(), message, "start it with `version: 5`");
        return Vec::new();
    };
    let mut top = reader.map(root, "hiera.yaml");
    reader.drop_unset(&mut top, &["version"]);
    let written = top.get("version").map(|entry| entry.value);
    let span = written.map_or(Span::default(), |id| reader.span(id));
    if version.is_none()
        || written.is_some_and(|id| !matches!(document.value(id), Value::Integer(_)))
    {
        let help = "write `version: 5`, without quotes";
        reader.reject(span, "`version` must be the number 3, 4 or 5", help);
    }
    match version.unwrap_or(Version::V5) {
        Version::V5 => v5::read(reader, top, layer),
        Version::V4 => {
            if *layer == Layer::Global {
                let message = "the global layer can't use version 4";
                reader.reject(span, message, "convert the file to version 5");
            }
            v4::read(reader, top)
        }
        Version::V3 => {
            let drafts = v3::read(reader, top);
            if *layer == Layer::Global {
                return drafts;
            }
            let message = "Puppet ignores version 3 outside the global layer, and Puppet 8 fails";
            reader.misread(span, message, "convert the file to version 5");
            Vec::new()
        }
    }
}

impl Reader<'_> {
    fn datadir(&mut self, written: Option<Spanned>, default: &str) -> Datadir {
        let span = written.as_ref().map(|written| written.span);
        let written = written.unwrap_or_else(|| Spanned {
            text: default.into(),
            span: Span::default(),
        });
        Datadir {
            template: self.template(&written),
            written: written.text,
            span,
            placement: Placement::Inside,
        }
    }

    fn location(&mut self, kind: LocationKind, written: Spanned) -> Location {
        Location {
            kind,
            template: self.template(&written),
            written: written.text,
            appended: None,
            span: written.span,
        }
    }

    /// A path of version 3 or 4, which gets the backend's extension unless it has it.
    fn path_with_extension(&mut self, written: Spanned, extension: &str) -> Location {
        let mut location = self.location(LocationKind::Path, written);
        let extension = format!(".{extension}");
        if !location.written.ends_with(&extension) {
            location.template.push_literal(&extension);
            location.appended = Some(extension);
        }
        location
    }

    fn options(&mut self, fields: &Fields) -> Vec<LevelOption> {
        let mut options = Vec::new();
        for (name, entry) in fields {
            let (span, value) = (self.span(entry.value), self.document.value(entry.value));
            let mut variables = Vec::new();
            value.visit_strings(&mut |text| {
                let text = text.into();
                let template: Template = self.template(&Spanned { text, span });
                variables.extend(template.variables().cloned());
            });
            options.push(LevelOption {
                name: name.clone(),
                value,
                node: self.document.follow(entry.value),
                span,
                variables,
            });
        }
        options
    }

    fn level_name(&mut self, level: NodeId, fields: &Fields) -> Spanned {
        let name = self.required((level, "a level"), fields, "name");
        name.unwrap_or_else(|| Spanned {
            text: "(unnamed)".into(),
            span: self.span(level),
        })
    }

    fn refuse_repeats<'n>(&mut self, names: impl Iterator<Item = &'n Spanned>, what: &str) {
        let mut seen = HashSet::new();
        for name in names.filter(|name| !seen.insert(&name.text)) {
            let message = format!("{what} \"{}\" is defined twice", name.text);
            self.reject(name.span, message, "rename or remove one of them");
        }
    }
}

impl Draft {
    /// The level that Puppet supplies when a config has no hierarchy.
    fn common(reader: &mut Reader, name: &str, backend: (Backend, Span), datadir: Datadir) -> Self {
        let unwritten = |text: &str| Spanned {
            text: text.into(),
            span: Span::default(),
        };
        Self {
            name: unwritten(name),
            is_default: false,
            is_hiera3_backend: false,
            backend,
            datadir,
            locations: vec![reader.location(LocationKind::Path, unwritten("common.yaml"))],
            options: Vec::new(),
        }
    }
}

impl From<&Fault> for Problem {
    fn from(fault: &Fault) -> Self {
        Self {
            span: Span::new(fault.offset(), fault.offset()),
            message: fault.to_string(),
            help: fault.help().into(),
            effect: if fault.is_fatal() {
                Effect::Rejected
            } else {
                Effect::Misread
            },
        }
    }
}

impl Layer {
    /// The layers that are asked for a top-level key, in order.
    pub(crate) fn answering(key: &str) -> Vec<Self> {
        let module = key
            .split_once("::")
            .map(|(name, _)| Self::Module(name.into()));
        [Self::Global, Self::Environment]
            .into_iter()
            .chain(module)
            .collect()
    }

    pub(crate) fn answers(&self, key: &str) -> bool {
        match self {
            Self::Module(name) => key.split_once("::").is_some_and(|(it, _)| it == name),
            Self::Global | Self::Environment => true,
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("global"),
            Self::Environment => f.write_str("environment"),
            Self::Module(name) => write!(f, "module {name}"),
        }
    }
}
