//! The implementation of the `eyaml` program. Its interface is the command line; see the README.

mod access;
mod audit;
mod base;
mod cli;
mod compile;
mod edit;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod git;
mod gpg;
mod hiera;
mod history;
mod keys;
mod method;
mod pkcs7;
mod plugin;
mod project;
mod puppet;
mod recrypt;
mod scan;
mod sys;
mod token;
mod tree;
mod yaml;

/// Runs the program with this process's arguments, and returns its exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
