//! Finds secrets that an edit has left in clear.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::view::{Shown, View};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::token::{self, Ciphertext, Place, Secret, SecretFile};
use crate::yaml::{KeyPath, Role, Segment};

/// A shorter secret is not searched for, since such text turns up by chance.
const SHORTEST: usize = 4;

/// The limit for a secret that is still encrypted too. `postgres` may be both a password and a user.
const SHORTEST_KEPT: usize = 10;

/// `kept` holds the old tokens that the result's markers stand for.
pub(super) fn exposures(
    view: &View<'_>,
    kept: &HashSet<Span>,
    result: &Source,
    after: &SecretFile,
) -> Vec<Diagnostic> {
    let mut found = text_in_clear(view, kept, result);
    let known: HashSet<_> = found.iter().map(|it| it.at.clone()).collect();
    let replaced = replaced_by_clear_text(view, kept, result, after).unwrap_or_default();
    found.extend(replaced.into_iter().filter(|it| !known.contains(&it.at)));
    let help = "a secret goes inside a marker: DEC::PKCS7[secret]!";
    found.into_iter().map(|it| it.help(help)).collect()
}

/// Secrets whose text is on a line that was typed.
fn text_in_clear(view: &View<'_>, kept: &HashSet<Span>, result: &Source) -> Vec<Diagnostic> {
    let without_tokens = |source: &Source| {
        let tokens = token::scan(source.bytes()).tokens.into_iter();
        source.splice(tokens.map(|token| (token.span, "")))
    };
    let (old, new) = (
        without_tokens(view.decrypted.source),
        without_tokens(result),
    );
    let old_lines: HashSet<_> = lines(old.bytes()).collect();
    let typed = Vec::from_iter(lines(new.bytes()).filter(|line| !old_lines.contains(line)));
    let typed = zeroize::Zeroizing::new(typed.join(&b'\n'));
    let holds = |text: &[u8], secret: &[u8]| memchr::memmem::find(text, secret).is_some();
    let exposure = |shown: &Shown| {
        let longest = lines(shown.plaintext.expose()).max_by_key(|line| line.len())?;
        let (is_long, message) = if kept.contains(&shown.token.span) {
            (
                longest.len() >= SHORTEST_KEPT,
                "this secret's text is now also in the file in clear",
            )
        } else {
            (
                longest.len() >= SHORTEST,
                "this secret's marker is gone, and its text is now in the file in clear",
            )
        };
        let is_news = || !kept.contains(&shown.token.span) || !holds(old.bytes(), longest);
        (is_long && holds(&typed, longest) && is_news())
            .then(|| Diagnostic::new(message).at(shown.location.clone()))
    };
    let mut found = Vec::from_iter(view.shown.values().filter_map(exposure));
    found.sort_by(|a, b| a.at.cmp(&b.at));
    found
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

/// Keys that had a secret, and now have new text with no token in it.
fn replaced_by_clear_text(
    view: &View<'_>,
    kept: &HashSet<Span>,
    result: &Source,
    after: &SecretFile,
) -> Option<Vec<Diagnostic>> {
    let (old, new) = (&view.decrypted, after.document.as_ref().ok()?);
    let mut was_clear = HashSet::new();
    let before = old.file.document.as_ref().ok()?;
    before.visit_scalars(|id, path, _| {
        _ = was_clear.insert((path.segments().first().cloned(), before.text(id)))
    });
    let remaining: HashSet<Ciphertext> = after
        .secrets
        .iter()
        .map(|it| it.token.ciphertext(result.bytes()))
        .collect();

    let node_of = |secret: &Secret| match secret.place {
        Place::Value { node, .. } => Some(node),
        _ => None,
    };
    let encrypted: HashSet<_> = after.secrets.iter().filter_map(node_of).collect();

    let has_moved = |secret: &Secret| {
        kept.contains(&secret.token.span)
            || remaining.contains(&secret.token.ciphertext(old.source.bytes()))
    };

    let mut secrets = HashMap::new();
    for secret in &old.file.secrets {
        if let Place::Value {
            key,
            shadowed: false,
            ..
        } = &secret.place
        {
            secrets.insert(key, secret);
        }
    }
    let mut found = BTreeSet::new();
    new.visit_scalars(|id, path, role| {
        // `[new]`, with a marker's brackets left on, is a list under the secret's key.
        let mut above = (1..=path.segments().len())
            .map(|length| KeyPath::from_iter(path.segments().iter().take(length).cloned()));
        let secret = above.find_map(|key| secrets.get(&key));
        let (Some(secret), Some(text)) = (secret.filter(|_| role == Role::Value), new.text(id))
        else {
            return;
        };
        let is_blank = new
            .value(id)
            .scalar_text()
            .is_some_and(|text| text.is_empty());
        if is_reference(text) || is_blank || encrypted.contains(&id) {
            return;
        }
        // The items of a list change places when one is added or removed.
        let is_in_list = path
            .segments()
            .iter()
            .any(|it| matches!(it, Segment::Index(_)));
        let may_move = is_in_list || secret.place.key() != Some(path);
        let is_old = || was_clear.contains(&(path.segments().first().cloned(), Some(text)));
        if !(may_move && (has_moved(secret) || is_old())) {
            found.insert(secret.location(old.source));
        }
    });

    // YAML reads `{new}` as a key with no value, and `#new`, `!new` and `&new` as no value.
    let old_words = HashSet::<_>::from_iter(words(old.source.bytes()).chain([&b"null"[..]]));
    for (key, secret) in secrets.iter().filter(|(_, it)| !has_moved(it)) {
        let value = new.find(key).filter(|id| !encrypted.contains(id));
        let Some(id) = value.filter(|&id| !new.text(id).is_some_and(is_reference)) else {
            continue;
        };
        let text = result.slice(with_comments(result, new.node(id).span));
        if token::scan(text).tokens.is_empty() && words(text).any(|it| !old_words.contains(it)) {
            found.insert(secret.location(old.source));
        }
    }
    let message = "this value was encrypted, and its new text is in clear";
    Some(Vec::from_iter(
        found.into_iter().map(|at| Diagnostic::new(message).at(at)),
    ))
}

fn is_reference(text: &str) -> bool {
    text.starts_with("%{") && text.ends_with('}')
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts = text.split(|it| it.is_ascii_whitespace() || b"{}[],:#&!*|>~'\"".contains(it));
    parts.filter(|it| !it.is_empty() && *it != b"-")
}

/// A value's whole lines, and the comment lines that follow them.
fn with_comments(source: &Source, value: Span) -> Span {
    let last = value.end.saturating_sub(1).max(value.start);
    let end = source.line_span(last).end;
    let rest = source.bytes().get(end..).unwrap_or_default();
    let comments = rest
        .split_inclusive(|&byte| byte == b'\n')
        .take_while(|line| matches!(line.trim_ascii(), [] | [b'#', ..]));
    let length: usize = comments.map(<[u8]>::len).sum();
    Span::new(source.line_span(value.start).start, end + length)
}
