//! Compiles a node's catalog as Puppet would, with no key and without running any of the
//! repository's Ruby.
//!
//! ```text
//! let code = Code::new(&hiera);                 // parses on demand, and is shared by threads
//! let catalog = code.compile(&Node::new("db1.example.com"));
//! for used in catalog.uses() { ... }            // File[/etc/db] content: db::password, sure
//! ```
//!
//! What can't be computed is an unknown value that carries the secrets and facts it was made
//! from. A branch on an unknown is taken both ways, and what it declares is only possible.

pub(crate) mod builtin;
mod catalog;
mod code;
mod collection;
mod data;
mod eval;
mod exported;
mod limits;
mod logic;
mod lookup_scope;
mod node;
mod origin;
mod pattern;
mod place;
mod query;
mod ruby;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod value;

pub(crate) use catalog::{Catalog, Cause, Extent, Failure, Presence, Resource, Use};
pub(crate) use code::{Code, NodeName, Sought};
pub(crate) use exported::{Collector, Export};
pub(crate) use lookup_scope::LookupScope;
pub(crate) use node::{Node, Options, Others};
pub(crate) use origin::{Carried, Certainty, FactUse, Form, Say, Step};
pub(crate) use pattern::Pattern;
pub(crate) use place::{Chain, Place};
pub(crate) use text::canonical;
pub(crate) use value::{Kind, Value};
