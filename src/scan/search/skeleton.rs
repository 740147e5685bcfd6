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

#[derive(Default)]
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

/// A text's skeleton as it stands, and with its escapes decoded.
#[derive(Default)]
pub(super) struct Skeletons {
    pub(super) literal: Skeleton,
    /// Empty if the text has no escape.
    pub(super) decoded: Skeleton,
}

impl Skeletons {
    /// Reuses the memory of the last text, which spares a third of the time.
    pub(super) fn fill(&mut self, text: &[u8]) {
        let Self { literal, decoded } = self;
        literal.clear();
        decoded.clear();
        let (mut done, mut scratch) = (0, [0; BLOCK + 1]);
        let mut push = |range: Range<usize>, skeletons: &mut [&mut Skeleton]| {
            let mut in_text = range.start;
            for block in text.get(range).unwrap_or_default().chunks(BLOCK) {
                let kept = squeeze(block, &mut scratch);
                for skeleton in &mut *skeletons {
                    skeleton.push(kept, in_text, 0);
                }
                in_text += block.len();
            }
        };
        for escape in escapes(text, Kinds::ALL) {
            push(done..escape.range.start, &mut [literal, decoded]);
            push(escape.range.clone(), &mut [literal]);
            if escape.decoded().iter().all(|&byte| is_kept(byte)) {
                decoded.push(escape.decoded(), escape.range.start, escape.range.len());
            }
            done = escape.range.end;
        }
        match done {
            0 => push(0..text.len(), &mut [literal]),
            _ => push(done..text.len(), &mut [literal, decoded]),
        }
    }
}

/// The kept bytes of a block. The loop has no branch, as quotes and spaces come unpredictably.
fn squeeze<'a>(block: &[u8], scratch: &'a mut [u8; BLOCK + 1]) -> &'a [u8] {
    let mut length = 0u8;
    let mut step = |byte: u8, kept: u8| {
        scratch[usize::from(length)] = byte;
        length = length.wrapping_add(kept);
    };
    let (words, rest) = block.as_chunks::<8>();
    for &word in words {
        let kept = word.map(|byte| KEPT[usize::from(byte)]);
        for (byte, kept) in word.into_iter().zip(kept) {
            step(byte, kept);
        }
    }
    for &byte in rest {
        step(byte, KEPT[usize::from(byte)]);
    }
    &scratch[..usize::from(length)]
}

impl Skeleton {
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

    fn clear(&mut self) {
        self.bytes.clear();
        self.marks.clear();
    }

    fn push(&mut self, kept: &[u8], in_text: usize, escape: usize) {
        self.marks.push(Mark {
            in_skeleton: self.bytes.len(),
            in_text,
            escape,
        });
        self.bytes.extend_from_slice(kept);
    }
}
