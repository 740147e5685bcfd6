//! Puppet's evaluation of a repository's code, with no key and without running anything from it.

pub(crate) mod trace;

pub(crate) use trace::lookup_scope::scope_for;
