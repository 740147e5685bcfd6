//! Reads one node's grants off its catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::access::inventory::Entry;
use crate::compile::{
    self, Catalog, Cause, Certainty, Collector, Export, Extent, Failure, Node, Place,
};
use crate::hiera::SecretRef;

/// A node to compile.
pub(super) struct Subject {
    /// Its certname, or for an implied node what stands for it, such as `pp_role=web`.
    pub(super) name: String,
    pub(super) node: Node,
}

impl From<&Entry> for Subject {
    fn from(entry: &Entry) -> Self {
        Self {
            name: entry.certname.clone(),
            node: entry.node(),
        }
    }
}

#[derive(Debug)]
pub(super) struct NodeGrants {
    pub(super) certname: String,
    pub(super) extensions: BTreeMap<String, String>,
    /// The code that leaves its grants in doubt. With none, they are exact.
    pub(super) gaps: Vec<Gap>,
    /// In the order of the files and of their text.
    pub(super) grants: Vec<Grant>,
}

#[derive(Debug)]
pub(super) struct Grant {
    pub(super) secret: SecretRef,
    pub(super) how: How,
    pub(super) uses: Vec<Use>,
}

/// The surer one sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum How {
    Delivered,
    Possible,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(super) struct Use {
    pub(super) resource: String,
    pub(super) parameter: String,
    /// The whole parameter is Sensitive, which keeps it out of reports and PuppetDB.
    sensitive: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(super) struct Gap {
    file: String,
    line: usize,
    pub(super) reason: String,
}

impl NodeGrants {
    pub(super) fn of(subject: &Subject, catalog: &Catalog) -> Self {
        // Our evaluation may fail where Puppet's does not, so such a node keeps its secrets.
        let failures = catalog.failures.iter();
        let failures = Vec::from_iter(failures.filter(|it| it.certainty == Certainty::Sure));
        let stop = failures.iter().find(|failure| is_credible(failure));
        let how = |certainty| match (certainty, stop) {
            (Certainty::Sure, None) => How::Delivered,
            _ => How::Possible,
        };
        let mut by_secret = BTreeMap::<SecretRef, (How, BTreeSet<Use>)>::new();
        let mut grant = |secret: &SecretRef, how: How, used: Option<Use>| {
            let known = by_secret
                .entry(secret.clone())
                .or_insert((how, BTreeSet::new()));
            known.0 = known.0.min(how);
            known.1.extend(used);
        };
        let mut doubts = Vec::new();
        for used in catalog.uses() {
            let secret = &used.carried.secret;
            grant(secret, how(used.carried.certainty), Some(Use::from(&used)));
            if used.carried.certainty == Certainty::Possible {
                let reason = "a secret may or may not reach this resource";
                doubts.push((secret.clone(), used.resource.declared.place(), reason));
            }
        }
        // An exported secret is not unused, even if no node here collects it.
        for used in catalog.exports.iter().flat_map(|it| it.resource.uses()) {
            grant(&used.carried.secret, How::Possible, None);
            let reason = "any node that collects this exported resource gets its secret";
            doubts.push((used.carried.secret, used.resource.declared.place(), reason));
        }
        for loose in catalog.loose.iter() {
            grant(&loose.secret, How::Possible, None);
        }

        let is_possible = |secret: &SecretRef| {
            by_secret
                .get(secret)
                .is_some_and(|it| it.0 == How::Possible)
        };
        let gaps = catalog
            .gaps
            .iter()
            .filter(|gap| gap.extent == Extent::Catalog);
        let mut gaps = BTreeSet::from_iter(gaps.map(|gap| Gap::new(&gap.place, &gap.reason)));
        if let Some(failure) = stop.or(failures.first()) {
            let fails = if stop.is_some() { "fails" } else { "may fail" };
            let reason = format!("the compilation {fails}: {}", failure.reason);
            gaps.insert(Gap::new(&failure.place, &reason));
        }
        if gaps.is_empty() {
            let open = doubts.iter().filter(|(secret, ..)| is_possible(secret));
            gaps.extend(open.map(|(_, place, reason)| Gap::new(place, reason)));
        }
        let grants = by_secret.into_iter().map(|(secret, (how, uses))| Grant {
            secret,
            how,
            uses: uses.into_iter().collect(),
        });
        Self {
            certname: subject.name.clone(),
            extensions: subject.node.extension_texts(),
            gaps: gaps.into_iter().collect(),
            grants: grants.collect(),
        }
    }

    /// Adds the secrets that the node may collect from what any node exports.
    pub(super) fn collect(&mut self, collectors: &[Collector], exports: &[Export]) {
        for collector in collectors {
            let collected = exports.iter().filter(|it| collector.may_collect(it));
            let uses = collected.flat_map(|it| it.resource.uses());
            // PuppetDB drops what is Sensitive.
            let stored = uses.filter(|it| !it.carried.is_sensitive);
            let mut is_in_doubt = false;
            for used in stored {
                is_in_doubt |= self.add_possible(&used.carried.secret, Use::from(&used));
            }
            if is_in_doubt {
                let reason = "it may collect a secret that a node exports";
                self.gaps.push(Gap::new(&collector.place, reason));
            }
        }
        self.gaps.sort();
        self.gaps.dedup();
    }

    /// False if the node surely has the secret anyway.
    fn add_possible(&mut self, secret: &SecretRef, used: Use) -> bool {
        let at = self.grants.partition_point(|it| it.secret < *secret);
        if let Some(grant) = self.grants.get_mut(at).filter(|it| it.secret == *secret) {
            if let Err(place) = grant.uses.binary_search(&used) {
                grant.uses.insert(place, used);
            }
            return grant.how == How::Possible;
        }
        let grant = Grant {
            secret: secret.clone(),
            how: How::Possible,
            uses: vec![used],
        };
        self.grants.insert(at, grant);
        true
    }
}

/// A published module does refuse a node or a parameter. A slip of its own, such as a title that is
/// not text, more likely comes from a Ruby function that we model imperfectly.
fn is_credible(failure: &Failure) -> bool {
    failure.place.is_own || failure.cause != Cause::Other
}

impl How {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Possible => "possible",
        }
    }
}

impl From<&compile::Use<'_>> for Use {
    fn from(used: &compile::Use) -> Self {
        Self {
            resource: used.resource.name(),
            parameter: used.attribute.map_or("title", |it| &it.name).into(),
            sensitive: used.attribute.is_some_and(|it| it.value.is_sensitive()),
        }
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let marked = if self.sensitive { " (Sensitive)" } else { "" };
        write!(f, "{} {}{marked}", self.resource, self.parameter)
    }
}

impl Gap {
    fn new(place: &Place, reason: &str) -> Self {
        Self {
            file: place.file.name().into(),
            line: place.line(),
            reason: reason.into(),
        }
    }

    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}
