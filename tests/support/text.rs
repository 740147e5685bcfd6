//! Making and comparing the text of data files.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// The text with each token, however it is wrapped, as `ENC`.
pub fn mask(text: &str) -> String {
    let mut pieces = text.split("ENC[");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |masked, piece| {
        masked + "ENC" + piece.split_once(']').map_or(piece, |(_, rest)| rest)
    })
}

/// The lines of a token in block form.
pub fn folded(token: &str, indent: usize) -> String {
    let lines = token
        .as_bytes()
        .chunks(60)
        .map(|line| str::from_utf8(line).unwrap());
    lines
        .map(|line| format!("{:indent$}{line}\n", ""))
        .collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The same cases on every run.
pub fn seeded<T>(count: usize, strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}
