//! `DEC(n)::PKCS7[text]!`, the form in which a secret is edited.
//!
//! The form has no escapes, so a slip can leave a secret in clear or swallow the lines after it.
//! Whatever only looks like a marker is therefore a fault.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Tag;
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};

const CLOSING: &[u8] = b"]!";

/// Spellings that can only be meant as a marker, the right one first.
const OPENINGS: &str = r"DEC(?:\((?<number>\d+)\))?::(?<method>\w+)\[
    | (?i: \bDEC [\ \t]* (?:\([^)\n]{0,12}\))? [\ \t:;(\[]* (?:PKCS\w*|GPG) \b )
    | (?i: \bDEC (?:\(\w*\))? [\ \t]* :: [\ \t]* \w* [\ \t]* [\[({] )";

/// Suspect outside a marker, but harmless inside one.
const FRAGMENTS: &str =
    r"\bDEC (?: :: | \(\d+\) | :?\w*\[ ) | (?i: \b(?:PKCS7|GPG)\[ | ::PKCS7\b[\ \t]*[\[({] ) | \]!";

fn pattern(text: &str) -> Option<Regex> {
    Regex::new(&format!("(?x-u){text}")).ok()
}

static OPENING: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(OPENINGS));
static SUSPECT: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(&format!("{OPENINGS}|{FRAGMENTS}")));

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Marker {
    pub(crate) span: Span,
    pub(crate) text: Span,
    pub(crate) number: Option<usize>,
    pub(crate) method: Tag,
}

/// It never quotes the text, which may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slip {
    Mistyped,
    Unclosed,
    StrayClosing,
}

impl From<Slip> for Diagnostic {
    fn from(slip: Slip) -> Self {
        match slip {
            Slip::Mistyped => Self::new("this looks like a mistyped marker")
                .help("write it exactly as DEC::PKCS7[secret]!"),
            Slip::Unclosed => Self::new("this marker is not closed").help("end it with ]!"),
            Slip::StrayClosing => Self::new(
                "this ]! closes no marker, so part of a secret may be outside one",
            )
            .help("a marker ends at its first ]!; store a secret that holds one with `eyaml set`"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) offset: usize,
    pub(crate) slip: Slip,
}

/// Every marker and every fault, in order. `ignore` is asked about the start of each.
pub(crate) fn scan(
    buffer: &[u8],
    mut ignore: impl FnMut(usize) -> bool,
) -> Vec<Result<Marker, Fault>> {
    let mut found = Vec::new();
    let mut at = 0;
    // Closings are sought in order, so that many unclosed markers don't each search to the end.
    let mut closings = memchr::memmem::find_iter(buffer, CLOSING).peekable();
    let (mut marker_end, mut after_slip) = (None, false);
    while let Some(hit) = SUSPECT
        .as_ref()
        .and_then(|suspect| suspect.captures_at(buffer, at))
    {
        let (offset, floor) = (hit.get_match().start(), at);
        at = hit.get_match().end();
        let fault = |slip| Err(Fault { offset, slip });
        let item = if let Some(method) = hit.name("method") {
            while closings.next_if(|&closing| closing < at).is_some() {}
            let text = closings.peek().map(|&closing| Span::new(at, closing));
            match text.filter(|text| !has_swallowed(text.of(buffer))) {
                Some(text) => Ok(Marker {
                    span: Span::new(offset, text.end + CLOSING.len()),
                    text,
                    number: hit
                        .name("number")
                        .and_then(|n| str::from_utf8(n.as_bytes()).ok()?.parse().ok()),
                    method: Tag::from(&*String::from_utf8_lossy(method.as_bytes())),
                }),
                None => fault(Slip::Unclosed),
            }
        } else if hit.get_match().as_bytes() != CLOSING {
            fault(Slip::Mistyped)
        } else if is_prose(&buffer[floor..offset], marker_end == Some(floor)) {
            continue;
        } else {
            fault(Slip::StrayClosing)
        };
        // One slip leaves several fragments on its line, and only the first is reported.
        let is_echo = after_slip && item.is_err() && !buffer[floor..offset].contains(&b'\n');
        after_slip = item.is_err();
        if ignore(offset) || is_echo {
            after_slip = true;
            continue;
        }
        if let Ok(marker) = &item {
            at = marker.span.end;
            marker_end = Some(at);
        }
        found.push(item);
    }
    found
}

/// Where a stored file has markers outside its comments, whole or not: secrets left in clear.
pub(super) fn stored(file: &Source) -> Vec<usize> {
    let text = file.bytes();
    // Base64 often spells DEC, so this looks further before it pays for the patterns.
    let may_open = |at: usize| matches!(text.get(at + 3), Some(b':' | b'(' | b'[' | b' '));
    if !memchr::memmem::find_iter(text, b"DEC").any(may_open) {
        return Vec::new();
    }
    let found = scan(text, |at| file.is_in_comment(at)).into_iter();
    let starts =
        found.map(|item| item.map_or_else(|fault| fault.offset, |marker| marker.span.start));
    starts
        .filter(|&at| text[at..].starts_with(b"DEC"))
        .collect()
}

/// Whether a `]!` after this text ends something like `Hello [world]!`.
fn is_prose(before: &[u8], follows_marker: bool) -> bool {
    let line_start = memchr::memrchr(b'\n', before);
    let line = &before[line_start.map_or(0, |at| at + 1)..];
    let Some(bracket) = memchr::memrchr(b'[', line) else {
        return false;
    };
    let word = line[..bracket]
        .rsplit(u8::is_ascii_whitespace)
        .next()
        .unwrap_or_default();
    let is_tag = word.contains(&b':') || word.len() > 2 && !word.iter().any(u8::is_ascii_lowercase);
    !(is_tag || follows_marker && line_start.is_none())
}

/// Whether a marker's text shows that it lost its own closing and ran on to a later one.
fn has_swallowed(text: &[u8]) -> bool {
    if OPENING
        .as_ref()
        .is_none_or(|opening| opening.is_match(text))
    {
        return true;
    }
    let mut lines = text.split(|&byte| byte == b'\n');
    let (Some(first), Some(last)) = (lines.next(), lines.clone().next_back()) else {
        return false;
    };
    let balance = |line: &[u8]| {
        let count = |bracket| memchr::memchr_iter(bracket, line).count();
        count(b'[').cmp(&count(b']'))
    };
    let is_yaml = |line: &[u8]| {
        let line = line.trim_ascii();
        line.starts_with(b"- ")
            || line.starts_with(b"#")
            || line.windows(2).any(|pair| pair == b": ")
    };
    (balance(first).is_lt() || balance(last).is_gt()) && lines.any(is_yaml)
}

/// None if the marker could not be read back as the same secret.
pub(crate) fn render(number: Option<usize>, method: &Tag, secret: &Plaintext) -> Option<Plaintext> {
    let text = secret.expose();
    let holds_closing = memchr::memmem::find(text, CLOSING).is_some();
    if holds_closing || has_swallowed(text) || str::from_utf8(text).is_err() {
        return None;
    }
    let number = number.map_or(String::new(), |number| format!("({number})"));
    let mut marker = Plaintext::from(format!("DEC{number}::{method}[").into_bytes());
    marker.push(text);
    marker.push(CLOSING);
    Some(marker)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(buffer: &str) -> Vec<Result<&str, Slip>> {
        let found = scan(buffer.as_bytes(), |_| false).into_iter();
        found
            .map(|item| {
                item.map(|marker| &buffer[marker.text.range()])
                    .map_err(|fault| fault.slip)
            })
            .collect()
    }

    #[test]
    fn sound_markers_give_their_text() {
        let buffer =
            "a: DEC(1)::PKCS7[x]]!\nb: uDEC::gpg[]!DEC::PKCS7[[ini]\nk: DEC:: a ENC[v]]!\n";
        assert_eq!(
            read(buffer),
            [Ok("x]"), Ok(""), Ok("[ini]\nk: DEC:: a ENC[v]")]
        );
    }

    #[test]
    fn ordinary_text_is_not_suspect() {
        assert_eq!(
            read("dec: 12\ndec::days: [1]\nmotd: Hello [world]!\ncodec::x: DECEMBER\n"),
            []
        );
    }

    #[test]
    fn each_slip_is_one_fault() {
        for slip in [
            "DEC::PKCS7[pw]",
            "DEC::PKCS7[pw!]",
            "DEC:PKCS7[pw]!",
            "DEC:PKCS7[pw]",
            "dec::pkcs7[pw]!",
            "DEC :: PKCS7[pw]!",
            "DEC::PKCS7 [pw]!",
            "DEC::PKCS7[pw] !",
            "DEC::PKCS7(pw)!",
            "DEC::PKCS7{pw}!",
            "DEC::[pw]!",
            "DEC[pw]!",
            "DEC[PKCS7,pw]",
            "DEC(1)PKCS7[pw]!",
            "DEC(x)::PKCS7[pw]!",
            "DEC:::PKCS7[pw]!",
            "ENC::PKCS7[pw]!",
            "PKCS7[pw]!",
            "DCE::PKSC7[pw]!",
            "DEC::PKCS7pw]!",
            "pw]!",
        ] {
            for after in ["", "b: DEC(3)::PKCS7[ok]!\n", "b: Hello [world]!\n"] {
                let buffer = format!("a: {slip}\n{after}");
                let found = read(&buffer);
                assert!(found[0].is_err(), "{buffer}");
                assert!(found[1..].iter().all(|item| *item == Ok("ok")), "{buffer}");
            }
        }
        assert_eq!(
            read("a: DEC::PKCS7[ab]!t[ail]!"),
            [Ok("ab"), Err(Slip::StrayClosing)]
        );
    }
}
