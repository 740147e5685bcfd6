//! Questions on stderr, answered at a terminal or through a pipe.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};

use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::sys::signals;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    Nothing,
    Stars,
}

pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// None at the end of the input.
pub(super) fn secret(question: &str, echo: Echo) -> io::Result<Option<Plaintext>> {
    if is_interactive() {
        from_terminal(question, echo).map(Some)
    } else {
        line(question)
    }
}

/// Like OpenSSL, it prefers the terminal even when stdin is a pipe, which may carry the data.
pub(super) fn passphrase(question: &str) -> Option<Plaintext> {
    if File::open("/dev/tty").is_ok() {
        from_terminal(question, Echo::Nothing).ok()
    } else {
        line(question).ok().flatten()
    }
}

/// The end of the input means no, whatever the default.
pub(super) fn confirm(question: &str, default: bool) -> io::Result<bool> {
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

/// Shows the question only once echo is off, so that a fast typist's answer stays hidden.
fn from_terminal(question: &str, echo: Echo) -> io::Result<Plaintext> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
    let terminal = File::open("/dev/tty")?;
    let usual = tcgetattr(&terminal)?;
    let mut silent = usual.clone();
    silent.local_modes.remove(LocalModes::ECHO);
    tcsetattr(&terminal, OptionalActions::Now, &silent)?;
    // rpassword raises SIGINT on Ctrl-C, and would die before echo is back on.
    let _held_back = signals::Deferred::new()?;
    show(question);
    let config = rpassword::ConfigBuilder::new();
    let config = match echo {
        Echo::Nothing => config.password_feedback_hide(),
        Echo::Stars => config.password_feedback_mask('*'),
    };
    let answer = rpassword::read_password_with_config(config.build());
    tcsetattr(&terminal, OptionalActions::Now, &usual)?;
    signals::deliver();
    Ok(answer?.into_bytes().into())
}

/// Reads no further than the line's end, since an editor may want the rest.
fn line(question: &str) -> io::Result<Option<Plaintext>> {
    show(question);
    let mut input = File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?);
    let (mut answer, mut byte) = (None::<Plaintext>, [0]);
    while wait_for(&input)? && input.read(&mut byte)? == 1 {
        let answer = answer.get_or_insert_default();
        if byte == *b"\n" {
            let text = answer.expose();
            answer.truncate(text.strip_suffix(b"\r").unwrap_or(text).len());
            break;
        }
        if answer.expose().len() as u64 >= limits::KEY_FILE_BYTES {
            return Err(io::Error::other(
                "the answer is longer than the limit of 1 MiB",
            ));
        }
        answer.push(&byte);
    }
    if !is_interactive() || answer.is_none() {
        show("\n");
    }
    Ok(answer)
}

/// False if a signal comes first. A plain read would sit through one that is held back.
fn wait_for(input: &File) -> io::Result<bool> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let interval = Timespec {
        tv_sec: 0,
        tv_nsec: 100_000_000,
    };
    while !signals::is_pending() {
        match poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&interval)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
    Ok(false)
}

fn show(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
