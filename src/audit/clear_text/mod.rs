//! Recognises a secret that is written in clear, by its name or by its shape.
//!
//! `db::password: vT7qLw2x` is a password by its name, `postgres://app:vT7qLw2x@db` holds one by
//! its shape, and `db::password: CHANGE-ME` is a password's placeholder.

mod manifest;
mod name;
mod redactor;
mod shape;
mod text;

use std::fmt;

pub(crate) use self::redactor::Redactor;
use crate::base::secret::Plaintext;
use crate::base::source::Span;
use crate::hiera::{File, LOOKUP_OPTIONS};
use crate::yaml::{self, Document, KeyPath, Role, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Password,
    Token,
    SecretKey,
    UrlWithPassword,
    PrivateKey,
    /// One that needs a passphrase.
    LockedPrivateKey,
    /// Unsalted or MD5, and so quick to crack.
    FastHash,
    SlowHash,
}

/// What some text seems to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Guess {
    pub(super) kind: Kind,
    /// It only stands in for such a secret, as `changeme` does.
    pub(super) is_placeholder: bool,
}

/// A value in clear.
#[derive(Clone, Debug)]
pub(super) struct ClearValue {
    /// In code, the name of the variable or setting. It is empty if there is none.
    pub(super) key: KeyPath,
    pub(super) span: Span,
    pub(super) guess: Guess,
    /// Without its quotes and escapes.
    text: Plaintext,
}

/// The values in clear of a data file or a config, in the order of the text.
pub(super) fn in_data(file: &File) -> Vec<ClearValue> {
    let mut found = Vec::new();
    let Some(document) = file.data().document().filter(|it| may_be_in(it)) else {
        return found;
    };
    document.visit_scalars(|id, path, role| {
        if role == Role::Value
            && path.root_key() != Some(LOOKUP_OPTIONS)
            && let Some(text) = document.text(id)
            && let Some(guess) = guess_at(path, text)
        {
            let (key, span) = (path.clone(), document.node(id).span);
            let text = text.as_bytes().into();
            found.push(ClearValue {
                key,
                span,
                guess,
                text,
            });
        }
    });
    found
}

/// The values in clear of a manifest or a template, in the order of the text.
pub(super) fn in_code(file: &File) -> Vec<ClearValue> {
    let bytes = file.source().bytes();
    let parsed = match file.name().ends_with(".pp") {
        true => manifest::scan(bytes),
        false => None,
    };
    let mut found = parsed.unwrap_or_else(|| text::scan(bytes, Span::new(0, bytes.len())));
    found.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end)));
    found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    found
}

/// Whether a file is a manifest or a template.
pub(super) fn is_code(name: &str) -> bool {
    [".pp", ".epp", ".erb"].iter().any(|it| name.ends_with(it))
        || name.contains("/templates/")
        || name.starts_with("templates/")
}

/// Whether text has the shape of a secret, whatever it is called.
pub(super) fn has_shape(text: &str) -> bool {
    shape::of(text).is_some()
}

/// Whether a key, or a line of code, speaks of something secret.
pub(super) fn is_mentioned(text: &str) -> bool {
    // As in `mysql -pvT7qLw2x` and `curl -u app:vT7qLw2x`.
    let after = |flag| {
        text.split(flag)
            .skip(1)
            .filter_map(|it| it.split(' ').next())
    };
    let has_flag = after(" -p").any(|word| word.starts_with(char::is_alphanumeric))
        || after(" -u ").any(|word| word.contains(':'));
    has_flag || name::has_stem(text.as_bytes()) || has_shape(text)
}

/// `decrypted-marker` reports those.
pub(super) fn has_marker(text: &str) -> bool {
    text.contains("DEC::") || text.contains("DEC(")
}

/// A quick test that most files fail, which spares them the walk with key paths.
fn may_be_in(document: &Document) -> bool {
    let may_name_one = |pair: &yaml::Entry| {
        let value = document.text(pair.value);
        !value.is_some_and(|text| text.starts_with("ENC["))
            && (document.text(pair.key)).is_some_and(|key| name::has_stem(key.as_bytes()))
    };
    document.nodes().any(|(_, node)| match &node.kind {
        yaml::Kind::Scalar { text, .. } => has_shape(text),
        yaml::Kind::Map { pairs, .. } => pairs.iter().any(may_name_one),
        yaml::Kind::List { .. } | yaml::Kind::Alias(_) => false,
    })
}

fn guess_at(path: &KeyPath, text: &str) -> Option<Guess> {
    let mut names = path.segments().iter().rev().filter_map(|it| match it {
        Segment::Key(name) => Some(name.as_str()),
        Segment::Index(_) => None,
    });
    let name = names.next().unwrap_or_default();
    guess(name, names.next().unwrap_or_default(), text)
}

/// `parent` names the hash that holds `name`, if there is one.
fn guess(name: &str, parent: &str, text: &str) -> Option<Guess> {
    shape::of(text).or_else(|| name::judge(name, parent, text.trim()))
}

impl Guess {
    fn real(kind: Kind) -> Self {
        Self {
            kind,
            is_placeholder: false,
        }
    }
}

impl ClearValue {
    fn in_code(name: &str, text: &[u8], span: Span, guess: Guess) -> Self {
        let mut key = KeyPath::default();
        if !name.is_empty() {
            key.push(Segment::Key(name.into()));
        }
        let text = text.into();
        Self {
            key,
            span,
            guess,
            text,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Password => "a password",
            Self::Token => "a token",
            Self::SecretKey => "a secret key",
            Self::UrlWithPassword => "a URL with a password",
            Self::PrivateKey => "a private key",
            Self::LockedPrivateKey => "a private key with a passphrase",
            Self::FastHash | Self::SlowHash => "a password's hash",
        })
    }
}
