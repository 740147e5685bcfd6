//! The answer as JSON.

use serde::Serialize;

use super::Answer;
use crate::access::grants::changes::Direction;
use crate::access::grants::{Gap, How, Origin, Use};
use crate::hiera::SecretRef;

#[derive(Serialize)]
pub(super) struct Json<'a> {
    schema_version: u32,
    nodes_from: Origin,
    nodes: Vec<Node<'a>>,
    grants: Vec<Grant<'a>>,
    unused: Vec<Secret<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<Change<'a>>>,
    unread: Vec<&'a str>,
}

#[derive(Serialize)]
struct Node<'a> {
    certname: &'a str,
    complete: bool,
    gaps: &'a [Gap],
}

#[derive(Serialize)]
struct Secret<'a> {
    file: &'a str,
    line: usize,
    key: Option<String>,
}

#[derive(Serialize)]
struct Grant<'a> {
    node: &'a str,
    #[serde(flatten)]
    secret: Secret<'a>,
    how: How,
    uses: &'a [Use],
}

#[derive(Serialize)]
struct Change<'a> {
    node: &'a str,
    file: &'a str,
    key: Option<String>,
    change: Direction,
    how: How,
}

fn secret(secret: &SecretRef) -> Secret<'_> {
    Secret {
        file: secret.file.name(),
        line: secret.line(),
        key: secret.key().map(ToString::to_string),
    }
}

pub(super) fn of(answer: &Answer) -> Json<'_> {
    let all = &answer.grants;
    let nodes = all.nodes.iter().map(|node| Node {
        certname: &node.certname,
        complete: node.gaps.is_empty(),
        gaps: &node.gaps,
    });
    let grants = all.nodes.iter().flat_map(|node| {
        node.grants.iter().map(|grant| Grant {
            node: &node.certname,
            secret: secret(&grant.secret),
            how: grant.how,
            uses: &grant.uses,
        })
    });
    let changes = answer.comparison.as_ref().map(|comparison| {
        let changes = comparison.changes.iter().map(|change| Change {
            node: &change.node,
            file: change.secret.file.name(),
            key: secret(&change.secret).key,
            change: change.direction,
            how: change.how,
        });
        changes.collect()
    });
    let unread = all.unread.iter().map(|it| &*it.message);
    Json {
        schema_version: 1,
        nodes_from: all.origin,
        nodes: nodes.collect(),
        grants: grants.collect(),
        unused: all.unused.iter().map(secret).collect(),
        changes,
        unread: unread.chain(answer.unread_in_base()).collect(),
    }
}
