//! A pseudo-terminal, for what happens only when a person is typing.

use std::process::Command;

use rexpect::session::PtySession;

use super::Sandbox;

impl Sandbox {
    /// The wait is long because it bounds only a failing test.
    pub(crate) fn on_terminal(mut command: Command) -> PtySession {
        command.env("TERM", "xterm");
        rexpect::session::spawn_command(command, Some(120_000)).unwrap()
    }
}
