//! Where a command's text comes from: an argument, a file or stdin.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::{App, usage};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::sys::fs;

pub(super) enum Input {
    Prompt,
    Text(Plaintext),
    File(PathBuf),
    Stdin,
    /// A whole data file.
    Eyaml(PathBuf),
}

/// The sources that `encrypt` and `decrypt` share.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Sources {
    /// Take this text
    #[arg(
        short,
        long,
        value_name = "TEXT",
        group = "source",
        allow_hyphen_values = true
    )]
    string: Option<OsString>,
    /// Take the bytes of a file
    #[arg(short, long, value_name = "FILE", group = "source")]
    file: Option<PathBuf>,
    /// Take the bytes of standard input
    #[arg(long, group = "source")]
    stdin: bool,
    #[arg(long, hide = true, overrides_with = "stdin")]
    no_stdin: bool,
}

impl Sources {
    pub(super) fn given(self) -> Option<Input> {
        let text = self
            .string
            .map(|text| Input::Text(text.into_encoded_bytes().into()));
        text.or(self.file.map(Input::File))
            .or(self.stdin.then_some(Input::Stdin))
    }
}

impl Input {
    /// For a command line that gives no source. A config file may.
    pub(super) fn from_config(config: &Config, choices: &str) -> anyhow::Result<Self> {
        let configured = [
            config.flag("password").then_some(Self::Prompt),
            config
                .text("string")
                .map(|text| Self::Text(text.into_bytes().into())),
            config.path("file").map(Self::File),
            config.flag("stdin").then_some(Self::Stdin),
            config.path("eyaml").map(Self::Eyaml),
        ];
        match <[Self; 1]>::try_from(Vec::from_iter(configured.into_iter().flatten())) {
            Ok([only]) => Ok(only),
            Err(_) => Err(usage(
                Diagnostic::new("You must specify a source")
                    .help(format!("give one of {choices}; see --help")),
            )),
        }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Eyaml(path) => Some(path),
            Self::Prompt | Self::Text(_) | Self::Stdin => None,
        }
    }

    /// What to call it in a message.
    pub(super) fn name(&self) -> &Path {
        let unnamed = if matches!(self, Self::Stdin) {
            "(stdin)"
        } else {
            "(text)"
        };
        self.path().unwrap_or(Path::new(unnamed))
    }

    /// None for a prompt, which each command words in its own way.
    pub(super) fn read(&self) -> Result<Option<Plaintext>, fs::Error> {
        Ok(Some(match self {
            Self::Prompt => return Ok(None),
            Self::Text(text) => text.clone(),
            Self::File(path) | Self::Eyaml(path) => fs::read_named(path, limits::FILE_BYTES)?,
            Self::Stdin => fs::read_all(std::io::stdin(), self.name(), limits::FILE_BYTES)?,
        }))
    }

    pub(super) fn mention_shell_history(&self, app: &App) {
        if matches!(self, Self::Text(_)) && std::io::IsTerminal::is_terminal(&std::io::stderr()) {
            app.ui.note(
                "note: a secret given with -s stays in your shell history; -p asks for it instead",
            );
        }
    }
}
