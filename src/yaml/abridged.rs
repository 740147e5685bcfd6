//! Hides most of each long run of base64 from libyaml, which takes every character one by one.
//!
//! It parses `a: ENC[PKCS7,MIIBeQYJKo^==]`, and the rest of the token is then put back for the `^`.
//! Only a run that ends its line is cut, so no column and no key's length can change. A caller that
//! gets None or an error parses the whole text instead, so this never decides what is valid.

use super::events::{Event, EventKind};
use crate::base::lenient_base64::{are_digits, is_digit};
use crate::base::source::Span;

/// It is text inside any scalar, and an error inside a tag or an anchor.
const MARK: char = '^';

/// The start of a run stays, since it may finish an escape as long as `\U0001F600`.
const KEPT: usize = 10;

const SHORTEST_RUN: usize = 48;

/// What was cut from a text.
pub(super) struct Cuts<'t> {
    whole: &'t [u8],
    cuts: Vec<Cut>,
    restored: usize,
}

struct Cut {
    /// The offset of its mark in the abridged text.
    mark: usize,
    /// What the mark stands for in the whole text.
    span: Span,
}

impl<'t> Cuts<'t> {
    /// The abridged text, and its cuts. None if there is nothing to cut.
    pub(super) fn make(whole: &'t [u8]) -> Option<(Vec<u8>, Self)> {
        let (mut text, mut cuts) = (Vec::new(), Vec::new());
        let (mut line_start, mut copied) = (0, 0);
        for line_end in memchr::memchr_iter(b'\n', whole).chain([whole.len()]) {
            if let Some(run) = final_run(Span::new(line_start, line_end).of(whole)) {
                let span = Span::new(line_start + run.start + KEPT, line_start + run.end);
                text.extend(Span::new(copied, span.start).of(whole));
                let mark = text.len();
                text.push(MARK as u8);
                cuts.push(Cut { mark, span });
                copied = span.end;
            }
            line_start = line_end + 1;
        }
        cuts.first()?;
        text.extend(Span::new(copied, whole.len()).of(whole));
        Some((
            text,
            Self {
                whole,
                cuts,
                restored: 0,
            },
        ))
    }

    /// The event that the whole text gives, for each of the abridged text's in turn.
    pub(super) fn restore(&mut self, mut event: Event) -> Option<Event> {
        let (first, after) = (self.before(event.span.start), self.before(event.span.end));
        event.span = Span::new(
            self.offset(event.span.start, first),
            self.offset(event.span.end, after),
        );
        match &mut event.kind {
            EventKind::Scalar(text, _) if first < after => {
                *text = self.filled(text, self.cuts.get(first..after)?)?;
                self.restored += after - first;
            }
            // libyaml reads ahead, so what follows the first document may be an error too.
            EventKind::End
                if self.restored < self.cuts.len() || event.span.start < self.whole.len() =>
            {
                return None;
            }
            _ => {}
        }
        Some(event)
    }

    /// How many marks come before an offset of the abridged text.
    fn before(&self, offset: usize) -> usize {
        self.cuts.partition_point(|cut| cut.mark < offset)
    }

    fn offset(&self, abridged: usize, marks_before: usize) -> usize {
        match marks_before
            .checked_sub(1)
            .and_then(|last| self.cuts.get(last))
        {
            Some(last) => last.span.end + (abridged - last.mark - 1),
            None => abridged,
        }
    }

    /// None if the text has a mark of its own.
    fn filled(&self, text: &str, cuts: &[Cut]) -> Option<String> {
        let added: usize = cuts.iter().map(|cut| cut.span.range().len() - 1).sum();
        let mut filled = String::with_capacity(text.len() + added);
        let mut parts = text.split(MARK);
        for cut in cuts {
            filled += parts.next()?;
            filled += str::from_utf8(cut.span.of(self.whole)).ok()?;
        }
        filled += parts.next()?;
        parts.next().is_none().then_some(filled)
    }
}

/// The long run of base64 that a line ends with, but for what closes a token or a string.
fn final_run(line: &[u8]) -> Option<Span> {
    let end = line.iter().rposition(|byte| !b"=]\"' \r".contains(byte))? + 1;
    let start = end - digits_at_end(line.get(..end)?);
    let is_cut = end - start >= SHORTEST_RUN && !line.get(..start)?.contains(&b'#');
    is_cut.then(|| Span::new(start, end))
}

fn digits_at_end(text: &[u8]) -> usize {
    let blocks = text.as_rchunks::<16>().1.iter().rev();
    let whole = 16 * blocks.take_while(|block| are_digits(block)).count();
    let rest = text.iter().rev().skip(whole);
    whole + rest.take_while(|&&byte| is_digit(byte)).count()
}
