//! The bound: every secret that a lie could possibly obtain. Only it can call a repository safe.
//!
//! Take the level `zones/%{zone}.eyaml` and `$zone = $facts['kernel'] ? { 'AIX' => 'pci', default
//! => 'lab' }`. `values` finds that `$zone` is 'pci' or 'lab', and that a fact has a say. `paths`
//! turns those into two files. The secrets in them are *in range*, and no other is.
//!
//! It reads syntax only, and takes every way through the code. What it does not know counts as
//! the node's, so it can be wrong only towards "undecided". A secret comes into range by:
//!
//! - a level that facts steer (`levels`);
//! - a fact that decides whether it is asked for (`requests`);
//! - a fact whose text Hiera or a template runs as code (`injections`).

mod anchors;
mod answers;
mod attributes;
mod certain;
mod deciders;
mod functions;
mod guards;
mod injections;
mod levels;
mod lookups;
mod operations;
mod options;
mod owners;
mod paths;
mod private_keys;
mod range;
mod requests;
mod shape;
mod text;
mod trust;
mod values;
mod variables;
mod views;

use std::collections::{BTreeMap, HashMap, HashSet};

pub(super) use injections::{Injection, TemplateInjection};
pub(super) use levels::Steered;
pub(super) use paths::Way;
pub(crate) use range::Influence;
pub(super) use requests::Request;
pub(super) use trust::cause;
pub(super) use variables::{RESERVED, dotted};
pub(super) use views::variables_of;

use self::owners::Owners;
use self::values::Values;
use super::data::{Data, FileId};
use super::outline::graph::{Graph, bodies_for};
use super::outline::scopes::Scopes;
use super::outline::{BodyId, Kind, Outline, TermId};
use super::{LevelTrust, limits};
use crate::compile::Place;
use crate::hiera::SecretRef;

const READ_MODULES: &str = "pass `--modulepath` with the folder of the installed modules";

/// Secrets, by their file.
pub(super) type InRange = BTreeMap<FileId, Vec<SecretRef>>;

#[derive(Debug)]
pub(super) struct Bound {
    pub(super) graph: Graph,
    pub(super) steered: Vec<Steered>,
    pub(super) requests: Vec<Request>,
    pub(super) injections: Vec<Injection>,
    pub(super) templates: Vec<TemplateInjection>,
    /// Paths on the server that a fact can steer to a private key.
    pub(super) key_reads: Vec<(TermId, Influence)>,
    /// The lookups that may ask for each key that holds a secret or a `%{...}`.
    pub(super) askers: HashMap<String, Vec<TermId>>,
    /// The variables of the hierarchy, as written, that can hold any text of the node's.
    pub(super) free_variables: HashSet<String>,
    /// The repository's own calls of `fail` that unknown code, and so perhaps a fact, decides.
    pub(super) unknown_checks: Vec<Place>,
    /// The code was too large to follow to its end.
    pub(super) is_incomplete: bool,
}

impl Bound {
    /// The bound, and the trust of each level.
    pub(super) fn of(outline: &Outline, data: &Data) -> (Self, Vec<LevelTrust>) {
        let (graph, is_complete) = graph(outline, data);
        let scopes = Scopes::new(outline, &graph);
        let values = Values::new(&scopes, data);
        let mut askers = HashMap::<String, Vec<TermId>>::new();
        for id in live(&values, |body| &outline[body].lookups) {
            let keys = outline
                .lookup(id)
                .map(|it| lookups::notable_keys(&values, it));
            for key in keys.into_iter().flatten() {
                askers.entry(key.into()).or_default().push(id);
            }
        }
        let (levels, free_variables) = trust::of_levels(&values);
        let steered = levels::steered(&values);
        let owners = Owners::new(&values, &askers);
        let bound = Self {
            requests: requests::all(&values, &owners, &steered),
            injections: injections::in_data(&values, &owners, &askers),
            templates: injections::in_templates(&values, &owners),
            key_reads: private_keys::reads(&values),
            unknown_checks: unknown_checks(&values),
            is_incomplete: !is_complete || values.is_exhausted(),
            graph: Graph::default(),
            steered,
            askers,
            free_variables,
        };
        (Self { graph, ..bound }, levels)
    }
}

/// Some terms of each body that may run.
fn live<'v>(values: &Values<'v>, terms: impl Fn(BodyId) -> &'v Vec<TermId>) -> Vec<TermId> {
    let bodies = values.scopes.graph.live.iter();
    bodies.flat_map(|&body| terms(body)).copied().collect()
}

fn unknown_checks(values: &Values) -> Vec<Place> {
    let outline = values.outline;
    let is_unknown = |id: &TermId| {
        let at = outline[*id].at;
        !outline[at.body].is_installed
            && values.conditions(at).is_some_and(|it| it.unknown.is_some())
    };
    let failures = live(values, |body| &outline[body].failures).into_iter();
    failures
        .filter(is_unknown)
        .filter_map(|id| outline.place(id))
        .collect()
}

/// Adds the bodies that computed names can be, until that finds no more. False if it never does.
fn graph(outline: &Outline, data: &Data) -> (Graph, bool) {
    let mut graph = Graph::of(outline, |key| !data.setters(key).is_empty());
    for _ in 0..limits::GRAPH_ROUNDS {
        let scopes = Scopes::new(outline, &graph);
        let values = Values::new(&scopes, data);
        let each = |&id: &TermId| targets(&values, id).into_iter().map(move |to| (id, to));
        let found = Vec::from_iter(graph.computed.iter().flat_map(each));
        if values.is_exhausted() {
            break;
        }
        let added = found
            .into_iter()
            .filter(|(id, to)| graph.add(outline, *id, *to));
        if added.count() == 0 {
            return (graph, true);
        }
    }
    (graph, false)
}

/// The bodies that a call with a computed name may run.
fn targets(values: &Values, id: TermId) -> Vec<BodyId> {
    let outline = values.outline;
    let Some(call) = outline.call(id) else {
        return Vec::new();
    };
    let caller = &outline[outline.root(outline[id].at.body)];
    let module = |name: &'_ str| name.split([':', '/']).next().map(str::to_owned);
    let mut wanted = Vec::from_iter(
        values
            .range(call.name)
            .leaves()
            .into_iter()
            .map(|it| (call.kind, it)),
    );
    // A computed type may be `class`, and its titles are then the names of classes.
    if call.kind == Kind::Define && wanted.iter().any(|(_, it)| text::matches(it, "class")) {
        let titles = call
            .positional
            .iter()
            .flat_map(|&it| values.range(it).leaves());
        wanted.extend(titles.map(|title| (Kind::Class, title)));
    }
    let mut targets = Vec::new();
    for (kind, name) in wanted {
        if kind == call.kind && !name.contains(text::is_hole) {
            targets.extend(bodies_for(outline, id, &name));
            continue;
        }
        // With `..`, the name of a template can be that of any other.
        let name = match name.rsplit_once(text::FREE) {
            Some((_, end)) if kind == Kind::Epp || kind == Kind::Ruby => {
                format!("{}{end}", text::FREE)
            }
            _ => name.trim_start_matches("::").to_owned(),
        };
        // An installed module is taken to keep to itself the names that no fact gives it.
        let is_given = values.range(call.name).influence.fact.is_some()
            && (name.starts_with(text::FREE) || name.chars().count() == 1);
        let is_named = |body: &BodyId| {
            let body = &outline[*body];
            let is_near =
                !caller.is_installed || is_given || module(&body.name) == module(&caller.name);
            let is_it = |it: &str| text::matches(&name, it);
            body.kind == kind
                && (is_it(&body.name) || body.name.strip_suffix(".epp").is_some_and(is_it))
                && (is_near || !name.starts_with(text::is_hole))
        };
        targets.extend(outline.bodies().filter(is_named));
    }
    targets
}
