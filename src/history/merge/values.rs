//! The ciphertexts of a merge's inputs: which mean the same, and who can open each.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::Three;
use crate::base::source::Source;
use crate::gpg::{self, KeyId};
use crate::history::sighting::is_real;
use crate::history::{Openings, open_all};
use crate::keys::{FileKeys, Fingerprint, Opened};
use crate::token::{self, Ciphertext};

/// Equal for ciphertexts of one plaintext. One that does not open equals only itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Meaning(usize);

/// Who can open a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Readers {
    Pkcs7(Fingerprint),
    Gpg(BTreeSet<KeyId>),
}

pub(super) struct Values {
    pub(super) sides: Three<HashSet<Ciphertext>>,
    openings: Openings,
    meanings: HashMap<Ciphertext, Meaning>,
}

/// A file's ciphertexts, without the examples in its comments.
pub(super) fn values_in(source: &Source) -> HashSet<Ciphertext> {
    let tokens = token::scan(source.bytes()).tokens;
    let values = tokens.iter().map(|token| token.ciphertext(source.bytes()));
    values.filter(is_real).collect()
}

impl Values {
    pub(super) fn open(sides: Three<HashSet<Ciphertext>>, keys: &FileKeys) -> Self {
        let openings = open_all(keys, sides.iter().flatten());
        let (mut distinct, mut meanings) = (IndexSet::new(), HashMap::new());
        for (value, opening) in &openings {
            let content = opening.as_ref().map(|opened| &opened.plaintext);
            let (number, _) = distinct.insert_full(content.or(Err(value)));
            meanings.insert(value.clone(), Meaning(number));
        }
        Self {
            sides,
            openings,
            meanings,
        }
    }

    /// None for a ciphertext that no input has.
    pub(super) fn meaning(&self, value: &Ciphertext) -> Option<Meaning> {
        self.meanings.get(value).copied()
    }

    pub(super) fn opened(&self, value: &Ciphertext) -> Option<&Opened> {
        self.openings.get(value)?.as_ref().ok()
    }

    /// None for a value that did not open.
    pub(super) fn readers(&self, value: &Ciphertext) -> Option<Readers> {
        Some(match self.opened(value)?.key {
            Some(fingerprint) => Readers::Pkcs7(fingerprint),
            None => Readers::Gpg(gpg::addressees(&value.bytes)?),
        })
    }

    pub(super) fn readers_of<'a>(
        &self,
        values: impl IntoIterator<Item = &'a Ciphertext>,
    ) -> BTreeSet<Readers> {
        values
            .into_iter()
            .filter_map(|value| self.readers(value))
            .collect()
    }

    /// Whether just one side replaced every value, as a rotation does, and we can't see why.
    pub(super) fn may_hide_a_rotation(&self) -> bool {
        let Three { base, ours, theirs } = &self.sides;
        let hides_one = |side: &HashSet<Ciphertext>, other: &HashSet<Ciphertext>| {
            let is_blind = base
                .iter()
                .chain(side)
                .any(|value| self.opened(value).is_none());
            is_blind && !side.is_empty() && side.is_disjoint(base) && !other.is_disjoint(base)
        };
        hides_one(ours, theirs) || hides_one(theirs, ours)
    }
}
