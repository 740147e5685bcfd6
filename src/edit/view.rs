//! The text that the editor is given, and what we must remember to read it back.

use std::collections::{HashMap, HashSet};

use super::decrypted::DecryptedFile;
use super::layout::Setting;
use crate::base::console::{Console, count};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::keys::ErrorKind;
use crate::token::{Ciphertext, Place, Tag, Token, marker};

/// A value that is shown as a numbered marker.
pub(super) struct Shown {
    pub(super) token: Token,
    pub(super) method: Tag,
    pub(super) ciphertext: Ciphertext,
    pub(super) plaintext: Plaintext,
    pub(super) setting: Setting,
    pub(super) is_wrapped: bool,
    pub(super) is_served: bool,
    pub(super) lead_in: Vec<u8>,
    pub(super) location: Location,
}

pub(super) struct View<'a> {
    pub(super) decrypted: DecryptedFile<'a>,
    /// With no byte-order mark and no preamble.
    pub(super) text: Plaintext,
    pub(super) shown: HashMap<usize, Shown>,
    /// Text that looked like a marker before the edit, and so is not the user's slip.
    lookalikes: HashSet<Vec<u8>>,
}

impl<'a> View<'a> {
    pub(super) fn new(decrypted: DecryptedFile<'a>, console: &dyn Console) -> Self {
        let source = decrypted.source;
        let served = decrypted.file.served(source);
        let mut copied = source.text_start();
        let (mut text, mut shown, mut number) = (Plaintext::default(), HashMap::new(), 0);
        for (index, secret, plaintext) in decrypted.values() {
            let span = secret.token.span;
            // hiera-eyaml numbers the text between values too.
            let own_number = number + usize::from(span.start > copied);
            let method = decrypted.method_of(secret);
            let rendered = marker::render(Some(own_number), method, plaintext);
            let Some(marker) = rendered.filter(|_| survives_an_editor(plaintext)) else {
                decrypted.warn_no_marker_holds(secret, console);
                continue;
            };
            text.push(source.slice(Span::new(copied, span.start)));
            text.push(marker.expose());
            (copied, number) = (span.end, own_number + 1);
            let value = Shown {
                token: secret.token.clone(),
                method: method.clone(),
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
            decrypted,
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
        let source = self.decrypted.source;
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
        let (mut keyless, mut warnings) = (0, Diagnostics::default());
        for (secret, error) in self.decrypted.failures() {
            if error.kind == ErrorKind::NoKey {
                keyless += 1;
            } else if !error.is_malformed() || secret.place != Place::Comment {
                let cause = Diagnostic::from(error).message;
                warnings.add_at(
                    secret.location(self.decrypted.source),
                    Diagnostic::new(format!("left encrypted: {cause}")),
                );
            }
        }
        console.warn_of_all(&warnings);
        if keyless > 0 {
            console.warn(&format!(
                "no private key is at hand, so {} will stay encrypted; you can still \
                 add and replace secrets",
                count(keyless, "value")
            ));
        }
        self.decrypted.warn_of_damage(console);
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
