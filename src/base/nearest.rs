//! Finds the known name that a mistyped one was meant to be.

use std::fmt::Display;

/// Comparing two names costs the product of their lengths.
const LONGEST_NAME: usize = 200;

/// Leaving out one end of a name counts as this many edits.
const SHORTENING: usize = 2;

/// The first of the closest names. It is within `most_edits` letters added, dropped, changed or
/// swapped, whatever their case; or one name is an end of the other, as `password` is of
/// `db::password` and `db1` is of `db1.example.com`.
pub(crate) fn nearest<T: Display>(
    wanted: &str,
    known: impl IntoIterator<Item = T>,
    most_edits: usize,
) -> Option<T> {
    let mut nearest = Nearest::new(wanted, most_edits);
    known.into_iter().for_each(|name| nearest.consider(name));
    nearest.into_best()
}

/// How many edits a name of this length can take, and still be recognised.
pub(crate) fn usual_slips(name: &str) -> usize {
    (name.len() / 3).min(4)
}

/// [`nearest`], for names that come from a visitor.
pub(crate) struct Nearest<T> {
    wanted: String,
    most_edits: usize,
    best: Option<(usize, T)>,
}

impl<T: Display> Nearest<T> {
    pub(crate) fn new(wanted: &str, most_edits: usize) -> Self {
        Self {
            wanted: wanted.to_lowercase(),
            most_edits,
            best: None,
        }
    }

    pub(crate) fn consider(&mut self, name: T) {
        if let Some(edits) = self.edits_to(&name.to_string().to_lowercase())
            && self.best.as_ref().is_none_or(|(least, _)| edits < *least)
        {
            self.best = Some((edits, name));
        }
    }

    pub(crate) fn into_best(self) -> Option<T> {
        self.best.map(|(_, name)| name)
    }

    fn edits_to(&self, name: &str) -> Option<usize> {
        let wanted = self.wanted.as_str();
        if name.len().max(wanted.len()) > LONGEST_NAME {
            return None;
        }
        if is_an_end(wanted, name) || is_an_end(name, wanted) {
            return Some(SHORTENING);
        }
        if name.len().abs_diff(wanted.len()) > self.most_edits {
            return None;
        }
        Some(strsim::osa_distance(name, wanted)).filter(|&edits| edits <= self.most_edits)
    }
}

fn is_an_end(short: &str, long: &str) -> bool {
    const SEPARATORS: [char; 2] = [':', '.'];
    let (before, after) = (long.strip_suffix(short), long.strip_prefix(short));
    before.is_some_and(|it| it.ends_with(SEPARATORS))
        || after.is_some_and(|it| it.starts_with(SEPARATORS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_or_an_end_of_a_name_finds_it() {
        let known = ["db::password", "db::passwords", "db1.example.com", "db2"];
        for (wanted, most_edits, meant) in [
            ("DB::pasword", 2, Some("db::password")),
            ("password", 0, Some("db::password")),
            ("db1", 0, Some("db1.example.com")),
            ("bd2", 1, Some("db2")),
            ("word", 2, None),
        ] {
            assert_eq!(nearest(wanted, known, most_edits), meant, "{wanted}");
        }
    }
}
