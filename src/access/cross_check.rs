//! Holds the bound's "safe" against the evaluator, which shares none of its reasoning.
//!
//! Each node that the repository implies is compiled twice: with unknown facts, and with ordinary
//! ones. If only the first leaves it in doubt whether the node gets a secret, facts have a say.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::data::Data;
use super::node::Node;
use super::{LevelTrust, grants};
use crate::compile::{self, Catalog, Certainty, Code, Others, Place};
use crate::hiera::SecretRef;

/// Each secret in doubt, with a place where it may enter a catalog.
pub(super) fn doubts(
    code: &Code,
    data: &Data,
    levels: &[LevelTrust],
) -> BTreeMap<SecretRef, Place> {
    let of_node = |node: &compile::Node| {
        let mut doubts = in_doubt(&code.compile(node));
        doubts.retain(|secret, _| !is_picked_by_a_fact(data, levels, secret));
        if !doubts.is_empty() {
            let mut ordinary = node.clone();
            ordinary.facts = Node::default().ordinary_facts();
            ordinary.facts.extend(node.facts.clone());
            ordinary.other_facts = Others::Absent;
            let anyway = in_doubt(&code.compile(&ordinary));
            doubts.retain(|secret, _| !anyway.contains_key(secret));
        }
        doubts
    };
    let nodes = grants::sample_nodes(data.project, code);
    let each: Vec<_> = nodes.par_iter().map(of_node).collect();
    each.into_iter().flatten().collect()
}

fn in_doubt(catalog: &Catalog) -> BTreeMap<SecretRef, Place> {
    let (mut possible, mut sure) = (BTreeMap::new(), HashSet::new());
    let mut seen = HashMap::new();
    for it in catalog.uses().filter(|it| !it.carried.is_redacted()) {
        // What is declared on several ways may be on all of them, which the bound can tell.
        let first = seen.entry((it.carried.secret.clone(), it.resource.name()));
        if !std::ptr::eq(*first.or_insert(it.resource), it.resource) {
            sure.insert(it.carried.secret.clone());
        }
        let declared = &it.resource.declared;
        let set = it.attribute.map(|it| &it.place).filter(|it| it.is_own);
        let place = set.or(declared.own_place()).unwrap_or(declared.place());
        match it.carried.certainty {
            Certainty::Sure => drop(sure.insert(it.carried.secret)),
            Certainty::Possible => drop(possible.entry(it.carried.secret).or_insert(place.clone())),
        }
    }
    possible.retain(|secret, _| !sure.contains(secret));
    possible
}

/// The evaluator does not narrow a fact by the checks that it has passed, as the bound does. So it
/// is no judge of the files that such a fact names.
fn is_picked_by_a_fact(data: &Data, levels: &[LevelTrust], secret: &SecretRef) -> bool {
    let readers = data
        .id_of(&secret.file)
        .into_iter()
        .flat_map(|it| data.readers(it));
    let mut variables = readers
        .filter_map(|level| levels.get(level.index))
        .flat_map(|it| &it.variables);
    variables.any(|it| it.is_checked || it.influence.is_open())
}
