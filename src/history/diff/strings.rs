//! Compares ciphertexts, and strings that hold them, by what Puppet would deliver.

use std::collections::HashSet;

use super::{Note, Verdict};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::history::{Openings, is_failure, open_all};
use crate::keys::{self, FileKeys};
use crate::token::{self, Ciphertext, Tag};

/// A verdict and its note. None where nothing changed.
pub(super) type Difference = Option<(Verdict, Option<Note>)>;

/// Text cut at its tokens: there is one more gap than there are values.
pub(super) struct Template<'a> {
    pub(super) gaps: Vec<&'a [u8]>,
    values: Vec<Ciphertext>,
    spans: Vec<Span>,
}

impl<'a> Template<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        let tokens = token::scan(text).tokens;
        let spans = Vec::from_iter(tokens.iter().map(|token| token.span));
        let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
        let ends = spans.iter().map(|span| span.start).chain([text.len()]);
        Self {
            gaps: starts
                .zip(ends)
                .map(|(start, end)| Span::new(start, end).of(text))
                .collect(),
            values: tokens.iter().map(|token| token.ciphertext(text)).collect(),
            spans,
        }
    }

    /// For each value, whether Puppet decrypts it. None if Puppet leaves the string alone.
    fn served(&self, text: &str) -> Option<Vec<bool>> {
        let served =
            HashSet::<Span>::from_iter(token::served(text)?.iter().map(|token| token.span));
        Some(
            self.spans
                .iter()
                .map(|span| served.contains(span))
                .collect(),
        )
    }

    /// The gaps, less the newline that a `>` block adds.
    fn chomped_gaps(&self) -> impl Iterator<Item = &[u8]> {
        let last = self.gaps.len() - 1;
        self.gaps.iter().enumerate().map(move |(at, gap)| {
            gap.strip_suffix(b"\n")
                .filter(|_| at == last)
                .unwrap_or(gap)
        })
    }
}

/// Holds the plaintexts of one file's two sides.
pub(super) struct Judge<'a> {
    keys: &'a FileKeys,
    openings: Openings,
}

impl<'a> Judge<'a> {
    /// Opens at once, on all cores, the values that only one side has.
    pub(super) fn new(
        keys: &'a FileKeys,
        old: &HashSet<&Ciphertext>,
        new: &HashSet<&Ciphertext>,
    ) -> Self {
        let is_replaced = !old.is_subset(new) && !new.is_subset(old);
        let differing = old.symmetric_difference(new).filter(|_| is_replaced);
        let openings = open_all(keys, differing.copied());
        Self { keys, openings }
    }

    pub(super) fn open(&mut self, value: &Ciphertext) -> Result<Plaintext, keys::Error> {
        let opening = self
            .openings
            .entry(value.clone())
            .or_insert_with(|| self.keys.open(value));
        Ok(opening.as_ref().map_err(Clone::clone)?.plaintext.clone())
    }

    /// Whether Puppet would turn an encrypted string into just this clear one.
    pub(super) fn delivers(&mut self, encrypted: &Value, clear: &Value) -> bool {
        let (Some(encrypted), Some(clear)) = (encrypted.as_str(), clear.as_str()) else {
            return false;
        };
        let delivered = token::deliver(encrypted, |value| self.open(value));
        delivered.is_ok_and(|delivered| delivered.expose() == clear.as_bytes())
    }

    /// Why values did not open, where the cause is neither the value nor the lack of a key.
    pub(super) fn failures(&self) -> Vec<Diagnostic> {
        let errors = self.openings.values().filter_map(|it| it.as_ref().err());
        let mut failures = Vec::from_iter(errors.filter(|it| is_failure(it)).map(Diagnostic::from));
        failures.sort_by(|a, b| a.message.cmp(&b.message));
        failures.dedup();
        failures
    }

    pub(super) fn needs_plugin(&self) -> bool {
        let mut unopened = self.openings.iter().filter(|(_, it)| it.is_err());
        unopened.any(|(value, _)| matches!(value.method, Tag::Other(_)))
    }

    pub(super) fn values(&mut self, old: &Ciphertext, new: &Ciphertext) -> Difference {
        if old == new {
            return None;
        }
        Some(match (self.open(old), self.open(new)) {
            (Ok(old), Ok(new)) if old == new => (Verdict::Reencrypted, None),
            (_, Err(error)) if error.is_malformed() => (Verdict::Changed, Some(Note::Damaged)),
            (Ok(_), Ok(_)) => (Verdict::Changed, None),
            (Err(error), _) if error.is_malformed() => (Verdict::Changed, None),
            _ => (Verdict::Unknown, None),
        })
    }

    /// For two strings that differ, of which at least one holds a token.
    pub(super) fn strings(&mut self, old_text: &str, new_text: &str) -> Difference {
        let changed = |note| Some((Verdict::Changed, Some(note)));
        let (old, new) = (
            Template::new(old_text.as_bytes()),
            Template::new(new_text.as_bytes()),
        );
        if old.chomped_gaps().ne(new.chomped_gaps()) {
            return changed(Note::Surroundings);
        }
        let served = old.served(old_text);
        if served != new.served(new_text) {
            return changed(Note::Style);
        }
        let pairs = old.values.iter().zip(&new.values);
        let worst = pairs.filter_map(|(old, new)| self.values(old, new)).max();
        if worst.is_some_and(|(verdict, _)| verdict != Verdict::Reencrypted) {
            return worst;
        }
        // Puppet delivers such a token as it is written, so nothing but a new key may alter it.
        if !served.is_some_and(|served| served.iter().all(|&is_served| is_served)) {
            return worst
                .filter(|_| old.gaps == new.gaps)
                .or(changed(Note::Style));
        }
        if old.gaps == new.gaps {
            return worst;
        }
        // The last newline matters only if the secret ends with one of its own.
        let [old, new] =
            [old_text, new_text].map(|text| token::deliver(text, |value| self.open(value)));
        match (old, new) {
            (Ok(old), Ok(new)) if old == new => worst,
            (Ok(_), Ok(_)) => changed(Note::Style),
            _ => Some((Verdict::Unknown, Some(Note::Style))),
        }
    }
}
