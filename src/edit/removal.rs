//! The edits that take one entry out of a list or hash.

use super::address::Step;
use super::placement::{Edits, line_end};
use crate::base::source::{Source, Span};
use crate::yaml::{Document, Kind};

/// Duplicates of the key go too, or an older value would take its place.
pub(super) fn removal(source: &Source, document: &Document, step: Step) -> Edits {
    let span = |id| document.node(id).span;
    let (entries, flow, empty) = match &document.node(step.parent).kind {
        Kind::Map { pairs, flow } => {
            let name = step.key.map(|key| document.key(key));
            let entry = |pair: &crate::yaml::Entry| {
                (
                    Span::new(span(pair.key).start, span(pair.value).end),
                    Some(document.key(pair.key)) == name,
                )
            };
            (Vec::from_iter(pairs.iter().map(entry)), *flow, "{}")
        }
        Kind::List { items, flow } => {
            let entry = |&item| {
                let start = if *flow {
                    span(item).start
                } else {
                    dash_before(source, span(item).start)
                };
                (Span::new(start, span(item).end), item == step.value)
            };
            (items.iter().map(entry).collect(), *flow, "[]")
        }
        _ => return Edits::new(),
    };
    let trimmed = |span: Span| {
        Span::new(
            span.start,
            span.start + source.slice(span).trim_ascii_end().len(),
        )
    };
    let entries = Vec::from_iter(
        entries
            .into_iter()
            .map(|(span, goes)| (trimmed(span), goes)),
    );
    let last_kept = entries.iter().rposition(|(_, goes)| !goes);
    let is_root = Some(step.parent) == document.root();

    let mut edits = Edits::new();
    for (index, &(entry, _)) in entries.iter().enumerate().filter(|(_, (_, goes))| *goes) {
        let next = entries.get(index + 1).map(|(next, _)| next.start);
        let line = source.line_span(entry.start).start.max(source.text_start());
        let starts_line = source
            .slice(Span::new(line, entry.start))
            .trim_ascii()
            .is_empty();
        edits.push(match next {
            // An emptied list or hash must stay one, and not become null.
            None if last_kept.is_none() && !flow => {
                let indent = if !is_root && starts_line && (line == entry.start || empty == "[]") {
                    "  "
                } else {
                    ""
                };
                (
                    Span::new(entry.start, line_end(source, entry.end)),
                    format!("{indent}{empty}").into(),
                )
            }
            _ if !flow && starts_line => (
                Span::new(line, source.line_span(entry.end.saturating_sub(1)).end),
                Vec::new(),
            ),
            Some(next) if last_kept.is_none_or(|last| index < last) => {
                (Span::new(entry.start, next), Vec::new())
            }
            _ if last_kept.is_some() => {
                (Span::new(entries[index - 1].0.end, entry.end), Vec::new())
            }
            _ if flow => {
                let opened = source.slice(Span::new(0, entry.start)).trim_ascii_end();
                let start = if opened.ends_with(b"{") || opened.ends_with(b"[") {
                    opened.len()
                } else {
                    entry.start
                };
                (Span::new(start, span(step.parent).end - 1), Vec::new())
            }
            _ => (entry, Vec::new()),
        });
    }
    // Entries that share a line would otherwise give edits that overlap.
    let mut reached = 0;
    for (span, _) in &mut edits {
        *span = Span::new(span.start.max(reached), span.end.max(reached));
        reached = span.end;
    }
    edits
}

fn dash_before(source: &Source, item: usize) -> usize {
    let before = source.slice(Span::new(0, item)).trim_ascii_end();
    before.strip_suffix(b"-").map_or(item, <[u8]>::len)
}
