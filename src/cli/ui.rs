//! All printing: results to stdout, everything else to stderr.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::prompt;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::printable::printable;
use crate::base::secret::Plaintext;
use crate::sys::platform;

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

/// The coloured word that starts a message.
#[derive(Clone, Copy)]
struct Label(&'static str, Style);

const ERROR: Label = Label("error", AnsiColor::Red.on_default().bold());
const WARNING: Label = Label("warning", AnsiColor::Yellow.on_default().bold());
const HELP: Label = Label("help", AnsiColor::Cyan.on_default().bold());
const DEBUG: Label = Label("debug", Style::new().dimmed());
const TRACE: Label = Label("trace", Style::new().dimmed());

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

    /// The columns that a result should fit: the terminal's, else `$COLUMNS`.
    pub(super) fn width(&self) -> Option<usize> {
        let variable = || std::env::var("COLUMNS").ok()?.parse().ok();
        platform::stdout_columns()
            .or_else(variable)
            .filter(|&columns| columns > 0)
    }

    pub(super) fn is_verbose(&self) -> bool {
        self.verbosity >= Verbosity::Verbose
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.verbosity >= Verbosity::Trace
    }

    /// Prints the error that ended a command. Any context goes before its message.
    pub(super) fn fail(&self, error: &anyhow::Error) {
        let mut context = String::new();
        for cause in error.chain() {
            if let Some(errors) = cause.downcast_ref::<Diagnostics>() {
                return self.say_all(ERROR, &context, errors);
            }
            if let Some(error) = cause.downcast_ref::<Diagnostic>() {
                return self.say_all(ERROR, &context, &error.clone().into());
            }
            context += &format!("{cause}: ");
        }
        self.report(&Diagnostic::new(format!("{error:#}")).into());
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn without_bar<T>(&self, act: impl FnOnce() -> T) -> T {
        let bar = self.bar().clone();
        match bar {
            Some(bar) => bar.suspend(act),
            None => act(),
        }
    }

    fn is_new(&self, message: &str) -> bool {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        said.insert(message.into())
    }

    fn say_all(&self, label: Label, context: &str, all: &Diagnostics) {
        let most_places = if self.is_verbose() {
            usize::MAX
        } else {
            Diagnostics::PLACES_SHOWN
        };
        let causes = all.causes(most_places);
        let causes = causes.map(|cause| labelled(Some(label), &format!("{context}{cause}")));
        let help = all.help().map(|help| labelled(Some(HELP), help));
        self.write(&String::from_iter(causes.chain(help)));
    }

    fn write(&self, text: &str) {
        // With stderr gone there is nobody left to tell.
        let _ = self.without_bar(|| anstream::stderr().lock().write_all(text.as_bytes()));
    }
}

impl Console for Ui {
    fn report(&self, errors: &Diagnostics) {
        self.say_all(ERROR, "", errors);
    }

    fn warn_of_all(&self, warnings: &Diagnostics) {
        if !warnings.is_empty() && self.is_new(&warnings.to_string()) {
            self.say_all(WARNING, "", warnings);
        }
    }

    fn advise(&self, advice: &Diagnostic) {
        if io::stderr().is_terminal() {
            self.warn_of(advice);
        }
    }

    fn note(&self, message: &str) {
        if self.verbosity >= Verbosity::Normal {
            self.write(&labelled(None, message));
        }
    }

    fn debug(&self, message: &str) {
        if self.is_verbose() && self.is_new(message) {
            self.write(&labelled(Some(DEBUG), message));
        }
    }

    fn trace(&self, message: &str) {
        if self.is_tracing() {
            self.write(&labelled(Some(TRACE), message));
        }
    }

    fn passphrase(&self, key_name: &str) -> Option<Plaintext> {
        let question = format!("Enter PEM pass phrase for {}: ", printable(key_name));
        self.without_bar(|| prompt::passphrase(&question))
    }

    fn confirm(&self, question: &str, default: bool) -> bool {
        self.without_bar(|| prompt::confirm(question, default).unwrap_or(false))
    }

    fn is_interactive(&self) -> bool {
        prompt::is_interactive()
    }

    fn start_progress(&self, action: &str, steps: usize) {
        self.end_progress();
        if self.verbosity == Verbosity::Quiet {
            return;
        }
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {pos}/{len}, {eta} left");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        // It draws itself only on a terminal.
        let bar = ProgressBar::new(steps as u64)
            .with_style(style.progress_chars("=> "))
            .with_message(action.to_owned())
            .with_finish(indicatif::ProgressFinish::AndClear);
        *self.bar() = Some(bar);
    }

    fn advance(&self, steps: usize) {
        if let Some(bar) = &*self.bar() {
            bar.inc(steps as u64);
        }
    }

    fn end_progress(&self) {
        if let Some(bar) = self.bar().take() {
            bar.finish_and_clear();
        }
    }
}

/// The message as lines that can't drive a terminal.
fn labelled(label: Option<Label>, message: &str) -> String {
    let mut text = match label {
        Some(Label(word, style)) => format!("{style}{word}:{style:#} "),
        None => String::new(),
    };
    for line in message.split('\n') {
        text += &printable(line);
        text.push('\n');
    }
    text
}

/// A reader such as `head` may stop listening, which is no failure.
fn finish(written: io::Result<()>) -> anyhow::Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}
