//! Tests of the real binary. They need the oracles that scripts/test installs.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compat;
mod daily;
mod history;
mod review;
mod robustness;
mod rotation;
#[path = "../support/mod.rs"]
mod support;
mod trust;
