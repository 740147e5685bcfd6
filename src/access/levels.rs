//! The trust of each level and variable, with its source in words.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexSet;

use super::influence::Influence;
use super::model::{Model, reference, variables};
use super::reach::Reach;
use super::{LevelTrust, Trust, VariableTrust};
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::scope::Reference;
use crate::compile::trace::term::{Term, TermId};
use crate::hiera::{Level, Variable};
use crate::yaml::{KeyPath, Segment};

impl Model<'_> {
    pub(super) fn level_trust(&self, level: &Level) -> LevelTrust {
        let mut traced: Vec<VariableTrust> = Vec::new();
        let mut seen = HashSet::new();
        for (location, variable) in variables(level) {
            let reference = reference(level, location, variable);
            if seen.insert((&variable.written, reference.clone())) {
                let influence = self.influence_on(&reference);
                traced.push(VariableTrust {
                    name: variable.written.clone(),
                    trust: influence.trust(),
                    source: self.source(variable, &reference, &influence),
                });
            }
        }
        LevelTrust {
            trust: traced
                .iter()
                .map(|each| each.trust)
                .max()
                .unwrap_or(Trust::Static),
            variables: traced,
        }
    }

    /// What keeps a node's blast radius from being complete.
    pub(super) fn caveats(&self, node: &Claims, reaches: &[Reach]) -> Vec<String> {
        let scope = self.evaluator(node).scope_for("");
        let mut caveats = IndexSet::new();
        for level in self.hiera.levels.iter().filter(|level| level.decrypts()) {
            for (location, variable) in variables(level) {
                let term = self
                    .program
                    .term(scope, &reference(level, location, variable));
                let influence = self.influence(term);
                let why = match influence.certificate.map(|leaf| self.term(leaf)) {
                    Some(Term::Certificate(path))
                        if let [kind, name] = &path[..]
                            && kind.as_str() == Some("extensions")
                            && node.trusted(path) == Some(Value::Null) =>
                    {
                        format!(
                            "is taken as absent; give it with --extension {}=VALUE",
                            dotted(std::slice::from_ref(name))
                        )
                    }
                    _ if influence.environment.is_some() => {
                        "is taken as production, though the node can ask for another".into()
                    }
                    _ if influence.unknown.or(influence.server).is_some() => {
                        "could not be worked out".into()
                    }
                    _ => continue,
                };
                caveats.insert(format!(
                    "In level \"{}\", %{{{}}} {why}.",
                    level.name, variable.written
                ));
            }
        }
        for reach in reaches.iter().filter(|reach| !reach.unproved.is_empty()) {
            let name = &reach.level.name;
            caveats.insert(format!(
                "Level \"{name}\" may give it more: no facts were found for some of its files."
            ));
        }
        caveats.into_iter().collect()
    }

    /// Who has a say in a variable, at any lookup of any node.
    pub(crate) fn influence_on(&self, reference: &Reference) -> Influence {
        self.joint_influence(self.terms_of(reference))
    }

    fn terms_of(&self, reference: &Reference) -> BTreeSet<TermId> {
        let scopes = self.stances.iter().map(|stance| stance.scope);
        scopes
            .map(|scope| self.program.term(scope, reference))
            .collect()
    }

    /// Where a variable gets its value, as a phrase that can follow "is".
    pub(crate) fn source(
        &self,
        variable: &Variable,
        reference: &Reference,
        influence: &Influence,
    ) -> String {
        let unassigned = self.program.unassigned(reference);
        let cause = self.cause(influence);
        let Some(&place) = self.program.assignments.get(&reference.name) else {
            let is_bare = reference.name != "facts" && influence.fact.is_some();
            return match self.term(unassigned) {
                Term::Fact(_) if influence.fact.is_none() => {
                    "empty: a node that sends this fact fails to compile".into()
                }
                _ if reference.name != variable.name && is_bare => format!("taken from {cause}"),
                _ if is_bare => "a fact, as nothing on the server assigns the name".into(),
                Term::Fact(_) => "a fact, which the node can set to anything".into(),
                _ if influence.unknown.is_some() => format!("perhaps assigned in {cause}"),
                _ => cause,
            };
        };
        let place = self.manifests.describe(place);
        let is_skipped = reference.top_scope
            && !reference.name.contains("::")
            && self.terms_of(reference) == BTreeSet::from([unassigned]);
        if influence.fact.is_none() || influence.fact != self.influence(unassigned).fact {
            format!(
                "assigned at {place} from {}",
                cause.trim_end_matches(&format!(" at {place}"))
            )
        } else if is_skipped {
            format!("{cause}: `::` skips the node scope in which {place} assigns it")
        } else {
            format!("{cause}, which the assignment at {place} does not always replace")
        }
    }

    /// The least trusted input, in words.
    pub(crate) fn cause(&self, influence: &Influence) -> String {
        let Influence {
            fact,
            environment,
            unknown,
            certificate,
            server,
            data,
        } = *influence;
        let Some(leaf) = fact.or(environment).or(unknown).or(certificate).or(server) else {
            return "a literal".into();
        };
        let described = self.describe(leaf);
        match data {
            Some(lookup) => format!("{}, which {described} can steer", self.describe(lookup)),
            None => described,
        }
    }

    fn describe(&self, leaf: TermId) -> String {
        match self.term(leaf) {
            Term::Fact(path) if path.is_empty() => "the node's facts".into(),
            Term::Fact(path) => format!("the fact `{}`", dotted(path)),
            Term::HasFact(name) => format!("the fact `{name}`"),
            Term::Certificate(path) => match path.first().and_then(Value::as_str) {
                Some("external") => "the server's trusted external command".into(),
                Some("hostname") => {
                    "the certname's first label, which two domains can share".into()
                }
                Some("extensions") => "an extension of the certificate".into(),
                None | Some("certname" | "domain" | "authenticated") => "the certificate".into(),
                Some(_) => "always empty: `trusted` has no such key".into(),
            },
            Term::Environment if self.influence(leaf).environment.is_some() => {
                "the environment that the node asks for".into()
            }
            Term::Environment => self.declared("environment"),
            Term::Server(name) => self.declared(name),
            Term::Lookup(lookup) => match self.program.terms.text(lookup.key) {
                Some(key) => format!("the key `{key}`"),
                None => "a key whose name is computed".into(),
            },
            Term::Opaque(what, _) => what.clone(),
            _ => "the code".into(),
        }
    }

    fn declared(&self, name: &str) -> String {
        let mut declared = self.hiera.settings.variables.iter();
        match declared.find(|each| each.name == name) {
            Some(each) => format!("set by a classifier, as declared: {}", each.reason),
            None if ["module_name", "title", "name"].contains(&name) => {
                "set by the code that asks".into()
            }
            None => "set by the server".into(),
        }
    }
}

pub(crate) fn dotted(path: &[Value]) -> String {
    let mut dotted = KeyPath::default();
    path.iter()
        .for_each(|key| dotted.push(Segment::from_key(key)));
    dotted.to_string()
}
