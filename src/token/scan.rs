//! Finds tokens in raw bytes, so that comments, broken YAML and other formats work too.

use super::unit::{self, Unit};
use super::{Tag, Token};
use crate::base::lenient_base64::{digits_at_start, is_digit};
use crate::base::limits;
use crate::base::source::Span;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scan {
    pub(crate) tokens: Vec<Token>,
    pub(crate) damaged: Vec<Damaged>,
}

/// Text that starts like a token and is not one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Damaged {
    pub(crate) span: Span,
    pub(crate) damage: Damage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Damage {
    /// An example such as `ENC[PKCS7,...]`, or another tool's format. No secret is in it.
    Placeholder,
    /// It was ciphertext, and may be worth repairing.
    Broken,
}

/// More base64 than any example shows, and less than any real value has.
const REAL_LENGTH: usize = 128;

impl Scan {
    /// The scan stopped early, and the file must be refused.
    pub(crate) fn is_past_limit(&self) -> bool {
        self.tokens.len() + self.damaged.len() > limits::TOKENS
    }
}

pub(crate) fn scan(text: &[u8]) -> Scan {
    let mut found = Scan::default();
    let mut comments = Comments::default();
    let mut at = 0;
    while let Some(offset) = memchr::memchr3(b'E', b'e', b'\\', &text[at..])
        && !found.is_past_limit()
    {
        let start = at + offset;
        let mut cursor = Cursor { text, at: start };
        at = start + 1;
        if cursor.take_opening() {
            let inside = cursor.at;
            if let Some(token) = cursor.take_token(start, comments.covers(text, start)) {
                at = token.span.end;
                found.tokens.push(token);
            } else {
                let damaged = damaged(text, start, inside);
                at = damaged.span.end;
                found.damaged.push(damaged);
            }
        } else if text
            .get(start..start + 4)
            .is_some_and(|opening| opening.eq_ignore_ascii_case(b"ENC["))
        {
            let miscased = damaged(text, start, start + 4);
            at = miscased.span.end;
            if count_digits(miscased.span.of(text)) >= REAL_LENGTH {
                found.damaged.push(miscased);
            }
        }
    }
    found
}

/// Tracks whether a `#` came earlier on the line, without reading any byte twice.
#[derive(Default)]
struct Comments {
    read: usize,
    inside: bool,
}

impl Comments {
    fn covers(&mut self, text: &[u8], at: usize) -> bool {
        let unread = Span::new(self.read, at).of(text);
        if let Some(last) = memchr::memrchr3(b'#', b'\n', b'\r', unread) {
            self.inside = unread[last] == b'#';
        }
        self.read = at;
        self.inside
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn next(&mut self) -> Option<Unit> {
        loop {
            let (unit, length) = unit::first(self.text.get(self.at..)?)?;
            self.at += length;
            if unit != Unit::Join {
                return Some(unit);
            }
        }
    }

    fn take_opening(&mut self) -> bool {
        let starts_with_join = matches!(unit::first(&self.text[self.at..]), Some((Unit::Join, _)));
        let mut expected = b"ENC[".iter().map(|&byte| Some(Unit::Character(byte)));
        !starts_with_join && expected.all(|unit| self.next() == unit)
    }

    fn take_tag(&mut self) -> Option<Tag> {
        let (mut ahead, mut tag) = (*self, String::new());
        loop {
            match ahead.next()?.character()? {
                b',' if !tag.is_empty() => break,
                byte if byte.is_ascii_alphanumeric() || byte == b'_' => tag.push(byte.into()),
                _ => return None,
            }
        }
        *self = ahead;
        Some(tag.as_str().into())
    }

    /// In a comment, a wrapped token continues after each line's `#`.
    fn take_token(&mut self, start: usize, in_comment: bool) -> Option<Token> {
        let method = self.take_tag().unwrap_or_default();
        let body = self.at;
        let (mut has_digits, mut starts_line) = (false, false);
        loop {
            let run = digits_at_start(&self.text[self.at..]);
            self.at += run;
            has_digits |= run > 0;
            starts_line &= run == 0;
            match self.next()? {
                Unit::Character(b']') if has_digits => break,
                Unit::Character(b'#') if in_comment && starts_line => {}
                Unit::Character(byte) if is_digit(byte) || byte == b'=' => {
                    (has_digits, starts_line) = (true, false);
                }
                Unit::Character(_) => return None,
                Unit::Gap | Unit::Join => starts_line |= b"\r\n".contains(&self.text[self.at - 1]),
            }
        }
        let span = Span::new(start, self.at);
        Some(Token { span, body, method })
    }
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| is_digit(byte)).count()
}

/// Measures a failed token: to its bracket, over any lines that are nearly all base64.
fn damaged(text: &[u8], start: usize, inside: usize) -> Damaged {
    let mut end = inside;
    loop {
        let rest = &text[end..];
        let lead = if end == inside {
            0
        } else {
            rest.iter()
                .take_while(|byte| byte.is_ascii_whitespace())
                .count()
        };
        let stop = rest[lead..]
            .iter()
            .position(|byte| b"[]\r\n".contains(byte));
        let line = &rest[lead..stop.map_or(rest.len(), |stop| lead + stop)];
        let continues = !line.is_empty() && !line.contains(&b':') && !line.contains(&b' ');
        if end != inside && !continues {
            break;
        }
        end += lead + line.len();
        match text.get(end) {
            Some(b']') => end += 1,
            // The bracket may open the next token.
            Some(b'[') => end = end.saturating_sub(3).max(inside),
            Some(_) if end > inside => continue,
            _ => {}
        }
        break;
    }
    Damaged {
        span: Span::new(start, end),
        damage: judge(&text[inside..end]),
    }
}

fn judge(inside: &[u8]) -> Damage {
    let has = |sign: &str| memchr::memmem::find(inside, sign.as_bytes()).is_some();
    let tagged_body = inside.iter().position(|&byte| byte == b',');
    let broken = if has("...") || has("…") || has(",data:") {
        false
    } else if count_digits(inside) >= REAL_LENGTH {
        true
    } else {
        tagged_body.is_some_and(|comma| count_digits(&inside[comma..]) > 0)
            && !["_", "<", "{", "$", "%", " "].into_iter().any(has)
    };
    if broken {
        Damage::Broken
    } else {
        Damage::Placeholder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<Vec<u8>> {
        let tokens = scan(text.as_bytes()).tokens.into_iter();
        tokens
            .map(|token| token.ciphertext(text.as_bytes()).bytes)
            .collect()
    }

    fn damage(text: &str) -> Vec<Damage> {
        let damaged = scan(text.as_bytes()).damaged;
        damaged.iter().map(|damaged| damaged.damage).collect()
    }

    #[test]
    fn every_spelling_gives_the_same_bytes() {
        for text in [
            "ENC[PKCS7,aGk/aGk=]",
            "ENC[aGk/aGk]",
            "ENC[pkcs7, aGk/\r\n  aGk=\n  ]",
            "\"\\x45NC\\\n  [PKCS7,aGk\\/\\naG\\u006b=]\"",
            "# a: >\n#   ENC[PKCS7,aGk/\n#   aGk=]",
            "ENC[ENC[PKCS7,aGk/aGk=]",
            "ENC[PKCS7,xx\nb: ENC[PKCS7,aGk/aGk=]",
        ] {
            assert_eq!(found(text), [b"hi?hi"], "{text}");
        }
    }

    #[test]
    fn examples_are_told_from_damage() {
        let long = "A".repeat(200);
        for text in [
            "ENC[PKCS7,...]",
            "ENC[]",
            "ENC[PKCS7,YOUR_KEY]",
            "ENC[AES,data:x]",
        ] {
            assert_eq!(damage(text), [Damage::Placeholder], "{text}");
        }
        for text in [
            format!("ENC[PKCS7,*{long}]"),
            format!("a: ENC[PKCS7,{long}\nb: c"),
            format!("ENC[PKCS7 ,AA\n  {long}]"),
            format!("enc[PKCS7,{long}]"),
            "ENC[PKCS7,MII*B]".into(),
        ] {
            assert_eq!(damage(&text), [Damage::Broken], "{text}");
        }
        assert_eq!(damage("reference[0]: enc[1]"), []);
    }
}
