//! The places that secrets reach, gathered from every node's catalog.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::file_mode::{Files, OpenFile};
use crate::compile::{Carried, Catalog, Certainty, Chain, Form, Place, Presence, Resource, Use};
use crate::hiera::SecretRef;

/// One secret in one attribute, title or logging call.
#[derive(Clone, Debug)]
pub(crate) struct Flow {
    pub(crate) carried: Carried,
    pub(crate) sink: Sink,
    /// The attribute or the call, which may be in an installed module.
    pub(crate) place: Place,
    /// The declarations that led there.
    pub(crate) chain: Chain,
}

#[derive(Clone, Debug)]
pub(crate) enum Sink {
    Resource {
        type_name: Arc<str>,
        /// `Exec[backup]`, on the first node that has it.
        name: String,
        /// None for the title.
        attribute: Option<Arc<str>>,
        presence: Presence,
        /// The file that the attribute is written to, if every user of the node can read it.
        open_file: Option<OpenFile>,
    },
    /// `notice`, `fail` or the like.
    Log { function: Arc<str> },
}

impl Flow {
    /// The nearest place that the repository's authors can change.
    pub(crate) fn own_place(&self) -> Option<&Place> {
        if self.place.is_own {
            return Some(&self.place);
        }
        self.chain.own_place()
    }

    pub(super) fn is_failure(&self) -> bool {
        matches!(&self.sink, Sink::Log { function } if **function == *"fail")
    }

    fn identity(&self) -> Identity {
        let kind = match &self.sink {
            Sink::Resource {
                attribute,
                presence,
                open_file,
                ..
            } => (
                attribute.clone(),
                *presence == Presence::Exported,
                open_file.is_some(),
            ),
            Sink::Log { .. } => (None, false, false),
        };
        Identity {
            secret: self.carried.secret.clone(),
            own_place: self.own_place().cloned(),
            place: self.place.clone(),
            form: (self.carried.form.clone(), self.carried.is_sensitive),
            kind,
        }
    }
}

/// Flows that are equal in these differ only in their node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    secret: SecretRef,
    own_place: Option<Place>,
    place: Place,
    form: (Form, bool),
    kind: (Option<Arc<str>>, bool, bool),
}

#[derive(Default)]
pub(super) struct Flows(Mutex<BTreeMap<Identity, Flow>>);

impl Flows {
    pub(super) fn add(&self, catalog: &Catalog) {
        let found = Vec::from_iter(in_resources(catalog).into_iter().chain(in_logs(catalog)));
        let mut flows = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for flow in found {
            let identity = flow.identity();
            // Nodes finish in any order, and the report must not depend on it.
            if flows
                .get(&identity)
                .is_none_or(|known| rank(&flow) < rank(known))
            {
                flows.insert(identity, flow);
            }
        }
    }

    pub(super) fn into_sorted(self) -> Vec<Flow> {
        let flows = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        flows.into_values().collect()
    }
}

fn rank(flow: &Flow) -> (bool, Option<&str>, usize) {
    let name = match &flow.sink {
        Sink::Resource { name, .. } => Some(name.as_str()),
        Sink::Log { .. } => None,
    };
    (
        flow.carried.certainty == Certainty::Possible,
        name,
        flow.carried.trail.len(),
    )
}

fn in_resources(catalog: &Catalog) -> Vec<Flow> {
    let files = Files::of(catalog);
    let resources = catalog
        .resources
        .iter()
        .filter(|it| it.presence != Presence::Virtual);
    let flows = resources.flat_map(uses_and_redactions).map(|used| {
        let resource = used.resource;
        let sink = Sink::Resource {
            type_name: resource.type_name.clone(),
            name: resource.name(),
            attribute: used.attribute.map(|it| it.name.clone()),
            presence: resource.presence,
            open_file: used
                .attribute
                .and_then(|it| files.open_file(resource, &it.name)),
        };
        Flow {
            place: used
                .attribute
                .map_or(resource.declared.place(), |it| &it.place)
                .clone(),
            chain: resource.declared.clone(),
            carried: used.carried,
            sink,
        }
    });
    flows.collect()
}

fn uses_and_redactions(resource: &Resource) -> Vec<Use<'_>> {
    let mut uses = resource.uses();
    let attributes = resource.attributes.iter().map(|it| (Some(it), &it.value));
    for (attribute, value) in attributes.chain([(None, &resource.title)]) {
        uses.extend(value.redactions().into_iter().map(|carried| Use {
            resource,
            attribute,
            carried,
        }));
    }
    uses
}

fn in_logs(catalog: &Catalog) -> impl Iterator<Item = Flow> {
    catalog.logs.iter().flat_map(|log| {
        let secrets = log.arguments.iter().flat_map(|argument| argument.secrets());
        secrets.map(|carried| Flow {
            carried,
            sink: Sink::Log {
                function: log.function.clone(),
            },
            place: log.at.place().clone(),
            chain: log.at.clone(),
        })
    })
}
