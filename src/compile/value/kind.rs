//! What a value is, apart from where it came from.
//!
//! `['a', $password]` is a [`Kind::Array`], whose second child is a [`Kind::Partial`].

use std::sync::Arc;

use super::Value;
use crate::compile::collection::{Entries, Items, Origins, Summary};
use crate::compile::pattern::Pattern;
use crate::compile::types::Type;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Undef,
    Default,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// Text that is known, and so holds no secret.
    String(Arc<str>),
    /// Text with holes where secrets and unknown parts are.
    Partial(Arc<str>),
    Regex(Pattern),
    /// A data type, or a reference such as `File['/etc/motd']`.
    Type(Arc<Type>),
    Array(Items),
    Hash(Entries),
    Sensitive(Items),
    /// The name of a function that the agent calls, and the array of its arguments.
    Deferred(Items),
    /// One of a few values, as after a branch on an unknown.
    OneOf(Items),
    /// The number tells one unknown from another.
    Unknown(Shape, u64),
}

/// What is known of an unknown value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Any,
    /// Neither undef nor false.
    Present,
    Boolean,
    Number,
    Array,
    Hash,
}

impl Kind {
    pub(super) fn children(&self) -> Box<dyn Iterator<Item = &Value> + '_> {
        match self {
            Self::Array(all) | Self::Sensitive(all) | Self::Deferred(all) | Self::OneOf(all) => {
                Box::new(all.iter())
            }
            Self::Hash(entries) => Box::new(entries.iter().flat_map(|(key, value)| [key, value])),
            Self::Type(of) => Box::new(of.arguments.iter()),
            _ => Box::new(std::iter::empty()),
        }
    }

    pub(super) fn inside(&self) -> Summary {
        match self {
            Self::Array(all) | Self::Sensitive(all) | Self::Deferred(all) | Self::OneOf(all) => {
                all.summary()
            }
            Self::Hash(entries) => entries.summary(),
            Self::Type(of) => of.arguments.summary(),
            Self::String(text) | Self::Partial(text) => Summary::leaf(text.len()),
            Self::Regex(pattern) => Summary::leaf(pattern.source().len()),
            _ => Summary::leaf(0),
        }
    }

    /// None if it has no children.
    pub(super) fn origins(&self) -> Option<&Origins> {
        match self {
            Self::Array(all) | Self::Sensitive(all) | Self::Deferred(all) | Self::OneOf(all) => {
                Some(all.origins())
            }
            Self::Hash(entries) => Some(entries.origins()),
            Self::Type(of) => Some(of.arguments.origins()),
            _ => None,
        }
    }
}
