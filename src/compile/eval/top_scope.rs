//! The variables that top scope has before any code runs.
//!
//! For `web1.example.com`, `$trusted['hostname']` is `web1`, and `$trusted['external']` is unknown.

use crate::base::key_path::KeyPath;
use crate::base::value::{self as base, Map};
use crate::compile::data;
use crate::compile::node::{Node, Others};
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::value::{Shape, Value};

pub(super) fn facts(node: &Node) -> Value {
    open_hash(&node.facts, node.other_facts)
        .with_facts(&Facts::whole(KeyPath::default()), Say::Whole)
}

/// A classifier's variables, and then Puppet's own, which win.
pub(super) fn variables<'n>(
    node: &'n Node,
    facts: &Value,
) -> impl Iterator<Item = (String, Value)> + use<'n> {
    let unknown = |shape| Value::unknown(shape, Origin::default());
    let environment = Value::from(node.environment.as_str());
    let (hostname, domain) = match node.certname.split_once('.') {
        Some((hostname, domain)) => (hostname, domain.into()),
        None => (node.certname.as_str(), Value::default()),
    };
    let of_name = |known: Value| match node.is_anonymous {
        true => Value::unknown_text(Origin::default()),
        false => known,
    };
    let trusted = [
        ("authenticated", "remote".into()),
        ("certname", of_name(node.certname.as_str().into())),
        (
            "extensions",
            open_hash(&node.extensions, node.other_extensions),
        ),
        ("hostname", of_name(hostname.into())),
        ("domain", of_name(domain)),
        ("external", unknown(Shape::Hash)),
    ];
    let server = Map::from([("environment".into(), node.environment.as_str().into())]);
    let reserved = [
        ("environment", environment),
        ("facts", facts.clone()),
        (
            "trusted",
            Value::hash(trusted.map(|(name, value)| (name.into(), value))),
        ),
        ("server_facts", open_hash(&server, Others::Unknown)),
        ("module_name", "".into()),
        ("title", "main".into()),
        ("name", "main".into()),
    ];
    let given = node
        .variables
        .iter()
        .map(|(name, value)| (name.interpolated_text().to_string(), data::plain(value)));
    let unsaid = node
        .unknown_variables
        .iter()
        .map(move |name| (name.clone(), unknown(Shape::Any)));
    unsaid
        .chain(given)
        .chain(reserved.map(|(name, value)| (name.to_owned(), value)))
}

/// A hash of what is given, which may have any other entry if the others are unknown.
fn open_hash(given: &Map, others: Others) -> Value {
    let unknown = || Value::unknown(Shape::Any, Origin::default());
    let rest = (others == Others::Unknown).then(|| (unknown(), unknown()));
    let entry =
        |(name, value): (&base::Value, &base::Value)| (data::plain(name), data::plain(value));
    Value::hash(rest.into_iter().chain(given.iter().map(entry)))
}
