//! One level of a hierarchy, whichever version of hiera.yaml it came from.

use std::fmt;
use std::sync::Arc;

use super::{Config, Layer, Template, Variable, Version};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::token::Tag;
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
    /// It is named with `hiera3_backend`, so Hiera 3's own code serves it.
    pub(crate) is_hiera3_backend: bool,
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

/// An option without which a level may not open its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum MissingOption {
    PrivateKey,
    /// hiera-eyaml needs it to decrypt before version 4.1.
    PublicKey,
    /// `GNUPGHOME` in the server's environment can stand in for it.
    GnupgHome,
}

impl MissingOption {
    /// The option's usual name.
    pub(crate) fn name(self) -> &'static str {
        self.spellings().first().copied().unwrap_or_default()
    }

    /// Whether every version of hiera-eyaml fails without it.
    pub(crate) fn is_fatal(self) -> bool {
        self == Self::PrivateKey
    }

    fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::PrivateKey => &[
                "pkcs7_private_key",
                "pkcs7_private_key_env_var",
                "pkcs7_b64_private_key_env_var",
            ],
            Self::PublicKey => &[
                "pkcs7_public_key",
                "pkcs7_public_key_env_var",
                "pkcs7_b64_public_key_env_var",
            ],
            Self::GnupgHome => &["gpg_gnupghome"],
        }
    }
}

impl Level {
    pub(crate) fn decrypts(&self) -> bool {
        self.backend == Backend::Eyaml
    }

    /// `hiera()` and its kin can pass over modules and version 4.
    pub(crate) fn is_skipped_by_hiera_functions(&self) -> bool {
        self.config.version == Version::V4 || matches!(self.config.layer, Layer::Module(_))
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

    /// Whether its private key is in one of the server's environment variables.
    pub(crate) fn takes_its_key_from_a_variable(&self) -> bool {
        let mut names = MissingOption::PrivateKey.spellings().iter();
        names.any(|it| it.ends_with("_env_var") && self.option(it).is_some())
    }

    /// The options that the server needs to open values of a method, and that the level lacks.
    /// Under Puppet they have no defaults.
    pub(crate) fn missing_options(&self, method: &Tag) -> Vec<MissingOption> {
        let needed: &[MissingOption] = match method {
            Tag::Pkcs7 => &[MissingOption::PrivateKey, MissingOption::PublicKey],
            Tag::Gpg => &[MissingOption::GnupgHome],
            Tag::Other(_) => &[],
        };
        let is_set = |name: &&str| {
            let value = self.option(name).and_then(|it| it.value.as_str());
            value.is_some_and(|text| !text.is_empty())
        };
        let missing = needed
            .iter()
            .filter(|it| !it.spellings().iter().any(is_set));
        missing.copied().collect()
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
