//! Questions on stderr, answered at a terminal or through a pipe.

use std::io::{self, IsTerminal};

use crate::base::secret::Plaintext;
pub(super) use crate::sys::terminal::Echo;
use crate::sys::{signals, terminal};

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// None at the end of the input.
pub(super) fn secret(question: &str, echo: Echo) -> io::Result<Option<Plaintext>> {
    if is_interactive() {
        terminal::read_hidden(question, echo)
    } else {
        line(question)
    }
}

/// Like OpenSSL, it prefers the terminal even when stdin is a pipe, which may carry the data.
pub(super) fn passphrase(question: &str) -> Option<Plaintext> {
    if terminal::exists() {
        terminal::read_hidden(question, Echo::Nothing)
            .ok()
            .flatten()
    } else {
        line(question).ok().flatten()
    }
}

/// The end of the input means no, whatever the default.
pub(super) fn confirm(question: &str, default: bool) -> io::Result<bool> {
    if signals::is_pending() {
        return Ok(false);
    }
    let choices = if default { "(Y/n)" } else { "(y/N)" };
    let question = format!("{} {choices}", crate::base::printable::printable(question));
    // dialoguer would sit through a signal that is being held back.
    let answer = if is_interactive() && io::stderr().is_terminal() && !signals::are_held_back() {
        let input = dialoguer::Input::<String>::new()
            .with_prompt(question)
            .allow_empty(true);
        Some(input.interact()?.into_bytes().into())
    } else {
        line(&format!("{question}: "))?
    };
    Ok(answer.is_some_and(|answer| {
        match answer.expose().trim_ascii().to_ascii_lowercase().as_slice() {
            b"" => default,
            word => word == b"y" || word == b"yes",
        }
    }))
}

fn line(question: &str) -> io::Result<Option<Plaintext>> {
    terminal::show(question);
    let answer = terminal::read_line()?;
    if !is_interactive() || answer.is_none() {
        terminal::show("\n");
    }
    Ok(answer)
}
