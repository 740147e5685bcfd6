//! A text without the bytes that quoting and wrapping add: white space, quotes and backslashes.
//!
//! `it''s a\` and `  \ secret` on two lines of YAML have the skeleton of `it's a secret`, which is
//! `itsasecret`. NUL goes too, so that UTF-16 reads as ASCII.

use std::ops::Range;

use super::escape::{Kinds, escapes};

/// Small enough for a `u8` to index, which spares the inner loop its bounds check.
const BLOCK: usize = 255;

/// 1 for each byte that a skeleton keeps.
const KEPT: [u8; 256] = {
    let (mut table, mut byte) = ([1; 256], 0);
    while byte < table.len() {
        if let 0 | b' ' | b'\t' | b'\n' | b'\r' | b'"' | b'\'' | b'\\' = byte as u8 {
            table[byte] = 0;
        }
        byte += 1;
    }
    table
};

pub(super) fn is_kept(byte: u8) -> bool {
    KEPT[usize::from(byte)] == 1
}

pub(super) struct Skeleton {
    pub(super) bytes: Vec<u8>,
    marks: Vec<Mark>,
}

/// Where a stretch of the skeleton came from.
#[derive(Clone, Copy)]
struct Mark {
    in_skeleton: usize,
    in_text: usize,
    /// The length of the escape that the stretch was decoded from, or 0.
    escape: usize,
}

impl Skeleton {
    /// The skeleton of a text as it stands, and that with its escapes decoded if it has any.
    pub(super) fn both(text: &[u8]) -> (Self, Option<Self>) {
        let (mut literal, mut decoded) = (Self::with_capacity(text.len()), None);
        let mut done = 0;
        for escape in escapes(text, Kinds::ALL) {
            let decoded = decoded.get_or_insert_with(|| Self::with_capacity(text.len()));
            literal.push(text, done..escape.range.start, Some(decoded));
            literal.push(text, escape.range.clone(), None);
            decoded.marks.push(Mark {
                in_skeleton: decoded.bytes.len(),
                in_text: escape.range.start,
                escape: escape.range.len(),
            });
            let kept = escape.decoded().iter().filter(|&&byte| is_kept(byte));
            decoded.bytes.extend(kept);
            done = escape.range.end;
        }
        literal.push(text, done..text.len(), decoded.as_mut());
        (literal, decoded)
    }

    /// The part of the text that a part of the skeleton came from.
    pub(super) fn origin(&self, text: &[u8], range: Range<usize>) -> Option<Range<usize>> {
        let last = self.origin_of_byte(text, range.end.checked_sub(1)?)?;
        Some(self.origin_of_byte(text, range.start)?.start..last.end)
    }

    fn origin_of_byte(&self, text: &[u8], at: usize) -> Option<Range<usize>> {
        let after = self.marks.partition_point(|mark| mark.in_skeleton <= at);
        let mark = self.marks.get(after.checked_sub(1)?)?;
        if mark.escape > 0 {
            return Some(mark.in_text..mark.in_text + mark.escape);
        }
        let bytes = (mark.in_text..).zip(text.get(mark.in_text..)?);
        let mut kept = bytes.filter(|&(_, &byte)| is_kept(byte));
        let (start, _) = kept.nth(at - mark.in_skeleton)?;
        Some(start..start + 1)
    }

    fn with_capacity(bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(bytes),
            marks: Vec::with_capacity(bytes / BLOCK + 1),
        }
    }

    /// Adds a part of the text to this skeleton, and to another that shares it.
    fn push(&mut self, text: &[u8], range: Range<usize>, mut also: Option<&mut Self>) {
        let starts = (range.start..).step_by(BLOCK);
        let mut kept = [0; BLOCK + 1];
        for (in_text, block) in starts.zip(text.get(range).unwrap_or_default().chunks(BLOCK)) {
            let mut length = 0u8;
            for &byte in block {
                kept[usize::from(length)] = byte;
                length = length.wrapping_add(KEPT[usize::from(byte)]);
            }
            let kept = &kept[..usize::from(length)];
            self.push_block(in_text, kept);
            if let Some(also) = &mut also {
                also.push_block(in_text, kept);
            }
        }
    }

    fn push_block(&mut self, in_text: usize, kept: &[u8]) {
        self.marks.push(Mark {
            in_skeleton: self.bytes.len(),
            in_text,
            escape: 0,
        });
        self.bytes.extend_from_slice(kept);
    }
}
