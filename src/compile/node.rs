//! What a compilation starts from.
//!
//! `Node::new("web1.example.com")` is a node in `production` that sends no facts, has no
//! certificate extensions, and gets nothing from a classifier.

use std::collections::BTreeMap;

use crate::base::value::Map;

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) certname: String,
    /// The certname only picks the node block, and code and Hiera see an unknown one.
    pub(crate) is_anonymous: bool,
    /// The certificate's extensions, by short name.
    pub(crate) extensions: Map,
    pub(crate) other_extensions: Others,
    pub(crate) facts: Map,
    /// This applies to whole facts. A fact that is given has just the parts that it is given.
    pub(crate) other_facts: Others,
    pub(crate) environment: String,
    /// The classes that a classifier assigns, each with its parameters.
    pub(crate) classes: Vec<(String, Map)>,
    /// The top-scope variables that a classifier sets.
    pub(crate) variables: Map,
    /// The names of those that it sets to a value which we don't know.
    pub(crate) unknown_variables: Vec<String>,
}

/// What to assume of the facts or extensions that are not given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Others {
    #[default]
    Absent,
    Unknown,
}

impl Node {
    pub(crate) fn new(certname: &str) -> Self {
        Self {
            certname: certname.into(),
            environment: "production".into(),
            ..Self::default()
        }
    }

    pub(crate) fn extension_texts(&self) -> BTreeMap<String, String> {
        let pairs = self.extensions.iter().filter_map(|(name, value)| {
            Some((name.as_str()?.to_owned(), value.scalar_text()?.to_string()))
        });
        pairs.collect()
    }
}

/// What is wanted of a compilation besides the catalog.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Keys to look up from node scope once the code has run. See [`super::Catalog::probes`].
    pub(crate) probes: Vec<String>,
    /// A top-level key whose scope is wanted. See [`super::Catalog::scope`].
    pub(crate) scope_of: Option<String>,
    /// Evaluate the main manifest and the node block, but enter no class or defined type.
    pub(crate) main_only: bool,
}
