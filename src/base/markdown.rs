//! Names from a repository, which must not become markup, a link or a mention in a pull request.

use super::printable::printable;

/// A name as code, fit for a cell of a table.
pub(crate) fn code(name: &str) -> String {
    let name = printable(name);
    if !name.is_empty() && !name.contains(['`', '|', '<', '>', '[']) {
        return format!("`{name}`");
    }
    format!(
        "<code>{}</code>",
        without(&name, |c| c.is_ascii_punctuation())
    )
}

/// A sentence that may hold such names.
pub(crate) fn escaped(text: &str) -> String {
    // GitHub finds a mention after it has decoded entities, so `@` needs a break after it.
    let text = without(&printable(text), |c| "\\`*_[]<>|#&~!".contains(c));
    text.replace('@', "@&#8203;")
}

fn without(text: &str, is_markup: impl Fn(char) -> bool) -> String {
    let inert = |c: char| match is_markup(c) {
        true => format!("&#{};", u32::from(c)),
        false => c.into(),
    };
    text.chars().map(inert).collect()
}
