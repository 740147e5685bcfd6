//! Holds the bound's "safe" against the evaluator, which shares none of its reasoning.
//!
//! Each node that the repository implies is compiled twice: with unknown facts, and with ordinary
//! ones. If only the first leaves it in doubt whether the node gets a secret, facts have a say.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use super::data::{Data, FileId};
use super::node::Node;
use super::outline::{Kind, Outline};
use super::search::Repository;
use super::{LevelTrust, grants};
use crate::base::value::Map;
use crate::compile::{self, Catalog, Certainty, Others, Place, canonical};
use crate::hiera::{File, SecretRef};

/// Each secret in doubt, with a place where it may enter a catalog.
pub(super) fn doubts(repo: &Repository) -> BTreeMap<SecretRef, Place> {
    let (code, data, levels) = (repo.compiler.code, repo.data, repo.levels);
    let outline = repo.scopes.outline;
    let (includes, declarations) = joins(outline).partition::<Vec<_>, _>(|it| it.is_an_include);
    let declarations = HashSet::from_iter(declarations.iter().map(|it| start_of(&it.place)));
    let includes = HashSet::from_iter(includes.iter().map(|it| start_of(&it.place)));
    let all = &includes | &declarations;
    let against_ordinary = |node: &compile::Node, catalog: &Catalog, excused| {
        let mut doubts = in_doubt(catalog, excused);
        doubts.retain(|secret, _| !is_picked_by_a_fact(data, levels, secret));
        if !doubts.is_empty() {
            let mut ordinary = node.clone();
            ordinary.facts = Node::default().ordinary_facts();
            ordinary.facts.extend(node.facts.clone());
            ordinary.other_facts = Others::Absent;
            let anyway = in_doubt(&code.compile(&ordinary), excused);
            doubts.retain(|secret, _| !anyway.contains_key(secret));
        }
        doubts
    };
    let of_node = |node: &compile::Node| {
        let catalog = code.compile(node);
        let mut doubts = against_ordinary(node, &catalog, &all);
        // Compile again with each possibly included class declared, to check the code inside it.
        let mut with_all = node.clone();
        let classes = possible_classes(&catalog, &includes);
        with_all
            .classes
            .extend(classes.into_iter().map(|it| (it, Map::new())));
        if with_all.classes.len() > node.classes.len() {
            let catalog = code.compile(&with_all);
            doubts.extend(against_ordinary(&with_all, &catalog, &declarations));
        }
        doubts
    };
    let nodes = grants::sample_nodes(data.project, code);
    let each: Vec<_> = nodes.par_iter().map(of_node).collect();
    each.into_iter().flatten().collect()
}

/// A file, and an offset in it.
type Start<'p> = (&'p File, usize);

fn start_of(place: &Place) -> Start<'_> {
    (&place.file, place.span.start)
}

/// Where a class is declared by a computed name, or in every branch. The evaluator leaves such a
/// class in doubt even if every way leads to it, which only the bound can tell.
struct Join {
    place: Place,
    /// It passes no parameters.
    is_an_include: bool,
}

fn joins(outline: &Outline) -> impl Iterator<Item = Join> {
    let calls = outline.bodies().flat_map(|body| &outline[body].calls);
    calls.filter_map(|&id| {
        let call = outline.call(id).filter(|it| it.kind == Kind::Class)?;
        let is_a_join =
            outline.known(call.name).is_none() || call.made.condition != outline[id].at.condition;
        Some(Join {
            place: outline.place(id).filter(|_| is_a_join)?,
            is_an_include: call.named.is_empty() && call.splats.is_empty(),
        })
    })
}

/// The names of the classes that some places may declare.
fn possible_classes(catalog: &Catalog, places: &HashSet<Start>) -> BTreeSet<String> {
    let classes = catalog.resources.iter().filter(|it| {
        &*it.type_name == "Class"
            && it.certainty == Certainty::Possible
            && places.contains(&start_of(it.declared.place()))
    });
    BTreeSet::from_iter(classes.filter_map(|it| it.title.as_str().map(canonical)))
}

fn in_doubt(catalog: &Catalog, joins: &HashSet<Start>) -> BTreeMap<SecretRef, Place> {
    let (mut possible, mut sure) = (BTreeMap::new(), HashSet::new());
    for it in catalog.uses().filter(|it| !it.carried.is_redacted()) {
        let declared = &it.resource.declared;
        let set = it.attribute.map(|it| &it.place).filter(|it| it.is_own);
        let place = set.or(declared.own_place()).unwrap_or(declared.place());
        match it.carried.certainty {
            Certainty::Sure => drop(sure.insert(it.carried.secret)),
            Certainty::Possible if declared.places().any(|it| joins.contains(&start_of(it))) => {}
            Certainty::Possible => drop(possible.entry(it.carried.secret).or_insert(place.clone())),
        }
    }
    possible.retain(|secret, _| !sure.contains(secret));
    possible
}

/// The evaluator does not narrow a fact by the checks that it has passed, as the bound does. So it
/// is no judge of the files that such a fact names.
fn is_picked_by_a_fact(data: &Data, levels: &[LevelTrust], secret: &SecretRef) -> bool {
    let is_fixed = |file: &FileId| data.fixed.iter().any(|it| it.contains(file));
    let file = data.id_of(&secret.file).filter(|it| !is_fixed(it));
    let readers = file.into_iter().flat_map(|it| data.readers(it));
    let mut variables = readers
        .filter_map(|level| levels.get(level.index))
        .flat_map(|it| &it.variables);
    variables.any(|it| it.is_checked || it.influence.is_open())
}
