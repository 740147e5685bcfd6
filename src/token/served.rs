//! Which tokens Puppet decrypts in a parsed string. It is stricter than our scanner.

use super::{Ciphertext, Token};
use crate::base::lenient_base64::{digits_at_start, is_digit};
use crate::base::secret::Plaintext;
use crate::base::source::Span;

/// The tokens that Puppet replaces, or None if it leaves the string alone.
pub(crate) fn served(text: &str) -> Option<Vec<Token>> {
    let bytes = text.as_bytes();
    let starts = || {
        let brackets = memchr::memchr_iter(b'[', bytes);
        brackets.filter_map(|at| Some(bytes.get(..at)?.strip_suffix(b"ENC")?.len()))
    };
    // Some token must close on the line that it opens on.
    let mut line_end = 0;
    let mut first_of_lines = starts().filter_map(|start| {
        let rest = bytes.get(start..).filter(|_| start >= line_end)?;
        let stop = memchr::memchr2(b']', b'\n', rest).unwrap_or(rest.len());
        line_end = start + stop;
        rest.get(stop)
    });
    first_of_lines.find(|&&stop| stop == b']')?;
    Some(starts().filter_map(|start| token_at(text, start)).collect())
}

/// The token that is all of a string, apart from white space.
pub(crate) fn sole_token(text: &str) -> Option<Token> {
    let [only] = <[Token; 1]>::try_from(served(text)?).ok()?;
    (only.span.range().len() == text.trim().len()).then_some(only)
}

fn token_at(text: &str, start: usize) -> Option<Token> {
    fn run_end(text: &str, from: usize, allowed: impl Fn(u8) -> bool) -> usize {
        let rest = text.as_bytes().get(from..).unwrap_or_default();
        from + rest.iter().take_while(|&&byte| allowed(byte)).count()
    }
    let inside = start + "ENC[".len();
    let tag_end = run_end(text, inside, |byte| {
        byte.is_ascii_alphanumeric() || byte == b'_'
    });
    let (method, body) = if tag_end > inside && text[tag_end..].starts_with(',') {
        (text[inside..tag_end].into(), tag_end + 1)
    } else {
        Default::default()
    };
    let body = body.max(inside);
    let digits = digits_at_start(text.as_bytes().get(body..)?);
    let end = run_end(text, body + digits, |byte| {
        is_digit(byte) || b" =\n".contains(&byte)
    });
    let span = Span::new(start, end + 1);
    (end > body && text[end..].starts_with(']')).then_some(Token { span, body, method })
}

/// The string that Puppet delivers for `text`, before it interpolates `%{...}`.
pub(crate) fn deliver<E>(
    text: &str,
    mut open: impl FnMut(&Ciphertext) -> Result<Plaintext, E>,
) -> Result<Plaintext, E> {
    let Some(tokens) = served(text) else {
        return Ok(text.as_bytes().into());
    };
    let (mut delivered, mut copied) = (Plaintext::default(), 0);
    for token in tokens {
        delivered.push(without_block_header(
            &text.as_bytes()[copied..token.span.start],
        ));
        delivered.push(open(&token.ciphertext(text.as_bytes()))?.expose());
        copied = token.span.end;
    }
    delivered.push(&text.as_bytes()[copied..]);
    let ending = match delivered.expose() {
        [.., b'\r', b'\n'] => 2,
        [.., b'\n' | b'\r'] => 1,
        _ => 0,
    };
    delivered.truncate(delivered.expose().len() - ending);
    Ok(delivered)
}

/// hiera-eyaml takes `>`, a newline and white space before a token for part of it.
pub(crate) fn without_block_header(before: &[u8]) -> &[u8] {
    let trimmed = before.trim_ascii_end();
    match trimmed.strip_suffix(b">") {
        Some(kept) if before[trimmed.len()..].starts_with(b"\n") => kept,
        _ => before,
    }
}
