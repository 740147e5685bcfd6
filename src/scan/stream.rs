//! Searches a file of any size, a chunk at a time and on all cores.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::limits;
use super::search::Search;

const CHUNK_BYTES: usize = 96 * 1024;

/// A file of up to this size is one chunk, so that a catalog with a hit need not be read again.
const WHOLE_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub(super) secret: usize,
    pub(super) offset: u64,
    end: u64,
    pub(super) line: u64,
}

pub(super) struct Searched {
    /// In the order of the file, and at most [`limits::HITS_IN_FILE`].
    pub(super) occurrences: Vec<Occurrence>,
    /// The first chunk, which says what kind of file this is.
    pub(super) head: Vec<u8>,
    /// Whether there was nothing after it.
    pub(super) is_head_whole: bool,
    /// Why the file was not searched to its end.
    pub(super) error: Option<io::Error>,
}

struct Chunk {
    /// They overlap the next chunk's, so that an occurrence on the border is whole here.
    bytes: Vec<u8>,
    /// How many of the bytes are its own.
    own: usize,
    offset: u64,
    line: u64,
}

struct Chunks<R> {
    input: R,
    /// The file's size, if it is known.
    size: Option<u64>,
    overlap: usize,
    /// The start of the next chunk. None at the end.
    next: Option<Chunk>,
    error: Option<io::Error>,
}

/// `on_read` is told how many more bytes are done.
pub(super) fn search(
    input: impl Read + Send,
    size: Option<u64>,
    search: &Search,
    on_read: &(dyn Fn(u64) + Sync),
) -> Searched {
    let mut chunks = Chunks {
        input,
        size,
        overlap: search.reach,
        next: Some(Chunk::at(0, 1, &[])),
        error: None,
    };
    let total = AtomicUsize::new(0);
    let find = |chunk: &Chunk| {
        let found = chunk.find(search);
        total.fetch_add(found.len(), Ordering::Relaxed);
        on_read(chunk.own as u64);
        found
    };
    let first = chunks.next();
    let mut occurrences = first.as_ref().map(find).unwrap_or_default();
    let is_head_whole = chunks.next.is_none();
    if !is_head_whole {
        let has_room = |_: &Chunk| total.load(Ordering::Relaxed) < limits::HITS_IN_FILE;
        let rest = chunks.by_ref().take_while(has_room).par_bridge();
        occurrences.par_extend(rest.flat_map_iter(|chunk| find(&chunk)));
        // The tail of an occurrence on a border may look like another.
        occurrences.sort_unstable_by_key(|it| (it.secret, it.offset));
        occurrences.dedup_by(|later, it| later.secret == it.secret && later.offset < it.end);
        occurrences.sort_by_key(|it| it.offset);
    }
    occurrences.truncate(limits::HITS_IN_FILE);
    if total.into_inner() >= limits::HITS_IN_FILE {
        let cause = format!("it has over {} hits, the limit", limits::HITS_IN_FILE);
        chunks.error = Some(io::Error::other(cause));
    }
    Searched {
        occurrences,
        head: first.map(|chunk| chunk.bytes).unwrap_or_default(),
        is_head_whole,
        error: chunks.error,
    }
}

impl Chunk {
    fn at(offset: u64, line: u64, start: &[u8]) -> Self {
        Self {
            bytes: start.into(),
            own: 0,
            offset,
            line,
        }
    }

    fn find(&self, search: &Search) -> Vec<Occurrence> {
        let (mut line, mut counted) = (self.line, 0);
        let matches = search.find(&self.bytes).into_iter();
        let own = matches.filter(|found| found.range.start < self.own);
        Vec::from_iter(own.map(|found| {
            line += lines(self.bytes.get(counted..found.range.start));
            counted = found.range.start;
            Occurrence {
                secret: found.secret,
                offset: self.offset + found.range.start as u64,
                end: self.offset + found.range.end as u64,
                line,
            }
        }))
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let mut chunk = self.next.take()?;
        let whole = self
            .size
            .filter(|&size| size <= WHOLE_BYTES)
            .unwrap_or_default();
        let own = CHUNK_BYTES.max(4 * self.overlap).max(whole as usize);
        let wanted = own + self.overlap - chunk.bytes.len();
        // A buffer that grows takes many reads, and one that is too large takes long to wipe.
        let left = self.size.map(|size| size.saturating_sub(chunk.offset));
        let left = left.and_then(|left| usize::try_from(left).ok());
        let expected = left.map_or(wanted, |left| left.min(wanted));
        chunk.bytes.reserve_exact(expected);
        let mut input = self.input.by_ref().take(wanted as u64);
        self.error = input.read_to_end(&mut chunk.bytes).err();
        chunk.own = chunk.bytes.len();
        if chunk.bytes.len() == own + self.overlap {
            chunk.own = own;
            let line = chunk.line + lines(chunk.bytes.get(..own));
            let offset = chunk.offset + own as u64;
            self.next = Some(Chunk::at(offset, line, chunk.bytes.get(own..)?));
        }
        Some(chunk)
    }
}

fn lines(text: Option<&[u8]>) -> u64 {
    memchr::memchr_iter(b'\n', text.unwrap_or_default()).count() as u64
}
