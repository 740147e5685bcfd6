//! Reads quoted strings and heredocs, with their escapes and interpolation.

use super::lexer::{KEYWORDS, Lexer, Token, TokenKind};
use super::{Problem, Result};
use crate::base::source::Span;

/// How one kind of string is written.
struct Quoting<'a> {
    /// The closing quote. A heredoc has none, and runs to the end of the lexer's text.
    quote: Option<u8>,
    /// What may follow a backslash, with `L` for a line ending.
    escapes: &'a [u8],
    interpolates: bool,
    /// The indentation to drop from each line.
    margin: &'a [u8],
}

/// The line that closes a heredoc.
struct EndTag<'a> {
    margin: &'a [u8],
    trims_newline: bool,
}

impl Lexer<'_> {
    pub(super) fn single_quoted(&mut self) -> Result<TokenKind> {
        self.at += 1;
        self.string(&Quoting {
            quote: Some(b'\''),
            escapes: b"'",
            interpolates: false,
            margin: b"",
        })
    }

    pub(super) fn double_quoted(&mut self) -> Result<TokenKind> {
        self.at += 1;
        self.string(&Quoting {
            quote: Some(b'"'),
            escapes: b"\"'$rntsuL",
            interpolates: true,
            margin: b"",
        })
    }

    /// Reads `@(TAG:syntax/escapes)` and its text, which starts on the next unread line.
    pub(super) fn heredoc(&mut self) -> Result<TokenKind> {
        let unclosed = Problem::Unclosed("a heredoc").at(self.here());
        let rest = self.rest();
        let close = memchr::memchr(b')', rest).ok_or(unclosed.clone())?;
        let mut header = rest.get(2..close).unwrap_or_default().split(|&b| b == b'/');
        let tag = header
            .next()
            .and_then(|tag| tag.split(|&b| b == b':').next());
        let (tag, interpolates) = match tag.unwrap_or_default().trim_ascii() {
            [] => return Err(Problem::Expected("a heredoc's tag").at(self.here())),
            [b'"', tag @ .., b'"'] => (tag.trim_ascii(), true),
            tag => (tag, false),
        };
        let escapes: &[u8] = match header.next().map(<[u8]>::trim_ascii) {
            None => b"",
            Some([]) => b"trnsuL$",
            Some(listed) => listed,
        };

        let after_header = self.at + close + 1;
        self.at = after_header;
        let next_line = || memchr::memchr(b'\n', self.rest()).map(|at| after_header + at + 1);
        let start = self.after_heredoc.or_else(next_line);
        let start = start.ok_or(unclosed.clone())?;
        let text = self.text;
        let mut end = start;
        let below = text.get(start..).unwrap_or_default();
        for line in below.split_inclusive(|&byte| byte == b'\n') {
            let Some(end_tag) = EndTag::read(line, tag) else {
                end += line.len();
                continue;
            };
            self.text = end_tag.trim(text.get(..end).unwrap_or_default());
            (self.at, self.after_heredoc) = (start, None);
            let token = self.string(&Quoting {
                quote: None,
                escapes,
                interpolates,
                margin: end_tag.margin,
            });
            (self.text, self.at) = (text, after_header);
            self.after_heredoc = Some(end + line.len());
            return token;
        }
        Err(unclosed)
    }

    fn string(&mut self, quoting: &Quoting) -> Result<TokenKind> {
        let start = self.at;
        let mut parts = Vec::new();
        let mut literal = Vec::new();
        self.skip_margin(quoting);
        loop {
            let span = self.here();
            let code = match self.rest() {
                [] if quoting.quote.is_none() => break,
                [] => return Err(Problem::Unclosed("a string").at(Span::new(start, start))),
                [byte, ..] if Some(*byte) == quoting.quote => {
                    self.at += 1;
                    break;
                }
                [b'\\', ..] if self.escape(quoting, &mut literal) => continue,
                [b'$', b'{', ..] if quoting.interpolates => {
                    self.at += 2;
                    with_implied_variable(self.embedded_tokens()?)
                }
                [b'$', ..]
                    if quoting.interpolates
                        && let Some(name) = self.variable() =>
                {
                    let span = Span::new(span.start, self.at);
                    let kind = TokenKind::Variable(name);
                    vec![Token { kind, span }]
                }
                [byte, ..] => {
                    literal.push(*byte);
                    self.at += 1;
                    if *byte == b'\n' {
                        self.skip_margin(quoting);
                    }
                    continue;
                }
            };
            parts.extend(literal_part(&mut literal, span));
            parts.push(code);
        }
        if parts.is_empty() {
            return Ok(TokenKind::String(String::from_utf8_lossy(&literal).into()));
        }
        parts.extend(literal_part(&mut literal, self.here()));
        Ok(TokenKind::Template(parts))
    }

    fn skip_margin(&mut self, quoting: &Quoting) {
        if self.rest().starts_with(quoting.margin) {
            self.at += quoting.margin.len();
        }
    }

    /// Reads the escape at a backslash, if this kind of string has it.
    fn escape(&mut self, quoting: &Quoting, literal: &mut Vec<u8>) -> bool {
        let allows = |letter: u8| quoting.escapes.contains(&letter);
        let (character, length) = match self.rest().get(1..).unwrap_or_default() {
            [b'\\', ..] if !quoting.escapes.is_empty() => ('\\', 1),
            ending @ ([b'\n', ..] | [b'\r', b'\n', ..]) if allows(b'L') => {
                self.at += if ending.starts_with(b"\r") { 3 } else { 2 };
                self.skip_margin(quoting);
                return true;
            }
            [b'u', digits @ ..] if allows(b'u') => match code_point(digits) {
                Some((character, length)) => (character, length + 1),
                None => return false,
            },
            [letter, ..] if *letter != b'L' && allows(*letter) => match letter {
                b'n' => ('\n', 1),
                b'r' => ('\r', 1),
                b't' => ('\t', 1),
                b's' => (' ', 1),
                other => (char::from(*other), 1),
            },
            _ => return false,
        };
        literal.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        self.at += length + 1;
        true
    }
}

impl<'a> EndTag<'a> {
    /// Reads a line of the form `  |- TAG`, where the bar and the dash are optional.
    fn read(line: &'a [u8], tag: &[u8]) -> Option<Self> {
        let before = line.trim_ascii_end().strip_suffix(tag)?.trim_ascii_end();
        let without_dash = before.strip_suffix(b"-");
        let before = without_dash.unwrap_or(before).trim_ascii_end();
        Some(Self {
            margin: before.strip_suffix(b"|").unwrap_or_default(),
            trims_newline: without_dash.is_some(),
        })
    }

    fn trim<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        match text {
            [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] if self.trims_newline => text,
            _ => text,
        }
    }
}

/// Reads the `00e9` or `{1F600}` after a `\u`, and gives its length.
fn code_point(text: &[u8]) -> Option<(char, usize)> {
    let (digits, length) = match text {
        [b'{', rest @ ..] => {
            let count = rest.iter().take(7).position(|&byte| byte == b'}')?;
            (rest.get(..count)?, count + 2)
        }
        _ => (text.get(..4)?, 4),
    };
    let number = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
    Some((char::from_u32(number)?, length))
}

fn literal_part(literal: &mut Vec<u8>, span: Span) -> Option<Vec<Token>> {
    let text = String::from_utf8_lossy(&std::mem::take(literal)).into_owned();
    let kind = (!text.is_empty()).then_some(TokenKind::String(text))?;
    Some(vec![Token { kind, span }])
}

/// In `${name}`, `${name[0]}` and `${name.f}`, the word is a variable.
fn with_implied_variable(mut tokens: Vec<Token>) -> Vec<Token> {
    let continues = |next: &Token| matches!(next.kind, TokenKind::Symbol("." | "["));
    if tokens.get(1).is_none_or(continues)
        && let Some(first) = tokens.first_mut()
    {
        let name = match &first.kind {
            TokenKind::Name(name) | TokenKind::Number(name) => name.as_str(),
            TokenKind::Symbol(word) if KEYWORDS.contains(word) => word,
            _ => return tokens,
        };
        first.kind = TokenKind::Variable(name.to_owned());
    }
    tokens
}
