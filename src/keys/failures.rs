//! Several values that failed, reported together.

use std::collections::BTreeSet;
use std::fmt;

use crate::keys::keyring;
use crate::sys::fs;
use crate::yaml;

/// Prints a line for each failure, then each distinct piece of advice once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Failures {
    causes: Vec<String>,
    advice: BTreeSet<String>,
    /// Faults of the keys, which every value would repeat.
    general: BTreeSet<String>,
}

impl Failures {
    pub(crate) fn of(error: impl fmt::Display) -> Self {
        let mut failures = Self::default();
        failures.add_message(error);
        failures
    }

    pub(crate) fn add(&mut self, place: impl fmt::Display, error: impl fmt::Display) {
        self.add_message(format!("{place}: {error}"));
    }

    /// For an error that names its own file.
    pub(crate) fn add_message(&mut self, error: impl fmt::Display) {
        let message = error.to_string();
        let mut parts = message.split("\nhelp: ").map(String::from);
        self.causes.extend(parts.next());
        self.advice.extend(parts);
    }

    pub(crate) fn add_key_error(&mut self, location: impl fmt::Display, error: &keyring::Error) {
        if !error.is_about_keys() || self.general.insert(error.to_string()) {
            self.add(location, error);
        }
    }

    pub(crate) fn advise(&mut self, advice: impl Into<String>) {
        self.advice.insert(advice.into());
    }

    pub(crate) fn append(&mut self, other: Failures) {
        let repeats = |cause: &String| {
            let mut general = self
                .general
                .iter()
                .filter_map(|general| general.lines().next());
            general.any(|general| cause.ends_with(general))
        };
        let causes = Vec::from_iter(other.causes.into_iter().filter(|cause| !repeats(cause)));
        self.causes.extend(causes);
        self.advice.extend(other.advice);
        self.general.extend(other.general);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl From<yaml::LocatedError> for Failures {
    fn from(error: yaml::LocatedError) -> Self {
        Self::of(error)
    }
}

impl From<fs::Error> for Failures {
    fn from(error: fs::Error) -> Self {
        Self::of(error)
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.causes.join("\nerror: "))?;
        self.advice
            .iter()
            .try_for_each(|advice| write!(f, "\nhelp: {advice}"))
    }
}

impl std::error::Error for Failures {}
