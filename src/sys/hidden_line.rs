//! Has rpassword edit a line of keystrokes.
//!
//! rpassword drops control characters without a word, so each reaches it as a stand-in, which
//! can be erased like any other character. It is never given the terminal, since it would turn
//! echo on again before the rest of a paste is read.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};

use rpassword::ConfigBuilder;

use super::terminal::{self, Echo, PASTE_GAP};
use crate::base::secret::{Plaintext, Text};

// Unicode keeps these noncharacters for a program's own use.
const TAB: char = '\u{FDD0}';
const CONTROL: char = '\u{FDD1}';
const NOT_TEXT: char = '\u{FDD2}';

const ESCAPE: u8 = 0x1B;

/// Reads keys up to Enter; None on Ctrl-D.
pub(super) fn read(terminal: &File, echo: Echo) -> io::Result<Option<Plaintext>> {
    let keystrokes = Keystrokes {
        terminal: terminal.try_clone()?,
        stars: (echo == Echo::Stars).then(Stars::default),
        count: 0,
        unfinished: Plaintext::default(),
        ready: VecDeque::new(),
    };
    let line = match edit(keystrokes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        other => Text::from(other?),
    };
    if line.contains(NOT_TEXT) {
        Err(io::Error::other("the answer is not UTF-8 text"))
    } else if line.contains(CONTROL) {
        Err(io::Error::other("the answer holds a control character"))
    } else {
        Ok(Some(line.replace(TAB, "\t").into_bytes().into()))
    }
}

fn edit(keys: impl Read + 'static) -> io::Result<String> {
    let config = ConfigBuilder::new().input_reader(keys).output_discard();
    rpassword::read_password_with_config(config.build())
}

/// The terminal's keys, as rpassword should see them. Reading fails on a signal.
struct Keystrokes {
    terminal: File,
    stars: Option<Stars>,
    count: usize,
    /// The first bytes of a character. rpassword would take even Enter for the rest of it.
    unfinished: Plaintext,
    ready: VecDeque<u8>,
}

impl Read for Keystrokes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            self.take_byte()?;
        }
        self.ready.read(buffer)
    }
}

impl Keystrokes {
    fn next_byte(&mut self) -> io::Result<u8> {
        terminal::check_length(self.count)?;
        self.count += 1;
        terminal::next_byte(&self.terminal)?.ok_or(io::Error::other("the prompt was interrupted"))
    }

    fn take_byte(&mut self) -> io::Result<()> {
        let byte = self.next_byte()?;
        if byte.is_ascii() && !self.unfinished.expose().is_empty() {
            self.pass(NOT_TEXT)?;
        }
        if byte == ESCAPE && terminal::is_ready(&self.terminal, PASTE_GAP)? {
            return self.skip_sequence();
        }
        self.unfinished.push(&[byte]);
        let key = match str::from_utf8(self.unfinished.expose()) {
            Err(error) if error.error_len().is_none() => return Ok(()),
            text => text.ok().and_then(|it| it.chars().next()),
        };
        self.pass(key.map_or(NOT_TEXT, stand_in))
    }

    /// An arrow key, or a mark round a paste: `[` or `O`, then all up to a final byte. After any
    /// other escape, rpassword would drop a character.
    fn skip_sequence(&mut self) -> io::Result<()> {
        let mut byte = self.next_byte()?;
        if let b'[' | b'O' = byte {
            byte = self.next_byte()?;
            // The Linux console sends `[[A` for F1, and rxvt `[2$` for Shift-Insert.
            while matches!(byte, b' '..=b'?' | b'[') && byte != b'$' {
                byte = self.next_byte()?;
            }
            if let b'@'..=b'~' | b'$' = byte {
                return Ok(());
            }
        }
        self.pass(CONTROL)?;
        match byte {
            b'\r' | b'\n' => self.pass(byte.into()),
            _ => Ok(()),
        }
    }

    fn pass(&mut self, key: char) -> io::Result<()> {
        self.unfinished.truncate(0);
        self.ready.extend(key.encode_utf8(&mut [0; 4]).bytes());
        self.stars.as_mut().map_or(Ok(()), |it| it.follow(key))
    }
}

fn stand_in(key: char) -> char {
    match key {
        '\t' => TAB,
        '\r' | '\n' | '\x04' => key,
        _ if erases(key) => key,
        TAB | CONTROL | NOT_TEXT => CONTROL,
        _ if key.is_control() => CONTROL,
        _ => key,
    }
}

/// Backspace, Delete, Ctrl-U or Ctrl-W.
fn erases(key: char) -> bool {
    matches!(key, '\x08' | '\x7F' | '\x15' | '\x17')
}

/// rpassword draws stars only on a terminal that it opened itself.
#[derive(Default)]
struct Stars {
    /// The line with all but its spaces masked, which is enough to ask rpassword what a key erases.
    shape: String,
}

impl Stars {
    fn follow(&mut self, key: char) -> io::Result<()> {
        if erases(key) {
            let left = edit(io::Cursor::new(format!("{}{key}\n", self.shape)))?;
            let erased = self.shape.chars().skip(left.chars().count()).count();
            terminal::show(&"\x08 \x08".repeat(erased));
            self.shape = left;
        } else if !key.is_control() {
            self.shape.push(if key.is_whitespace() { key } else { '*' });
            terminal::show("*");
        }
        Ok(())
    }
}
