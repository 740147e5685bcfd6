//! The implementation of the `eyaml` program. Its interface is the command line; see the README.

mod audit;
mod cli;
mod console;
mod discovery;
mod edit;
mod failures;
mod fs;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gpg;
mod hiera;
mod history;
mod inventory;
mod keyring;
mod lenient_base64;
mod limits;
mod pkcs7;
mod platform;
mod printable;
mod puppet;
mod recrypt;
mod ruby_regex;
mod secret;
mod signals;
mod source;
mod token;
mod value;
mod yaml;

/// Runs the program with this process's arguments, and returns its exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
