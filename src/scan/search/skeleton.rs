//! A text without the bytes that quoting and wrapping add: white space, quotes and backslashes.
//!
//! `it''s a\` and `  \ secret` on two lines of YAML have the skeleton of `it's a secret`, which is
//! `itsasecret`. NUL goes too, so that UTF-16 reads as ASCII.

use std::ops::Range;

use super::escape::{Kinds, escapes, is_blank_escape};
use super::squeeze::{BLOCK, Squeezer, is_kept};

#[derive(Default)]
pub(super) struct Skeleton {
    pub(super) is_decoded: bool,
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
    /// Empty if the text has no `\` or `%`.
    pub(super) decoded: Skeleton,
}

impl Skeletons {
    /// Reuses the memory of the last text, which spares a third of the time.
    pub(super) fn fill(&mut self, text: &[u8]) {
        self.literal.clear(false);
        self.decoded.clear(true);
        let may_have_escapes = memchr::memchr2(b'\\', b'%', text).is_some();
        let (mut squeezer, mut done) = (Squeezer::new(), 0);
        while let Some(rest) = text.get(done..).filter(|rest| !rest.is_empty()) {
            let block = first_block(rest);
            let squeezed = squeezer.squeeze(block);
            match squeezed.decoded {
                Some(decoded) => {
                    self.literal.push(squeezed.literal, done, 0);
                    if may_have_escapes {
                        self.decoded.push(decoded, done, 0);
                    }
                    done += block.len();
                }
                None => done = self.decode(text, done..done + block.len(), &mut squeezer),
            }
        }
    }

    /// Adds a block one escape at a time. Returns its end, which the last escape may have passed.
    fn decode(&mut self, text: &[u8], block: Range<usize>, squeezer: &mut Squeezer) -> usize {
        let Self { literal, decoded } = self;
        let mut done = block.start;
        let mut push = |range: Range<usize>, skeletons: &mut [&mut Skeleton]| {
            let mut in_text = range.start;
            for block in text.get(range).unwrap_or_default().chunks(BLOCK) {
                let kept = squeezer.squeeze(block).literal;
                for skeleton in &mut *skeletons {
                    skeleton.push(kept, in_text, 0);
                }
                in_text += block.len();
            }
        };
        for escape in escapes(text, block.clone(), Kinds::ALL) {
            push(done..escape.range.start, &mut [literal, decoded]);
            push(escape.range.clone(), &mut [literal]);
            if escape.decoded().iter().all(|&byte| is_kept(byte)) {
                decoded.push(escape.decoded(), escape.range.start, escape.range.len());
            }
            done = escape.range.end;
        }
        push(done..block.end, &mut [literal, decoded]);
        done.max(block.end)
    }
}

/// Backslashes at its end are left to the next block, which has the rest of their escape.
fn first_block(text: &[u8]) -> &[u8] {
    let block = text.get(..BLOCK).unwrap_or(text);
    let last = block.iter().rposition(|&byte| byte != b'\\');
    last.and_then(|last| block.get(..=last)).unwrap_or(block)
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
        let is_blank = |at: usize| {
            let pair = text.get(..=at).and_then(<[u8]>::last_chunk);
            self.is_decoded && pair.is_some_and(|&pair| is_blank_escape(pair))
        };
        let mut kept = bytes.filter(|&(at, &byte)| is_kept(byte) && !is_blank(at));
        let (start, _) = kept.nth(at - mark.in_skeleton)?;
        Some(start..start + 1)
    }

    fn clear(&mut self, is_decoded: bool) {
        self.is_decoded = is_decoded;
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

#[cfg(test)]
mod tests {
    use super::super::escape::decode;
    use super::*;

    #[test]
    fn the_borders_of_blocks_change_nothing() {
        let (word, run) = ("a".repeat(60), "\\".repeat(BLOCK / 2 + 1));
        #[rustfmt::skip]
        let pieces = [
            &word, &word, &word, &run, "\\", "\\n", "\\t", "n", "\\\"", " ", "\n", "%", "%41", "%25",
            "4", "\\x", "\\u00e9", "\\e",
        ];
        let (mut random, mut skeletons) = (fastrand::Rng::with_seed(1), Skeletons::default());
        for _ in 0..3000 {
            let text = String::from_iter((0..40).map(|_| pieces[random.usize(..pieces.len())]));
            let text = text.as_bytes();
            let kept = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|&it| is_kept(it)));
            skeletons.fill(text);
            assert_eq!(skeletons.literal.bytes, kept(text));
            let decoded = &skeletons.decoded;
            assert_eq!(decoded.bytes, kept(&decode(text, Kinds::ALL)));

            let at = random.usize(..decoded.bytes.len());
            let origin = &text[decoded.origin_of_byte(text, at).unwrap()];
            assert!(decode(origin, Kinds::ALL).contains(&decoded.bytes[at]));
        }
    }
}
