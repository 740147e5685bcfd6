//! `eyaml lookup`, and the evaluation of Puppet code.

mod corners;
mod generated;
mod lookup;
pub(crate) mod oracle;
