//! The Puppet language: a lexer and a parser for manifests.
