//! What nodes hand each other through PuppetDB.
//!
//! If one node has `@@file { '/a': content => $password, tag => 'backup' }`, another that has
//! `File <<| tag == 'backup' |>>` may get the secret. Whether it does depends on what PuppetDB
//! holds that day.

use std::sync::Arc;

use super::catalog::Resource;
use super::place::Place;
use super::query::{Query, is_selected};
use super::value::Value;

/// An exported resource that holds a secret.
#[derive(Debug)]
pub(crate) struct Export {
    pub(crate) resource: Resource,
    pub(super) inherited_tags: Vec<Value>,
}

/// `Type <<| query |>>`.
#[derive(Debug)]
pub(crate) struct Collector {
    pub(super) type_name: Arc<str>,
    pub(super) query: Query,
    pub(crate) place: Place,
}

impl Collector {
    pub(crate) fn may_collect(&self, export: &Export) -> bool {
        let tags = || export.inherited_tags.clone();
        self.type_name == export.resource.type_name
            && is_selected(&export.resource, &tags, &self.query) != Some(false)
    }
}
