//! Who gains and who loses which secret between two revisions.

use std::collections::BTreeMap;

use super::{Grant, Grants, How};
use crate::hiera::SecretRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    Gained,
    Lost,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(super) node: String,
    /// As it is in the revision in which the node has it.
    pub(super) secret: SecretRef,
    pub(super) direction: Direction,
    pub(super) how: How,
}

/// A secret is known by its file and key, so a new value or a moved line is no change.
type Identity<'g> = (&'g str, &'g str, String);

/// Sorted by node, file and key. A secret that goes from `possible` to `delivered` is gained,
/// since the node may not have had it.
pub(super) fn between(base: &Grants, head: &Grants) -> Vec<Change> {
    let (before, after) = (by_identity(base), by_identity(head));
    let change = |identity: &Identity, grant: &Grant, direction| Change {
        node: identity.0.to_owned(),
        secret: grant.secret.clone(),
        direction,
        how: grant.how,
    };
    let mut changes = BTreeMap::new();
    for (identity, grant) in &after {
        if before.get(identity).is_none_or(|old| grant.how < old.how) {
            changes.insert(identity, change(identity, grant, Direction::Gained));
        }
    }
    for (identity, grant) in &before {
        if !after.contains_key(identity) {
            changes.insert(identity, change(identity, grant, Direction::Lost));
        }
    }
    changes.into_values().collect()
}

fn by_identity(grants: &Grants) -> BTreeMap<Identity<'_>, &Grant> {
    let mut all = BTreeMap::<Identity, &Grant>::new();
    for node in &grants.nodes {
        for grant in &node.grants {
            let secret = &grant.secret;
            let identity = (&*node.certname, secret.file.name(), secret.key_text());
            let known = all.entry(identity).or_insert(grant);
            if grant.how < known.how {
                *known = grant;
            }
        }
    }
    all
}

impl Direction {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Gained => "gained",
            Self::Lost => "lost",
        }
    }
}
