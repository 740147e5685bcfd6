//! Secrets that Puppet would not deliver as they were given, and the ways round that.

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;

use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::token;

const ESCAPED_PERCENT: &[u8] = b"%{literal('%')}";

/// What Puppet would make of a secret, if not the secret itself.
pub(crate) fn pitfall(secret: &Plaintext) -> Option<Diagnostic> {
    let is_live = |expression: &[u8]| !matches!(expression, ESCAPED_PERCENT | b"%{literal(\"%\")}");
    let (message, help) = if str::from_utf8(secret.expose()).is_err() {
        (
            "the secret is not UTF-8 text, so Puppet cannot deliver it",
            "pass --base64 to set or encrypt, and decode it with Binary() in the manifest",
        )
    } else if token_bytes(secret) > 0 {
        (
            "the secret holds an ENC[...] token, and Puppet does not decrypt twice",
            "give the secret itself; `eyaml cp` copies an encrypted value",
        )
    } else if interpolations(secret.expose()).any(is_live) {
        (
            "the secret holds %{...}, which Puppet interpolates after decrypting",
            "to keep it as it is, pass --literal to set or encrypt, or write its % as %{literal('%')}",
        )
    } else {
        return None;
    };
    Some(Diagnostic::new(message).help(help))
}

/// How many of a secret's bytes are in tokens. A short one, such as `ENC[abc]`, is not real.
pub(super) fn token_bytes(secret: &Plaintext) -> usize {
    const SHORTEST: usize = 64;
    let tokens = token::scan(secret.expose()).tokens.into_iter();
    tokens
        .map(|token| token.span.range().len())
        .filter(|&length| length >= SHORTEST)
        .sum()
}

/// Whether every line after the first is indented, as when they follow the YAML round them.
pub(super) fn is_indented(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').skip(1);
    let mut lines = lines
        .filter(|line| !matches!(line, [] | [b'\r']))
        .peekable();
    lines.peek().is_some() && lines.all(|line| matches!(line, [b' ' | b'\t', ..]))
}

fn interpolations(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest = &rest[memmem::find(rest, b"%{")?..];
        rest.split_off(..=memchr::memchr(b'}', rest)?)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    AsGiven,
    /// Escaped so that interpolation gives the secret back.
    Literal,
    Base64,
}

impl Encoding {
    pub(crate) fn apply(self, secret: Plaintext) -> Plaintext {
        let bytes = secret.expose();
        match self {
            Self::Base64 => BASE64_STANDARD.encode(bytes).into_bytes().into(),
            Self::Literal if interpolations(bytes).next().is_some() => {
                let (mut escaped, mut copied) = (Plaintext::default(), 0);
                for percent in memmem::find_iter(bytes, b"%{") {
                    escaped.push(&bytes[copied..percent]);
                    escaped.push(ESCAPED_PERCENT);
                    copied = percent + 1;
                }
                escaped.push(&bytes[copied..]);
                escaped
            }
            Self::Literal | Self::AsGiven => secret,
        }
    }
}
