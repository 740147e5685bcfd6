//! Matches names against Ruby's glob syntax, and paths against templates.

/// Stands for a variable in a pattern. No file name holds this character.
pub(in crate::hiera) const VARIABLE: char = '\0';

/// A pattern without braces.
#[derive(Clone, Debug)]
pub(crate) struct Wildcard(Vec<GlobPiece>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum GlobPiece {
    Text(String),
    /// `?` or `[a-z]`
    One {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
    /// `*`
    Star,
    /// `**/`
    Folders,
    Variable,
}

impl Wildcard {
    /// A path in which only [`VARIABLE`] is special.
    pub(in crate::hiera) fn path(text: &str) -> Self {
        let mut pattern = Self(Vec::new());
        text.chars().for_each(|c| pattern.push(c));
        pattern
    }

    pub(crate) fn glob(text: &str) -> Self {
        let mut pattern = Self(Vec::new());
        let mut rest = text.chars();
        let mut starts_name = true;
        while let Some(c) = rest.next() {
            match c {
                '*' if starts_name && rest.as_str().starts_with("*/") => {
                    rest.nth(1);
                    pattern.0.push(GlobPiece::Folders);
                    continue;
                }
                '*' if pattern.0.last() == Some(&GlobPiece::Star) => {}
                '*' => pattern.0.push(GlobPiece::Star),
                '?' => pattern.0.push(GlobPiece::One {
                    negated: true,
                    ranges: Vec::new(),
                }),
                '[' => pattern.0.push(class(&mut rest)),
                '\\' => pattern.push(rest.next().unwrap_or(c)),
                _ => pattern.push(c),
            }
            starts_name = c == '/';
        }
        pattern
    }

    fn push(&mut self, c: char) {
        match (c, self.0.last_mut()) {
            (VARIABLE, _) => self.0.push(GlobPiece::Variable),
            (_, Some(GlobPiece::Text(text))) => text.push(c),
            _ => self.0.push(GlobPiece::Text(c.into())),
        }
    }

    pub(crate) fn pieces(&self) -> &[GlobPiece] {
        &self.0
    }

    /// The one name that the pattern matches, if it has no wildcard.
    pub(super) fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [GlobPiece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The text before the first wildcard.
    pub(in crate::hiera) fn fixed_start(&self) -> &str {
        match self.0.first() {
            Some(GlobPiece::Text(text)) => text,
            _ => "",
        }
    }

    /// Whether a name in a folder matches. Only a written dot matches a leading one.
    pub(in crate::hiera) fn matches_name(&self, name: &str) -> bool {
        let written_dot = matches!(self.0.first(), Some(GlobPiece::Text(_)));
        (written_dot || !name.starts_with('.')) && self.matches(name, false)
    }

    /// With `deep`, a variable's value may hold slashes.
    pub(crate) fn matches(&self, text: &str, deep: bool) -> bool {
        if matches!(self.0.last(), Some(GlobPiece::Text(end)) if !text.ends_with(end))
            || matches!(self.0.first(), Some(GlobPiece::Text(start)) if !text.starts_with(start))
        {
            return false;
        }
        let mut ends = vec![0];
        for piece in &self.0 {
            ends = piece.ends(text, &ends, deep);
            if ends.is_empty() {
                return false;
            }
        }
        ends.last() == Some(&text.len())
    }

    /// Whether some longer text that starts like this would match.
    pub(in crate::hiera) fn matches_start(&self, start: &str) -> bool {
        let mut ends = vec![0];
        for piece in &self.0 {
            let is_used_up = |&at: &usize| match (piece, start.get(at..)) {
                (GlobPiece::Text(part), Some(rest)) => part.starts_with(rest),
                (GlobPiece::Folders, _) => true,
                _ => at == start.len(),
            };
            if ends.iter().any(is_used_up) {
                return true;
            }
            ends = piece.ends(start, &ends, false);
        }
        false
    }

    /// How many `*` and `**/` the pattern has.
    pub(in crate::hiera) fn stars(&self) -> usize {
        self.0.iter().filter(|piece| piece.is_star()).count()
    }

    /// What each `*` and `**/` matched, the earlier ones taking as much as they can: `*/*.yaml`
    /// finds `web` and `db` in `web/db.yaml`. None if the text does not match.
    pub(in crate::hiera) fn captures<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        if !self.matches(text, false) {
            return None;
        }
        let (mut starts, mut ends) = (Vec::new(), vec![0]);
        for piece in &self.0 {
            let next = piece.ends(text, &ends, false);
            starts.push(std::mem::replace(&mut ends, next));
        }
        let (mut captures, mut end) = (Vec::new(), text.len());
        for (piece, starts) in self.0.iter().zip(starts).rev() {
            let reaches_end = |&start: &usize| piece.ends(text, &[start], false).contains(&end);
            let start = starts.into_iter().rfind(reaches_end)?;
            if piece.is_star() {
                captures.push(text.get(start..end)?.trim_end_matches('/'));
            }
            end = start;
        }
        captures.reverse();
        Some(captures)
    }
}

impl GlobPiece {
    fn is_star(&self) -> bool {
        matches!(self, Self::Star | Self::Folders)
    }

    /// Every offset in `text` at which this can end, if it starts at one of `starts`. Both ascend.
    fn ends(&self, text: &str, starts: &[usize], deep: bool) -> Vec<usize> {
        let mut ends: Vec<usize> = Vec::new();
        for &at in starts {
            let rest = text.get(at..).unwrap_or_default();
            match self {
                Self::Text(part) if rest.starts_with(part.as_str()) => ends.push(at + part.len()),
                Self::Text(_) => {}
                Self::One { negated, ranges } => {
                    let is_listed = |c| ranges.iter().any(|&(low, high)| low <= c && c <= high);
                    let first = rest.chars().next();
                    let first = first.filter(|&c| c != '/' && is_listed(c) != *negated);
                    ends.extend(first.map(|c| at + c.len_utf8()));
                }
                // An earlier start has covered this stretch already.
                _ if ends.last().is_some_and(|&last| last >= at) => {}
                Self::Folders => {
                    ends.push(at);
                    ends.extend(rest.match_indices('/').map(|(slash, _)| at + slash + 1));
                }
                Self::Star | Self::Variable => {
                    let crosses = deep && *self == Self::Variable;
                    let length = rest.find('/').filter(|_| !crosses).unwrap_or(rest.len());
                    ends.extend((at..=at + length).filter(|&end| text.is_char_boundary(end)));
                }
            }
        }
        ends
    }
}

/// Reads what follows `[`. A class that is never closed matches nothing.
fn class(rest: &mut std::str::Chars) -> GlobPiece {
    let negated = rest.as_str().starts_with(['!', '^']) && rest.next().is_some();
    let mut ranges = Vec::new();
    while let Some(c) = rest.next() {
        let low = match c {
            ']' => return GlobPiece::One { negated, ranges },
            '\\' => rest.next().unwrap_or(c),
            _ => c,
        };
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        let high = if is_range { rest.nth(1) } else { None };
        ranges.push((low, high.unwrap_or(low)));
    }
    GlobPiece::One {
        negated: false,
        ranges: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_as_in_ruby() {
        for (pattern, name, expected) in [
            ("*.yaml", "é.yaml", true),
            ("*.yaml", ".a.yaml", false),
            (".*", ".a", true),
            ("a?[b-d][!x]", "aéc-", true),
            ("[a", "a", false),
            ("\\*", "*", true),
            ("\\*", "a", false),
            ("*a*b", "xaab", true),
        ] {
            let matched = Wildcard::glob(pattern).matches_name(name);
            assert_eq!(matched, expected, "{pattern} {name}");
        }
    }

    #[test]
    fn a_variable_crosses_folders_only_when_asked() {
        let pattern = Wildcard::path("/d/\0.yaml");
        assert!(!pattern.matches("/d/a/b.yaml", false));
        assert!(pattern.matches("/d/a/b.yaml", true));
        assert!(Wildcard::glob("/d/**/*.yaml").matches("/d/a/b/c.yaml", false));
    }
}
