//! The implementation of the `eyaml` program.

mod audit;
mod hiera;
mod history;
mod limits;
mod puppet;
mod secret;
mod source;
