//! Splits an ERB template into text and the tokens of its Ruby.
//!
//! `a<%= @b.strip -%>` gives the text `a`, a mark to render, `@b`, `.`, `strip` and an end of line.

use crate::base::limits;

pub(super) enum Stretch<'t> {
    Text(String),
    Code(&'t str),
    Rendered(&'t str),
}

impl<'t> Stretch<'t> {
    pub(super) fn code(&self) -> Option<&'t str> {
        match self {
            Self::Text(_) => None,
            Self::Code(code) | Self::Rendered(code) => Some(code),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Text(String),
    Render,
    EndOfLine,
    Instance(String),
    Word(String),
    Integer(i64),
    /// The tokens of each part of a string.
    String(Vec<Vec<Token>>),
    Literal(String),
    /// `%w[a b]`.
    Words(Vec<String>),
    Symbol(String),
    Regex(String),
    Punctuation(&'static str),
}

/// Each comes before its own prefixes.
const PUNCTUATION: [&str; 31] = [
    "||=", "==", "!=", "=~", "!~", "=>", "<=", ">=", "&&", "||", "::", "&.", "+=", "&:", "(", ")",
    "[", "]", "{", "}", ",", ".", "|", "!", "=", "<", ">", "+", "-", "?", ":",
];
/// With no space after them, these may start a heredoc, a literal or a splat.
const SPACED: [&str; 3] = ["<<", "%", "*"];

pub(super) fn stretches(mut rest: &str) -> Vec<Stretch<'_>> {
    let (mut stretches, mut text) = (Vec::new(), String::new());
    while let Some((before, after)) = rest.split_once("<%") {
        text.push_str(before);
        if let Some(after) = after.strip_prefix('%') {
            text.push_str("<%");
            rest = after;
            continue;
        }
        let indented = text.trim_end_matches([' ', '\t']);
        if after.starts_with('-') && (indented.is_empty() || indented.ends_with('\n')) {
            text.truncate(indented.len());
        }
        stretches.push(Stretch::Text(std::mem::take(&mut text)));
        let (tag, after) = after.split_once("%>").unwrap_or((after, ""));
        let (tag, trims) = tag
            .strip_suffix('-')
            .map_or((tag, false), |tag| (tag, true));
        rest = after.strip_prefix('\n').filter(|_| trims).unwrap_or(after);
        match tag.split_at_checked(1) {
            Some(("#", _)) => {}
            Some(("=", code)) => stretches.push(Stretch::Rendered(code)),
            Some(("-", code)) => stretches.push(Stretch::Code(code)),
            _ => stretches.push(Stretch::Code(tag)),
        }
    }
    stretches.push(Stretch::Text(text + rest));
    stretches
}

/// None if there is Ruby that this does not know.
pub(super) fn tokens(stretches: &[Stretch]) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    for stretch in stretches {
        match stretch {
            Stretch::Text(text) if text.is_empty() => continue,
            Stretch::Text(text) => tokens.push(Token::Text(text.clone())),
            Stretch::Rendered(_) => tokens.push(Token::Render),
            Stretch::Code(_) => {}
        }
        read(stretch.code().unwrap_or_default(), &mut tokens, 0)?;
        tokens.push(Token::EndOfLine);
    }
    Some(tokens)
}

fn read(mut code: &str, tokens: &mut Vec<Token>, depth: usize) -> Option<()> {
    if depth > limits::MANIFEST_NESTING {
        return None;
    }
    loop {
        code = code.trim_start_matches([' ', '\t', '\r']);
        let mut characters = code.chars();
        let Some(first) = characters.next() else {
            return Some(());
        };
        let after = characters.as_str();
        let follows_operand = !matches!(
            tokens.last(),
            Some(Token::Punctuation("(" | "," | "=~" | "!~"))
        );
        let (token, rest) = match first {
            '\n' | ';' => (Token::EndOfLine, after),
            '#' => (
                Token::EndOfLine,
                after.split_once('\n').unwrap_or_default().1,
            ),
            '@' => word(after).map(|(name, rest)| (Token::Instance(name.into()), rest))?,
            ':' if let Some((name, rest)) = word(after) => (Token::Symbol(name.into()), rest),
            '\'' | '"' => string(after, first, depth)?,
            '/' if !follows_operand => regex(after)?,
            '0'..='9' => word_characters(code)
                .and_then(|(digits, rest)| Some((Token::Integer(digits.parse().ok()?), rest)))?,
            _ if let Some((name, rest)) = word(code) => (Token::Word(name.into()), rest),
            '%' if let Some((words, rest)) = word_list(after) => (words, rest),
            _ if let Some(mark) = SPACED.iter().find(|it| code.starts_with(**it)) => {
                let rest = code.strip_prefix(mark)?.strip_prefix(' ')?;
                (Token::Punctuation(mark), rest)
            }
            _ => PUNCTUATION
                .iter()
                .find_map(|it| Some((Token::Punctuation(it), code.strip_prefix(it)?)))?,
        };
        tokens.push(token);
        code = rest;
    }
}

fn word_characters(code: &str) -> Option<(&str, &str)> {
    code.split_at_checked(
        code.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(code.len()),
    )
}

/// A name, with any `?` or `!` at its end.
fn word(code: &str) -> Option<(&str, &str)> {
    let (name, rest) = word_characters(code)
        .filter(|(name, _)| name.starts_with(|c: char| !c.is_ascii_digit()))?;
    let has_mark = rest.starts_with(['?', '!']) && !rest.starts_with("!=");
    code.split_at_checked(name.len() + usize::from(has_mark))
}

fn word_list(code: &str) -> Option<(Token, &str)> {
    let mut brackets = [("w[", ']'), ("w(", ')'), ("w{", '}')].into_iter();
    let (inside, rest) =
        brackets.find_map(|(open, close)| code.strip_prefix(open)?.split_once(close))?;
    let words = Token::Words(inside.split_whitespace().map(String::from).collect());
    (!inside.contains(['\\', '[', '(', '{'])).then_some((words, rest))
}

fn regex(code: &str) -> Option<(Token, &str)> {
    let mut is_escaped = false;
    let end = code.find(|c| {
        let is_end = c == '/' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    })?;
    let (source, rest) = (code.get(..end)?, code.get(end + 1..)?);
    (!source.contains("#{")).then(|| (Token::Regex(source.into()), rest))
}

fn string(code: &str, quote: char, depth: usize) -> Option<(Token, &str)> {
    let (mut parts, mut literal) = (Vec::new(), String::new());
    let mut characters = code.chars();
    loop {
        match (characters.next()?, quote) {
            (end, _) if end == quote => break,
            ('\\', '\'') => match characters.next()? {
                escaped @ ('\\' | '\'') => literal.push(escaped),
                other => literal.extend(['\\', other]),
            },
            ('\\', _) => literal.push(match characters.next()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                other if other.is_ascii_punctuation() => other,
                _ => return None,
            }),
            ('#', '"') if characters.as_str().starts_with(['@', '$']) => return None,
            ('#', '"') if let Some(inside) = characters.as_str().strip_prefix('{') => {
                let (embedded, rest) = inside.split_once('}')?;
                let mut tokens = Vec::new();
                read(embedded, &mut tokens, depth + 1)?;
                parts.extend([vec![Token::Literal(std::mem::take(&mut literal))], tokens]);
                characters = rest.chars();
            }
            (other, _) => literal.push(other),
        }
    }
    if parts.is_empty() {
        return Some((Token::Literal(literal), characters.as_str()));
    }
    parts.push(vec![Token::Literal(literal)]);
    Some((Token::String(parts), characters.as_str()))
}
