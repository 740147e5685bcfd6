//! Tests that need only the binary, git and a shell: `cargo test --test cli`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod compat;
mod daily;
mod evaluator;
mod history;
mod keys;
mod release;
mod review;
mod robustness;
mod rotation;
mod scan;
mod trust;

// Public, since each suite uses only a part of it.
#[path = "../support/mod.rs"]
pub mod support;
