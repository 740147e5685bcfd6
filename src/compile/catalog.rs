//! The result of compiling one node.
//!
//! `class db ($password) { file { '/etc/db': content => $password } } include db` gives the
//! resources `Class[Db]` and `File[/etc/db]`, and the lookup of `db::password`. If that key is
//! encrypted, both resources have an attribute that carries the secret.

use std::collections::HashSet;
use std::sync::Arc;

use super::exported::{Collector, Export};
use super::origin::{Carried, Certainty, Facts, Secrets};
use super::place::{Chain, Place};
use super::value::Value;
use crate::hiera::{self, SecretRef, Variable};

/// The name of the attribute that holds those whose names are unknown.
pub(super) const UNNAMED: &str = "*";

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    /// Classes too, as `Class[Name]`. One that is declared on several possible ways comes once
    /// for each.
    pub(crate) resources: Vec<Resource>,
    /// Secrets that code which was not evaluated may put anywhere. A gap says why.
    pub(crate) loose: Secrets,
    pub(crate) exports: Vec<Export>,
    pub(crate) collectors: Vec<Collector>,
    pub(crate) logs: Vec<Log>,
    pub(crate) lookups: Vec<Lookup>,
    pub(crate) gaps: Vec<Gap>,
    /// Evaluation stopped at a limit, which one of the gaps names.
    pub(crate) is_cut_short: bool,
    /// Evaluation goes on past a sure failure, so the rest of the catalog is what the node would
    /// get without it.
    pub(crate) failures: Vec<Failure>,
    /// The answer for each of [`super::Options::probes`].
    pub(crate) probes: Vec<Option<Value>>,
    /// The variables in view where [`super::Options::scope_of`] is first looked up, or else at
    /// the end of the node block. None unless it was asked for.
    pub(crate) scope: Option<Scope>,
}

impl Catalog {
    /// The first reason why the node surely gets no catalog.
    pub(crate) fn failure(&self) -> Option<&Failure> {
        let mut failures = self.failures.iter();
        failures.find(|failure| failure.certainty == Certainty::Sure)
    }

    /// Each secret in a title or an attribute of a resource that the node receives.
    pub(crate) fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        let received = self.resources.iter();
        let received = received.filter(|it| it.presence == Presence::Received);
        received.flat_map(Resource::uses)
    }

    /// The secrets that the node may get, and does not surely get.
    pub(super) fn secrets_in_doubt(&self) -> HashSet<SecretRef> {
        let all = self.uses().map(|it| it.carried);
        let (sure, possible): (Vec<_>, Vec<_>) = all
            .chain(self.loose.iter().cloned())
            .partition(|it| it.certainty == Certainty::Sure);
        let mut in_doubt = HashSet::from_iter(possible.into_iter().map(|it| it.secret));
        for carried in sure {
            in_doubt.remove(&carried.secret);
        }
        in_doubt
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    /// As Puppet prints it: `File`, `Apache::Vhost`, `Class`.
    pub(crate) type_name: Arc<str>,
    /// A class's is capitalised. It prints with its secrets masked.
    pub(crate) title: Value,
    /// With defaults and overrides applied, and with none that is undef. One named `*` holds
    /// attributes whose names are unknown.
    pub(crate) attributes: Vec<Attribute>,
    /// It is a class or a defined type that was found, and not a resource for the agent to apply.
    pub(crate) is_container: bool,
    pub(crate) presence: Presence,
    pub(crate) certainty: Certainty,
    pub(crate) declared: Chain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// It is in the node's catalog. A virtual or exported resource that the node realises is
    /// listed a second time as this.
    Received,
    Virtual,
    Exported,
}

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub(crate) name: Arc<str>,
    pub(crate) value: Value,
    /// Where it is set, which may be a default, an override or a class's parameter.
    pub(crate) place: Place,
}

/// One secret in one title or attribute.
#[derive(Clone, Debug)]
pub(crate) struct Use<'c> {
    pub(crate) resource: &'c Resource,
    /// None for the title.
    pub(crate) attribute: Option<&'c Attribute>,
    /// It is sure only if the resource is too.
    pub(crate) carried: Carried,
}

impl Resource {
    /// `File[/etc/app.conf]`, with `<secret>` and `<unknown>` for such parts of the title.
    pub(crate) fn name(&self) -> String {
        format!("{}[{}]", self.type_name, self.title)
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| *it.name == *name)
    }

    pub(crate) fn uses(&self) -> Vec<Use<'_>> {
        let attributes = self.attributes.iter().map(|it| (Some(it), &it.value));
        let mut uses = Vec::new();
        for (attribute, value) in [(None, &self.title)].into_iter().chain(attributes) {
            uses.extend(value.secrets().into_iter().map(|mut carried| {
                carried.certainty = carried.certainty.min(self.certainty);
                Use {
                    resource: self,
                    attribute,
                    carried,
                }
            }));
        }
        uses
    }
}

/// A call of `notice`, `warning`, `fail` or the like.
#[derive(Clone, Debug)]
pub(crate) struct Log {
    pub(crate) function: Arc<str>,
    pub(crate) arguments: Vec<Value>,
    pub(crate) at: Chain,
}

/// A request to Hiera, by a function, a template or a class's parameter.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    /// It may be partly unknown, and has the facts that it was made from.
    pub(crate) key: Value,
    /// Each variable of the hierarchy that code can change, as it is here.
    pub(crate) variables: Arc<[(Variable, Value)]>,
    pub(crate) found: Option<Value>,
    pub(crate) certainty: Certainty,
    pub(crate) at: Chain,
}

/// Code that could not be evaluated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gap {
    pub(crate) place: Place,
    /// A sentence without its full stop, which quotes no secret.
    pub(crate) reason: String,
    pub(crate) extent: Extent,
}

/// What a gap leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Extent {
    /// A value, which carries what it was made from: the result of a Ruby function. Also a branch
    /// on an unknown that can't change which secrets the node gets.
    Value,
    /// Which code runs or which secrets it gets: a missing class, an unknown key or data file,
    /// or a branch on an unknown that may deliver a secret.
    Catalog,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    /// A sentence without its full stop, which quotes no secret.
    pub(crate) reason: String,
    /// Possible under a guard that is unknown, and for a check that could not be computed.
    pub(crate) certainty: Certainty,
    /// The facts with a say in whether it fails.
    pub(crate) facts: Facts,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    /// A call of `fail`.
    Fail,
    /// A value does not have the type that is declared for it.
    Type,
    /// The code takes a part of a fact that the node does not send, or needs it to have a value.
    AbsentFact,
    /// The node sends a fact of this name, and top scope assigns it or Puppet reserves it.
    Clash(String),
    NoNodeBlock,
    /// A module that is present lacks the class, the defined type or the template.
    NotFound,
    /// Hiera fails, or has no value for a key or a parameter that needs one.
    Lookup,
    Other,
}

/// The variables at one point of the code.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// Those that are known, for a [`hiera::Session`].
    pub(crate) known: hiera::Scope,
    /// Those that are not, and where each is assigned.
    pub(crate) unknown: Vec<(String, Place)>,
}
