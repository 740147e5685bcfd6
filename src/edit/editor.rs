//! Finds the user's editor and runs it.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitStatus;

use crate::sys::{bytes, process};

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
            .filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
        {
            Some(value) => split(value.as_encoded_bytes().trim_ascii()),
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
        let arguments = [arguments, &[buffer.into()]].concat();
        process::run_in_foreground(program, &arguments)
            .map_err(|cause| EditorError::Start(program.display().to_string(), cause))
    }
}

/// The program and its arguments. A path may have bare spaces, as hiera-eyaml allows.
fn split(setting: &[u8]) -> Vec<OsString> {
    let spaces = setting
        .iter()
        .enumerate()
        .filter(|(_, byte)| **byte == b' ')
        .map(|(at, _)| at);
    let is_program = |&end: &usize| process::is_program(&bytes::path(&setting[..end]));
    let end = spaces
        .chain([setting.len()])
        .rev()
        .find(is_program)
        .unwrap_or(0);
    let (program, rest) = setting.split_at(end);
    let mut words = Vec::from_iter((end > 0).then(|| bytes::os_string(program)));

    let sets_a_variable = end == 0
        && rest
            .split(|&byte| byte == b' ')
            .next()
            .is_some_and(|first| first.contains(&b'='));
    let needs_a_shell = sets_a_variable || rest.iter().any(|byte| b"$~`;|&<>".contains(byte));
    match shlex::bytes::split(rest).filter(|_| !needs_a_shell) {
        Some(arguments) => words.extend(arguments.iter().map(|word| bytes::os_string(word))),
        None => {
            let quoted = shlex::bytes::try_quote(program)
                .ok()
                .filter(|_| end > 0)
                .unwrap_or_default();
            let script = bytes::os_string(&[&quoted, rest, b" \"$@\""].concat());
            words = vec![process::SHELL.into(), "-c".into(), script, "sh".into()];
        }
    }
    words
}
