//! A file's text with byte spans into it. The only way to change it is to splice spans.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use zeroize::Zeroizing;

pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub(crate) fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The bytes under the span, or none if it lies outside them.
    pub(crate) fn of(self, bytes: &[u8]) -> &[u8] {
        bytes.get(self.range()).unwrap_or_default()
    }
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

/// How a file is stored. Puppet reads only the first form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// UTF-8, or any other superset of ASCII, kept as it is.
    #[default]
    Bytes,
    Utf16 {
        big_endian: bool,
    },
}

/// A file's path and text. UTF-16 is held as UTF-8 and restored by [`Source::encode`].
#[derive(Clone, Default)]
pub(crate) struct Source {
    path: PathBuf,
    /// An editor's buffer is a source too, with secrets in clear.
    bytes: Zeroizing<Vec<u8>>,
    encoding: Encoding,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub(crate) fn new(path: impl Into<PathBuf>, stored: Vec<u8>) -> Self {
        let (bytes, encoding) = decode_utf16(&stored).unwrap_or((stored, Encoding::Bytes));
        Self {
            path: path.into(),
            bytes: bytes.into(),
            encoding,
            line_starts: OnceLock::new(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where the text starts, after any byte-order mark.
    pub(crate) fn text_start(&self) -> usize {
        if self.bytes.starts_with(BOM) {
            BOM.len()
        } else {
            0
        }
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub(crate) fn slice(&self, span: Span) -> &[u8] {
        span.of(&self.bytes)
    }

    /// The line, counted from 1, that holds a byte.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts()
            .partition_point(|&start| start as usize <= offset)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let before = self.slice(Span::new(self.line_span(offset).start, offset));
        let before = before.strip_prefix(BOM).unwrap_or(before);
        let characters = before.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        Position {
            line: self.line(offset),
            column: characters + 1,
        }
    }

    /// The whole line round a byte, with its line ending.
    pub(crate) fn line_span(&self, offset: usize) -> Span {
        let line = self.line(offset);
        let start_of = |index: usize| self.line_starts().get(index).map(|&start| start as usize);
        Span::new(
            start_of(line - 1).unwrap_or(0),
            start_of(line).unwrap_or(self.bytes.len()),
        )
    }

    /// Whether a `#` that could start a comment comes shortly before a byte, on its line.
    pub(crate) fn is_in_comment(&self, offset: usize) -> bool {
        const REACH: usize = 4096;
        let start = self
            .line_span(offset)
            .start
            .max(offset.saturating_sub(REACH));
        let before = self.slice(Span::new(start, offset));
        let before = before.strip_prefix(BOM).unwrap_or(before);
        let mut quote = None;
        for (at, &byte) in before.iter().enumerate() {
            let starts_word = at == 0 || b" \t[{,".contains(&before[at - 1]);
            match (quote, byte) {
                (None, b'#') if starts_word => return true,
                (None, b'"' | b'\'') if starts_word => quote = Some(byte),
                (Some(open), _) if open == byte => quote = None,
                _ => {}
            }
        }
        false
    }

    /// The line ending that the file's first line uses.
    pub(crate) fn newline(&self) -> &'static str {
        let first = memchr::memchr2(b'\n', b'\r', &self.bytes).and_then(|at| self.bytes.get(at..));
        match first {
            Some([b'\r', b'\n', ..]) => "\r\n",
            Some([b'\r', ..]) => "\r",
            _ => "\n",
        }
    }

    /// The same file with each span replaced. Spans come in order and do not overlap.
    pub(crate) fn splice<T: AsRef<[u8]>>(
        &self,
        replacements: impl IntoIterator<Item = (Span, T)>,
    ) -> Source {
        let replacements = Vec::from_iter(replacements);
        let growth =
            |(span, text): &(Span, T)| text.as_ref().len().saturating_sub(span.range().len());
        let mut bytes =
            Vec::with_capacity(self.bytes.len() + replacements.iter().map(growth).sum::<usize>());
        let mut copied = 0;
        for (span, text) in replacements {
            debug_assert!(copied <= span.start, "spans overlap");
            bytes.extend_from_slice(self.slice(Span::new(copied, span.start)));
            bytes.extend_from_slice(text.as_ref());
            copied = span.end;
        }
        bytes.extend_from_slice(self.slice(Span::new(copied, self.bytes.len())));
        self.with_text(bytes)
    }

    /// Other text under this file's path and encoding.
    pub(crate) fn with_text(&self, bytes: Vec<u8>) -> Source {
        Self {
            path: self.path.clone(),
            bytes: bytes.into(),
            encoding: self.encoding,
            line_starts: OnceLock::new(),
        }
    }

    /// The bytes to store.
    pub(crate) fn encode(&self) -> Cow<'_, [u8]> {
        let Encoding::Utf16 { big_endian } = self.encoding else {
            return Cow::Borrowed(&self.bytes);
        };
        let unit_bytes = if big_endian {
            u16::to_be_bytes
        } else {
            u16::to_le_bytes
        };
        String::from_utf8_lossy(&self.bytes)
            .encode_utf16()
            .flat_map(unit_bytes)
            .collect()
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes)
                .filter(|&at| self.bytes.get(at..at + 2) != Some(b"\r\n"));
            let starts = ends.map(|at| u32::try_from(at + 1).unwrap_or(u32::MAX));
            std::iter::once(0).chain(starts).collect()
        })
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Source({})", self.path.display())
    }
}

/// Recognises UTF-16 by its byte-order mark, or by two ASCII characters at the start.
fn decode_utf16(stored: &[u8]) -> Option<(Vec<u8>, Encoding)> {
    let big_endian = match stored {
        [0xFE, 0xFF, ..] | [0, 1..=127, 0, 1..=127, ..] => true,
        [0xFF, 0xFE, ..] | [1..=127, 0, 1..=127, 0, ..] => false,
        _ => return None,
    };
    let (pairs, []) = stored.as_chunks::<2>() else {
        return None;
    };
    let unit = if big_endian {
        u16::from_be_bytes
    } else {
        u16::from_le_bytes
    };
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    Some((text.ok()?.into_bytes(), Encoding::Utf16 { big_endian }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_characters_and_every_line_ending() {
        let source = Source::new("f", "a\r\né: x\rb\nc".into());
        assert_eq!(source.position(7), Position { line: 2, column: 4 });
        assert_eq!(source.line(9), 3);
        assert_eq!(source.line(11), 4);
        assert_eq!(source.newline(), "\r\n");
    }

    #[test]
    fn utf16_is_spliced_as_text_and_stored_as_it_came() {
        let stored = |text: &str| {
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        };
        let source = Source::new("f", stored("\u{feff}a: é\n"));
        let changed = source.splice([(Span::new(3, 4), "key")]);
        assert_eq!(changed.encode().as_ref(), stored("\u{feff}key: é\n"));
    }
}
