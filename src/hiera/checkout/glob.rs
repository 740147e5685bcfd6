//! Ruby's `Dir.glob`, over the checkout.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::{Checkout, File, Folder, GlobPiece, Node, VARIABLE, Wildcard};
use crate::base::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a glob is longer than the limit of {} bytes, or its braces give more than {} patterns",
    limits::GLOB_BYTES,
    limits::GLOB_PATTERNS
)]
pub(crate) struct TooManyPatterns;

enum Step {
    /// `**/`
    Folders,
    Name(Wildcard),
}

/// Makes text match only itself in a glob.
pub(crate) fn escape_glob(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        escaped.extend("*?[]{},\\".contains(c).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

/// A regular expression that matches at least what a glob does. Each [`VARIABLE`] is kept as it is.
pub(in crate::hiera) fn glob_as_regex(mut glob: &str) -> String {
    let piece = |piece: &GlobPiece| match piece {
        GlobPiece::Text(text) => regex::escape(text),
        GlobPiece::One { .. } => "[^/]".into(),
        GlobPiece::Star => "[^/]*".into(),
        GlobPiece::Folders => "(?:.*/)?".into(),
        GlobPiece::Variable => VARIABLE.into(),
    };
    let plain = |text: &str| String::from_iter(Wildcard::glob(text).pieces().iter().map(piece));
    let mut regex = String::new();
    while let Braces::Some(before, choices, after) = Braces::first_in(glob) {
        let choices = choices
            .iter()
            .flat_map(|it| expand_braces(it).unwrap_or_default());
        let choices = Vec::from_iter(choices.map(|it| plain(&it)));
        regex += &format!("{}(?:{})", plain(before), choices.join("|"));
        glob = after;
    }
    regex + &plain(glob)
}

impl Checkout {
    /// The files that an absolute pattern matches, in Ruby's order.
    pub(crate) fn glob(&self, pattern: &str) -> Result<Vec<Arc<File>>, TooManyPatterns> {
        let mut found = Vec::new();
        for pattern in expand_braces(pattern)? {
            let last = pattern.matches('/').count();
            let step = |(position, name)| match name {
                "**" if position < last => Step::Folders,
                _ => Step::Name(Wildcard::glob(name)),
            };
            let steps = Vec::from_iter(pattern.split('/').enumerate().map(step));
            self.search(&steps, &mut found);
        }
        Ok(found)
    }

    /// Goes depth first, carrying the positions in the pattern that each folder can be at.
    fn search(&self, steps: &[Step], found: &mut Vec<Arc<File>>) {
        // `*/../*/..` comes back to the same state many times.
        let mut seen = HashSet::new();
        let mut pending = vec![(Node::Folder(&self.top), BTreeSet::from([0]))];
        while let Some((node, mut positions)) = pending.pop() {
            match node {
                Node::File(file) if positions.contains(&steps.len()) => found.push(file.clone()),
                Node::File(_) => {}
                Node::Folder(folder) => {
                    positions.retain(|&at| seen.insert((std::ptr::from_ref(folder), at)));
                    let next = Self::advance(folder, steps, positions).into_iter().rev();
                    pending.extend(next.filter_map(|(name, positions)| {
                        Some((self.child(folder, name)?, positions))
                    }));
                }
            }
        }
    }

    /// The names to go on with from a folder, each with its positions in the pattern.
    fn advance<'a>(
        folder: &'a Folder,
        steps: &'a [Step],
        mut positions: BTreeSet<usize>,
    ) -> BTreeMap<&'a str, BTreeSet<usize>> {
        let mut next = BTreeMap::<_, BTreeSet<_>>::new();
        while let Some(at) = positions.pop_first() {
            let (names, to) = match steps.get(at) {
                None => continue,
                Some(Step::Folders) => {
                    positions.insert(at + 1);
                    let mut names = folder.names();
                    names.retain(|name| !name.starts_with('.') && !folder.is_link(name));
                    (names, at)
                }
                Some(Step::Name(pattern)) => match pattern.literal() {
                    Some(name) => (vec![name], at + 1),
                    None => {
                        let mut names = folder.names();
                        names.retain(|name| pattern.matches_name(name));
                        (names, at + 1)
                    }
                },
            };
            for name in names {
                next.entry(name).or_default().insert(to);
            }
        }
        next
    }
}

impl Wildcard {
    /// One for each alternative of a glob's braces.
    pub(crate) fn globs(pattern: &str) -> Vec<Self> {
        let patterns = expand_braces(pattern).unwrap_or_default();
        patterns.iter().map(|text| Self::glob(text)).collect()
    }
}

fn expand_braces(pattern: &str) -> Result<Vec<String>, TooManyPatterns> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = pending.pop() {
        if pattern.len() > limits::GLOB_BYTES || done.len() + pending.len() >= limits::GLOB_PATTERNS
        {
            return Err(TooManyPatterns);
        }
        match Braces::first_in(&pattern) {
            Braces::None => done.push(pattern),
            Braces::Unclosed => {}
            Braces::Some(before, choices, after) => {
                let choices = choices.into_iter().rev();
                pending.extend(choices.map(|choice| [before, choice, after].concat()));
            }
        }
    }
    Ok(done)
}

/// The first `{a,b}` of a glob.
pub(crate) enum Braces<'g> {
    None,
    /// Such a glob matches nothing.
    Unclosed,
    /// The text before them, each choice, and the text after them.
    Some(&'g str, Vec<&'g str>, &'g str),
}

impl<'g> Braces<'g> {
    pub(crate) fn first_in(glob: &'g str) -> Self {
        let (mut before, mut choices, mut start, mut depth) = ("", Vec::new(), 0, 0);
        let mut bytes = glob.bytes().enumerate();
        while let Some((at, byte)) = bytes.next() {
            match (byte, depth) {
                (b'\\', _) => drop(bytes.next()),
                (b'{', 0) => (before, start, depth) = (&glob[..at], at + 1, 1),
                (b'{', _) => depth += 1,
                (b',' | b'}', 1) => {
                    choices.push(&glob[start..at]);
                    start = at + 1;
                    if byte == b'}' {
                        return Self::Some(before, choices, &glob[start..]);
                    }
                }
                (b'}', 2..) => depth -= 1,
                _ => {}
            }
        }
        if depth == 0 {
            Self::None
        } else {
            Self::Unclosed
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regular_expression_keeps_each_variable() {
        let regex = glob_as_regex("a,b/**/{\0,c{d,e}}?.*");
        assert_eq!(regex, "a,b/(?:.*/)?(?:\0|cd|ce)[^/]\\.[^/]*");
    }

    #[test]
    fn braces_expand_in_order_and_within_the_limit() {
        let expanded = expand_braces("{b,a{1,2}}\\{x").unwrap();
        assert_eq!(expanded, ["b\\{x", "a1\\{x", "a2\\{x"]);
        assert_eq!(expand_braces("{a,b").unwrap(), [""; 0]);
        assert_eq!(expand_braces(&"{a,b}".repeat(40)), Err(TooManyPatterns));
    }
}
