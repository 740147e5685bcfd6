//! hiera-eyaml's commands: the same bytes out, and none of its faults.

mod decrypt;
mod edit;
mod encrypt;
