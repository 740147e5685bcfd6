//! What `diff` and `leak` share in their reports: the formats, and safe ways to show names.

use std::path::Path;

use crate::base::printable::printable;
use crate::yaml::KeyPath;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub(super) fn file_name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub(super) fn key_name(key: &KeyPath) -> String {
    printable(&key.to_string())
}

/// A name from the repository, which must not become markup, a link or a mention.
pub(super) fn code(name: &str) -> String {
    if !name.is_empty() && !name.contains(['`', '|', '<', '>', '[']) {
        return format!("`{name}`");
    }
    let inert = |c: char| match c.is_ascii_punctuation() {
        true => format!("&#{};", u32::from(c)),
        false => c.into(),
    };
    format!(
        "<code>{}</code>",
        String::from_iter(name.chars().map(inert))
    )
}

/// `a, b, c and 4 more`.
pub(super) fn first_few(names: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    let more = names.len().saturating_sub(SHOWN);
    let shown = Vec::from_iter(names.take(SHOWN)).join(", ");
    if more == 0 {
        shown
    } else {
        format!("{shown} and {more} more")
    }
}
