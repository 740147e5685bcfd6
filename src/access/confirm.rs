//! Compiles a node, and says which secrets it gets. Only this can call a secret exposed.
//!
//! For the facts `{"role": "db"}`, the catalog may hold `db::password` from `roles/db.eyaml`. That
//! is *delivered*. If it does not, but a lookup from node scope gives it, it is *in reach*.

use std::collections::HashSet;
use std::sync::Arc;

use super::data::root_key;
use super::node::{Node, as_keys};
use super::{Status, bound};

use crate::base::value::Value;
use crate::compile::{
    self, Carried, Catalog, Certainty, Code, Failure, Form, Options, Place, Step,
};
use crate::hiera::{File, Scope, SecretRef, Session};

/// What came of compiling a node.
pub(super) enum Outcome {
    /// It gets a catalog, and these secrets.
    Proved(Vec<Obtained>),
    /// It surely gets no catalog.
    Refuted(Box<Failure>),
    /// A check that its facts have a say in could not be computed.
    Undecided(Place),
}

#[derive(Clone, Debug)]
pub(super) struct Obtained {
    pub(super) secret: SecretRef,
    /// The index of the level that decrypts it.
    pub(super) level: usize,
    pub(super) status: Status,
    /// The key whose lookup gives it.
    pub(super) key: Arc<str>,
}

/// All that an honest node may have. A lie gains only what is not in here.
#[derive(Default)]
pub(super) struct Holdings {
    pub(super) delivered: HashSet<SecretRef>,
    /// Each file that a level opens, and whether that level decrypts.
    pub(super) opened: HashSet<(Arc<File>, bool)>,
}

pub(super) struct Compiler<'c> {
    pub(super) code: &'c Code<'c>,
    /// What a classifier says. Every node that is compiled starts from this.
    classified: compile::Node,
    /// The checks that a lie may trip, though no fact is seen to reach them.
    unknown_checks: &'c [Place],
}

impl<'c> Compiler<'c> {
    pub(super) fn new(
        code: &'c Code<'c>,
        known: Option<&compile::Node>,
        unknown_checks: &'c [Place],
    ) -> Self {
        let mut classified = known.cloned().unwrap_or_else(|| compile::Node::new(""));
        let declared = code
            .hiera
            .settings
            .variables
            .iter()
            .map(|it| it.name.clone());
        let is_unknown = |name: &String| {
            name != "environment" && !classified.variables.contains_key(&Value::from(&**name))
        };
        classified.unknown_variables = declared.filter(is_unknown).collect();
        classified.facts.clear();
        (classified.other_facts, classified.other_extensions) = Default::default();
        Self {
            code,
            classified,
            unknown_checks,
        }
    }

    fn catalog(&self, node: &Node, options: &Options) -> Catalog {
        let node = compile::Node {
            certname: node.name().into(),
            extensions: node.extension_map(),
            facts: node.facts.clone(),
            ..self.classified.clone()
        };
        self.code.compile_with(&node, options)
    }

    /// No lookup has the empty key, so the scope is that of the node block once all code has run.
    fn catalog_with_scope(&self, node: &Node) -> Catalog {
        let options = Options {
            scope_of: Some(String::new()),
            ..Options::default()
        };
        self.catalog(node, &options)
    }

    /// `probes` are top-level keys to look up from node scope. A fact counts as a lie where it
    /// differs from that of `usual`.
    pub(super) fn confirm(&self, node: &Node, probes: &[&str], usual: &Node) -> Outcome {
        let options = Options {
            probes: probes.iter().map(|&key| written_key(key)).collect(),
            ..Options::default()
        };
        let catalog = self.catalog(node, &options);
        if let Some(failure) = catalog.failure() {
            return Outcome::Refuted(failure.clone().into());
        }
        // Code that was not read or not finished may hold a check of any kind.
        let mut main = self.code.main().iter();
        if let Some(manifest) = main.find(|it| it.error.is_some() || catalog.is_cut_short) {
            return Outcome::Undecided(manifest.place.clone());
        }
        let is_a_lie = |fact: &compile::FactUse| {
            let keys = as_keys(fact.fact.segments());
            let sent = node.fact(&keys);
            keys.is_empty() || *sent != Value::Null && sent != usual.fact(&keys)
        };
        let may_stop_it = |it: &&Failure| {
            it.facts.iter().any(is_a_lie) || self.unknown_checks.contains(&it.place)
        };
        if let Some(failure) = catalog.failures.iter().find(may_stop_it) {
            return Outcome::Undecided(failure.place.clone());
        }
        let delivered = catalog
            .uses()
            .map(|it| (it.carried, Status::Delivered, None));
        let answers = catalog.probes.iter().zip(&options.probes);
        let in_reach = answers.flat_map(|(value, key)| {
            let secrets = value.iter().flat_map(|it| it.secrets());
            secrets.map(move |it| (it, Status::InReach, Some(key.as_str())))
        });
        let all = delivered.chain(in_reach);
        Outcome::Proved(
            all.filter_map(|(carried, status, key)| obtained(carried, status, key))
                .collect(),
        )
    }

    /// What a node has or may have, whether or not it compiles.
    pub(super) fn holdings(&self, node: &Node) -> Holdings {
        let (catalog, hiera) = (self.catalog_with_scope(node), self.code.hiera);
        let mut holdings = Holdings::default();
        let uses = catalog.uses().filter(|it| !it.carried.is_redacted());
        holdings.delivered.extend(uses.map(|it| it.carried.secret));
        if let Some(scope) = &catalog.scope {
            let mut session = Session::new(hiera, &scope.known);
            for level in &hiera.levels {
                let files = session.files(level).unwrap_or_default().into_iter();
                holdings
                    .opened
                    .extend(files.map(|it| (it, level.decrypts())));
            }
        }
        holdings
    }

    /// Whether a node surely declares a class, which need not be here.
    pub(super) fn declares(&self, node: &Node, class: &str) -> bool {
        let name = format!("class[{class}]");
        let mut resources = self
            .catalog(node, &Options::default())
            .resources
            .into_iter();
        resources.any(|it| it.certainty == Certainty::Sure && it.name().to_lowercase() == name)
    }

    /// The node as Hiera sees it once its code has run.
    pub(super) fn scope(&self, node: &Node) -> Scope {
        let scope = self.catalog_with_scope(node).scope;
        scope.map_or_else(|| Scope::new(node.name()), |it| it.known)
    }
}

/// Only a secret that is surely there, and in clear, counts.
fn obtained(carried: Carried, status: Status, probe: Option<&str>) -> Option<Obtained> {
    if carried.certainty != Certainty::Sure || carried.form != Form::Clear {
        return None;
    }
    let asked = carried.trail.iter().find_map(|step| match step {
        Step::Lookup { key, .. } => Some(key.clone()),
        Step::Parameter { .. } => None,
    });
    let key = probe.map(Arc::from).or(asked);
    Some(Obtained {
        key: key.or_else(|| Some(written_key(root_key(&carried.secret)?).into()))?,
        secret: carried.secret,
        level: carried.level,
        status,
    })
}

/// A top-level key as `lookup` takes it, in quotes if it holds a dot.
pub(super) fn written_key(key: &str) -> String {
    match key.contains(['.', '"', '\'']) {
        true => bound::dotted(&[key.into()]),
        false => key.to_owned(),
    }
}
