//! `eyaml audit`, apart from the analysis of trust.

mod configs;
mod reports;
