//! Errors and warnings as values: a place, a message, and what to do next.

use std::fmt;
use std::path::PathBuf;

use super::key_path::KeyPath;
use super::printable::printable;

/// Names a value in a message: `data/db.eyaml:4 (db::password)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub(crate) file: PathBuf,
    pub(crate) line: usize,
    pub(crate) key: Option<KeyPath>,
}

/// One cause. Neither its message nor its help may quote a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Diagnostic {
    pub(crate) at: Option<Location>,
    pub(crate) message: String,
    pub(crate) help: Vec<String>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            at: None,
            message: message.into(),
            help: Vec::new(),
        }
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.at = Some(location);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// For an error that still carries its help inside its text.
    pub(crate) fn from_legacy(error: impl fmt::Display) -> Self {
        let text = error.to_string();
        let mut parts = text.split("\nhelp: ").map(String::from);
        Self {
            at: None,
            message: parts.next().unwrap_or_default(),
            help: parts.collect(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = printable(&self.file.to_string_lossy());
        write!(f, "{file}:{}", self.line)?;
        if let Some(key) = &self.key {
            write!(f, " ({})", printable(&key.to_string()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(at) = &self.at {
            write!(f, "{at}: ")?;
        }
        f.write_str(&self.message)?;
        self.help
            .iter()
            .try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Diagnostic {}
