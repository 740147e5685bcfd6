//! Why a lookup fails, and what it warns of. Neither ever quotes a value.

use std::fmt;

use crate::base::limits;
use crate::hiera::checkout::TooManyPatterns;
use crate::hiera::scope::NotDiggable;
use crate::hiera::template::SyntaxError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LookupError {
    /// The innermost file and line that the lookup was reading.
    place: Option<String>,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{problem}\nhelp: {help}")]
    File { problem: String, help: String },
    #[error("{0}")]
    Decryption(String),
    #[error("a secret is not UTF-8 text, which Puppet refuses\nhelp: store it as base64")]
    NotText,
    #[error("a key is not valid\nhelp: join segments with dots, and quote one that holds a dot")]
    Key,
    #[error("{0}\nhelp: correct it, or write a plain `%{{` as `%{{literal('%')}}{{`")]
    Syntax(#[from] SyntaxError),
    #[error("`%{{alias(...)}}` must be the whole string\nhelp: use `%{{lookup(...)}}` inside text")]
    PartialAlias,
    #[error(transparent)]
    NotDiggable(#[from] NotDiggable),
    #[error("the value holds {0}, which Puppet refuses\nhelp: put it in quotes")]
    NotData(&'static str),
    #[error("a key or variable is defined in terms of itself\nhelp: --explain shows the loop")]
    Recursion,
    #[error("`lookup_options` is not valid: {0}")]
    Options(String),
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

impl LookupError {
    /// The place and the cause, on one line.
    pub(crate) fn summary(&self) -> String {
        self.to_string().lines().take(1).collect()
    }

    /// Whether it is we who can't go on, where Puppet may.
    pub(crate) fn is_ours(&self) -> bool {
        matches!(
            self.cause,
            Cause::TooDeep | Cause::TooLarge | Cause::Glob(_) | Cause::Convert(_)
        )
    }

    /// Names the place, unless a more exact one is known.
    pub(super) fn at(mut self, place: impl FnOnce() -> String) -> Self {
        self.place.get_or_insert_with(place);
        self
    }
}

impl<C: Into<Cause>> From<C> for LookupError {
    fn from(cause: C) -> Self {
        let cause = cause.into();
        Self { place: None, cause }
    }
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

impl std::error::Error for LookupError {}

/// Something that may make the answer differ from what the user expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Warning {
    #[error("the variable `{0}` is not defined, so it is empty")]
    Undefined(String),
    #[error("a secret holds `%{{...}}` with an undefined variable, which Puppet drops or refuses")]
    UndefinedInSecret,
    #[error("level \"{level}\" was skipped: eyaml can't read `{backend}`")]
    Skipped { level: String, backend: String },
    #[error(
        "the datadir {0} is not in this checkout\n\
         help: map it to a folder under `datadirs:` in .eyaml/audit.yaml"
    )]
    Outside(String),
    #[error("{place}: {problem}")]
    Misread { place: String, problem: String },
}
