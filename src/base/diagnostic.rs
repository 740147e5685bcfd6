//! Errors and warnings as values: a place, a message, and what to do next.

use std::fmt;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};

use super::console::count;
use super::key_path::KeyPath;
use super::printable::printable;

/// Names a value in a message: `data/db.eyaml:4 (db::password)`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub(crate) file: PathBuf,
    /// Counted from 1. Zero stands for the whole file.
    pub(crate) line: usize,
    pub(crate) key: Option<KeyPath>,
}

impl Location {
    pub(crate) fn file(file: impl Into<PathBuf>) -> Self {
        Self::line(file, 0)
    }

    pub(crate) fn line(file: impl Into<PathBuf>, line: usize) -> Self {
        Self {
            file: file.into(),
            line,
            key: None,
        }
    }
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
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = printable(&self.file.to_string_lossy());
        f.write_str(&file)?;
        if self.line > 0 {
            write!(f, ":{}", self.line)?;
        }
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

/// Errors that are reported together. One cause is one message, however many places it touches:
///
/// ```text
/// error: data/a.eyaml:1 (db::password): wrong key
///   also data/b.eyaml:7 (api::token)
/// help: give its private key
/// ```
#[derive(Clone, Debug, Default)]
pub(crate) struct Diagnostics {
    /// Each message with its places, in the order in which they came.
    causes: IndexMap<String, IndexSet<Location>>,
    help: IndexSet<String>,
}

impl Diagnostics {
    /// How many of a cause's places are named, unless all are asked for.
    pub(crate) const PLACES_SHOWN: usize = 10;

    pub(crate) fn of(error: impl Into<Diagnostic>) -> Self {
        Self::from_iter([error])
    }

    pub(crate) fn add(&mut self, error: impl Into<Diagnostic>) {
        let Diagnostic { at, message, help } = error.into();
        self.causes.entry(message).or_default().extend(at);
        self.help.extend(help);
    }

    pub(crate) fn add_at(&mut self, location: Location, error: impl Into<Diagnostic>) {
        self.add(error.into().at(location));
    }

    /// Help that bears on them all, such as "no file was changed".
    pub(crate) fn advise(&mut self, help: impl Into<String>) {
        self.help.insert(help.into());
    }

    pub(crate) fn append(&mut self, other: Self) {
        for (message, places) in other.causes {
            self.causes.entry(message).or_default().extend(places);
        }
        self.help.extend(other.help);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.is_empty() { Ok(()) } else { Err(self) }
    }

    /// The text of each cause, naming at most so many of its places.
    pub(crate) fn causes(&self, most_places: usize) -> impl Iterator<Item = String> {
        self.causes.iter().map(move |(message, places)| {
            let mut text = match places.first() {
                Some(first) => format!("{first}: {message}"),
                None => message.clone(),
            };
            for place in places.iter().take(most_places).skip(1) {
                text += &format!("\n  also {place}");
            }
            if places.len() > most_places {
                let more = count(places.len() - most_places, "more place");
                text += &format!("\n  and {more}, which --verbose lists");
            }
            text
        })
    }

    /// Each piece of help, once.
    pub(crate) fn help(&self) -> impl Iterator<Item = &str> {
        self.help.iter().map(String::as_str)
    }
}

/// So `?` turns any module's error into `Diagnostics`.
impl<E: Into<Diagnostic>> From<E> for Diagnostics {
    fn from(error: E) -> Self {
        Self::of(error)
    }
}

impl<E: Into<Diagnostic>> FromIterator<E> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = E>>(errors: I) -> Self {
        let mut all = Self::default();
        errors.into_iter().for_each(|error| all.add(error));
        all
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.causes(Self::PLACES_SHOWN)).join("\nerror: "))?;
        self.help().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Diagnostics {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cause_is_one_message_with_its_first_places() {
        let wrong_key = |line| {
            Diagnostic::new("wrong key")
                .at(Location::line("a.eyaml", line))
                .help("give its key")
        };
        let mut errors = Diagnostics::from_iter((1..=4).map(wrong_key));
        errors.append(wrong_key(2).into());
        errors.add_at(Location::file("b.eyaml"), Diagnostic::new("unreadable"));
        assert_eq!(
            Vec::from_iter(errors.causes(2)),
            [
                "a.eyaml:1: wrong key\n  also a.eyaml:2\n  and 2 more places, which --verbose lists",
                "b.eyaml: unreadable"
            ]
        );
        assert_eq!(Vec::from_iter(errors.help()), ["give its key"]);
    }
}
