//! The answer of an audit, and what stands in the way of one.

use std::fmt;
use std::sync::Arc;

use super::bound::Influence;
use crate::base::source::Span;
use crate::compile::Place;
use crate::hiera::{File, SecretRef, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    /// The bound rules out every lie.
    Safe,
    /// Something was neither proved nor ruled out.
    Undecided,
    /// A compiled node obtained a secret.
    Exposed,
}

/// Something that was neither proved nor ruled out, with secrets in range.
#[derive(Clone, Debug)]
pub(crate) struct Undecided {
    /// The index of the level, if it is about one.
    pub(crate) level: Option<usize>,
    /// The place that could not be followed.
    pub(crate) file: Arc<File>,
    pub(crate) span: Span,
    /// One line, in lower case and without a full stop.
    pub(crate) reason: String,
    /// How to settle it.
    pub(crate) help: String,
    /// The secrets in range that were proved nowhere.
    pub(crate) secrets: Vec<SecretRef>,
}

/// How far an exposed secret gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    /// The catalog compiled with the proof's facts holds it.
    Delivered,
    /// A lookup would return it, but no class of such a node was seen to ask.
    InReach,
}

/// Ordered from most to least trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Trust {
    /// There is no variable.
    Static,
    /// The certificate, the server or the code decides.
    Trusted,
    /// Code that could not be analysed has a say.
    Unknown,
    /// The node has a say.
    Untrusted,
}

#[derive(Debug)]
pub(crate) struct LevelTrust {
    pub(crate) trust: Trust,
    pub(crate) variables: Vec<VariableTrust>,
}

#[derive(Debug)]
pub(crate) struct VariableTrust {
    /// As written between the braces.
    pub(crate) name: String,
    pub(crate) trust: Trust,
    /// Where its value comes from, in words.
    pub(crate) source: String,
    /// Its least trusted input, in words.
    pub(crate) cause: String,
    pub(crate) influence: Influence,
    /// It is a fact that a check pins to one value.
    pub(crate) is_checked: bool,
    /// Where code assigns it, unless it is trusted.
    pub(crate) assignment: Option<Place>,
}

impl LevelTrust {
    pub(crate) fn of(&self, variable: &Variable) -> Option<&VariableTrust> {
        self.variables.iter().find(|it| it.name == variable.written)
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Undecided {
    pub(crate) fn line(&self) -> usize {
        self.file.source().line(self.span.start)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Safe => "safe",
            Self::Undecided => "undecided",
            Self::Exposed => "exposed",
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Delivered => "delivered",
            Self::InReach => "in reach",
        })
    }
}
