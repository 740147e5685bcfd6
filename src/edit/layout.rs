//! Chooses how each token of an edited file is spelt.

use super::draft::Draft;
use super::view::{Shown, View};
use crate::base::source::{Source, Span};
use crate::token::{self, Ciphertext, Place, SecretFile};
use crate::yaml::Style;

/// The ciphertext that takes a marker's place.
pub(super) struct Placed<'a> {
    pub(super) span: Span,
    pub(super) ciphertext: Ciphertext,
    pub(super) origin: Option<&'a Shown>,
    pub(super) is_unchanged: bool,
}

/// What a token's spelling depends on. A wrapped token is sound only while this stays the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Setting {
    style: Option<Style>,
    is_comment: bool,
    indent: usize,
    starts_line: bool,
}

impl Setting {
    pub(super) fn of(source: &Source, span: Span, place: &Place) -> Self {
        let line = source.slice(Span::new(source.line_span(span.start).start, span.start));
        let indent = line.iter().take_while(|byte| b" \t".contains(byte)).count();
        Self {
            style: match place {
                Place::Value { style, .. } => Some(*style),
                _ => None,
            },
            is_comment: *place == Place::Comment,
            indent,
            starts_line: indent == line.len(),
        }
    }
}

/// The file, and the span of each placed token in it.
///
/// A token on one line is sound anywhere, so the file is first built that way, and parsed to learn
/// each token's setting. Tokens are then wrapped, except where Puppet would no longer decrypt them.
pub(super) fn assemble(
    draft: &Draft,
    placed: &[Placed<'_>],
    view: Option<&View<'_>>,
) -> (Source, Vec<Span>) {
    let one_line = |placed: &Placed<'_>| match (placed.origin, view) {
        (Some(shown), Some(view)) if !shown.is_wrapped => respell(placed, shown, view),
        _ => placed.ciphertext.to_string().into_bytes(),
    };
    let plain = Vec::from_iter(placed.iter().map(one_line));
    let (file, spans) = splice(draft, placed, &plain);
    let first = Survey::of(&file, &spans);

    let preferred =
        placed
            .iter()
            .zip(&first.tokens)
            .zip(&plain)
            .map(|((placed, standing), plain)| {
                let wrapped = standing
                    .as_ref()
                    .and_then(|(setting, _)| wrapped(placed, setting, &file, view));
                wrapped.unwrap_or_else(|| plain.clone())
            });
    let mut spellings = Vec::from_iter(preferred);
    if spellings == plain {
        return (file, spans);
    }
    let (wrapped_file, wrapped_spans) = splice(draft, placed, &spellings);
    let second = Survey::of(&wrapped_file, &wrapped_spans);
    if first.is_yaml && !second.is_yaml {
        return (file, spans);
    }
    for (index, placed) in placed.iter().enumerate() {
        let was_skipped =
            placed.is_unchanged && placed.origin.is_some_and(|shown| !shown.is_served);
        if first.is_served(index) && !second.is_served(index) && !was_skipped {
            spellings[index] = plain[index].clone();
        }
    }
    splice(draft, placed, &spellings)
}

fn wrapped(
    placed: &Placed<'_>,
    setting: &Setting,
    file: &Source,
    view: Option<&View<'_>>,
) -> Option<Vec<u8>> {
    match (placed.origin, view) {
        (Some(shown), Some(view)) if shown.setting == *setting || !shown.is_wrapped => {
            Some(respell(placed, shown, view))
        }
        _ if setting.style == Some(Style::Folded) && setting.starts_line => {
            let separator = format!("{}{}", file.newline(), " ".repeat(setting.indent));
            Some(token::wrap(&placed.ciphertext, separator.as_bytes()))
        }
        _ => None,
    }
}

fn respell(placed: &Placed<'_>, shown: &Shown, view: &View<'_>) -> Vec<u8> {
    let old = view.decrypted.source;
    if placed.is_unchanged {
        old.slice(shown.token.span).to_vec()
    } else {
        shown.token.respell(old.bytes(), &placed.ciphertext)
    }
}

fn splice(draft: &Draft, placed: &[Placed<'_>], spellings: &[Vec<u8>]) -> (Source, Vec<Span>) {
    let tokens = placed
        .iter()
        .zip(spellings)
        .map(|(placed, text)| (placed.span, &text[..]));
    let mut edits = Vec::from_iter(tokens);
    let in_a_marker = |span: &Span| {
        let next = placed.partition_point(|placed| placed.span.end <= span.start);
        placed
            .get(next)
            .is_some_and(|placed| placed.span.start < span.end)
    };
    edits.extend(
        draft
            .omitted
            .iter()
            .filter(|span| !in_a_marker(span))
            .map(|&span| (span, &b""[..])),
    );
    edits.sort_by_key(|(span, _)| *span);

    let (mut spans, mut removed, mut added) = (Vec::new(), 0, 0);
    for (span, text) in &edits {
        let start = span.start + added - removed;
        spans.extend((!text.is_empty()).then(|| Span::new(start, start + text.len())));
        removed += span.range().len();
        added += text.len();
    }
    (draft.text.splice(edits), spans)
}

/// How some tokens stand in a file: their setting, and whether Puppet decrypts them.
struct Survey {
    is_yaml: bool,
    tokens: Vec<Option<(Setting, bool)>>,
}

impl Survey {
    fn of(file: &Source, spans: &[Span]) -> Self {
        let found = SecretFile::of(file);
        let served = found.served(file);
        let standing = |span: &Span| {
            let index = found
                .secrets
                .binary_search_by_key(span, |secret| secret.token.span)
                .ok()?;
            Some((
                Setting::of(file, *span, &found.secrets[index].place),
                served[index],
            ))
        };
        Self {
            is_yaml: found.document.is_ok(),
            tokens: spans.iter().map(standing).collect(),
        }
    }

    fn is_served(&self, index: usize) -> bool {
        matches!(self.tokens.get(index), Some(Some((_, true))))
    }
}
