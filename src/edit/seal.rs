//! Turns text with markers back into a data file, or says why it must not be saved.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::layout::{self, Placed};
use super::pitfalls::{self, Pitfall};
use super::view::{Shown, View};
use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::keys::failures::Failures;
use crate::keys::keyring::Keyring;
use crate::token::marker::{self, Marker};
use crate::token::{self, Ciphertext};
use crate::token::{Place, SecretFile};
use crate::yaml::Document;

/// Text with markers in it. Its spans and lines are those that the user sees.
pub(super) struct Draft<'a> {
    pub(super) text: &'a Source,
    /// Parts that are not to be saved, in order: the preamble.
    pub(super) omitted: Vec<Span>,
}

pub(super) struct Sealed {
    pub(super) file: Source,
    /// How many values got a new ciphertext.
    pub(super) changed: usize,
    pub(super) warnings: Vec<String>,
}

/// `eyaml encrypt -e`.
pub(crate) fn encrypt_markers(
    text: &Source,
    keyring: &Keyring,
    console: &dyn Console,
) -> Result<Vec<u8>, Failures> {
    let omitted = Vec::new();
    let sealed = Draft { text, omitted }.seal(None, keyring)?;
    sealed
        .warnings
        .iter()
        .for_each(|warning| console.warn(warning));
    if let Err(error) = Document::read(&sealed.file) {
        console.warn(&format!("the result is {error}"));
    }
    Ok(sealed.file.bytes().to_vec())
}

impl Draft<'_> {
    /// `view` is what the editor was given, if the text came from one.
    pub(super) fn seal(
        &self,
        view: Option<&View<'_>>,
        keyring: &Keyring,
    ) -> Result<Sealed, Failures> {
        let markers = self.markers(view)?;
        let origins = view.map_or_else(
            || vec![None; markers.len()],
            |view| self.origins(&markers, view),
        );
        let mut warnings = Vec::new();
        let placed = self.encrypt(&markers, &origins, keyring, &mut warnings)?;
        let changed = placed.iter().filter(|placed| !placed.is_unchanged).count();
        let (file, spans) = layout::assemble(self, &placed, view);
        if let Some(view) = view {
            let result = Assembled {
                file: &file,
                markers: &markers,
                spans: &spans,
            };
            self.check(&result, view, keyring)?;
            warnings.extend(view.exposed_secrets(&origins, &file));
        }
        Ok(Sealed {
            file,
            changed,
            warnings,
        })
    }

    fn at(&self, offset: usize) -> String {
        format!(
            "{}, line {}",
            self.text.path().display(),
            self.text.line(offset)
        )
    }

    fn markers(&self, view: Option<&View<'_>>) -> Result<Vec<Marker>, Failures> {
        let is_omitted = |at: usize| self.omitted.iter().any(|span| span.range().contains(&at));
        let was_there = |at: usize| view.is_some_and(|view| view.had_lookalike(self.text, at));
        let (mut markers, mut failures) = (Vec::new(), Failures::default());
        for found in marker::scan(self.text.bytes(), |at| is_omitted(at) || was_there(at)) {
            match found {
                // An empty marker in a comment is an example of the syntax.
                Ok(marker)
                    if marker.text.range().is_empty()
                        && marker.number.is_none()
                        && self.text.is_in_comment(marker.span.start) => {}
                Ok(marker) => markers.push(marker),
                Err(fault) => failures.add(self.at(fault.offset), fault.slip),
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
                    super::view::lead_in(self.text, marker.span.start) == shown.lead_in,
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

    fn encrypt<'v>(
        &self,
        markers: &[Marker],
        origins: &[Option<&'v Shown>],
        keyring: &Keyring,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Placed<'v>>, Failures> {
        let place = |(marker, &origin): (&Marker, &Option<&'v Shown>)| {
            let text = self.text.slice(marker.text);
            let kept = origin.filter(|shown| {
                shown.ciphertext.method == marker.method
                    && same_lines(shown.plaintext.expose(), text)
            });
            let ciphertext = match kept {
                Some(shown) => shown.ciphertext.clone(),
                None => keyring.seal(&marker.method, &text.into())?,
            };
            Ok(Placed {
                span: marker.span,
                ciphertext,
                origin,
                is_unchanged: kept.is_some(),
            })
        };
        let results: Vec<Result<_, crate::keys::keyring::Error>> =
            markers.par_iter().zip(origins).map(place).collect();

        let (mut all, mut failures) = (Vec::new(), Failures::default());
        for (marker, result) in markers.iter().zip(results) {
            let at = || self.at(marker.span.start);
            match result {
                Ok(placed) => {
                    let text = Plaintext::from(self.text.slice(marker.text));
                    warnings.extend(
                        advice(&placed, &text)
                            .into_iter()
                            .map(|advice| format!("{}: {advice}", at())),
                    );
                    all.push(placed);
                }
                Err(error) => failures.add_key_error(at(), &error),
            }
        }
        failures.into_result().map(|()| all)
    }

    /// Refuses an edit that breaks YAML which was valid, or adds a token that is not one.
    fn check(
        &self,
        result: &Assembled<'_>,
        view: &View<'_>,
        keyring: &Keyring,
    ) -> Result<(), Failures> {
        let (before, mut failures) = (&view.opened, Failures::default());
        let at = |offset: usize| self.at(result.draft_offset(offset, &self.omitted));
        let after = SecretFile::of(result.file);
        let broken = match &after.document {
            Err(error) => before.inventory.document.is_ok().then(|| error.clone()),
            Ok(_) => Document::load(result.file)
                .err()
                .filter(|_| Document::load(before.source).is_ok()),
        };
        if let Some(error) = broken {
            failures.add(at(error.offset), error);
        }

        let old_tokens = before
            .inventory
            .secrets
            .iter()
            .map(|secret| secret.token.ciphertext(before.source.bytes()));
        let old_tokens: HashSet<Ciphertext> = old_tokens.collect();
        for secret in after
            .secrets
            .iter()
            .filter(|secret| secret.place != Place::Comment)
        {
            let ciphertext = secret.token.ciphertext(result.file.bytes());
            if !old_tokens.contains(&ciphertext)
                && let Err(error) = keyring.check_form(&ciphertext)
            {
                failures.add(at(secret.token.span.start), error);
                failures.advise("a new secret goes in DEC::PKCS7[...]!, not in ENC[...]");
            }
        }
        let old_flaws: HashSet<_> = before
            .inventory
            .flaws
            .iter()
            .map(|flaw| before.source.slice(flaw.span))
            .collect();
        for flaw in after
            .flaws
            .iter()
            .filter(|flaw| flaw.place != Place::Comment)
        {
            let text = result.file.slice(flaw.span);
            if (flaw.problem().is_some() || token::has_tag(text)) && !old_flaws.contains(text) {
                failures.add(at(flaw.span.start), "this ENC[...] is not a whole token");
                failures.advise("a new secret goes in DEC::PKCS7[...]!, not in ENC[...]");
            }
        }
        failures.into_result()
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

fn advice(placed: &Placed<'_>, text: &Plaintext) -> Vec<String> {
    let old = placed.origin.map(|shown| &shown.plaintext);
    if placed.is_unchanged {
        let advice = "only the secret's line endings differ, so it was kept as it was\n\
                      help: to change them, use `eyaml set`";
        return Vec::from_iter((old != Some(text)).then(|| advice.into()));
    }
    let newly_indented = pitfalls::is_indented(text.expose())
        && !old.is_some_and(|old| pitfalls::is_indented(old.expose()));
    let found = pitfalls::pitfall(text)
        .into_iter()
        .chain(newly_indented.then_some(Pitfall::Indentation));
    found.map(|pitfall| pitfall.to_string()).collect()
}

/// The result, with where each marker's token landed in it.
struct Assembled<'a> {
    file: &'a Source,
    markers: &'a [Marker],
    spans: &'a [Span],
}

impl Assembled<'_> {
    /// The place in the draft that a place in the result came from.
    fn draft_offset(&self, offset: usize, omitted: &[Span]) -> usize {
        let passed = self
            .spans
            .partition_point(|span| span.start <= offset)
            .checked_sub(1);
        let (draft_start, mut at) =
            match passed.map(|index| (self.markers[index].span, self.spans[index])) {
                Some((marker, token)) if offset < token.end => return marker.start,
                Some((marker, token)) => (marker.end, marker.end + offset - token.end),
                None => (0, offset),
            };
        for span in omitted.iter().filter(|span| span.start >= draft_start) {
            if span.start <= at {
                at += span.range().len();
            }
        }
        at
    }
}
