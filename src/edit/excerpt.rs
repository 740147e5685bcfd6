//! A value's own text, with its comments, to be written somewhere else.

use super::address::Step;
use super::data_file::DataFile;
use super::placement::line_end;
use super::route::Resealed;
use super::spelling::Spelling;
use crate::base::source::Span;
use crate::token::Place;
use crate::yaml::{Kind, NodeId};

/// A value as it is written, comments included, with its new ciphertexts.
pub(super) fn original_text(file: &DataFile, step: Step, resealed: &Resealed) -> Option<Spelling> {
    let (source, document) = (&file.source, &file.document);
    let mut span = document.content_span(step.value, source.bytes());
    span.end = span.start + source.slice(span).trim_ascii_end().len();
    let mut lead = String::new();
    if let Kind::Map { flow: false, .. } | Kind::List { flow: false, .. } =
        document.node(step.value).kind
    {
        span.end = line_end(source, span.end);
        match step.key {
            Some(key) => {
                let key_end = document.node(key).span.end;
                let rest = Span::new(key_end, line_end(source, key_end).min(span.start));
                let comment = memchr::memchr(b'#', source.slice(rest));
                span.start = comment.map_or(rest.end, |at| rest.start + at);
            }
            None => lead = format!("\n{}", " ".repeat(source.position(span.start).column - 1)),
        }
    }
    let mut edits = vec![(Span::new(0, span.start), lead.into_bytes())];
    for secret in file
        .secrets
        .secrets
        .iter()
        .filter(|it| span.contains(it.token.span))
    {
        match resealed.get(&secret.token.ciphertext(source.bytes())) {
            Some(new) => edits.push((secret.token.span, secret.token.respell(source.bytes(), new))),
            // A value that a duplicate key overrides must not bring its old key along.
            None if !resealed.is_empty()
                && matches!(secret.place, Place::Value { shadowed: true, .. }) =>
            {
                return None;
            }
            None => {}
        }
    }
    edits.push((Span::new(span.end, source.bytes().len()), Vec::new()));
    Some(Spelling::of_text(source.splice(edits).bytes()))
}

/// Where a comment beside a value goes: after `key: value`, or after a block's `key: >`.
/// None if more data follows on that line, or the value is a list or hash on lines of its own.
pub(super) fn comment_place(file: &DataFile, id: NodeId) -> Option<Span> {
    let content = file.document.content_span(id, file.source.bytes());
    let start = match file.document.node(id).kind {
        Kind::Scalar { style, .. } if style.is_block() => {
            let text = file.source.slice(content).iter();
            content.start + text.take_while(|it| !it.is_ascii_whitespace()).count()
        }
        Kind::Map { flow: false, .. } | Kind::List { flow: false, .. } => return None,
        _ => content.end,
    };
    let place = Span::new(start, line_end(&file.source, start));
    matches!(file.source.slice(place).trim_ascii(), [] | [b'#', ..]).then_some(place)
}
