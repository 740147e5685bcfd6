//! A fact picks the classes that consume secrets.

use std::collections::{BTreeSet, HashSet};

use super::listed;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::audit::trust::code::{Request, Site};
use crate::audit::trust::reach::root_key;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let model = &cx.analysis.model;
    let sites = model.program.blocks().flat_map(|block| &block.sites);
    let mut seen = HashSet::new();
    let picked: Vec<_> = sites
        .filter_map(|site| {
            let (Request::Classes(names) | Request::Parameters(names)) = site.request else {
                return None;
            };
            // Inside a class, branching on the operating system is routine.
            let deciding = [Some(names), (!site.in_class).then_some(site.guard)];
            let influence = model.joint_influence(deciding.into_iter().flatten());
            (influence.fact.is_some() && seen.insert(site.place))
                .then_some((site, names, influence))
        })
        .collect();
    if picked.is_empty() {
        return Vec::new();
    }

    let keys: BTreeSet<_> = cx.repo.secrets.iter().filter_map(root_key).collect();
    let askers = keys
        .iter()
        .flat_map(|key| model.manifests.classes.askers(key));
    let consumers: BTreeSet<_> = askers.collect();
    let finding = |(site, names, influence): (&Site, _, _)| {
        let classes = model.names_among(names, &consumers);
        let file = (!classes.is_empty()).then(|| model.manifests.file(site.place))?;
        let finding = Finding::new(
            file,
            site.place.span,
            "a fact picks classes that consume secrets",
        )
        .label(format!("this depends on {}", model.cause(&influence)))
        .note(format!("a node can give itself {}", listed(classes)))
        .help("classify by `$trusted['extensions']['pp_role']`, or by node blocks");
        Some(finding)
    };
    picked.into_iter().filter_map(finding).collect()
}
