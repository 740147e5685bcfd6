//! `eyaml audit`, apart from the analysis of trust.

mod ignores;
mod layouts;
mod reports;
mod rules;
mod snapshots;
mod untrusted;
