//! Turns text with markers back into a data file, or says why it must not be saved.

use std::collections::{BTreeMap, HashMap};

use super::check::Check;
use super::layout::{self, Placed};
use super::view::{Shown, View};
use super::{exposure, pitfalls};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::keys::FileKeys;
use crate::token::marker::{self, Marker};
use crate::token::{SecretFile, Tag};
use crate::yaml::{Document, KeyPath};

/// Text with markers in it. Its spans and lines are those that the user sees.
pub(super) struct Draft {
    pub(super) text: Source,
    /// Parts that are not to be saved, in order: the preamble.
    pub(super) omitted: Vec<Span>,
}

pub(super) struct Encrypted {
    pub(super) file: Source,
    /// How many values got a new ciphertext, by which methods, and under which keys.
    pub(super) changed: usize,
    pub(super) methods: Vec<Tag>,
    pub(super) keys: Vec<KeyPath>,
    pub(super) warnings: Vec<Diagnostic>,
    /// What would do harm, unless the user means it.
    pub(super) doubts: Vec<Diagnostic>,
}

/// `eyaml encrypt -e`.
pub(crate) fn encrypt_markers(
    text: &Source,
    keys: &FileKeys,
    console: &dyn Console,
) -> Result<Vec<u8>, Diagnostics> {
    let (text, omitted) = (text.clone(), Vec::new());
    let result = Draft { text, omitted }.encrypt(None, keys)?;
    result
        .warnings
        .iter()
        .for_each(|warning| console.warn_of(warning));
    if let Err(error) = Document::read(&result.file) {
        console.warn(&format!("the result is {error}"));
    }
    Ok(result.file.bytes().to_vec())
}

impl Draft {
    /// `view` is what the editor was given, if the text came from one.
    pub(super) fn encrypt(
        &self,
        view: Option<&View<'_>>,
        keys: &FileKeys,
    ) -> Result<Encrypted, Diagnostics> {
        let markers = self.markers(view)?;
        let origins = view.map_or_else(
            || vec![None; markers.len()],
            |view| self.origins(&markers, view),
        );
        let placed = self.place(&markers, &origins, keys)?;
        let (file, spans) = layout::assemble(self, &placed, view);
        let changed = || placed.iter().zip(&spans).filter(|(it, _)| !it.is_unchanged);
        let methods = changed().map(|(it, _)| it.ciphertext.method.clone());
        let advice = markers.iter().zip(&placed).flat_map(|(marker, placed)| {
            let advice = advice(placed, &self.text.slice(marker.text).into());
            advice.into_iter().map(|it| self.at(marker.span.start, it))
        });
        let mut result = Encrypted {
            file,
            changed: changed().count(),
            methods: Vec::from_iter(std::collections::BTreeSet::from_iter(methods)),
            keys: Vec::new(),
            warnings: advice.collect(),
            doubts: Vec::new(),
        };
        let Some(view) = view else {
            return Ok(result);
        };

        let (source, after) = (&result.file, &SecretFile::of(&result.file));
        let check = Check {
            before: &view.decrypted,
            source,
            after,
            keys,
        };
        let in_draft = |(offset, found)| self.at(self.offset_of(offset, &markers, &spans), found);
        Diagnostics::from_iter(check.errors().into_iter().map(in_draft)).into_result()?;
        result.warnings.extend(
            [check.overridden(), check.markers_in_clear()]
                .concat()
                .into_iter()
                .map(in_draft),
        );
        let kept = origins
            .iter()
            .flatten()
            .map(|shown| shown.token.span)
            .collect();
        result.doubts = exposure::exposures(view, &kept, source, after);
        let foreign = check.foreign_tokens(&placed.iter().map(|it| &it.ciphertext).collect());
        result.doubts.extend(foreign.into_iter().map(in_draft));
        let key_at = |(_, span): (_, &Span)| {
            let index = after
                .secrets
                .binary_search_by_key(span, |it| it.token.span)
                .ok()?;
            after.secrets.get(index)?.place.key().cloned()
        };
        result.keys = changed().filter_map(key_at).collect();
        Ok(result)
    }

    /// The line is the editor's and not the file's, so it is not given as a location.
    fn at(&self, offset: usize, found: impl Into<Diagnostic>) -> Diagnostic {
        let (mut found, file) = (found.into(), self.text.path().display());
        found.message = format!("{file}, line {}: {}", self.text.line(offset), found.message);
        found
    }

    fn markers(&self, view: Option<&View<'_>>) -> Result<Vec<Marker>, Diagnostics> {
        let is_omitted = |at: usize| self.omitted.iter().any(|span| span.range().contains(&at));
        let was_there = |at: usize| view.is_some_and(|view| view.had_lookalike(&self.text, at));
        let (mut markers, mut failures) = (Vec::new(), Diagnostics::default());
        for found in marker::scan(self.text.bytes(), |at| is_omitted(at) || was_there(at)) {
            match found {
                // An empty marker in a comment is an example of the syntax.
                Ok(marker)
                    if marker.text.range().is_empty()
                        && marker.number.is_none()
                        && self.text.is_in_comment(marker.span.start) => {}
                Ok(marker) => markers.push(marker),
                Err(fault) => failures.add(self.at(fault.offset, fault.slip)),
            }
        }
        failures.into_result().map(|()| markers)
    }

    /// The value that each marker stood for. Of several with one number, only the likeliest
    /// is the original; the rest are new values.
    fn origins<'v>(&self, markers: &[Marker], view: &'v View<'_>) -> Vec<Option<&'v Shown>> {
        let mut best = HashMap::new();
        for (index, marker) in markers.iter().enumerate().rev() {
            if let Some(shown) = marker.number.and_then(|number| view.shown.get(&number)) {
                let likeness = (
                    self.text.slice(marker.text) == shown.plaintext.expose(),
                    super::view::lead_in(&self.text, marker.span.start) == shown.lead_in,
                );
                let holder = best
                    .entry(marker.number)
                    .or_insert((likeness, index, shown));
                if likeness >= holder.0 {
                    *holder = (likeness, index, shown);
                }
            }
        }
        let mut origins = vec![None; markers.len()];
        for (_, index, shown) in best.into_values() {
            origins[index] = Some(shown);
        }
        origins
    }

    /// Each marker's ciphertext: its old one, or else a new one. Each method seals in one batch.
    fn place<'v>(
        &self,
        markers: &[Marker],
        origins: &[Option<&'v Shown>],
        keys: &FileKeys,
    ) -> Result<Vec<Placed<'v>>, Diagnostics> {
        let mut placed = Vec::new();
        let mut batches = BTreeMap::<&Tag, Vec<_>>::new();
        for (marker, &origin) in markers.iter().zip(origins) {
            let text = self.text.slice(marker.text);
            let is_same = |shown: &&Shown| {
                shown.method == marker.method && same_lines(shown.plaintext.expose(), text)
            };
            match origin.filter(is_same) {
                Some(shown) => placed.push(Placed {
                    span: marker.span,
                    ciphertext: shown.ciphertext.clone(),
                    origin,
                    is_unchanged: true,
                }),
                None => batches.entry(&marker.method).or_default().push((
                    marker.span,
                    origin,
                    Plaintext::from(text),
                )),
            }
        }
        let mut errors = Diagnostics::default();
        for (method, batch) in batches {
            let texts = Vec::from_iter(batch.iter().map(|(.., text)| text));
            match keys.seal_all(method, &texts) {
                Ok(sealed) => placed.extend(batch.iter().zip(sealed).map(
                    |(&(span, origin, _), ciphertext)| Placed {
                        span,
                        ciphertext,
                        origin,
                        is_unchanged: false,
                    },
                )),
                Err(error) => {
                    errors.add(self.at(batch.first().map_or(0, |(span, ..)| span.start), error))
                }
            }
        }
        placed.sort_by_key(|it| it.span);
        errors.into_result().map(|()| placed)
    }

    /// The place in the draft that a place in the result came from. `tokens` are the markers' spans there.
    fn offset_of(&self, offset: usize, markers: &[Marker], tokens: &[Span]) -> usize {
        let passed = tokens
            .partition_point(|span| span.start <= offset)
            .checked_sub(1);
        let (draft_start, mut at) =
            match passed.and_then(|index| markers.get(index).zip(tokens.get(index))) {
                Some((marker, token)) if offset < token.end => return marker.span.start,
                Some((marker, token)) => (marker.span.end, marker.span.end + offset - token.end),
                None => (0, offset),
            };
        for span in self.omitted.iter().filter(|span| span.start >= draft_start) {
            if span.start <= at {
                at += span.range().len();
            }
        }
        at
    }
}

/// Some editors give every line one ending when they save, inside markers too.
fn same_lines(a: &[u8], b: &[u8]) -> bool {
    fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        lines.flat_map(|line| match line {
            [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] => [text, b"\n"],
            text => [text, b""],
        })
    }
    lines(a).eq(lines(b))
}

fn advice(placed: &Placed<'_>, text: &Plaintext) -> Vec<Diagnostic> {
    let old = placed.origin.map(|shown| &shown.plaintext);
    let mut advice = Vec::new();
    if placed.is_unchanged {
        if old != Some(text) {
            let message = "only the secret's line endings differ, so it was kept as it was";
            advice.push(Diagnostic::new(message).help("to change them, use `eyaml set`"));
        }
        return advice;
    }
    if text.expose().is_empty() {
        advice.push(Diagnostic::new("the secret is empty"));
    }
    advice.extend(pitfalls::pitfall(text));
    if pitfalls::is_indented(text.expose())
        && !old.is_some_and(|old| pitfalls::is_indented(old.expose()))
    {
        let message =
            "the lines of this marker are indented, and the indentation is part of the secret";
        let help = "start each line at the margin, or use `eyaml set FILE KEY -f SECRET_FILE`";
        advice.push(Diagnostic::new(message).help(help));
    }
    advice
}
