//! Takes the bytes that a skeleton drops out of one block of text, with vector instructions.
//!
//! `a = \"b\"\n` gives `a=bn` as it stands, and `a=b` with its escapes decoded.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x32, u8x32};

pub(super) const BLOCK: usize = 512;

const LANES: usize = 32;

const DROPPED: [u8; 8] = *b"\0 \t\n\r\"'\\";

pub(super) fn is_kept(byte: u8) -> bool {
    !DROPPED.contains(&byte)
}

pub(super) struct Squeezer {
    level: Level,
    /// The block between NULs: one before it, and enough after it to fill the last vector.
    padded: [u8; 1 + BLOCK + LANES],
    literal: Output,
    decoded: Output,
}

/// Whole vectors are stored, so it has room for one more.
type Output = [u8; BLOCK + LANES];

pub(super) struct Squeezed<'s> {
    pub(super) literal: &'s [u8],
    /// None if the block may have an escape other than `\n`, `\r` and `\t`. Those three are nearly
    /// all that a catalog has.
    pub(super) decoded: Option<&'s [u8]>,
}

impl Squeezer {
    pub(super) fn new() -> Self {
        Self {
            level: Level::new(),
            padded: [0; _],
            literal: [0; _],
            decoded: [0; _],
        }
    }

    /// Takes at most [`BLOCK`] bytes.
    pub(super) fn squeeze(&mut self, block: &[u8]) -> Squeezed<'_> {
        let block = block.get(..BLOCK).unwrap_or(block);
        let (text, after) = self.padded[1..].split_at_mut(block.len());
        text.copy_from_slice(block);
        after[..LANES].fill(0);
        let (literal, decoded) = dispatch!(self.level, simd => self.run(simd, block.len()));
        let decoded = decoded.filter(|_| !block.ends_with(b"\\"));
        Squeezed {
            literal: &self.literal[..literal],
            decoded: decoded.map(|length| &self.decoded[..length]),
        }
    }

    /// The lengths of the two skeletons. It must be inlined to get the caller's instructions.
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, length: usize) -> (usize, Option<usize>) {
        let (mut literal, mut decoded) = (0, 0);
        let mut others = mask8x32::splat(simd, false);
        for at in (0..length.min(BLOCK)).step_by(LANES) {
            let before = u8x32::from_slice(simd, &self.padded[at..at + LANES]);
            let bytes = u8x32::from_slice(simd, &self.padded[at + 1..at + 1 + LANES]);
            let kept = !is_one_of(bytes, DROPPED);
            let escaped = before.simd_eq(b'\\') & kept;
            others = others | bytes.simd_eq(b'%') | escaped & !is_one_of(bytes, *b"nrt");
            literal = append(&mut self.literal, literal, bytes, kept);
            decoded = append(&mut self.decoded, decoded, bytes, kept & !escaped);
        }
        (literal, (!others.any_true()).then_some(decoded))
    }
}

#[inline(always)]
fn is_one_of<S: Simd, const N: usize>(bytes: u8x32<S>, set: [u8; N]) -> mask8x32<S> {
    let mut found = mask8x32::splat(bytes.simd, false);
    for byte in set {
        found |= bytes.simd_eq(byte);
    }
    found
}

/// Stores the chosen bytes from `length` on, and returns the new length.
#[inline(always)]
fn append<S: Simd>(
    to: &mut Output,
    mut length: usize,
    bytes: u8x32<S>,
    chosen: mask8x32<S>,
) -> usize {
    let (halves, masks) = (bytes.split(), bytes.simd.split_mask8x32(chosen));
    for (half, mask) in [(halves.0, masks.0), (halves.1, masks.1)] {
        half.compress(mask)
            .store_slice(&mut to[length..length + LANES / 2]);
        length += mask.to_bitmask().count_ones() as usize;
    }
    length
}
