//! All printing: results to stdout, everything else to stderr.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::prompt;
use crate::base::console::Console;
use crate::base::printable::printable;
use crate::base::secret::Plaintext;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
    Trace,
}

pub(super) struct Ui {
    verbosity: Verbosity,
    /// Many files share a key, and a warning about it is worth reading once.
    said: Mutex<HashSet<String>>,
    progress: Mutex<Option<ProgressBar>>,
}

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HELP: Style = AnsiColor::Cyan.on_default().bold();
const QUIET: Style = Style::new().dimmed();

impl Ui {
    pub(super) fn new(verbosity: Verbosity) -> Self {
        Self {
            verbosity,
            said: Mutex::default(),
            progress: Mutex::default(),
        }
    }

    /// Writes a result exactly, but for a last newline on a terminal.
    pub(super) fn output(&self, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
        let (bytes, mut stdout) = (bytes.as_ref(), io::stdout().lock());
        let unfinished = stdout.is_terminal() && bytes.last().is_some_and(|&last| last != b'\n');
        let written = stdout.write_all(bytes);
        finish(written.and_then(|()| stdout.write_all(if unfinished { b"\n" } else { b"" })))
    }

    /// Writes a result that holds colours, which only a terminal gets.
    pub(super) fn output_styled(&self, text: &str) -> anyhow::Result<()> {
        finish(anstream::stdout().lock().write_all(text.as_bytes()))
    }

    /// Writes a JSON result. The caller supplies `schema_version`.
    pub(super) fn output_json(&self, value: &impl serde::Serialize) -> anyhow::Result<()> {
        self.output(serde_json::to_string_pretty(value)? + "\n")
    }

    /// Lines after the first may start with `help: ` or `error: `.
    pub(super) fn error(&self, message: &str) {
        self.say(Some(("error", ERROR)), message);
    }

    /// A bar on stderr, shown only on a terminal. Messages appear above it.
    pub(super) fn progress(&self, action: &str, total: u64) -> ProgressBar {
        if self.verbosity == Verbosity::Quiet {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {pos}/{len}, {eta} left");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total)
            .with_style(style.progress_chars("=> "))
            .with_message(action.to_owned())
            .with_finish(indicatif::ProgressFinish::AndClear);
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.clone());
        bar
    }

    /// Takes the bar off the screen for good.
    pub(super) fn end_progress(&self) {
        if let Some(bar) = self
            .progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            bar.finish_and_clear();
        }
    }

    fn without_bar<T>(&self, act: impl FnOnce() -> T) -> T {
        let bar = self
            .progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        match bar {
            Some(bar) => bar.suspend(act),
            None => act(),
        }
    }

    fn is_new(&self, message: &str) -> bool {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        said.insert(message.into())
    }

    fn say(&self, label: Option<(&str, Style)>, message: &str) {
        let mut text = String::new();
        for (index, line) in message.split('\n').enumerate() {
            let own_label = [("help", HELP), ("error", ERROR)]
                .into_iter()
                .find_map(|label| {
                    Some((Some(label), line.strip_prefix(label.0)?.strip_prefix(": ")?))
                });
            let (label, line) = match index {
                0 => (label, line),
                _ => own_label.unwrap_or((None, line)),
            };
            if let Some((word, style)) = label {
                text += &format!("{style}{word}:{style:#} ");
            }
            text += &printable(line);
            text.push('\n');
        }
        // With stderr gone there is nobody left to tell.
        let _ = self.without_bar(|| anstream::stderr().lock().write_all(text.as_bytes()));
    }
}

impl Console for Ui {
    fn warn(&self, message: &str) {
        if self.is_new(message) {
            self.say(Some(("warning", WARNING)), message);
        }
    }

    fn note(&self, message: &str) {
        if self.verbosity >= Verbosity::Normal {
            self.say(None, message);
        }
    }

    fn debug(&self, message: &str) {
        if self.verbosity >= Verbosity::Verbose && self.is_new(message) {
            self.say(Some(("debug", QUIET)), message);
        }
    }

    fn trace(&self, message: &str) {
        if self.verbosity >= Verbosity::Trace {
            self.say(Some(("trace", QUIET)), message);
        }
    }

    fn passphrase(&self, key_name: &str) -> Option<Plaintext> {
        let question = format!("Enter PEM pass phrase for {}: ", printable(key_name));
        self.without_bar(|| prompt::passphrase(&question))
    }
}

/// A reader such as `head` may stop listening, which is no failure.
fn finish(written: io::Result<()>) -> anyhow::Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}
