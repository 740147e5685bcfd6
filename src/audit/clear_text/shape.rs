//! Judges a value by how it looks.

use super::name::{is_among, is_literal};
use super::{Guess, Kind, has_marker};
use crate::audit::private_key::{self, Form};

/// How some services start their tokens.
const TOKEN_PREFIXES: [&str; 7] = [
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk_live_",
];
/// One of these words marks a placeholder.
const STAND_INS: &str = "changeit dummy fake example sample todo fixme tbd redacted removed \
    overridden override undefined notset unused snakeoil";
/// So does a text made of these words alone, as in `your-password-here`.
const FILLERS: &str = "a the my your some this me it is be to in here goes put insert enter \
    change replace set not real see hiera eyaml private vault test testing default vagrant foo \
    bar baz xxx xxxx password passwd pass secret token key api n please now must should per node \
    provided by from elsewhere encrypted invalid 1password";
/// These mark one however they are spaced, as in `PleaseChangeMe` and `change_me_123`.
const PHRASES: [&str; 5] = [
    "changeme",
    "changethis",
    "replaceme",
    "placeholder",
    "notthereal",
];

/// What a text is, whatever it is called.
pub(super) fn of(text: &str) -> Option<Guess> {
    /// Less than any of these shapes takes.
    const LEAST_BYTES: usize = 10;
    if text.len() < LEAST_BYTES || text.starts_with("ENC[") && text.trim_end().ends_with(']') {
        return None;
    }
    let guess = if let Some(key) = private_key::in_pem(text.as_bytes()).max_by_key(|it| it.form) {
        match key.form {
            Form::Open => Guess::real(Kind::PrivateKey),
            Form::Locked => Guess::real(Kind::LockedPrivateKey),
            Form::Stub if !is_literal(text) => return None,
            Form::Stub => Guess {
                kind: Kind::PrivateKey,
                is_placeholder: true,
            },
        }
    } else if text.len() >= 20 && TOKEN_PREFIXES.iter().any(|it| text.starts_with(it)) {
        Guess {
            kind: Kind::Token,
            is_placeholder: is_placeholder(text),
        }
    } else if let Some(kind) = of_crypt(text) {
        Guess::real(kind)
    } else if text.contains('@') {
        Guess {
            is_placeholder: is_placeholder(text.split("://").skip(1).find_map(password_of_url)?),
            kind: Kind::UrlWithPassword,
        }
    } else {
        return None;
    };
    (!has_marker(text)).then_some(guess)
}

fn password_of_url(after_scheme: &str) -> Option<&str> {
    let authority = after_scheme.split(['/', ' ', '\n']).next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    let is_variable = password.starts_with(['$', '%']) || password.contains("#{");
    (!user.contains("%{") && !is_variable && is_literal(password)).then_some(password)
}

/// The forms of crypt(3), htpasswd and LDAP, which say what they are.
fn of_crypt(text: &str) -> Option<Kind> {
    let text = text.trim_start_matches('!');
    let (scheme, rest) = match text.strip_prefix('$') {
        Some(rest) => rest.split_once('$')?,
        None => text.strip_prefix('{')?.split_once('}')?,
    };
    let is_of_hash = |c: char| c.is_ascii_alphanumeric() || "$./=,+".contains(c);
    if rest.len() < 22 || !rest.trim_end().chars().all(is_of_hash) {
        None
    } else if is_among(scheme, "1 apr1 md5 smd5 sha ssha") {
        Some(Kind::FastHash)
    } else if is_among(scheme, "2a 2b 2y 5 6 7 y gy argon2i argon2id crypt ssha512") {
        Some(Kind::SlowHash)
    } else {
        None
    }
}

/// Also the forms of MySQL and PostgreSQL, which only their name tells from a checksum.
pub(super) fn of_hash(text: &str) -> Option<Kind> {
    let is_digest = |prefix: &str, digits: usize| {
        let rest = text.strip_prefix(prefix).unwrap_or_default();
        rest.len() == digits && rest.bytes().all(|it| it.is_ascii_hexdigit())
    };
    if is_digest("*", 40) || is_digest("md5", 32) {
        return Some(Kind::FastHash);
    }
    let is_salted = text.starts_with('$') && text.matches('$').count() >= 3
        || ["SCRAM-SHA-", "pbkdf2", "grub.pbkdf2."]
            .iter()
            .any(|it| text.starts_with(it));
    of_crypt(text).or(is_salted.then_some(Kind::SlowHash))
}

/// `mirror.example.com`, `server.key`
pub(super) fn is_host_or_file(text: &str) -> bool {
    const ENDINGS: &str = "com org net edu gov io local lan internal test key pem txt json yaml";
    let is_of_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-._/".contains(c);
    let Some((start, ending)) = text.rsplit_once('.') else {
        return false;
    };
    let is_domain = start.contains('.') && ending.len() <= 6;
    text.chars().all(is_of_name)
        && ending.chars().all(|c| c.is_ascii_lowercase())
        && (is_domain || is_among(ending, ENDINGS))
}

pub(super) fn is_placeholder(text: &str) -> bool {
    let words = || text.split(|c: char| !c.is_alphanumeric());
    let words = || words().filter(|word| !word.is_empty());
    let is_stand_in = |word: &str| {
        let is_one_letter = word.len() >= 6 && word.trim_matches(['x', 'X', '0']).is_empty();
        is_one_letter || is_among(word.trim_end_matches(char::is_numeric), STAND_INS)
    };
    // Such as `DB_PASSWORD`, which a build fills in.
    let is_variable =
        text.contains('_') && (text.chars()).all(|c| c.is_ascii_uppercase() || "_@$%".contains(c));
    let joined = String::from_iter(words()).to_ascii_lowercase();
    words().any(is_stand_in)
        || PHRASES.iter().any(|phrase| joined.contains(phrase))
        || words().next().is_some() && words().all(|word| is_among(word, FILLERS))
        || is_variable
        || text.starts_with('<') && text.ends_with('>')
        || text.chars().all(|c| ".-_?".contains(c))
        || is_host_or_file(text)
}
