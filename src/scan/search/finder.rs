//! Finds many strings at once, while looking at only some places of the text.
//!
//! With strings of 15 bytes or more, every occurrence covers 8 whole bytes that start at a
//! multiple of 8. So it is enough to look those up in a table of the strings' pieces. An automaton
//! would have to step through every byte.

use std::cmp::Reverse;
use std::collections::HashMap;

/// The length of the shortest string that can be sought.
pub(super) const SHORTEST: usize = 4;

const LONGEST_STRIDE: usize = 16;
const SIEVE_BITS: u32 = 17;

/// How many places are sifted together, and the text that they may span.
const AT_ONCE: usize = 32;
type Window = [u8; AT_ONCE * LONGEST_STRIDE];

pub(super) struct Finder {
    /// The length of a piece, and the distance between two places that are looked at.
    width: usize,
    stride: usize,
    /// Whether some piece has a hash. It is quicker to ask than the filter, and errs more often.
    sieve: Box<[bool; 1 << SIEVE_BITS]>,
    filter: Filter,
    /// The strings that hold a piece, each with the piece's offset.
    pieces: HashMap<u64, Vec<(usize, usize)>>,
}

impl Finder {
    pub(super) fn new(strings: &[&[u8]]) -> Self {
        const MOST_TRIED: usize = 16;
        let lengths = strings.iter().map(|string| string.len());
        let shortest = lengths.min().unwrap_or_default().max(SHORTEST);
        let width = shortest.div_ceil(2).clamp(SHORTEST, size_of::<u64>());
        let stride = (shortest - width + 1).min(LONGEST_STRIDE);
        let mut pieces = HashMap::<u64, Vec<_>>::new();
        for (number, string) in strings.iter().enumerate() {
            for first in 0..stride {
                let all = string
                    .windows(width)
                    .enumerate()
                    .skip(first)
                    .step_by(stride);
                let spread = all.len().div_ceil(MOST_TRIED).max(1);
                // A piece such as `-----` or `password` would be met too often.
                let rarest = all.step_by(spread).min_by_key(|(_, piece)| {
                    let sharers = pieces.get(&word(piece)).map_or(0, Vec::len);
                    (sharers, Reverse(variety(piece)))
                });
                if let Some((offset, piece)) = rarest {
                    pieces
                        .entry(word(piece))
                        .or_default()
                        .push((number, offset));
                }
            }
        }
        let mut sieve = Box::new([false; _]);
        for &piece in pieces.keys() {
            sieve[sieve_index(piece)] = true;
        }
        Self {
            width,
            stride,
            sieve,
            filter: Filter::of(pieces.keys().copied()),
            pieces,
        }
    }

    /// Calls `check` with the number of each string that may be in the text, and where it would start.
    pub(super) fn candidates(&self, text: &[u8], mut check: impl FnMut(usize, usize)) {
        let mask = u64::MAX >> (8 * (size_of::<u64>() - self.width));
        let mut look_up = |piece: u64, at: usize| {
            if !self.filter.may_hold(piece) {
                return;
            }
            for &(number, offset) in self.pieces.get(&piece).into_iter().flatten() {
                if let Some(start) = at.checked_sub(offset) {
                    check(number, start);
                }
            }
        };
        let mut at = 0;
        while let Some(window) = text.get(at..).and_then(<[u8]>::first_chunk) {
            let mut passed = self.sift(window, mask);
            while passed != 0 {
                let offset = passed.trailing_zeros() as usize * self.stride;
                look_up(piece_at(window, offset, mask), at + offset);
                passed &= passed - 1;
            }
            at += AT_ONCE * self.stride;
        }
        while let Some(piece) = text.get(at..at + self.width) {
            look_up(word(piece), at);
            at += self.stride;
        }
    }

    /// A bit for each place of a window that passes the sieve. It has no branch.
    fn sift(&self, window: &Window, mask: u64) -> u32 {
        let stride = self.stride.min(LONGEST_STRIDE);
        (0..AT_ONCE).rev().fold(0, |passed, step| {
            let piece = piece_at(window, step * stride, mask);
            passed * 2 + u32::from(self.sieve[sieve_index(piece)])
        })
    }
}

fn piece_at(window: &Window, at: usize, mask: u64) -> u64 {
    let bytes = window.get(at..).and_then(<[u8]>::first_chunk);
    bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes) & mask)
}

fn sieve_index(piece: u64) -> usize {
    (piece.wrapping_mul(0xD6E8_FEB8_6659_FD93) >> (u64::BITS - SIEVE_BITS)) as usize
}

/// Up to eight bytes, in little-endian order.
fn word(bytes: &[u8]) -> u64 {
    let backwards = bytes.iter().rev();
    backwards.fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A Bloom filter: each piece sets two bits of one word. It spares most places the hash map.
struct Filter {
    words: Vec<u64>,
    shift: u32,
}

impl Filter {
    fn of(pieces: impl ExactSizeIterator<Item = u64>) -> Self {
        let length = pieces.len().max(1024).next_power_of_two();
        let mut filter = Self {
            words: vec![0; length],
            shift: u64::BITS - length.ilog2(),
        };
        for piece in pieces {
            let (index, bits) = filter.place(piece);
            if let Some(word) = filter.words.get_mut(index) {
                *word |= bits;
            }
        }
        filter
    }

    fn may_hold(&self, piece: u64) -> bool {
        let (index, bits) = self.place(piece);
        self.words
            .get(index)
            .is_some_and(|word| word & bits == bits)
    }

    fn place(&self, piece: u64) -> (usize, u64) {
        let hash = piece.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bits = 1 << (hash >> 32 & 63) | 1 << (hash >> 26 & 63);
        ((hash >> self.shift) as usize, bits)
    }
}

/// How often the kind of character changes.
fn variety(piece: &[u8]) -> usize {
    let kind = |byte: &u8| {
        [
            byte.is_ascii_lowercase(),
            byte.is_ascii_uppercase(),
            byte.is_ascii_digit(),
        ]
    };
    piece.chunk_by(|a, b| kind(a) == kind(b)).count()
}
