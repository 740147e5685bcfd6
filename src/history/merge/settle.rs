//! Merges secrets key by key, so that a changed one does not conflict with its neighbours.

use std::collections::HashMap;

use super::Three;
use super::values::Values;
use crate::base::source::Source;
use crate::token::{Ciphertext, Place, SecretFile, Token};
use crate::yaml::{KeyPath, Segment};

/// Names one secret in all three inputs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Slot {
    key: KeyPath,
    /// A last newline alters what Puppet delivers, so a change to it has to meet the new value.
    ends_with_newline: bool,
}

/// Where just one side gave a key a new plaintext, all three inputs get that value.
pub(super) fn settle(sides: &Three<Source>, values: &Values) -> Three<Source> {
    let slots = sides.map(slots);
    let mut settled = HashMap::<&Slot, &Ciphertext>::new();
    for (slot, (_, base)) in &slots.base {
        if let (Some((_, ours)), Some((_, theirs))) = (slots.ours.get(slot), slots.theirs.get(slot))
        {
            match [ours, theirs].map(|value| values.meaning(value) != values.meaning(base)) {
                [true, false] => settled.insert(slot, ours),
                [false, true] => settled.insert(slot, theirs),
                _ => None,
            };
        }
    }
    let rewrite = |source: &Source, slots: &HashMap<Slot, (Token, Ciphertext)>| {
        let mut replacements = Vec::new();
        for (slot, (token, value)) in slots {
            if let Some(new) = settled.get(slot).filter(|new| **new != value) {
                replacements.push((token.span, token.respell(source.bytes(), new)));
            }
        }
        replacements.sort();
        source.splice(replacements)
    };
    Three {
        base: rewrite(&sides.base, &slots.base),
        ours: rewrite(&sides.ours, &slots.ours),
        theirs: rewrite(&sides.theirs, &slots.theirs),
    }
}

/// The secrets that a key path names surely. A place in a list does not: the items may move.
fn slots(source: &Source) -> HashMap<Slot, (Token, Ciphertext)> {
    let secret_file = SecretFile::of(source);
    let mut slots = HashMap::new();
    for group in secret_file.secrets.chunk_by(|a, b| a.place == b.place) {
        if let ([secret], Ok(document)) = (group, &secret_file.document)
            && let Place::Value {
                key,
                node,
                shadowed: false,
                ..
            } = &secret.place
            && key
                .segments()
                .iter()
                .all(|segment| matches!(segment, Segment::Key(_)))
        {
            let ends_with_newline = document
                .text(*node)
                .is_some_and(|text| text.ends_with('\n'));
            let slot = Slot {
                key: key.clone(),
                ends_with_newline,
            };
            slots.insert(
                slot,
                (
                    secret.token.clone(),
                    secret.token.ciphertext(source.bytes()),
                ),
            );
        }
    }
    slots
}
