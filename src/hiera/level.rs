//! One level of a hierarchy, whichever version of hiera.yaml it came from.

use std::fmt;
use std::sync::Arc;

use super::{Config, Template, Variable, Version};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::yaml::NodeId;

/// Its spans are in the file of its `config`.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    /// Its place in [`super::Hiera::levels`].
    pub(crate) index: usize,
    /// In version 3, the hierarchy's string. Each backend there has a level for each string.
    pub(crate) name: String,
    pub(crate) name_span: Span,
    pub(crate) config: Arc<Config>,
    /// It is in a module's `default_hierarchy`, which answers when nothing else does.
    pub(crate) is_default: bool,
    pub(crate) backend: Backend,
    /// Where the function is named, which may be under `defaults`.
    pub(crate) backend_span: Span,
    pub(crate) datadir: Datadir,
    pub(crate) locations: Vec<Location>,
    pub(crate) options: Vec<LevelOption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Backend {
    Yaml,
    Json,
    Eyaml,
    /// A function or version 3 backend whose data we can't read.
    Other(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Datadir {
    /// Relative to the repository's root (`.` for the root itself), unless it is `Outside`.
    pub(crate) template: Template,
    pub(crate) written: String,
    /// None where a default applies.
    pub(crate) span: Option<Span>,
    pub(crate) placement: Placement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// In the checkout as written.
    Inside,
    /// A path on the server, for which a folder of the checkout stands.
    Mapped,
    /// Not in the checkout. The template is an absolute path.
    Outside,
}

#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub(crate) kind: LocationKind,
    /// With the extension that versions 3 and 4 append. An absolute one ignores the datadir.
    pub(crate) template: Template,
    pub(crate) written: String,
    /// That extension, which is left off when a variable's value ends with it already.
    pub(super) appended: Option<String>,
    pub(crate) span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LocationKind {
    Path,
    Glob,
    /// One path for each element of `source`, which the template sees as `item`.
    Mapped {
        source: Variable,
        source_span: Span,
        item: String,
    },
    Uri,
}

#[derive(Clone, Debug)]
pub(crate) struct LevelOption {
    pub(crate) name: String,
    /// As written, with its variables.
    pub(crate) value: Value,
    /// Where the value is written, aliases followed. Levels that share an anchor share it.
    pub(crate) node: NodeId,
    pub(crate) span: Span,
    pub(crate) variables: Vec<Variable>,
}

impl Level {
    pub(crate) fn decrypts(&self) -> bool {
        self.backend == Backend::Eyaml
    }

    pub(crate) fn reads_json(&self) -> bool {
        self.backend == Backend::Json
    }

    pub(super) fn is_glob(&self) -> bool {
        self.locations
            .iter()
            .any(|location| location.kind == LocationKind::Glob)
    }

    /// Puppet's own functions fail on a level that names no file.
    pub(super) fn lacks_a_path(&self) -> bool {
        let mut kinds = self.locations.iter().map(|location| &location.kind);
        self.config.version == Version::V5
            && !matches!(self.backend, Backend::Other(_))
            && kinds.all(|kind| *kind == LocationKind::Uri)
    }

    /// `yaml_data` and `json_data` fail when they are given any option.
    pub(super) fn passes_refused_options(&self) -> bool {
        matches!(self.backend, Backend::Yaml | Backend::Json) && !self.options.is_empty()
    }

    pub(crate) fn option(&self, name: &str) -> Option<&LevelOption> {
        self.options.iter().find(|option| option.name == name)
    }

    pub(crate) fn line(&self) -> usize {
        self.config.file.source().line(self.name_span.start)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Eyaml => "eyaml",
            Self::Other(name) => name,
        })
    }
}
