//! The recipes in docs/git.md.
