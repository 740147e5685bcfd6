//! The unknown conditions under which the code being evaluated runs.
//!
//! Inside `if $unknown { include a  include b }` there is one guard. `b` can count on `a` being
//! declared, since that happened under a guard which still holds. Code after the `if` can't.

use crate::compile::origin::Certainty;
use crate::compile::place::Place;
use crate::compile::text;

#[derive(Clone, Debug, Default)]
pub(super) struct Guards(Vec<(u64, Place)>);

/// The innermost guard at some moment, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark(Option<u64>);

impl Guards {
    pub(super) fn certainty(&self) -> Certainty {
        match self.0.is_empty() {
            true => Certainty::Sure,
            false => Certainty::Possible,
        }
    }

    pub(super) fn is_sure(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn push(&mut self, place: Place) {
        self.0.push((text::fresh_number(), place));
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Adds the guards of something that happened elsewhere, and that this depends on too.
    pub(super) fn include(&mut self, others: &Self) {
        for (number, place) in &others.0 {
            if !self.holds(Mark(Some(*number))) {
                self.0.push((*number, place.clone()));
            }
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.0.last().map(|(number, _)| *number))
    }

    /// Whether what happened at a mark has surely happened, given that the code gets here.
    pub(super) fn holds(&self, mark: Mark) -> bool {
        mark.0
            .is_none_or(|wanted| self.0.iter().any(|(number, _)| *number == wanted))
    }

    /// Whether all the other guards are among these.
    pub(super) fn imply(&self, others: &Self) -> bool {
        others
            .0
            .iter()
            .all(|(number, _)| self.holds(Mark(Some(*number))))
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.iter().map(|(_, place)| place)
    }
}
