//! Finds secrets in a text, however they were quoted, encoded or wrapped.
//!
//! Take the secret `a "b" & c`, and the text `q=a+%22b%22+%26+c`. The text's escapes are decoded,
//! and its quotes and white space dropped, which leaves the *skeleton* `q=a+b+&+c`. One of the
//! secret's patterns, that for a form, has the skeleton `a+b+&+c`. The finder sees it there, and
//! the pattern confirms that the text has the quotes too.
//!
//! Buffers here are plain vectors, for speed. The program's allocator wipes them.

mod escape;
mod finder;
mod pattern;
mod skeleton;
mod squeeze;

use std::cell::RefCell;
use std::ops::Range;

use memchr::memmem;

use self::escape::Kinds;
use self::finder::Finder;
use self::pattern::Pattern;
use self::skeleton::{Skeleton, Skeletons};
use self::squeeze::is_kept;
use super::limits;
use crate::base::secret::Plaintext;

const MASK: &str = "[secret]";

pub(super) struct Search {
    patterns: Vec<Pattern>,
    finder: Finder,
    /// The length that an occurrence may have, with its escapes and indentation.
    pub(super) reach: usize,
    /// Secrets that are too short to search for, and are still never shown.
    short: Vec<Plaintext>,
}

/// One occurrence of one secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Match {
    /// The secret's place in the list that the search was made from.
    pub(super) secret: usize,
    pub(super) range: Range<usize>,
}

impl Search {
    pub(super) fn new(secrets: &[&Plaintext]) -> Self {
        let (mut patterns, mut short) = (Vec::new(), Vec::new());
        for (number, secret) in secrets.iter().enumerate() {
            let text = secret.expose().trim_ascii();
            if Self::can_find(secret) {
                patterns.extend(Pattern::all(number, text));
            } else if text.len() >= limits::SHORTEST_MASKED {
                short.push(text.into());
            }
        }
        patterns.retain(|pattern| pattern.skeleton.expose().len() >= finder::SHORTEST);
        let skeletons = Vec::from_iter(patterns.iter().map(|it| it.skeleton.expose()));
        let longest = skeletons.iter().map(|it| it.len()).max();
        Self {
            finder: Finder::new(&skeletons),
            reach: longest.unwrap_or_default() * 8 + 1024,
            patterns,
            short,
        }
    }

    /// A shorter secret would be found by chance.
    pub(super) fn can_find(secret: &Plaintext) -> bool {
        let text = secret.expose().trim_ascii();
        let kept = text.iter().filter(|&&byte| is_kept(byte)).count();
        text.len() >= limits::SHORTEST_SECRET && kept >= finder::SHORTEST
    }

    /// In the order of the text.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Match> {
        thread_local!(static SKELETONS: RefCell<Skeletons> = RefCell::default());
        let mut matches = Vec::new();
        SKELETONS.with_borrow_mut(|skeletons| {
            skeletons.fill(text);
            self.find_in(&skeletons.literal, text, &mut matches);
            self.find_in(&skeletons.decoded, text, &mut matches);
        });
        // Several patterns may see one occurrence.
        matches.sort_unstable_by_key(|it| (it.secret, it.range.start));
        matches.dedup_by(|later, earlier| {
            let overlaps = later.secret == earlier.secret && later.range.start < earlier.range.end;
            if overlaps {
                earlier.range.end = earlier.range.end.max(later.range.end);
            }
            overlaps
        });
        matches.sort_by_key(|it| it.range.start);
        matches
    }

    /// A name, such as a path or a title, that is safe to show.
    pub(super) fn mask(&self, text: &[u8]) -> String {
        let mut ranges = Vec::from_iter(self.find(text).into_iter().map(|it| it.range));
        for secret in self.short.iter().map(Plaintext::expose) {
            ranges.extend(memmem::find_iter(text, secret).map(|at| at..at + secret.len()));
        }
        ranges.sort_by_key(|range| range.start);
        let (mut masked, mut copied) = (String::new(), 0);
        for range in ranges {
            if let Some(before) = text.get(copied..range.start) {
                masked += &String::from_utf8_lossy(before);
                masked += MASK;
            }
            copied = copied.max(range.end);
        }
        masked + &*String::from_utf8_lossy(text.get(copied..).unwrap_or_default())
    }

    fn find_in(&self, skeleton: &Skeleton, text: &[u8], all: &mut Vec<Match>) {
        let bytes = &skeleton.bytes;
        let check = |pattern: &Pattern, start: usize| {
            let end = start + pattern.skeleton.expose().len();
            if bytes.get(start..end)? != pattern.skeleton.expose() {
                return None;
            }
            let range = skeleton.origin(text, start..end)?;
            let found = text.get(range.clone())?;
            let sides = [start.checked_sub(1), Some(end)].map(|at| bytes.get(at?).copied());
            let is_confirmed = if skeleton.is_decoded && !pattern.is_base64() {
                pattern.confirms(&escape::decode(found, Kinds::ALL), sides)
            } else {
                pattern.confirms(found, sides)
            };
            let secret = pattern.secret;
            is_confirmed.then_some(Match { secret, range })
        };
        self.finder.candidates(bytes, |number, start| {
            let pattern = self.patterns.get(number);
            all.extend(pattern.and_then(|pattern| check(pattern, start)));
        });
    }
}
