//! Decides which key a merge's result belongs under.
//!
//! While git merges, the work tree still shows our side, so its public key may be the old one.
//! The current key is therefore read from the file: it is the one that a side has moved to.

use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

use super::values::{Readers, Values};
use crate::keys::{FileKeys, Origin};
use crate::token::Ciphertext;

pub(super) struct Move {
    pub(super) from: BTreeSet<Readers>,
    pub(super) to: Readers,
}

/// None where nothing shows that a value is under the wrong key.
pub(super) fn needed_move(values: &Values, keys: &FileKeys) -> Option<Move> {
    let configured = || {
        let public = keys.public_key().ok()?;
        Some(Readers::Pkcs7(public.fingerprint()))
    };
    let (ours, theirs) = (&values.sides.ours, &values.sides.theirs);
    match (rotation(values, ours), rotation(values, theirs)) {
        (Some(_), Some(theirs)) if Some(&theirs.to) == configured().as_ref() => Some(theirs),
        (Some(rotation), _) | (None, Some(rotation)) => Some(rotation),
        (None, None) if values.readers_of(ours.union(theirs)).len() > 1 => {
            let is_named = matches!(
                keys.public_key_origin(),
                Some(Origin::Flag | Origin::User(_))
            );
            newcomers(values, configured()?, is_named)
        }
        (None, None) => None,
    }
}

/// The move that a side made, if it stopped using one of the base's keys and its new values are
/// all under one other key.
fn rotation(values: &Values, side: &HashSet<Ciphertext>) -> Option<Move> {
    let (before, after) = (
        values.readers_of(&values.sides.base),
        values.readers_of(side),
    );
    let mut targets = values.readers_of(side.difference(&values.sides.base));
    // A key that the base had already is the target only where a half-done rotation was finished.
    if !targets.is_subset(&before) {
        targets.retain(|readers| !before.contains(readers));
    }
    let to = targets
        .pop_first()
        .filter(|_| targets.is_empty() && !before.is_subset(&after))?;
    // The other side may have taken up another method, which this rotation says nothing about.
    let is_retired = |readers: &Readers| {
        !after.contains(readers)
            && (before.contains(readers) || discriminant(readers) == discriminant(&to))
    };
    let mut from = values.readers_of(values.sides.iter().flatten());
    from.retain(is_retired);
    Some(Move { from, to })
}

/// Nobody rotated, but a side may have added values under a stale key.
fn newcomers(values: &Values, configured: Readers, is_named_by_user: bool) -> Option<Move> {
    let used = values.sides.map(|side| values.readers_of(side));
    // With no value in the base, a key found in the work tree may be from before a rotation.
    let is_current = if used.base.is_empty() {
        is_named_by_user && used.iter().any(|side| side.contains(&configured))
    } else {
        used.iter().all(|side| side.contains(&configured))
    };
    let mut from = &(&used.ours | &used.theirs) - &used.base;
    from.retain(|readers| matches!(readers, Readers::Pkcs7(_)) && *readers != configured);
    is_current.then_some(Move {
        from,
        to: configured,
    })
}
