//! What a compilation keeps between its lookups, and learns from each.
//!
//! With the role unknown, `roles/%{role}.eyaml` may name `roles/db.eyaml`. A lookup of a key that
//! this file has passes it over, and notes it as a guess. The compilation then asks again,
//! assuming the guess, and so learns each answer that the node could get.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::OptionTable;
use super::places::{Place, Places};
use super::stand_in::StandIns;
use crate::base::source::Span;
use crate::hiera::{File, Hiera, Layer, Level, Resolved};

#[derive(Default)]
pub(crate) struct Memory {
    /// By the level's index.
    pub(super) places: Vec<Option<Arc<Places>>>,
    /// By layer, and whether they are those of its `default_hierarchy`.
    pub(super) tables: HashMap<(Layer, bool), Vec<Arc<OptionTable>>>,
    pub(crate) stand_ins: StandIns,
    /// The third argument of `hiera()`, which a version 3 config puts before its hierarchy.
    pub(crate) extra_level: Option<String>,
}

impl Memory {
    /// For when a variable of the hierarchy has changed.
    pub(crate) fn forget_paths(&mut self) {
        self.places.clear();
        self.forget_options();
    }

    /// For when other files are assumed.
    pub(crate) fn forget_options(&mut self) {
        self.tables.clear();
    }
}

/// A file that one of a level's paths may name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Guess {
    /// The index of the level.
    pub(crate) level: usize,
    path: usize,
    file: Arc<File>,
}

impl Guess {
    pub(super) fn at(level: &Level, place: &Place) -> Option<Self> {
        match (&place.resolved, place.guessed_for) {
            (Resolved::File(file), Some(path)) => Some(Self {
                level: level.index,
                path,
                file: file.clone(),
            }),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Trail {
    assumed: Vec<Guess>,
    /// The indices of the levels that were asked.
    pub(crate) levels: Vec<usize>,
    /// Files that were passed over and would have had a say.
    pub(crate) guesses: IndexSet<Guess>,
    /// The first value that turned a Sensitive secret into text.
    pub(crate) redaction: Option<(Arc<File>, Span)>,
    pub(super) is_redacting: bool,
}

impl Trail {
    pub(super) fn assuming(assumed: &[Guess]) -> Self {
        Self {
            assumed: assumed.to_vec(),
            ..Self::default()
        }
    }

    pub(super) fn assumes(&self, guess: &Guess) -> bool {
        self.assumed.contains(guess)
    }

    pub(super) fn note_level(&mut self, level: &Level) {
        if !self.levels.contains(&level.index) {
            self.levels.push(level.index);
        }
    }

    pub(super) fn note_guesses(
        &mut self,
        hiera: &Hiera,
        level: &Level,
        places: &Places,
        key: &str,
    ) {
        for guess in places
            .all
            .iter()
            .filter_map(|place| Guess::at(level, place))
        {
            // A path names one file, unless it is a pattern or is mapped.
            let is_rival = |other: &Guess| (other.level, other.path) == (guess.level, guess.path);
            if !self.assumed.iter().any(is_rival) && has_a_say(hiera, level, &guess.file, key) {
                self.guesses.insert(guess);
            }
        }
    }

    pub(super) fn note_scalar(&mut self, file: &Arc<File>, span: impl FnOnce() -> Span) {
        if self.is_redacting && self.redaction.is_none() {
            self.redaction = Some((file.clone(), span()));
        }
    }
}

fn has_a_say(hiera: &Hiera, level: &Level, file: &Arc<File>, key: &str) -> bool {
    if level.reads_json() {
        return file
            .json()
            .is_ok_and(|map| map.contains_key(&crate::base::value::Value::from(key)));
    }
    let sets_options = |table| OptionTable::select(&[table], key).is_some();
    file.data().keys.contains_key(key)
        || hiera
            .option_table(file)
            .is_some_and(|table| table.is_ok_and(sets_options))
}
