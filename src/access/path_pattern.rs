//! Paths with holes in them, and the text that steers one to a given file.
//!
//! `data/os/<hole>.yaml` becomes `data/nodes/db.yaml` if the hole is `../nodes/db`.

use std::collections::HashSet;

use super::limits;
use crate::hiera::{Braces, GlobPiece, Wildcard, escape_glob};

/// Ways to split one path among the holes that are worth trying.
const SPLITS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Piece {
    Char(char),
    /// Text that the node chooses.
    Free(usize),
    /// Text that its certificate or the server gives it.
    Given(usize),
    /// A glob's wildcard within one name.
    Star,
    /// A glob's `**/`.
    Deep,
    /// A glob's braces.
    OneOf(Vec<String>),
}

const SLASH: Piece = Piece::Char('/');

/// The text of each hole, by its number.
pub(super) type Filling = Vec<String>;

/// A path from the repository's root.
#[derive(Clone, Debug)]
pub(super) struct PathPattern {
    pieces: Vec<Piece>,
    /// The fixed text at either end, which rules most files out at once.
    prefix: String,
    suffix: String,
    holes: usize,
    /// It has more holes and wildcards than the search, which recurses on each, may take on.
    is_too_wild: bool,
}

/// How a node gets out of a pattern's folder.
#[derive(Debug)]
pub(super) struct Exit {
    /// An existing folder that the text before the first hole can name.
    start: String,
    /// A way from the root back to it that spends the text between the holes.
    detour: String,
}

impl PathPattern {
    /// Takes the pieces as they stand.
    pub(super) fn exact(pieces: Vec<Piece>) -> Self {
        let character = |piece: &Piece| match piece {
            Piece::Char(character) => Some(*character),
            _ => None,
        };
        let prefix = pieces.iter().map_while(character).collect();
        let suffix: Vec<_> = pieces.iter().rev().map_while(character).collect();
        let number = |piece: &Piece| match piece {
            Piece::Free(number) | Piece::Given(number) => Some(number + 1),
            _ => None,
        };
        Self {
            is_too_wild: pieces.iter().filter_map(character).count() + limits::PATH_PARTS
                < pieces.len(),
            prefix,
            suffix: suffix.into_iter().rev().collect(),
            holes: pieces.iter().filter_map(number).max().unwrap_or(0),
            pieces,
        }
    }

    /// Works out `.`, `..` and doubled slashes first.
    pub(super) fn new(pieces: &[Piece]) -> Self {
        const DOT: Piece = Piece::Char('.');
        let is_plain = |name: &&[Piece]| {
            **name != [DOT, DOT] && name.iter().all(|piece| matches!(piece, Piece::Char(_)))
        };
        let mut names: Vec<&[Piece]> = Vec::new();
        for name in pieces.split(|piece| *piece == SLASH) {
            match name {
                [] | [DOT] => {}
                [DOT, DOT] if names.last().is_some_and(is_plain) => drop(names.pop()),
                _ => names.push(name),
            }
        }
        Self::exact(names.join(&SLASH))
    }

    /// The fillings that spell a path with each hole inside one name, as honest values are.
    pub(super) fn direct(&self, path: &str) -> Vec<Filling> {
        self.fillings(path, false)
    }

    /// The fillings that spell a text, slashes allowed.
    pub(super) fn spelling(&self, text: &str) -> Vec<Filling> {
        self.fillings(text, true)
    }

    fn fillings(&self, text: &str, crosses_folders: bool) -> Vec<Filling> {
        if !text.starts_with(&self.prefix) || !text.ends_with(&self.suffix) || self.is_too_wild {
            return Vec::new();
        }
        let mut matcher = Matcher {
            crosses_folders,
            holes: vec![""; self.holes],
            dead_ends: HashSet::new(),
            found: Vec::new(),
        };
        matcher.run(&self.pieces, text);
        matcher.found
    }

    /// The text before the first free hole, and that between each two.
    fn around_free_holes(&self) -> Option<(&[Piece], Vec<&[Piece]>)> {
        let mut parts: Vec<_> = self.pieces.split(|p| matches!(p, Piece::Free(_))).collect();
        parts.pop();
        let (before, between) = parts.split_first()?;
        Some((before, between.to_vec()))
    }

    /// The ways out: one for each existing folder that the text before the first free hole can name.
    pub(super) fn exits<'f>(&self, folders: impl Iterator<Item = &'f str> + Clone) -> Vec<Exit> {
        let Some((before, between)) = self.around_free_holes() else {
            return Vec::new();
        };
        let anything = [Piece::Free(self.holes)];
        let opening = Self::exact([before, &anything].concat());
        let starts = folders.clone().filter(|folder| {
            let could_match = folder.starts_with(opening.prefix.trim_end_matches('/'));
            could_match && !opening.spelling(&as_folder(folder)).is_empty()
        });
        // Where the certificate names the folder, the first may be that of the file's own node.
        let is_given = before.iter().any(|it| matches!(it, Piece::Given(_)));
        let starts = starts.take(if is_given { 3 } else { 1 });
        let detour = between.iter().map(|text| {
            let text = Self::exact(text.to_vec()).prefix;
            let holder = || {
                folders
                    .clone()
                    .find(|name| format!("/{name}/").contains(&text))
            };
            match (!"/./".contains(&text)).then(holder).flatten() {
                Some(folder) => format!("{folder}/{}", climb(folder)),
                None => "././".to_owned(),
            }
        });
        let detour: String = detour.collect();
        let exit = |start: &str| Exit {
            start: start.to_owned(),
            detour: detour.clone(),
        };
        starts.map(exit).collect()
    }

    /// The fillings that lead through an exit to a path, the shortest way first.
    pub(super) fn traversals(&self, exit: &Exit, path: &str) -> impl Iterator<Item = Filling> {
        let routes = path.ends_with(&self.suffix).then(|| {
            let start = as_folder(&exit.start);
            let shared = start.split_inclusive('/').zip(path.split_inclusive('/'));
            let shared: usize = shared.map_while(|(a, b)| (a == b).then_some(a.len())).sum();
            let (up, down) = (climb(&start[shared..]), &path[shared..]);
            let to_root = climb(&start);
            [
                format!("{start}{up}{down}"),
                format!("{start}{up}./{down}"),
                format!("{start}{to_root}{}{path}", exit.detour),
            ]
        });
        (routes.into_iter().flatten()).flat_map(|route| self.spelling(&route))
    }

    /// This glob with all between its first and last free holes taken out, and the numbers of
    /// the two. A `{` in one and a `}` in the other have that effect.
    pub(super) fn bridged(&self) -> Option<(Self, usize, usize)> {
        let holes = self.pieces.iter().enumerate();
        let mut holes = holes.filter_map(|(at, piece)| match piece {
            Piece::Free(number) => Some((at, *number)),
            _ => None,
        });
        let ((start, first), (end, last)) = (holes.next()?, holes.next_back()?);
        let mut bridged = Self::exact([&self.pieces[..=start], &self.pieces[end + 1..]].concat());
        bridged.holes = self.holes;
        Some((bridged, first, last))
    }
}

fn as_folder(name: &str) -> String {
    match name {
        "" => String::new(),
        _ => format!("{name}/"),
    }
}

/// The way from a folder back up to where its name starts.
fn climb(folder: &str) -> String {
    "../".repeat(folder.split_terminator('/').count())
}

struct Matcher<'t> {
    crosses_folders: bool,
    holes: Vec<&'t str>,
    /// The counts of pieces and bytes left from which no match exists.
    dead_ends: HashSet<(usize, usize)>,
    found: Vec<Filling>,
}

impl<'t> Matcher<'t> {
    fn run(&mut self, mut pieces: &[Piece], mut text: &'t str) {
        while let [Piece::Char(character), rest @ ..] = pieces {
            match text.strip_prefix(*character) {
                Some(after) => (pieces, text) = (rest, after),
                None => return,
            }
        }
        let Some((piece, rest)) = pieces.split_first() else {
            if text.is_empty() {
                self.found
                    .push(self.holes.iter().map(|&hole| hole.into()).collect());
            }
            return;
        };
        let (state, before) = ((pieces.len(), text.len()), self.found.len());
        if self.dead_ends.contains(&state) {
            return;
        }
        // An empty hole comes last: real values are seldom empty.
        for length in (1..=text.len()).chain([0]) {
            if self.found.len() < SPLITS
                && let Some((taken, after)) = text.split_at_checked(length)
                && !matches!(rest.first(), Some(Piece::Char(next)) if !after.starts_with(*next))
                && self.accepts(piece, taken)
            {
                if let Piece::Free(number) | Piece::Given(number) = piece {
                    self.holes[*number] = taken;
                }
                self.run(rest, after);
            }
        }
        if self.found.len() == before {
            self.dead_ends.insert(state);
        }
    }

    fn accepts(&self, piece: &Piece, text: &str) -> bool {
        match piece {
            Piece::Free(_) if self.crosses_folders => true,
            Piece::Given(_) => !text.is_empty() && text != ".." && !text.contains('/'),
            Piece::Deep => !text.contains("..") && (text.is_empty() || text.ends_with('/')),
            Piece::OneOf(options) => options.iter().any(|option| option == text),
            _ => !text.contains('/'),
        }
    }
}

pub(super) fn characters(text: &str) -> Vec<Piece> {
    text.chars().map(Piece::Char).collect()
}

/// The pieces of some literal text of a glob.
pub(super) fn glob_pieces(mut text: &str) -> Vec<Piece> {
    let without_braces = |text| {
        let piece = |piece: &GlobPiece| match piece {
            GlobPiece::Text(text) => characters(text),
            GlobPiece::Folders => vec![Piece::Deep],
            _ => vec![Piece::Star],
        };
        Vec::from_iter(Wildcard::glob(text).pieces().iter().flat_map(piece))
    };
    let mut pieces = Vec::new();
    while let Braces::Some(before, choices, after) = Braces::first_in(text) {
        pieces.extend(without_braces(before));
        pieces.push(match choices.iter().all(|it| escape_glob(it) == *it) {
            true => Piece::OneOf(choices.into_iter().map(String::from).collect()),
            false => Piece::Star,
        });
        text = after;
    }
    pieces.extend(without_braces(text));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A digit stands for the free hole of that number.
    fn pattern(text: &str) -> PathPattern {
        let hole = |piece| match piece {
            Piece::Char(digit @ '0'..='9') => Piece::Free(digit as usize - '0' as usize),
            other => other,
        };
        PathPattern::new(&glob_pieces(text).into_iter().map(hole).collect::<Vec<_>>())
    }

    fn first_traversal(template: &str, path: &str) -> Option<Filling> {
        let folders = ["", "data", "data/os", "data/role-a", "site-modules"];
        let pattern = pattern(template);
        let exit = pattern.exits(folders.into_iter()).pop()?;
        pattern.traversals(&exit, path).next()
    }

    #[test]
    fn a_hole_climbs_out_of_a_folder_that_exists() {
        let way = |template| first_traversal(template, "data/nodes/db.yaml");
        assert_eq!(way("./data//os/0.yaml").unwrap(), ["../nodes/db"]);
        assert_eq!(way("data/role-0.yaml").unwrap(), ["a/../nodes/db"]);
        assert_eq!(way("data/os/0/1.yaml").unwrap(), ["..", "nodes/db"]);
        assert_eq!(way("data/os/0.1.yaml").unwrap(), [".", "/nodes/db"]);
        assert_eq!(way("data/*/0.{yaml,yml}").unwrap(), ["../nodes/db"]);
        assert_eq!(way("data/missing/0.yaml"), None);
        assert_eq!(way("data/os-0.yaml"), None);
        assert_eq!(way("data/os/0.eyaml"), None);
    }

    #[test]
    fn a_detour_spends_the_text_between_two_holes() {
        let way = first_traversal("data/os/0-1.yaml", "data/db.yaml").unwrap();
        assert_eq!(way, ["../../data/role", "a/../../data/db"]);
    }

    #[test]
    fn many_holes_do_not_make_matching_exponential() {
        let text = "a".repeat(200);
        assert!(pattern("0a1a2a3a4a5a6a7a8b9").direct(&text).is_empty());
    }
}
