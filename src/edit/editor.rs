//! Finds the user's editor and runs it.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use crate::base::diagnostic::Diagnostic;
use crate::sys::{bytes, platform, process};

pub(super) struct Editor {
    words: Vec<OsString>,
}

/// Editors that open a window and return at once, and the flags that make each wait.
const WAIT_FLAGS: [(&[&str], &[&str]); 4] = [
    (
        &[
            "atom",
            "bbedit",
            "code",
            "code-insiders",
            "code-oss",
            "codium",
            "cursor",
            "gedit",
            "idea",
            "mate",
            "pulsar",
            "rubymine",
            "subl",
            "sublime_text",
            "zed",
        ],
        &["--wait", "-w"],
    ),
    (&["gvim", "mvim"], &["-f", "--nofork"]),
    (&["kate"], &["--block", "-b"]),
    (&["open"], &["-W", "--wait-apps"]),
];

impl Editor {
    pub(super) fn find() -> Result<Self, Diagnostic> {
        let mut words = match std::env::var_os("EDITOR")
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
                        .ok_or_else(not_set)?
                        .into(),
                ]
            }
        };
        words.extend(missing_wait_flag(&words).map(OsString::from));
        Ok(Self { words })
    }

    /// A signal to us ends the editor too, so that it can't write the buffer again.
    pub(super) fn run(&self, buffer: &Path) -> Result<ExitStatus, Diagnostic> {
        let (program, arguments) = self.words.split_first().ok_or_else(not_set)?;
        let arguments = [arguments, &[buffer.into()]].concat();
        process::run_in_foreground(program, &arguments).map_err(|cause| {
            let program = program.display();
            Diagnostic::new(format!(
                "Editor did not exit successfully: cannot run {program}: {cause}"
            ))
            .help("check EDITOR")
        })
    }
}

fn not_set() -> Diagnostic {
    Diagnostic::new("found no editor").help("set EDITOR, for example to `nano` or `code --wait`")
}

fn missing_wait_flag(words: &[OsString]) -> Option<&'static str> {
    let name = Path::new(words.first()?).file_name()?.to_str()?;
    let (_, flags) = WAIT_FLAGS.iter().find(|(names, _)| names.contains(&name))?;
    // On Linux, `open` is another program.
    if name == "open" && !platform::IS_MACOS
        || words
            .iter()
            .any(|word| flags.iter().any(|flag| word == flag))
    {
        return None;
    }
    flags.first().copied()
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
