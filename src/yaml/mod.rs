//! YAML as Puppet reads it, with a byte span on every node.

mod abridged;
mod build;
mod comments;
mod emit;
mod events;
mod jruby;
mod json;
mod load;
#[cfg(test)]
mod psych_agreement;
mod scalar;
mod tree;

pub(crate) use crate::base::key_path::{KeyPath, Segment};
pub(crate) use emit::{emit, emit_inline, inline_text};
pub(crate) use jruby::jruby_objection;
pub(crate) use load::Role;
pub(crate) use tree::{Document, Entry, Kind, Node, NodeId, Style, Syntax};

use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::limits;
use crate::base::source::Source;

/// Why a file does not load. It never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct Error {
    pub(crate) offset: usize,
    pub(crate) problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("not valid YAML: {0}")]
    Syntax(String),
    #[error("not valid JSON: {0}")]
    Json(&'static str),
    #[error("Puppet Server's YAML parser refuses {0}")]
    Jruby(&'static str),
    #[error("not UTF-8 text: {0}")]
    Bytes(String),
    #[error("the file is UTF-16, and Puppet reads only UTF-8")]
    Utf16,
    #[error("not valid YAML: an alias names no earlier anchor")]
    UnknownAlias,
    #[error("an alias is inside the value that it names")]
    RecursiveAlias,
    #[error("Puppet refuses a file with {0}")]
    Forbidden(&'static str),
    #[error("nesting is deeper than the limit of {} levels", limits::DEPTH)]
    TooDeep,
    #[error("the file holds more than the limit of {} values", limits::YAML_NODES)]
    TooManyNodes,
    #[error(
        "aliases expand past the limit of {} values or {} MiB",
        limits::ALIAS_NODES,
        limits::ALIAS_BYTES >> 20
    )]
    AliasExpansion,
    #[error(
        "the file is past the limit of {} tokens, or of {} MiB for their key paths",
        limits::TOKENS,
        limits::KEY_PATH_BYTES >> 20
    )]
    TooManyTokens,
    #[error("the file's key paths add up to more than the limit of {} MiB", limits::KEY_PATH_BYTES >> 20)]
    LongKeyPaths,
    #[error("the file has more than the limit of {} lines", limits::LINES)]
    TooManyLines,
}

impl Error {
    pub(crate) fn new(offset: usize, problem: Problem) -> Self {
        Self { offset, problem }
    }

    /// Whether one of our limits stopped the parser, so that the file may well be valid.
    pub(crate) fn is_limit(&self) -> bool {
        matches!(
            self.problem,
            Problem::TooDeep
                | Problem::TooManyNodes
                | Problem::AliasExpansion
                | Problem::TooManyTokens
                | Problem::LongKeyPaths
                | Problem::TooManyLines
        )
    }

    pub(crate) fn in_file(&self, source: &Source) -> Diagnostic {
        Diagnostic::new(self.to_string()).at(Location {
            file: source.path().into(),
            line: source.line(self.offset),
            key: None,
        })
    }
}
