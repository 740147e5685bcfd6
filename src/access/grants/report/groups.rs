//! Groups secrets by the nodes that get them, so that each secret is listed once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::audience::{Audiences, Nodes};
use crate::access::grants::changes::{Change, Direction};
use crate::access::grants::{Gap, Grants, How};
use crate::hiera::SecretRef;

/// Stands for the certname in the name of a per-node file.
const CERTNAME: &str = "CERTNAME";

/// Secrets that exactly the same nodes get.
pub(super) struct Group {
    pub(super) audience: String,
    pub(super) files: KeysByFile,
}

pub(super) type KeysByFile = BTreeMap<String, Vec<String>>;

pub(super) fn of_grants(grants: &Grants, how: How) -> Vec<Group> {
    let pairs = grants.nodes.iter().enumerate().flat_map(|(index, node)| {
        let own = node.grants.iter().filter(move |grant| grant.how == how);
        own.map(move |grant| (index, &grant.secret))
    });
    group(grants, pairs)
}

pub(super) fn of_changes(
    grants: &Grants,
    changes: &[Change],
    direction: Direction,
    how: How,
) -> Vec<Group> {
    let index = |certname: &String| {
        grants
            .nodes
            .binary_search_by(|it| it.certname.cmp(certname))
    };
    let wanted = changes
        .iter()
        .filter(|it| (it.direction, it.how) == (direction, how));
    group(
        grants,
        wanted.filter_map(|it| Some((index(&it.node).ok()?, &it.secret))),
    )
}

pub(super) fn by_file(secrets: &[SecretRef]) -> KeysByFile {
    let mut files = KeysByFile::new();
    for secret in secrets {
        let keys = files.entry(secret.file.name().into()).or_default();
        keys.push(secret.key_text());
    }
    files
}

/// Each gap with the nodes that have it, the most widely shared first.
pub(super) fn gaps(grants: &Grants) -> Vec<(&Gap, String)> {
    let mut nodes_by_gap = BTreeMap::<&Gap, Nodes>::new();
    for (index, node) in grants.nodes.iter().enumerate() {
        for gap in &node.gaps {
            nodes_by_gap.entry(gap).or_default().insert(index);
        }
    }
    let mut gaps = Vec::from_iter(nodes_by_gap);
    gaps.sort_by_key(|(_, nodes)| Reverse(nodes.len()));
    let audiences = Audiences::of(&grants.nodes, grants.origin);
    let named = gaps
        .into_iter()
        .map(|(gap, nodes)| (gap, audiences.name(&nodes)));
    named.collect()
}

/// The largest audience comes first.
fn group<'s>(grants: &Grants, pairs: impl Iterator<Item = (usize, &'s SecretRef)>) -> Vec<Group> {
    let certname = |index: usize| grants.nodes.get(index).map_or("", |node| &node.certname);
    let mut by_secret = BTreeMap::<&SecretRef, Nodes>::new();
    for (index, secret) in pairs {
        by_secret.entry(secret).or_default().insert(index);
    }

    // A thousand files such as nodes/web1.eyaml make one line, for nodes/CERTNAME.eyaml.
    let mut by_name = BTreeMap::<(String, String), Nodes>::new();
    for (secret, nodes) in by_secret {
        let file =
            only(&nodes).and_then(|index| per_node_name(secret.file.name(), certname(index)));
        let file = file.unwrap_or_else(|| secret.file.name().into());
        by_name
            .entry((file, secret.key_text()))
            .or_default()
            .extend(nodes);
    }

    let mut by_audience = BTreeMap::<Nodes, KeysByFile>::new();
    for ((mut file, key), nodes) in by_name {
        // A key that only one such file has keeps that file's real name.
        if let Some(index) = only(&nodes) {
            file = file.replace(CERTNAME, certname(index));
        }
        by_audience
            .entry(nodes)
            .or_default()
            .entry(file)
            .or_default()
            .push(key);
    }
    let mut groups = Vec::from_iter(by_audience);
    groups.sort_by_key(|(nodes, _)| Reverse(nodes.len()));
    let audiences = Audiences::of(&grants.nodes, grants.origin);
    let named = groups.into_iter().map(|(nodes, files)| Group {
        audience: audiences.name(&nodes),
        files,
    });
    named.collect()
}

fn only(nodes: &Nodes) -> Option<usize> {
    nodes.first().copied().filter(|_| nodes.len() == 1)
}

/// `nodes/CERTNAME.eyaml` for `nodes/web1.eyaml`. None unless the file or a folder above it is
/// named after the node.
fn per_node_name(file: &str, certname: &str) -> Option<String> {
    if file.contains(CERTNAME) {
        return None;
    }
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let is_own = stem.split('/').any(|name| name == certname);
    is_own.then(|| file.replace(&format!("/{certname}"), &format!("/{CERTNAME}")))
}
