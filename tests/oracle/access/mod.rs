//! `eyaml access`, and the rules about where secrets go.
