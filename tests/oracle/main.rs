//! Tests against Ruby, Puppet, gpg and Chromium, which scripts/install-oracles installs.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod compat;
mod daily;
mod evaluator;
mod faults;
mod history;
mod keys;
mod review;
mod robustness;
mod rotation;
mod scan;
mod trust;

// Public, since each suite uses only a part of it.
#[path = "../support/mod.rs"]
pub mod support;
