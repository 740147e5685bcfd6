//! Warnings about a merge that has no conflict: values under two keys, or a key that is set twice.

use std::collections::{BTreeSet, HashSet};

use super::Three;
use super::values::{Readers, Values, values_in};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::token::{Ciphertext, Place, SecretFile, Tag};
use crate::yaml::KeyPath;

pub(super) fn doubts(merged: &Source, sides: &Three<Source>, values: &Values) -> Vec<Diagnostic> {
    let mut doubts = Vec::new();
    if may_be_mixed(&values_in(merged), values) {
        doubts.push(
            Diagnostic::new("the merged values may be under more than one key")
                .help("run `eyaml verify`; `eyaml recrypt` with both private keys mends the file"),
        );
    }
    let inherited = &shadowed(&sides.ours) | &shadowed(&sides.theirs);
    for key in &shadowed(merged) - &inherited {
        let message = format!("{key} is now set twice, and Puppet uses only the later value");
        doubts.push(Diagnostic::new(message).help("remove one with `eyaml edit`"));
    }
    doubts
}

fn shadowed(source: &Source) -> BTreeSet<KeyPath> {
    let places = SecretFile::of(source)
        .secrets
        .into_iter()
        .map(|secret| secret.place);
    let keys = places.filter_map(|place| match place {
        Place::Value { key, shadowed, .. } => shadowed.then_some(key),
        _ => None,
    });
    keys.collect()
}

fn may_be_mixed(merged: &HashSet<Ciphertext>, values: &Values) -> bool {
    let Three { base, ours, theirs } = &values.sides;
    if values.may_hide_a_rotation() {
        return !merged.is_subset(ours) && !merged.is_subset(theirs);
    }
    // The values that do not open count as one more key. Those that we sealed are in no input.
    let key_count = |all: &HashSet<Ciphertext>| {
        let is_known =
            |value: &&Ciphertext| value.method == Tag::Pkcs7 && values.meaning(value).is_some();
        let keys = all
            .iter()
            .filter(is_known)
            .map(|value| values.readers(value));
        BTreeSet::<Option<Readers>>::from_iter(keys).len()
    };
    key_count(merged) > key_count(base).max(1)
}
