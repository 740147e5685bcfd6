//! hiera-eyaml's commands: the same bytes out, and none of its faults.

mod config;
mod createkeys;
mod decrypt;
mod edit;
mod edit_safety;
mod encrypt;
mod keys;
mod properties;

/// All that a command shows when it runs on a terminal.
fn screen(sandbox: &crate::support::Sandbox, arguments: &[&str]) -> String {
    let mut session = crate::support::Sandbox::on_terminal(sandbox.eyaml(arguments));
    session.exp_eof().unwrap()
}
