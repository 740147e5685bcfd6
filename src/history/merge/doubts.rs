//! A warning about a merge that has no conflict, and may hold values under two keys.

use std::collections::{BTreeSet, HashSet};

use super::Three;
use super::values::{Readers, Values, values_in};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::token::{Ciphertext, Tag};

pub(super) fn doubt(merged: &Source, values: &Values) -> Option<Diagnostic> {
    let doubt = Diagnostic::new("the merged values may be under more than one key")
        .help("once the merge is done, `eyaml verify` names any such value, and how to mend it");
    may_be_mixed(&values_in(merged), values).then_some(doubt)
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
