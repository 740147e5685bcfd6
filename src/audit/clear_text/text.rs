//! Finds `password = vT7qLw2x` and its like in text of any format: a template, or a string.

use super::{ClearValue, Guess, Kind, name, shape};
use crate::audit::private_key::{self, Form};
use crate::base::source::Span;

/// A longer line is generated code, not a setting.
const LINE_BYTES: usize = 4096;

pub(super) fn scan(bytes: &[u8], within: Span) -> Vec<ClearValue> {
    let mut found = Vec::new();
    for key in private_key::in_pem(within.of(bytes)) {
        let kind = match key.form {
            Form::Open => Kind::PrivateKey,
            Form::Locked => Kind::LockedPrivateKey,
            Form::Stub => continue,
        };
        let span = Span::new(within.start + key.span.start, within.start + key.span.end);
        found.push(ClearValue::in_code(
            "",
            span.of(bytes),
            span,
            Guess::real(kind),
        ));
    }
    let mut start = within.start;
    for line in within.of(bytes).split_inclusive(|&byte| byte == b'\n') {
        let is_comment = ["#", ";", "//", "<%#"]
            .iter()
            .any(|sign| line.trim_ascii_start().starts_with(sign.as_bytes()));
        if let Ok(line) = str::from_utf8(line)
            && !is_comment
            && line.len() <= LINE_BYTES
        {
            let on_line = settings(line).chain(shapes(line));
            found.extend(on_line.map(|(name, value, guess)| {
                let at = start + offset_in(line, value);
                let span = Span::new(at, at + value.len());
                ClearValue::in_code(name, value.as_bytes(), span, guess)
            }));
        }
        start += line.len();
    }
    found
}

/// Where a slice of a line starts in it.
fn offset_in(line: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - line.as_ptr().addr()
}

/// Each name that promises a secret, with the literal that follows it.
fn settings(line: &str) -> impl Iterator<Item = (&str, &str, Guess)> {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    words.filter_map(move |word| {
        name::kind_of(word, "")?;
        let (before, rest) = line.split_at_checked(offset_in(line, word))?;
        let value = value_after(before, rest.get(word.len()..)?)?;
        let word = word.trim_start_matches('-');
        Some((word, value, name::judge(word, "", value)?))
    })
}

/// Words that are secrets under any name, such as a URL with a password.
fn shapes(line: &str) -> impl Iterator<Item = (&str, &str, Guess)> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'".contains(c));
    let literal = words.filter_map(|word| word.split("<%").next().filter(|it| !it.contains("%>")));
    literal.filter_map(|word| Some(("", word, shape::of(word)?)))
}

/// The value in `name = value`, `"name": "value"`, `<name>value</name>`, `--name=value`,
/// `define('name', 'value')` and `name value`.
fn value_after<'l>(before: &str, after: &'l str) -> Option<&'l str> {
    let quote = before.chars().next_back().filter(|c| "'\"".contains(*c));
    let closed = quote.and_then(|quote| after.strip_prefix(quote));
    let after = closed.map_or(after, |it| it.strip_prefix(']').unwrap_or(it));
    if before.ends_with('<') {
        return Some(after.strip_prefix('>')?.split_once("</")?.0);
    }
    let is_tight = after.starts_with('=');
    let is_define = closed.is_some() && before.contains("define(");
    let separators = ["=>", ":=", "=", ": "].into_iter();
    let mut separators = separators.chain(is_define.then_some(","));
    let rest = match separators.find_map(|it| after.trim_start().strip_prefix(it)) {
        Some(rest) if is_tight => rest,
        Some(rest) => rest.trim_start(),
        None if closed.is_some() && after.starts_with(":\"") => after.get(1..)?,
        None if before.trim().is_empty() && after.starts_with([' ', '\t']) => after.trim_start(),
        None => return None,
    };
    let is_prose = rest.len() == after.trim_start().len();
    if let Some(quote) = rest.chars().next().filter(|c| "'\"".contains(*c)) {
        let value = rest.get(1..)?.split_once(quote)?.0;
        let is_expanded = value.starts_with(['$', '%', '`']) || value.contains("#{");
        // A quote may also close a string, where code joins it to a variable.
        let is_joined = value.contains(" + ");
        let is_sentence = value.starts_with(' ') || value.ends_with(' ');
        return (!is_expanded && !is_joined && !is_sentence).then_some(value);
    }
    let end = rest.find(|c: char| c.is_whitespace() || "\"';\\".contains(c));
    let (value, tail) = rest.split_at(end.unwrap_or(rest.len()));
    let ends_line = ["", ";"].contains(&tail.trim())
        || tail.starts_with("\\n")
        || tail.trim_start().starts_with('#');
    let is_word = value
        .chars()
        .all(|c| c.is_alphabetic() || "_.,".contains(c));
    let is_code = value.starts_with(['$', '%', '@', '`', '<', '=', '{', '|', '>', '?'])
        || value.contains(['(', '[', ')'])
        || is_word && (value.contains(['_', '.', ',']) || name::kind_of(value, "").is_some());
    ((ends_line || is_tight) && !is_code && !(is_prose && is_word)).then_some(value)
}
