//! The text that the editor is given, and what we must remember to read it back.

use std::collections::{HashMap, HashSet};

use super::Opened;
use super::layout::Setting;
use crate::base::console::{Console, count};
use crate::base::diagnostic::Location;
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::token::Place;
use crate::token::{Ciphertext, Token, marker};

/// A value that is shown as a numbered marker.
pub(super) struct Shown {
    pub(super) token: Token,
    pub(super) ciphertext: Ciphertext,
    pub(super) plaintext: Plaintext,
    pub(super) setting: Setting,
    pub(super) is_wrapped: bool,
    pub(super) is_served: bool,
    pub(super) lead_in: Vec<u8>,
    location: Location,
}

pub(super) struct View<'a> {
    pub(super) opened: Opened<'a>,
    /// With no byte-order mark and no preamble.
    pub(super) text: Plaintext,
    pub(super) shown: HashMap<usize, Shown>,
    /// Text that looked like a marker before the edit, and so is not the user's slip.
    lookalikes: HashSet<Vec<u8>>,
}

impl<'a> View<'a> {
    pub(super) fn new(opened: Opened<'a>, console: &dyn Console) -> Self {
        let source = opened.source;
        let served = opened.inventory.served(source);
        let mut copied = source.text_start();
        let (mut text, mut shown, mut number) = (Plaintext::default(), HashMap::new(), 0);
        for (index, secret, plaintext) in opened.values() {
            let span = secret.token.span;
            // hiera-eyaml numbers the text between values too.
            let own_number = number + usize::from(span.start > copied);
            let rendered = marker::render(Some(own_number), &secret.token.method, plaintext);
            let Some(marker) = rendered.filter(|_| survives_an_editor(plaintext)) else {
                opened.warn_no_marker_holds(secret, console);
                continue;
            };
            text.push(source.slice(Span::new(copied, span.start)));
            text.push(marker.expose());
            (copied, number) = (span.end, own_number + 1);
            let value = Shown {
                token: secret.token.clone(),
                ciphertext: secret.token.ciphertext(source.bytes()),
                plaintext: plaintext.clone(),
                setting: Setting::of(source, span, &secret.place),
                is_wrapped: source
                    .slice(span)
                    .iter()
                    .any(|byte| b"\r\n\\".contains(byte)),
                is_served: served[index],
                lead_in: lead_in(source, span.start),
                location: secret.location(source),
            };
            shown.insert(own_number, value);
        }
        text.push(&source.bytes()[copied..]);

        let mut view = Self {
            opened,
            text,
            shown,
            lookalikes: HashSet::new(),
        };
        view.note_lookalikes();
        view.warn_of_unopened(console);
        view
    }

    /// A sound marker in a value is encrypted on saving. All else is left as it was written.
    fn note_lookalikes(&mut self) {
        let source = self.opened.source;
        let mut starts = Vec::new();
        marker::scan(source.bytes(), |at| {
            starts.push(at);
            true
        });
        let markers = marker::scan(source.bytes(), |at| source.is_in_comment(at));
        let markers = Vec::from_iter(markers.into_iter().flatten().map(|marker| marker.span));
        let in_marker = |at: usize| {
            let next = markers.partition_point(|span| span.end <= at);
            markers.get(next).is_some_and(|span| span.start <= at)
        };
        self.lookalikes = starts
            .into_iter()
            .filter(|&at| !in_marker(at))
            .map(|at| signature(source, at))
            .collect();
    }

    pub(super) fn had_lookalike(&self, edited: &Source, at: usize) -> bool {
        !self.lookalikes.is_empty() && self.lookalikes.contains(&signature(edited, at))
    }

    fn warn_of_unopened(&self, console: &dyn Console) {
        let (opened, mut keyless) = (&self.opened, 0);
        for (secret, result) in opened.inventory.secrets.iter().zip(&opened.results) {
            match result {
                Some(Err(error)) if error.is_malformed() && secret.place == Place::Comment => {}
                Some(Err(error)) if error.is_about_keys() => keyless += 1,
                Some(Err(error)) => {
                    let cause = error.to_string();
                    let cause = cause.lines().next().unwrap_or_default();
                    console.warn(&format!(
                        "{}: left encrypted: {cause}",
                        secret.location(opened.source)
                    ));
                }
                _ => {}
            }
        }
        if keyless > 0 {
            console.warn(&format!(
                "no private key is at hand, so {} will stay encrypted; you can still \
                 add and replace secrets",
                count(keyless, "value")
            ));
        }
        opened.warn_of_flaws(console);
    }

    /// Warnings for secrets whose marker is gone and whose text now stands in clear.
    pub(super) fn exposed_secrets(
        &self,
        origins: &[Option<&Shown>],
        result: &Source,
    ) -> Vec<String> {
        /// Shorter text turns up by chance.
        const SHORTEST: usize = 4;
        let kept: HashSet<Span> = origins
            .iter()
            .flatten()
            .map(|shown| shown.token.span)
            .collect();
        let mut gone = Vec::from_iter(
            self.shown
                .values()
                .filter(|shown| !kept.contains(&shown.token.span)),
        );
        if gone.is_empty() {
            return Vec::new();
        }
        gone.sort_by_key(|shown| shown.token.span);
        let lines = |source: &'_ Source| {
            let blanked = crate::token::scan(source.bytes())
                .tokens
                .into_iter()
                .map(|token| (token.span, ""));
            let text = source.splice(blanked);
            HashSet::<Vec<u8>>::from_iter(
                text.bytes()
                    .split(|&byte| byte == b'\n')
                    .map(<[u8]>::to_vec),
            )
        };
        let typed = Vec::from_iter(
            lines(result)
                .difference(&lines(self.opened.source))
                .cloned(),
        )
        .join(&b'\n');
        let is_exposed = |shown: &&Shown| {
            let longest = shown
                .plaintext
                .expose()
                .split(|&byte| byte == b'\n')
                .max_by_key(|line| line.len());
            longest.is_some_and(|line| {
                line.len() >= SHORTEST && memchr::memmem::find(&typed, line).is_some()
            })
        };
        let warning = |shown: &Shown| {
            format!(
                "{}: this secret's marker is gone, and its text is now in the file in clear",
                shown.location
            )
        };
        gone.into_iter().filter(is_exposed).map(warning).collect()
    }
}

/// Editors drop or rewrite NUL and most other control characters.
fn survives_an_editor(secret: &Plaintext) -> bool {
    let is_fragile = |byte: &u8| byte.is_ascii_control() && !b"\t\n\r".contains(byte);
    let bytes = secret.expose();
    let lone_return = |at: usize| bytes.get(at + 1) != Some(&b'\n');
    !bytes.iter().any(is_fragile) && !memchr::memchr_iter(b'\r', bytes).any(lone_return)
}

/// How much of a line is compared. It bounds the cost of a file that is one long line.
const CONTEXT: usize = 200;

/// The text before a value on its line, or on the line above for a block: usually its key.
pub(super) fn lead_in(source: &Source, at: usize) -> Vec<u8> {
    let before = source
        .slice(Span::new(at.saturating_sub(CONTEXT), at))
        .trim_ascii_end();
    before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default()
        .to_vec()
}

/// Marker-like text to the end of its line, and whether it is in a comment.
fn signature(source: &Source, at: usize) -> Vec<u8> {
    let rest = source.slice(Span::new(at, source.line_span(at).end.min(at + CONTEXT)));
    [&[u8::from(source.is_in_comment(at))], rest.trim_ascii_end()].concat()
}
