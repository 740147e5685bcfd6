//! Splits a manifest into tokens. Quoted text is read in `strings`.

use super::{Problem, Result};
use crate::base::limits;
use crate::base::source::Span;

#[derive(Debug)]
pub(super) struct Token {
    pub(super) kind: TokenKind,
    pub(super) span: Span,
}

#[derive(Debug)]
pub(super) enum TokenKind {
    /// Punctuation or a keyword.
    Symbol(&'static str),
    Name(String),
    Type(String),
    Variable(String),
    Number(String),
    String(String),
    /// A string with interpolation: the tokens of each part.
    Template(Vec<Vec<Token>>),
    Regex(String),
}

/// A `[` after white space starts a list, where any other indexes what came before.
pub(super) const LIST_START: &str = " [";
/// A `(` that starts a line groups, where any other calls what came before.
pub(super) const GROUP_START: &str = " (";

/// Each comes before its own prefixes.
const PUNCTUATION: &[&str] = &[
    ",", "=>", "{", "}", "(", ")", "[", "]", "<<|", "|>>", "<|", "|>", "==", "=~", "!=", "!~",
    "<=", ">=", "<<", ">>", "->", "~>", "<-", "<~", "+>", "@@", ":", ";", ".", "?", "=", "!", "<",
    ">", "+", "-", "*", "/", "%", "|", "@",
];

pub(super) const KEYWORDS: &[&str] = &[
    "and", "case", "class", "default", "define", "else", "elsif", "false", "function", "if", "in",
    "inherits", "node", "or", "true", "type", "undef", "unless",
];

pub(super) struct Lexer<'a> {
    pub(super) text: &'a [u8],
    pub(super) at: usize,
    /// Where the next line starts, when the current one has opened a heredoc.
    pub(super) after_heredoc: Option<usize>,
    depth: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            after_heredoc: None,
            depth: 0,
        }
    }

    pub(super) fn tokens(mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        while let Some(token) = self.token(tokens.last())? {
            tokens.push(token);
        }
        Ok(tokens)
    }

    /// The tokens after a `${`, up to its `}`.
    pub(super) fn embedded_tokens(&mut self) -> Result<Vec<Token>> {
        let opening = self.here();
        self.depth += 1;
        if self.depth > limits::MANIFEST_NESTING {
            return Err(Problem::TooDeep.at(opening));
        }
        let mut tokens = Vec::new();
        let mut open_braces = 0_usize;
        while let Some(token) = self.token(tokens.last())? {
            match token.kind {
                TokenKind::Symbol("{") => open_braces += 1,
                TokenKind::Symbol("}") if open_braces == 0 => {
                    self.depth -= 1;
                    return Ok(tokens);
                }
                TokenKind::Symbol("}") => open_braces -= 1,
                _ => {}
            }
            tokens.push(token);
        }
        Err(Problem::Unclosed("`${`").at(opening))
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub(super) fn here(&self) -> Span {
        Span::new(self.at, self.at)
    }

    fn token(&mut self, previous: Option<&Token>) -> Result<Option<Token>> {
        let starts_line = self.skip_blanks()?;
        self.token_here(previous, starts_line)
    }

    pub(super) fn token_here(
        &mut self,
        previous: Option<&Token>,
        starts_line: bool,
    ) -> Result<Option<Token>> {
        let start = self.at;
        let kind = match self.rest() {
            [] => return Ok(None),
            [b'\'', ..] => self.single_quoted()?,
            [b'"', ..] => self.double_quoted()?,
            [b'@', b'(', ..] => self.heredoc()?,
            [b'$', ..] => {
                let name = self.variable();
                TokenKind::Variable(name.ok_or(Problem::Expected("a name").at(self.here()))?)
            }
            [b'0'..=b'9', ..] => self.number(),
            [b'A'..=b'Z', ..] | [b':', b':', b'A'..=b'Z', ..] => {
                TokenKind::Type(self.take(qualified_length(self.rest(), is_word)))
            }
            [b'a'..=b'z' | b'_', ..] | [b':', b':', b'a'..=b'z' | b'_', ..] => self.word(),
            [b'/', ..] if !previous.is_some_and(ends_operand) => match self.regex() {
                Some(regex) => regex,
                None => self.punctuation(starts_line)?,
            },
            _ => self.punctuation(starts_line)?,
        };
        let span = Span::new(start, self.at);
        Ok(Some(Token { kind, span }))
    }

    /// Skips white space and comments, and tells whether a line ended among them.
    pub(super) fn skip_blanks(&mut self) -> Result<bool> {
        let mut starts_line = false;
        loop {
            let rest = self.rest();
            match rest {
                [b'\n', ..] => {
                    self.at = self.after_heredoc.take().unwrap_or(self.at + 1);
                    starts_line = true;
                }
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                // No-break and other Unicode spaces, which Puppet takes as blanks.
                [0xC2, 0xA0, ..] => self.at += 2,
                [0xE2, 0x80, 0x80..=0x8A | 0xAF, ..] | [0xE3, 0x80, 0x80, ..] => self.at += 3,
                [b'#', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => {
                    let length = memchr::memmem::find(comment, b"*/");
                    self.at += 4 + length.ok_or(Problem::Unclosed("a comment").at(self.here()))?;
                }
                _ => return Ok(starts_line),
            }
        }
    }

    fn take(&mut self, length: usize) -> String {
        let taken = self.rest().get(..length).unwrap_or_default();
        self.at += length;
        String::from_utf8_lossy(taken).into_owned()
    }

    /// Reads `$name`, if a name follows the `$`.
    pub(super) fn variable(&mut self) -> Option<String> {
        let length = qualified_length(self.rest().get(1..)?, is_word);
        (length > 0).then(|| {
            self.at += 1;
            self.take(length)
        })
    }

    fn word(&mut self) -> TokenKind {
        let rest = self.rest();
        let mut length = qualified_length(rest, |byte| is_word(byte) || byte == b'-');
        while length > 1 && rest.get(length - 1) == Some(&b'-') {
            length -= 1;
        }
        let word = self.take(length);
        match KEYWORDS.iter().find(|keyword| **keyword == word) {
            Some(keyword) => TokenKind::Symbol(keyword),
            None => TokenKind::Name(word),
        }
    }

    fn number(&mut self) -> TokenKind {
        let rest = self.rest();
        let mut length = 0;
        let mut has_point = false;
        loop {
            length += match rest.get(length..).unwrap_or_default() {
                [b'.', b'0'..=b'9', ..] if !has_point => {
                    has_point = true;
                    2
                }
                [b'e' | b'E', b'-', b'0'..=b'9', ..] if rest.get(1) != Some(&b'x') => 3,
                [byte, ..] if is_word(*byte) => 1,
                _ => return TokenKind::Number(self.take(length)),
            };
        }
    }

    fn regex(&mut self) -> Option<TokenKind> {
        let mut pattern = Vec::new();
        let mut rest = self.rest().get(1..)?;
        loop {
            rest = match rest {
                [] => return None,
                [b'/', after @ ..] => {
                    self.at = self.text.len() - after.len();
                    return Some(TokenKind::Regex(String::from_utf8_lossy(&pattern).into()));
                }
                [b'\\', b'/', after @ ..] => {
                    pattern.push(b'/');
                    after
                }
                [b'\\', escaped, after @ ..] => {
                    pattern.extend([b'\\', *escaped]);
                    after
                }
                [byte, after @ ..] => {
                    pattern.push(*byte);
                    after
                }
            };
        }
    }

    fn punctuation(&mut self, starts_line: bool) -> Result<TokenKind> {
        let rest = self.rest();
        let symbol = PUNCTUATION
            .iter()
            .find(|symbol| rest.starts_with(symbol.as_bytes()))
            .ok_or(Problem::Expected("Puppet code").at(self.here()))?;
        let before = self.at.checked_sub(1).and_then(|at| self.text.get(at));
        self.at += symbol.len();
        Ok(TokenKind::Symbol(match *symbol {
            "[" if before.is_none_or(u8::is_ascii_whitespace) => LIST_START,
            "(" if starts_line => GROUP_START,
            symbol => symbol,
        }))
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of a name such as `::a::b` at the start of the text.
fn qualified_length(text: &[u8], in_segment: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    loop {
        length += match text.get(length..).unwrap_or_default() {
            [b':', b':', next, ..] if is_word(*next) => 3,
            [byte, ..] if in_segment(*byte) => 1,
            _ => return length,
        };
    }
}

/// After such a token a `/` divides. Anywhere else it opens a regular expression.
fn ends_operand(token: &Token) -> bool {
    match token.kind {
        TokenKind::Symbol(symbol) => matches!(symbol, ")" | "]" | "|>" | "|>>" | "true" | "false"),
        _ => true,
    }
}
