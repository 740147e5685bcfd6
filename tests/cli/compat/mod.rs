//! hiera-eyaml's commands: the same bytes out, and none of its faults.

mod config;
mod createkeys;
mod decrypt;
mod edit;
mod edit_safety;
mod encrypt;
mod keys;
mod properties;
