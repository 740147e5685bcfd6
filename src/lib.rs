//! The implementation of the `eyaml` program.

mod audit;
mod fs;
mod hiera;
mod history;
mod inventory;
mod lenient_base64;
mod limits;
mod puppet;
mod secret;
mod source;
mod token;
mod value;
mod yaml;
