//! `eyaml lookup`, and the evaluation of Puppet code.

mod lookup;
mod snapshots;
