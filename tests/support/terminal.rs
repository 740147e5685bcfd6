//! A pseudo-terminal, for what happens only when a person is typing.

use std::borrow::BorrowMut;
use std::process::Command;

use rexpect::session::PtySession;

use super::Sandbox;

impl Sandbox {
    /// The wait is long because it bounds only a failing test.
    pub fn on_terminal(mut template: impl BorrowMut<Command>) -> PtySession {
        let template = template.borrow_mut();
        let mut command = Command::new(template.get_program());
        command
            .args(template.get_args())
            .current_dir(template.get_current_dir().unwrap());
        command.env_clear().envs(
            template
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.env("TERM", "xterm");
        rexpect::session::spawn_command(command, Some(120_000)).unwrap()
    }
}
