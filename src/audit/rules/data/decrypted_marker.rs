//! A `DEC::` marker that was saved, with its plaintext.

use super::{each_file, is_fixture, then_move};
use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding, Severity};
use crate::base::console::count;
use crate::base::source::Span;
use crate::token::marker::{self, Slip};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    each_file(cx.repo, |data| {
        Vec::from_iter(saved_markers(data).map(|it| then_move(cx.repo, data, it)))
    })
}

fn saved_markers(data: &DataFile) -> Option<Finding> {
    let source = data.file.source();
    // The full scan is slow, and random base64 often holds the three letters alone.
    let openings = ["DEC::", "DEC("].map(|it| memchr::memmem::find(source.bytes(), it.as_bytes()));
    openings.into_iter().flatten().next()?;

    // Comments explain the form with examples, but only `edit` writes a numbered one.
    let is_example = |at: usize| {
        let is_numbered = source.slice(Span::new(at, at + 4)) == b"DEC(";
        let is_preamble = || source.slice(source.line_span(at)).starts_with(b"#|");
        source.is_in_comment(at) && (!is_numbered || is_preamble())
    };
    let found = marker::scan(source.bytes(), is_example).into_iter();
    let spans = Vec::from_iter(found.filter_map(|item| match item {
        Ok(marker) => Some(marker.span),
        Err(fault) if fault.slip == Slip::Unclosed => {
            Some(Span::new(fault.offset, fault.offset + 3))
        }
        Err(_) => None,
    }));
    let (&first, others) = spans.split_first()?;
    let message = format!(
        "the file was saved with {} in clear",
        count(spans.len(), "decrypted value")
    );
    let mut finding =
        Finding::new(&data.file, first, message).label("plaintext, in a DEC:: marker");
    for &span in others.iter().take(Finding::MOST_RELATED) {
        finding = finding.related(&data.file, span, "and here");
    }
    if !data.is_read() && is_fixture(data.file.name()) {
        finding = finding.severity(Severity::Warning);
    }
    Some(finding.help(
        "open the file with `eyaml edit FILE`, which encrypts the markers; if they were ever committed, change the secrets",
    ))
}
