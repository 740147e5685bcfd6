//! `eyaml audit`, apart from the analysis of trust.

mod advice;
mod base;
mod clear_text;
mod ignores;
mod keys;
mod layouts;
mod reports;
mod rules;
mod snapshots;
mod untrusted;
