//! Running a command, and asserting on what it did.

use std::io::Write;
use std::process::{Command, Stdio};

pub trait Run {
    /// With empty input.
    fn run(&mut self) -> Output {
        self.feed("")
    }

    fn feed(&mut self, input: impl AsRef<[u8]>) -> Output;
}

impl Run for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Output {
        let piped = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap_or_else(|error| {
            panic!(
                "cannot run {:?}: {error}; scripts/test installs the oracles",
                self.get_program()
            )
        });
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Output {
            command: format!(
                "{:?} {:?}",
                self.get_program(),
                Vec::from_iter(self.get_args())
            ),
            code: output.status.code(),
            stdout_bytes: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

pub struct Output {
    command: String,
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout_bytes: Vec<u8>,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}: {self}");
        self
    }

    /// Asserts that stdout holds the text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout().contains(text),
            "stdout lacks {text:?}: {self}"
        );
        self
    }

    /// Asserts that neither stream holds the text.
    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(
            !self.stdout().contains(text) && !self.stderr.contains(text),
            "{text:?} shows: {self}"
        );
        self
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout_bytes).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.stdout_bytes).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            command,
            code,
            stderr,
            ..
        } = self;
        write!(
            f,
            "{command} ended with {code:?}\n--- stdout\n{:.4000}\n--- stderr\n{stderr:.4000}",
            self.stdout()
        )
    }
}
