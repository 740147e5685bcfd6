//! Matches names against Ruby's glob syntax, and paths against templates.

/// Stands for a variable in a pattern. No file name holds this character.
pub(in crate::hiera) const VARIABLE: char = '\0';

/// A pattern without braces.
#[derive(Clone, Debug)]
pub(crate) struct Wildcard(Vec<Piece>);

#[derive(Clone, Debug, PartialEq)]
enum Piece {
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
                    pattern.0.push(Piece::Folders);
                    continue;
                }
                '*' if pattern.0.last() == Some(&Piece::Star) => {}
                '*' => pattern.0.push(Piece::Star),
                '?' => pattern.0.push(Piece::One {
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
            (VARIABLE, _) => self.0.push(Piece::Variable),
            (_, Some(Piece::Text(text))) => text.push(c),
            _ => self.0.push(Piece::Text(c.into())),
        }
    }

    /// The one name that the pattern matches, if it has no wildcard.
    pub(super) fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether a name in a folder matches. Only a written dot matches a leading one.
    pub(super) fn matches_name(&self, name: &str) -> bool {
        let written_dot = matches!(self.0.first(), Some(Piece::Text(_)));
        (written_dot || !name.starts_with('.')) && self.matches(name, false)
    }

    /// With `deep`, a variable's value may hold slashes.
    pub(crate) fn matches(&self, text: &str, deep: bool) -> bool {
        if matches!(self.0.last(), Some(Piece::Text(end)) if !text.ends_with(end))
            || matches!(self.0.first(), Some(Piece::Text(start)) if !text.starts_with(start))
        {
            return false;
        }
        // Every offset, ascending, at which the pieces so far can end.
        let mut ends = vec![0];
        for piece in &self.0 {
            let mut next: Vec<usize> = Vec::new();
            for &at in &ends {
                let rest = &text[at..];
                match piece {
                    Piece::Text(part) if rest.starts_with(part.as_str()) => {
                        next.push(at + part.len());
                    }
                    Piece::Text(_) => {}
                    Piece::One { negated, ranges } => {
                        let is_listed = |c| ranges.iter().any(|&(low, high)| low <= c && c <= high);
                        let first = rest.chars().next();
                        let first = first.filter(|&c| c != '/' && is_listed(c) != *negated);
                        next.extend(first.map(|c| at + c.len_utf8()));
                    }
                    // An earlier start has covered this stretch already.
                    _ if next.last().is_some_and(|&last| last >= at) => {}
                    Piece::Folders => {
                        next.push(at);
                        next.extend(rest.match_indices('/').map(|(slash, _)| at + slash + 1));
                    }
                    Piece::Star | Piece::Variable => {
                        let crosses = deep && *piece == Piece::Variable;
                        let length = rest.find('/').filter(|_| !crosses).unwrap_or(rest.len());
                        next.extend((at..=at + length).filter(|&end| text.is_char_boundary(end)));
                    }
                }
            }
            if next.is_empty() {
                return false;
            }
            ends = next;
        }
        ends.last() == Some(&text.len())
    }
}

/// Reads what follows `[`. A class that is never closed matches nothing.
fn class(rest: &mut std::str::Chars) -> Piece {
    let negated = rest.as_str().starts_with(['!', '^']) && rest.next().is_some();
    let mut ranges = Vec::new();
    while let Some(c) = rest.next() {
        let low = match c {
            ']' => return Piece::One { negated, ranges },
            '\\' => rest.next().unwrap_or(c),
            _ => c,
        };
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        let high = if is_range { rest.nth(1) } else { None };
        ranges.push((low, high.unwrap_or(low)));
    }
    Piece::One {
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
