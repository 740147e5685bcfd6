//! Whether the level that opens a file has the key to its secrets.
//!
//! With no key at hand, this goes by the key paths: a secret is taken to be encrypted for the
//! levels that read its file in honest use. `keys/%{facts.site}.pem` can be made to be any of them.

use super::data;
use super::goal::Goal;
use super::planner::{Planner, few};
use crate::access::data::FileId;
use crate::access::node::Node;
use crate::access::outline::Point;
use crate::hiera::{Level, LevelOption, SecretRef, Template, Variable};
use crate::token::Tag;

const PKCS7_OPTIONS: &[&str] = &[
    "pkcs7_private_key_env_var",
    "pkcs7_b64_private_key_env_var",
    "pkcs7_private_key",
];

/// Nodes for which a level uses the key of a secret. `is_direct` says that the level names its
/// file with honest values.
pub(super) fn fitting(
    planner: &Planner,
    (level, at): (&Level, Point),
    (file, secret): (FileId, &SecretRef),
    is_direct: bool,
    node: &Node,
) -> Vec<Node> {
    let names = match secret.secret().token.method {
        Tag::Pkcs7 => PKCS7_OPTIONS,
        _ => &["gpg_gnupghome"],
    };
    let key_of = |level: &'_ Level| names.iter().find_map(|name| level.option(name)).cloned();
    let is_own = |it: &Level| it.index == level.index;
    let readers = Vec::from_iter(planner.repo.data.readers(file).filter(|it| it.decrypts()));
    if readers.is_empty() || is_direct && readers.iter().any(|it| is_own(it)) {
        return vec![node.clone()];
    }
    let own = key_of(level);
    few(readers
        .into_iter()
        .flat_map(|reader| match (&own, key_of(reader)) {
            (_, None) => vec![node.clone()],
            (Some(own), Some(theirs)) => picking(planner, own, &theirs, at, node),
            (None, _) => Vec::new(),
        }))
}

/// Nodes for which the level's own key path is that of another level.
fn picking(
    planner: &Planner,
    own: &LevelOption,
    theirs: &LevelOption,
    at: Point,
    node: &Node,
) -> Vec<Node> {
    let Some((written, wanted)) = own.value.as_str().zip(theirs.value.as_str()) else {
        return Vec::new();
    };
    let is_the_servers = |it: &Variable| {
        ["environment", "server_facts"].contains(&&*it.name) || it.name.starts_with("settings::")
    };
    if names(written) == names(wanted) && own.variables.iter().all(is_the_servers) {
        return vec![node.clone()];
    }
    match Template::parse(written) {
        Ok(template) if theirs.variables.is_empty() => {
            data::spell(planner, &template, at, &Goal::text(wanted), node)
        }
        _ => Vec::new(),
    }
}

/// The names in a path, with `.` and `..` worked out. A relative path starts at the server's
/// working directory, which is not known, so it keeps any `..` that leads out of there.
fn names(path: &str) -> Vec<&str> {
    let mut names = vec![if path.starts_with('/') { "/" } else { "." }];
    for name in path.split('/').filter(|it| !["", "."].contains(it)) {
        match name {
            ".." if names.len() > 1 && names.last() != Some(&"..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names
}
