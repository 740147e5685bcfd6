//! Splits an EPP template into tokens.
//!
//! Text is read as if it were a rendered string: `a<%= $b %>` gives the tokens of
//! `<%= 'a' %><%= $b %>`. The tags round plain code leave no token.

use super::lexer::{Lexer, Token, TokenKind};
use super::{Problem, Result};
use crate::base::source::Span;

pub(super) const RENDER: &str = "<%=";
pub(super) const TAG_END: &str = "%>";

pub(super) fn tokens(text: &[u8]) -> Result<Vec<Token>> {
    let mut lexer = Lexer::new(text);
    let mut tokens = Vec::new();
    loop {
        let start = lexer.at;
        let literal = literal_text(&mut lexer)?;
        if !literal.is_empty() {
            let span = Span::new(start, lexer.at);
            let literal = TokenKind::String(String::from_utf8_lossy(&literal).into());
            let kinds = [
                TokenKind::Symbol(RENDER),
                literal,
                TokenKind::Symbol(TAG_END),
            ];
            tokens.extend(kinds.map(|kind| Token { kind, span }));
        }
        if lexer.rest().is_empty() {
            return Ok(tokens);
        }
        tag(&mut lexer, &mut tokens)?;
    }
}

/// Reads up to the next tag that holds code.
fn literal_text(lexer: &mut Lexer) -> Result<Vec<u8>> {
    let mut literal = Vec::new();
    loop {
        match lexer.rest() {
            [b'<', b'%', b'%', ..] => {
                literal.extend(b"<%");
                lexer.at += 3;
            }
            [b'%', b'%', b'>', ..] => {
                literal.extend(b"%>");
                lexer.at += 3;
            }
            [b'<', b'%', b'#', comment @ ..] => {
                let length = memchr::memmem::find(comment, b"%>");
                let length = length.ok_or(Problem::Unclosed("a comment").at(lexer.here()))?;
                lexer.at += length + 5;
                if comment.get(..length).is_some_and(|it| it.ends_with(b"-")) {
                    skip_line_end(lexer);
                }
            }
            [b'<', b'%', b'-', ..] => {
                while literal.pop_if(|byte| b" \t".contains(byte)).is_some() {}
                return Ok(literal);
            }
            [] | [b'<', b'%', ..] => return Ok(literal),
            [byte, ..] => {
                literal.push(*byte);
                lexer.at += 1;
            }
        }
    }
}

fn tag(lexer: &mut Lexer, tokens: &mut Vec<Token>) -> Result<()> {
    let unclosed = Problem::Unclosed("`<%`").at(lexer.here());
    let renders = lexer.rest().starts_with(RENDER.as_bytes());
    let symbol = |symbol, lexer: &Lexer| Token {
        kind: TokenKind::Symbol(symbol),
        span: lexer.here(),
    };
    if renders {
        tokens.push(symbol(RENDER, lexer));
    }
    lexer.at += if renders || lexer.rest().starts_with(b"<%-") {
        3
    } else {
        2
    };
    loop {
        let starts_line = lexer.skip_blanks()?;
        let trims = lexer.rest().starts_with(b"-%>");
        if trims || lexer.rest().starts_with(TAG_END.as_bytes()) {
            lexer.at += if trims { 3 } else { 2 };
            if renders {
                tokens.push(symbol(TAG_END, lexer));
            }
            if trims {
                skip_line_end(lexer);
            }
            return Ok(());
        }
        match lexer.token_here(tokens.last(), starts_line)? {
            Some(token) => tokens.push(token),
            None => return Err(unclosed),
        }
    }
}

/// What `-%>` drops: blanks, and then one line ending.
fn skip_line_end(lexer: &mut Lexer) {
    while matches!(lexer.rest(), [b' ' | b'\t', ..]) {
        lexer.at += 1;
    }
    for ending in [b"\r", b"\n"] {
        if lexer.rest().starts_with(ending) {
            lexer.at += 1;
        }
    }
}
