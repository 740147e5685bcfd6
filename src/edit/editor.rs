//! Finds the user's editor and runs it.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::sys::signals::Keyboard;

pub(super) struct Editor {
    words: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum EditorError {
    #[error("found no editor\nhelp: set EDITOR, for example to `nano` or `code --wait`")]
    NotSet,
    #[error("Editor did not exit successfully: cannot run {0}: {1}\nhelp: check EDITOR")]
    Start(String, io::Error),
}

impl Editor {
    pub(super) fn find() -> Result<Self, EditorError> {
        let words = match std::env::var_os("EDITOR")
            .filter(|value| !value.as_bytes().trim_ascii().is_empty())
        {
            Some(value) => split(value.as_bytes().trim_ascii()),
            None => {
                let usual = ["sensible-editor", "editor", "vim", "vi"]
                    .map(|name| Path::new("/usr/bin").join(name));
                vec![
                    usual
                        .into_iter()
                        .find(|path| path.is_file())
                        .ok_or(EditorError::NotSet)?
                        .into(),
                ]
            }
        };
        Ok(Self { words })
    }

    /// A signal to us ends the editor too, so that it can't write the buffer again.
    pub(super) fn run(&self, buffer: &Path) -> Result<ExitStatus, EditorError> {
        let (program, arguments) = self.words.split_first().ok_or(EditorError::NotSet)?;
        let failed = |cause| EditorError::Start(program.display().to_string(), cause);
        let mut keyboard = Keyboard::new().map_err(failed)?;
        let start = |command: &mut Command| command.args(arguments).arg(buffer).spawn();
        let mut child = match start(&mut Command::new(program)) {
            // A script with no `#!` line, which a shell would run.
            Err(error)
                if error.raw_os_error() == Some(rustix::io::Errno::NOEXEC.raw_os_error()) =>
            {
                start(Command::new("/bin/sh").arg(program))
            }
            started => started,
        }
        .map_err(failed)?;
        if let Some(status) =
            wait_until(&mut child, || keyboard.is_other_pending()).map_err(failed)?
        {
            return Ok(status);
        }
        let _ = kill_process(Pid::from_child(&child), Signal::TERM);
        let deadline = Instant::now() + Duration::from_secs(2);
        let _ = wait_until(&mut child, || Instant::now() > deadline);
        let _ = child.kill();
        child.wait().map_err(failed)
    }
}

fn wait_until(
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

/// The program and its arguments. A path may have bare spaces, as hiera-eyaml allows.
fn split(setting: &[u8]) -> Vec<OsString> {
    let word = |bytes: &[u8]| OsString::from_vec(bytes.to_vec());
    let spaces = setting
        .iter()
        .enumerate()
        .filter(|(_, byte)| **byte == b' ')
        .map(|(at, _)| at);
    let is_program = |&end: &usize| is_executable(&PathBuf::from(word(&setting[..end])));
    let end = spaces
        .chain([setting.len()])
        .rev()
        .find(is_program)
        .unwrap_or(0);
    let (program, rest) = setting.split_at(end);
    let mut words = Vec::from_iter((end > 0).then(|| word(program)));

    let sets_a_variable = end == 0
        && rest
            .split(|&byte| byte == b' ')
            .next()
            .is_some_and(|first| first.contains(&b'='));
    let needs_a_shell = sets_a_variable || rest.iter().any(|byte| b"$~`;|&<>".contains(byte));
    match shlex::bytes::split(rest).filter(|_| !needs_a_shell) {
        Some(arguments) => words.extend(arguments.into_iter().map(OsString::from_vec)),
        None => {
            let quoted = shlex::bytes::try_quote(program)
                .ok()
                .filter(|_| end > 0)
                .unwrap_or_default();
            let script = OsString::from_vec([&quoted, rest, b" \"$@\""].concat());
            words = vec!["/bin/sh".into(), "-c".into(), script, "sh".into()];
        }
    }
    words
}

/// A bare name is sought on the PATH, never in the current folder, which may be anyone's.
fn is_executable(path: &Path) -> bool {
    let runs = |path: &Path| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    if path.as_os_str().as_bytes().contains(&b'/') {
        return runs(path);
    }
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| runs(&folder.join(path)))
}
