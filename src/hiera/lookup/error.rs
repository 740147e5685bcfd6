//! Why a lookup fails, and what it warns of. Neither ever quotes a value.

use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::key_path::{KeyPath, Segment};
use crate::base::limits;
use crate::hiera::File;
use crate::hiera::checkout::TooManyPatterns;
use crate::hiera::scope::NotDiggable;
use crate::hiera::template::SyntaxError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LookupError {
    /// The innermost file and line that the lookup was reading.
    place: Option<Box<Location>>,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{problem}")]
    File { problem: String, help: String },
    #[error("{}", .0.message)]
    Decryption(Box<Diagnostic>),
    #[error("a secret is not UTF-8 text, which Puppet refuses")]
    NotText,
    #[error("a key is not valid")]
    Key,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("`%{{alias(...)}}` must be the whole string")]
    PartialAlias,
    #[error(transparent)]
    NotDiggable(#[from] NotDiggable),
    #[error("the value holds {0}, which Puppet refuses")]
    NotData(&'static str),
    #[error("a key or variable is defined in terms of itself")]
    Recursion,
    #[error("`lookup_options` is not valid: {0}")]
    Options(String),
    #[error(
        "`lookup_options` is not valid: it is empty, and can't be merged with that of another file"
    )]
    EmptyOptions,
    #[error("cannot merge: {0}")]
    Merge(&'static str),
    #[error("`convert_to` fails: {0}")]
    Convert(String),
    #[error("the variable of `mapped_paths` is not a list, a hash or a string")]
    NotMappable,
    #[error(transparent)]
    Glob(#[from] TooManyPatterns),
    #[error(
        "the lookup nests deeper than the limit of {} keys or {} levels",
        limits::LOOKUP_DEPTH,
        limits::DEPTH
    )]
    TooDeep,
    #[error(
        "the lookup builds more than the limit of {} values or {} MiB",
        limits::LOOKUP_VALUES,
        limits::LOOKUP_BYTES >> 20
    )]
    TooLarge,
}

impl From<&Cause> for Diagnostic {
    fn from(cause: &Cause) -> Self {
        let help = match cause {
            Cause::Decryption(diagnostic) => return Diagnostic::clone(diagnostic),
            Cause::File { help, .. } => help,
            Cause::NotText => "store it as base64",
            Cause::Key => "join segments with dots, and quote one that holds a dot",
            Cause::Syntax(_) => "correct it, or write a plain `%{` as `%{literal('%')}{`",
            Cause::PartialAlias => "use `%{lookup(...)}` inside text",
            Cause::NotData(_) => "put it in quotes",
            Cause::Recursion => "--explain shows the loop",
            Cause::EmptyOptions => "remove the key",
            _ => return Self::new(cause.to_string()),
        };
        Self::new(cause.to_string()).help(help)
    }
}

impl LookupError {
    /// Whether it is we who can't go on, where Puppet may.
    pub(crate) fn is_ours(&self) -> bool {
        matches!(
            self.cause,
            Cause::TooDeep | Cause::TooLarge | Cause::Glob(_) | Cause::Convert(_)
        )
    }

    /// Names the place, unless a more exact one is known.
    pub(super) fn at(mut self, place: impl FnOnce() -> Location) -> Self {
        self.place.get_or_insert_with(|| place().into());
        self
    }
}

/// Where a file has a top-level key.
pub(super) fn location_of_key(file: &File, key: &str) -> Location {
    let span = file.data().key_span(key).unwrap_or_default();
    Location {
        key: Some(KeyPath::from_iter([Segment::Key(key.into())])),
        ..file.location(span.start)
    }
}

impl<C: Into<Cause>> From<C> for LookupError {
    fn from(cause: C) -> Self {
        let cause = cause.into();
        Self { place: None, cause }
    }
}

impl From<LookupError> for Diagnostic {
    fn from(error: LookupError) -> Self {
        let mut diagnostic = Self::from(&error.cause);
        if let Some(place) = error.place
            && let Some(inner) = diagnostic.at.replace(*place)
        {
            diagnostic.message = format!("{inner}: {}", diagnostic.message);
        }
        diagnostic
    }
}

/// Something that may make the answer differ from what the user expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Warning {
    /// Puppet 8 lets it pass in a path, and nowhere else.
    Undefined {
        name: String,
        is_in_path: bool,
    },
    UndefinedInSecret,
    /// With the variable as it is written, unless it is in a secret.
    OnlyTheServerKnows(Option<String>),
    Skipped {
        level: String,
        backend: String,
    },
    Outside(String),
    Misread(Diagnostic),
}

impl From<&Warning> for Diagnostic {
    fn from(warning: &Warning) -> Self {
        match warning {
            Warning::Undefined { name, is_in_path } => Self::new(format!(
                "the variable `{name}` is not defined, so it is empty{}",
                if *is_in_path {
                    ""
                } else {
                    "; Puppet 8 fails instead"
                }
            )),
            Warning::UndefinedInSecret => Self::new(
                "a secret holds `%{...}` with an undefined variable, which Puppet drops or refuses",
            ),
            Warning::OnlyTheServerKnows(name) => Self::new(match name {
                Some(name) => format!("only the server knows `{name}`, so it is empty here"),
                None => "a secret holds `%{...}` with a variable that only the server knows".into(),
            }),
            Warning::Skipped { level, backend } => Self::new(format!(
                "level \"{level}\" was skipped: eyaml can't read `{backend}`"
            )),
            Warning::Outside(datadir) => {
                Self::new(format!("the datadir {datadir} is not in this checkout")).help(format!(
                    "map it to a folder under `datadirs:` in {}",
                    crate::hiera::SETTINGS_FILE
                ))
            }
            Warning::Misread(diagnostic) => diagnostic.clone(),
        }
    }
}
