//! Reads answers from the terminal, or from standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

use super::{hidden_line, signals};
use crate::base::limits;
use crate::base::secret::Plaintext;

const TERMINAL: &str = "/dev/tty";

/// The lines of a paste come closer together than this, even over a slow link.
pub(super) const PASTE_GAP: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Echo {
    Nothing,
    Stars,
}

/// Whether we have a terminal, whatever standard input is.
pub(crate) fn exists() -> bool {
    File::open(TERMINAL).is_ok()
}

pub(crate) fn show(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Asks for one line without showing it; None on Ctrl-D. A paste of several lines is an error, and
/// is read to its end, since the shell would run the rest and keep it in its history.
pub(crate) fn read_hidden(question: &str, echo: Echo) -> io::Result<Option<Plaintext>> {
    let terminal = File::open(TERMINAL)?;
    let usual = termios::tcgetattr(&terminal)?;
    let mut hidden = usual.clone();
    hidden
        .local_modes
        .remove(LocalModes::ECHO | LocalModes::ICANON);
    hidden.special_codes[SpecialCodeIndex::VMIN] = 1;
    hidden.special_codes[SpecialCodeIndex::VTIME] = 0;
    // After Ctrl-Z and `fg`, the shell would leave echo on. So suspend is bound to Ctrl-C, which
    // the terminal treats as interrupt.
    hidden.special_codes[SpecialCodeIndex::VSUSP] = hidden.special_codes[SpecialCodeIndex::VINTR];

    // Ctrl-C must not end us before echo is back on.
    let _held_back = signals::Deferred::new()?;
    termios::tcsetattr(&terminal, OptionalActions::Now, &hidden)?;
    // The question comes only now, so that a fast typist's answer stays hidden.
    show(question);
    let answer = hidden_line::read(&terminal, echo);
    let is_paste = discard_rest(&terminal);
    termios::tcsetattr(&terminal, OptionalActions::Now, &usual)?;
    show("\n");
    signals::deliver();
    if is_paste? {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "several lines were pasted, and the prompt takes one",
        ));
    }
    answer
}

/// Reads what follows a line at once, and says whether it was more than white space.
fn discard_rest(terminal: &File) -> io::Result<bool> {
    let mut has_text = false;
    while is_ready(terminal, PASTE_GAP)?
        && let Some(byte) = next_byte(terminal)?
    {
        has_text |= !byte.is_ascii_whitespace() && !byte.is_ascii_control();
    }
    Ok(has_text)
}

/// One line of standard input, and no more, since an editor may want the rest. None at its end.
pub(crate) fn read_line() -> io::Result<Option<Plaintext>> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut answer = None::<Plaintext>;
    while let Some(byte) = next_byte(&input)? {
        let line = answer.get_or_insert_default();
        if byte == b'\n' {
            let text = line.expose();
            line.truncate(text.strip_suffix(b"\r").unwrap_or(text).len());
            break;
        }
        check_length(line.expose().len())?;
        line.push(&[byte]);
    }
    Ok(answer)
}

/// Fails if an answer of this many bytes has no room for another.
pub(super) fn check_length(bytes: usize) -> io::Result<()> {
    if bytes as u64 >= limits::KEY_FILE_BYTES {
        return Err(io::Error::other(
            "the answer is longer than the limit of 1 MiB",
        ));
    }
    Ok(())
}

/// None at the end of the input, or if a signal comes first. A plain read would sit through one
/// that is held back.
pub(super) fn next_byte(mut input: &File) -> io::Result<Option<u8>> {
    while !signals::is_pending() {
        if is_ready(input, Duration::from_millis(100))? {
            let mut byte = [0];
            let count = input.read(&mut byte)?;
            return Ok((count == 1).then_some(byte[0]));
        }
    }
    Ok(None)
}

#[cfg(not(target_os = "macos"))]
pub(super) fn is_ready(input: &File, patience: Duration) -> io::Result<bool> {
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&patience)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// macOS can't poll `/dev/tty`, but says how many bytes are waiting there.
#[cfg(target_os = "macos")]
pub(super) fn is_ready(input: &File, patience: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(patience).map_err(io::Error::other)?;
    let mut polled = [PollFd::new(input, PollFlags::IN)];
    let count = match poll(&mut polled, Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => return Ok(false),
        ready => ready?,
    };
    if !polled[0].revents().contains(PollFlags::NVAL) {
        return Ok(count > 0);
    }
    let deadline = std::time::Instant::now() + patience;
    // A device that can't count, such as /dev/null, never blocks.
    while rustix::io::ioctl_fionread(input) == Ok(0) {
        if std::time::Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}
