//! Runs a program that takes over the terminal, such as an editor.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::fs;
use super::signals::Keyboard;

pub(crate) const SHELL: &str = "/bin/sh";

/// Ctrl-C is left to the program. Any other signal to us ends the program too.
pub(crate) fn run_in_foreground(program: &OsStr, arguments: &[OsString]) -> io::Result<ExitStatus> {
    let mut keyboard = Keyboard::new()?;
    let mut child = match Command::new(program).args(arguments).spawn() {
        // A script with no `#!` line, which a shell would run.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
            Command::new(SHELL).arg(program).args(arguments).spawn()
        }
        started => started,
    }?;
    if let Some(status) = wait_until(&mut child, || keyboard.is_other_pending())? {
        return Ok(status);
    }
    let _ = kill_process(Pid::from_child(&child), Signal::TERM);
    let deadline = Instant::now() + Duration::from_secs(2);
    let _ = wait_until(&mut child, || Instant::now() > deadline);
    let _ = child.kill();
    child.wait()
}

/// None if `give_up` says so before the child ends.
pub(crate) fn wait_until(
    child: &mut Child,
    mut give_up: impl FnMut() -> bool,
) -> io::Result<Option<ExitStatus>> {
    let mut pause = Duration::from_millis(1);
    loop {
        let status = child.try_wait()?;
        if give_up() || status.is_some() {
            return Ok(status);
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

/// A bare name is sought on the PATH, never in the current folder, which may be anyone's.
pub(crate) fn is_program(name: &Path) -> bool {
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return fs::is_executable(name);
    }
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| fs::is_executable(&folder.join(name)))
}
