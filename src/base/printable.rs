//! Text from files that we don't trust must not drive the terminal, or reorder what is shown.

pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with each such character written as an escape.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// `a, b, c and 4 more`.
pub(crate) fn first_few(names: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    let more = names.len().saturating_sub(SHOWN);
    let shown = Vec::from_iter(names.take(SHOWN)).join(", ");
    if more == 0 {
        shown
    } else {
        format!("{shown} and {more} more")
    }
}

/// A word as a shell needs it, for a command in a message.
pub(crate) fn shell_word(word: impl std::fmt::Display) -> String {
    shell_quoted(&printable(&word.to_string()))
}

/// The same with no character escaped, for a command that must run exactly.
pub(crate) fn shell_quoted(word: &str) -> String {
    // zsh expands a leading `=`.
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:@+,=".contains(c);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_safe) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
