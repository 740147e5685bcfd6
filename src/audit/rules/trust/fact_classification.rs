//! A fact picks the classes that consume secrets.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::listed;
use crate::access::reach::root_key;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::compile::trace::{Request, Site};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let model = &cx.analysis.model;
    let keys: BTreeSet<_> = cx.repo.secrets().iter().filter_map(root_key).collect();
    let consumers = LazyCell::new(|| {
        let askers = keys
            .iter()
            .flat_map(|key| model.manifests.classes.askers(key));
        askers.collect::<BTreeSet<_>>()
    });
    let mut seen = HashSet::new();
    let finding = |site: &Site| {
        let (Request::Key(names) | Request::Classes(names) | Request::Parameters(names)) =
            site.request;
        let is_a_key = matches!(site.request, Request::Key(_));
        // Inside a class, and round a plain lookup, branching on the operating system is routine.
        let guard = (!site.in_class && !is_a_key).then_some(site.guard);
        let influence = model.joint_influence([names].into_iter().chain(guard));
        if influence.fact.is_none() || !seen.insert((site.place, names)) {
            return None;
        }
        let (message, wanted) = match site.request {
            Request::Key(_) => ("a fact picks which secret is looked up", &keys),
            _ => ("a fact picks classes that consume secrets", &*consumers),
        };
        let picked = model.names_among(names, wanted);
        let file = (!picked.is_empty()).then(|| model.manifests.file(site.place))?;
        let finding = Finding::new(file, site.place.span, message)
            .label(format!("this depends on {}", model.cause(&influence)))
            .note(format!("a node can give itself {}", listed(picked)))
            .help("decide by `$trusted['extensions']['pp_role']`, or by node blocks");
        Some((site.place, finding))
    };
    let sites = model.program.blocks().flat_map(|block| &block.sites);
    let by_place: BTreeMap<_, _> = sites.filter_map(finding).collect();
    by_place.into_values().collect()
}
