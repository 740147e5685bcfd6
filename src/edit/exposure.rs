//! Finds secrets that an edit has left in clear.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::view::{Shown, View};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::token::{self, Ciphertext, Place, Secret, SecretFile};
use crate::yaml::{Document, KeyPath, Kind, NodeId, Role, Segment};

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
    // For each column, as `users.*.password`: how many secrets it has lost, and one that is gone.
    let mut columns = HashMap::<_, (isize, Option<&Secret>)>::new();
    for secret in &old.file.secrets {
        if let Place::Value {
            key,
            shadowed: false,
            ..
        } = &secret.place
        {
            secrets.insert(key, secret);
            let (lost, gone) = columns.entry(column(key)).or_default();
            (*lost, *gone) = (*lost + 1, gone.or((!has_moved(secret)).then_some(secret)));
        }
    }
    for key in after.secrets.iter().filter_map(|it| it.place.key()) {
        columns.entry(column(key)).or_default().0 -= 1;
    }
    let mut found = BTreeSet::new();
    new.visit_scalars(|id, path, role| {
        // `[new]`, with a marker's brackets left on, is a list under the secret's key.
        let mut above = (1..=path.segments().len())
            .map(|length| KeyPath::from_iter(path.segments().iter().take(length).cloned()));
        let is_in_list = (path.segments().iter()).any(|it| matches!(it, Segment::Index(_)));
        let may_move = |secret: &Secret| is_in_list || secret.place.key() != Some(path);
        let secret = above.find_map(|key| secrets.get(&key).copied());
        let secret = secret.filter(|it| !(may_move(it) && has_moved(it)));
        // The items of a list change places when one is added or removed.
        let of_column = || columns.get(&column(path)).filter(|it| it.0 > 0)?.1;
        let secret = secret.or_else(of_column).filter(|_| role == Role::Value);
        let (Some(secret), Some(text)) = (secret, new.text(id)) else {
            return;
        };
        let is_reference = text.starts_with("%{") && text.ends_with('}');
        let is_old = || was_clear.contains(&(path.segments().first().cloned(), Some(text)));
        if !(is_reference
            || is_blank(new, id)
            || encrypted.contains(&id)
            || may_move(secret) && is_old())
        {
            found.insert(secret.location(old.source));
        }
    });

    let still_secret =
        HashSet::<_>::from_iter(after.secrets.iter().filter_map(|it| it.place.key()));
    secrets.retain(|key, _| !still_secret.contains(key));
    found.extend(mistyped(secrets, old.source, result, new).map(|it| it.location(old.source)));
    let message = "this value was encrypted, and its new text is in clear";
    Some(Vec::from_iter(
        found.into_iter().map(|at| Diagnostic::new(message).at(at)),
    ))
}

/// Those of some former secrets whose key has no text now, but has a new word in or beside its value.
fn mistyped<'s>(
    former: HashMap<&'s KeyPath, &'s Secret>,
    old: &'s Source,
    result: &'s Source,
    new: &'s Document,
) -> impl Iterator<Item = &'s Secret> {
    let comments = LazyCell::new(|| new.comments(result));
    let old_lines = LazyCell::new(|| HashSet::<_>::from_iter(lines(old.bytes())));
    let is_typed = |text: &[u8]| memchr::memmem::find(old.bytes(), text).is_none();
    former.into_iter().filter_map(move |(key, secret)| {
        let span = new
            .node(new.find(key).filter(|&id| is_hollow(new, id))?)
            .span;
        let line = result.slice(result.line_span(span.start)).trim_ascii();
        let mut beside = comments_beside(result, span, &comments);
        let has_a_new_word = !old_lines.contains(line) && has_a_word(result.slice(span))
            || beside.any(|it| may_be_a_password(it) && is_typed(it));
        has_a_new_word.then_some(secret)
    })
}

/// A key path with every list's index the same.
fn column(path: &KeyPath) -> KeyPath {
    KeyPath::from_iter(path.segments().iter().map(|it| match it {
        Segment::Index(_) => Segment::Index(0),
        key => key.clone(),
    }))
}

fn is_blank(document: &Document, id: NodeId) -> bool {
    let value = document.value(id);
    value.scalar_text().is_some_and(|text| text.is_empty())
}

/// Whether a value has no text. YAML reads the password `{new}` as a key with no value, and `#new`,
/// `!new` and `&new` as no value.
fn is_hollow(document: &Document, id: NodeId) -> bool {
    match &document.node(id).kind {
        Kind::Scalar { .. } => is_blank(document, id),
        Kind::List { items, .. } => items.iter().all(|&it| is_hollow(document, it)),
        Kind::Map { pairs, .. } => pairs.iter().all(|it| is_hollow(document, it.value)),
        Kind::Alias(_) => false,
    }
}

/// Whether a hollow value has a key, a tag or an anchor that is more than YAML's own words.
fn has_a_word(written: &[u8]) -> bool {
    let is_yamls = |word: &[u8]| {
        let known = ["", "null", "str", "map", "seq"];
        known
            .iter()
            .any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
    };
    !written
        .split(u8::is_ascii_punctuation)
        .flat_map(|it| it.split(u8::is_ascii_whitespace))
        .all(is_yamls)
}

/// The comment on a value's line, and those that stand alone on the next lines.
fn comments_beside<'s>(
    source: &'s Source,
    value: Span,
    all: &[Span],
) -> impl Iterator<Item = &'s [u8]> {
    let mut end = source.line_span(value.start).end;
    let later = &all[all.partition_point(|it| it.start < value.start)..];
    later.iter().map_while(move |&comment| {
        let between = source.slice(Span::new(end.min(comment.start), comment.start));
        end = comment.end;
        between
            .iter()
            .all(|it| b" \t".contains(it))
            .then(|| source.slice(comment).trim_ascii())
    })
}

/// `# set for each node` is a remark, and `#a b` or `# word` may be a password.
fn may_be_a_password(comment: &[u8]) -> bool {
    let text = comment.get(1..).unwrap_or_default();
    let is_a_remark = text.starts_with(b" ") && text.trim_ascii().contains(&b' ');
    !text.is_empty() && !is_a_remark && token::scan(text).tokens.is_empty()
}
