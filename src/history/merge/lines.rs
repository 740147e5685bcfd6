//! A merge by lines in which a wrapped token is one line, so that no marker can fall inside it.

use std::fmt::Write;
use std::ops::Range;

use indexmap::IndexSet;
use similar::{MergeResolution, TextMerge};

use super::values::{Meaning, Values};
use super::{Merged, Request, Three};
use crate::base::source::{Source, Span};
use crate::token;

/// Part of a line, as the merge compares it.
#[derive(PartialEq, Eq, Hash)]
enum Piece<'a> {
    Text(&'a [u8]),
    Meaning(Meaning),
}

pub(super) struct Line<'a> {
    pub(super) text: &'a [u8],
    /// Equal for lines that mean the same.
    pub(super) number: usize,
}

/// The merged text, with its conflicts marked as git marks them.
pub(super) fn merge(
    sides: &Three<Source>,
    values: &Values,
    request: &Request,
    shows_base: bool,
) -> (Source, Merged) {
    let lines = split_all(sides, values);
    let numbers = lines.map(|lines| {
        lines.iter().fold(String::new(), |mut text, line| {
            let _ = writeln!(text, "{}", line.number);
            text
        })
    });
    let merge = TextMerge::from_lines(&numbers.base, &numbers.ours, &numbers.theirs);
    let mut out = Output {
        text: Vec::new(),
        newline: sides.ours.newline(),
        request,
        shows_base,
    };
    for region in merge.regions() {
        let part = Three {
            base: within(&lines.base, region.base_range()),
            ours: within(&lines.ours, region.ours_range()),
            theirs: within(&lines.theirs, region.theirs_range()),
        };
        match region.resolution() {
            MergeResolution::Unchanged => out.push_unchanged(part),
            MergeResolution::Ours | MergeResolution::Both => out.push(part.ours),
            MergeResolution::Theirs => out.push(part.theirs),
            _ => out.push_conflict(part),
        }
    }
    let outcome = if merge.is_conflicted() {
        Merged::Conflicted
    } else {
        Merged::Clean
    };
    (sides.ours.with_text(out.text), outcome)
}

pub(super) fn split_all<'a>(sides: &'a Three<Source>, values: &Values) -> Three<Vec<Line<'a>>> {
    let mut distinct = IndexSet::new();
    sides.map(|source| split(source, values, &mut distinct))
}

pub(super) fn within<'l, 'a>(lines: &'l [Line<'a>], range: Range<usize>) -> &'l [Line<'a>] {
    lines.get(range).unwrap_or_default()
}

fn split<'a>(
    source: &'a Source,
    values: &Values,
    distinct: &mut IndexSet<Vec<Piece<'a>>>,
) -> Vec<Line<'a>> {
    let scan = token::scan(source.bytes());
    let tokens = scan.tokens.iter().map(|token| {
        (
            token.span,
            values.meaning(&token.ciphertext(source.bytes())),
        )
    });
    let mut unbreakable =
        Vec::from_iter(tokens.chain(scan.damaged.iter().map(|damaged| (damaged.span, None))));
    unbreakable.sort();
    let mut unbreakable = unbreakable.into_iter().peekable();

    let (mut lines, mut start) = (Vec::new(), 0);
    while start < source.bytes().len() {
        let (mut pieces, mut copied, mut end) = (Vec::new(), start, source.line_span(start).end);
        while let Some((span, meaning)) = unbreakable.next_if(|(span, _)| span.start < end) {
            end = end.max(source.line_span(span.end.saturating_sub(1)).end);
            if let Some(meaning) = meaning {
                pieces.push(Piece::Text(source.slice(Span::new(copied, span.start))));
                pieces.push(Piece::Meaning(meaning));
                copied = span.end;
            }
        }
        pieces.push(Piece::Text(source.slice(Span::new(copied, end))));
        let (text, number) = (
            source.slice(Span::new(start, end)),
            distinct.insert_full(pieces).0,
        );
        lines.push(Line { text, number });
        start = end;
    }
    lines
}

struct Output<'a> {
    text: Vec<u8>,
    newline: &'static str,
    request: &'a Request<'a>,
    shows_base: bool,
}

impl Output<'_> {
    fn push(&mut self, lines: &[Line]) {
        lines
            .iter()
            .for_each(|line| self.text.extend_from_slice(line.text));
    }

    /// The lines mean the same, but one side may have re-encrypted or rewrapped them.
    fn push_unchanged(&mut self, part: Three<&[Line]>) {
        for ((base, ours), theirs) in part.base.iter().zip(part.ours).zip(part.theirs) {
            let newer = if ours.text == base.text { theirs } else { ours };
            self.text.extend_from_slice(newer.text);
        }
    }

    fn push_conflict(&mut self, part: Three<&[Line]>) {
        // Like git, keep what both sides agree on outside the markers, unless the base is shown.
        let agrees =
            |(ours, theirs): &(&Line, &Line)| !self.shows_base && ours.number == theirs.number;
        let before = part.ours.iter().zip(part.theirs).take_while(agrees).count();
        let (head, ours) = part.ours.split_at(before);
        let theirs = &part.theirs[before..];
        let after = ours
            .iter()
            .rev()
            .zip(theirs.iter().rev())
            .take_while(agrees)
            .count();
        let (ours, tail) = ours.split_at(ours.len() - after);

        self.push(head);
        self.push_marker('<');
        self.push(ours);
        if self.shows_base {
            self.push_marker('|');
            self.push(part.base);
        }
        self.push_marker('=');
        self.push(&theirs[..theirs.len() - after]);
        self.push_marker('>');
        self.push(tail);
    }

    fn push_marker(&mut self, sign: char) {
        self.request.push_marker(&mut self.text, sign, self.newline);
    }
}
