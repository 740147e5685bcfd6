//! Reads answers from the terminal, or from standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use super::signals;
use crate::base::limits;
use crate::base::secret::Plaintext;

const TERMINAL: &str = "/dev/tty";

/// The lines of a paste come closer together than this, even over a slow link.
const PASTE_GAP: Duration = Duration::from_millis(150);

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

/// Asks for one line without showing it; None on Ctrl-D. A paste of several lines is an error, and is read to
/// its end, since the shell would run the rest and keep it in its history.
pub(crate) fn read_hidden(question: &str, echo: Echo) -> io::Result<Option<Plaintext>> {
    let terminal = File::open(TERMINAL)?;
    let usual = termios::tcgetattr(&terminal)?;
    let mut hidden = usual.clone();
    // The system's own line editor would cut a long line short.
    hidden
        .local_modes
        .remove(LocalModes::ECHO | LocalModes::ICANON);
    hidden.special_codes[SpecialCodeIndex::VMIN] = 1;
    hidden.special_codes[SpecialCodeIndex::VTIME] = 0;

    // Ctrl-C must not end us before echo is back on.
    let _held_back = signals::Deferred::new()?;
    termios::tcsetattr(&terminal, OptionalActions::Now, &hidden)?;
    // The question comes only now, so that a fast typist's answer stays hidden.
    show(question);
    let answer = edit_line(&terminal, &usual, echo);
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

fn edit_line(terminal: &File, keys: &Termios, echo: Echo) -> io::Result<Option<Plaintext>> {
    let is_key = |byte, key| byte != 0 && byte == keys.special_codes[key];
    let (mut line, mut stars) = (Plaintext::default(), 0_usize);
    loop {
        let Some(byte) = next_byte(terminal)? else {
            return Ok(None);
        };
        let text = line.expose();
        let mut length = stars;
        if byte == b'\n' || byte == b'\r' {
            return Ok(Some(line));
        } else if is_key(byte, SpecialCodeIndex::VEOF) {
            if text.is_empty() {
                return Ok(None);
            }
        } else if is_key(byte, SpecialCodeIndex::VERASE) || byte == 0x08 || byte == 0x7f {
            line.truncate(text.iter().rposition(starts_character).unwrap_or(0));
            length = length.saturating_sub(1);
        } else if is_key(byte, SpecialCodeIndex::VKILL) {
            line.truncate(0);
            length = 0;
        } else if is_key(byte, SpecialCodeIndex::VWERASE) {
            let space = text.trim_ascii_end().iter().rposition(|&byte| byte == b' ');
            line.truncate(space.map_or(0, |at| at + 1));
            length = line
                .expose()
                .iter()
                .filter(|byte| starts_character(byte))
                .count();
        } else if byte == 0x1b {
            skip_escape_sequence(terminal)?;
        } else if byte == b'\t' || !byte.is_ascii_control() {
            append(&mut line, byte)?;
            length += usize::from(starts_character(&byte));
        }
        if echo == Echo::Stars {
            show(&"\x08 \x08".repeat(stars.saturating_sub(length)));
            show(&"*".repeat(length.saturating_sub(stars)));
        }
        stars = length;
    }
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

/// An arrow key sends `ESC [ A`, which is no part of the secret.
fn skip_escape_sequence(terminal: &File) -> io::Result<()> {
    if is_ready(terminal, PASTE_GAP)? && matches!(next_byte(terminal)?, Some(b'[' | b'O')) {
        while next_byte(terminal)?.is_some_and(|byte| (0x20..0x40).contains(&byte)) {}
    }
    Ok(())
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
        append(line, byte)?;
    }
    Ok(answer)
}

fn append(line: &mut Plaintext, byte: u8) -> io::Result<()> {
    if line.expose().len() as u64 >= limits::KEY_FILE_BYTES {
        return Err(io::Error::other(
            "the answer is longer than the limit of 1 MiB",
        ));
    }
    line.push(&[byte]);
    Ok(())
}

/// None at the end of the input, or if a signal comes first. A plain read would sit through one
/// that is held back.
fn next_byte(mut input: &File) -> io::Result<Option<u8>> {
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
fn is_ready(input: &File, patience: Duration) -> io::Result<bool> {
    let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&patience)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// macOS can't poll `/dev/tty`, but says how many bytes are waiting there.
#[cfg(target_os = "macos")]
fn is_ready(input: &File, patience: Duration) -> io::Result<bool> {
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
