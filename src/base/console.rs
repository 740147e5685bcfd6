//! How the lower layers reach the user. The command line implements it; nothing else prints.

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::Plaintext;

/// Messages must hold no plaintext and no key. Each method's default is to say nothing, and to
/// get no answer.
pub(crate) trait Console: Send + Sync {
    /// Errors that don't end the job, such as those before "Edit it again?". Always shown.
    fn report(&self, _errors: &Diagnostics) {}

    /// A warning. Always shown, once.
    fn warn_of(&self, warning: &Diagnostic) {
        self.warn_of_all(&warning.clone().into());
    }

    /// Warnings, of which those with one cause make one message.
    fn warn_of_all(&self, _warnings: &Diagnostics) {}

    /// A warning with no place and no help.
    fn warn(&self, message: &str) {
        self.warn_of(&Diagnostic::new(message));
    }

    /// A warning that is shown only when stderr is a terminal, since an editor that filters its
    /// buffer through `encrypt` pastes stderr into it.
    fn advise(&self, _advice: &Diagnostic) {}

    /// Hidden by `--quiet`.
    fn note(&self, _message: &str) {}

    /// Shown by `--verbose`.
    fn debug(&self, _message: &str) {}

    /// Shown by `--trace`.
    fn trace(&self, _message: &str) {}

    /// Asks for a key's passphrase. None if there is nobody to ask.
    fn passphrase(&self, _key_name: &str) -> Option<Plaintext> {
        None
    }

    /// Asks a yes/no question. Enter gives the default; the end of the input means no.
    fn confirm(&self, _question: &str, _default: bool) -> bool {
        false
    }

    /// Whether a person, and not a pipe, would answer [`Console::confirm`].
    fn is_interactive(&self) -> bool {
        false
    }

    /// Shows a bar for some steps of work, in place of any earlier one.
    fn start_progress(&self, _action: &str, _steps: usize) {}

    /// Moves the bar on. Any thread may call it.
    fn advance(&self, _steps: usize) {}

    /// Takes the bar off the screen.
    fn end_progress(&self) {}
}

/// A console with nobody at it.
pub(crate) struct Silent;

impl Console for Silent {}

/// `1 value`, `2 values`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
