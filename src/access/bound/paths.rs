//! The files that a location may open, given the text that each of its variables can be.
//!
//! `os/<FREE>.eyaml` names `os/Debian.eyaml` outright. If the folder `os` exists, `../` leads out
//! of it, and it may open any file whose name ends in `.eyaml`.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::text::{CERTNAME, FREE, GIVEN, WORD, is_hole, matches};
use crate::access::data::{Data, FileId};
use crate::access::limits;
use crate::hiera::{GlobPiece, Level, Location, LocationKind, Placement, Wildcard};

/// How a location may come to open a file, from the least to the most ordinary way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::access) enum Way {
    Never,
    /// Only for the node whose certname is in the path.
    Own,
    /// Through `/` or `..` in a value.
    Steered,
    /// With values that an honest node could have.
    Named,
}

#[derive(Debug)]
pub(in crate::access) struct Opened {
    /// For each data file.
    ways: Vec<Way>,
    /// `..` has an existing folder to start from.
    pub(in crate::access) can_climb: bool,
    /// The node can put any text in the path, and not just pick among literals.
    pub(in crate::access) is_free_text: bool,
}

impl Opened {
    pub(super) fn by(data: &Data, level: &Level, location: &Location, paths: &[Path]) -> Self {
        let mut patterns = IndexSet::new();
        let mut can_climb = false;
        for path in paths.iter().flat_map(|it| it.patterns(level, location)) {
            let way = |own: bool, otherwise| if own { Way::Own } else { otherwise };
            let honest = path.text.replace(FREE, &WORD.to_string());
            let (start, end) = around_free_text(&path.text).unwrap_or((&path.text, &path.text));
            let climbs = path.is_lost || path.text.contains(FREE) && leads_out(data, start, &path);
            let own = is_own(end) || !climbs && is_own(start);
            patterns.insert((
                without_empty_names(&honest),
                way(is_own(&honest), Way::Named),
            ));
            patterns.insert((without_empty_names(&path.text), way(own, Way::Steered)));
            if climbs {
                let end = without_empty_names(&format!("{FREE}{}", fixed_end(end, location)));
                // With no folder before it, the end is a whole path from the root.
                patterns.insert((end.replace(&format!("{FREE}/"), ""), way(own, Way::Steered)));
                patterns.insert((end, way(own, Way::Steered)));
                can_climb = true;
            }
        }
        let way_to = |name: &String| {
            let fitting = patterns.iter().filter(|(it, _)| matches(it, name));
            fitting.map(|(_, way)| *way).max().unwrap_or(Way::Never)
        };
        let ways = data
            .files
            .iter()
            .map(|it| it.names.iter().map(way_to).max());
        Self {
            ways: ways.map(|way| way.unwrap_or(Way::Never)).collect(),
            can_climb,
            is_free_text: paths
                .iter()
                .any(|it| it.0.contains(FREE) || it.1.contains(FREE)),
        }
    }

    /// Whether another case of the same letters opens another file. For a path with no holes,
    /// `spelt` has the file that it names as it is written.
    pub(super) fn goes_by_case(&self, data: &Data, spelt: Option<Option<FileId>>) -> bool {
        let files = data.files.iter().enumerate();
        let mut opened = files.filter(|(id, _)| self.way(*id) != Way::Never);
        let mut seen = HashSet::new();
        opened.any(|(id, it)| {
            spelt.is_some_and(|it| it != Some(id))
                || !seen.insert(it.file.name().to_ascii_lowercase())
        })
    }

    pub(in crate::access) fn way(&self, file: FileId) -> Way {
        self.ways.get(file).copied().unwrap_or(Way::Never)
    }
}

/// A datadir and a location's path, with holes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Path(pub(super) String, pub(super) String);

struct Pattern {
    /// From the repository's root.
    text: String,
    /// We can't tell which folder it starts in, so only its end is known.
    is_lost: bool,
    /// The node's text comes first, so that it can be an absolute path.
    starts_freely: bool,
}

impl Path {
    fn patterns(&self, level: &Level, location: &Location) -> Vec<Pattern> {
        let Self(datadir, path) = self;
        let is_outside = level.datadir.placement == Placement::Outside || path.starts_with('/');
        let mut wholes = vec![format!("{datadir}/{path}")];
        // Versions 3 and 4 add the extension only to a path that lacks it.
        if let Some((stem, extension)) = path.rsplit_once('.')
            && stem.ends_with(&format!(".{extension}"))
        {
            wholes.push(format!("{datadir}/{stem}"));
        }
        if location.kind == LocationKind::Glob {
            wholes = wholes.iter().flat_map(|it| without_wildcards(it)).collect();
            // One value can open a brace that another closes.
            let bridged = wholes.iter().filter_map(|it| around_free_text(it));
            wholes.extend(Vec::from_iter(
                bridged.map(|(start, end)| format!("{start}{FREE}{end}")),
            ));
        }
        wholes.extend(Vec::from_iter(
            wholes.iter().flat_map(|it| ways_back(it, path)),
        ));
        let pattern = |whole: &String| {
            let (text, is_lost) = normalised(whole);
            let is_open = text.contains(FREE) && (is_outside || text.starts_with(".."));
            Pattern {
                is_lost: is_lost || is_open,
                text,
                starts_freely: path
                    .trim_start_matches([GIVEN, WORD, '/', '.'])
                    .starts_with(FREE),
            }
        };
        match location.kind {
            LocationKind::Uri => Vec::new(),
            _ => wholes.iter().map(pattern).collect(),
        }
    }

    /// Whether it names a file with no text of the node's that leaves a folder. `Own` if the
    /// file is named after the node.
    pub(super) fn way_to(&self, level: &Level, location: &Location, name: &str) -> Way {
        let way = |pattern: Pattern| match pattern.text.replace(FREE, &WORD.to_string()) {
            text if !matches(&without_empty_names(&text), name) => Way::Never,
            text if is_own(&text) => Way::Own,
            _ => Way::Named,
        };
        let ways = self.patterns(level, location).into_iter().map(way);
        ways.max().unwrap_or(Way::Never)
    }

    pub(super) fn is_exact(&self) -> bool {
        !self.0.contains(is_hole) && !self.1.contains(is_hole)
    }
}

/// `../../production/data/a` re-enters the repository. Its folder's name is unknown, so every tail counts.
fn ways_back(whole: &str, path: &str) -> Vec<String> {
    let (whole, _) = normalised(whole);
    let leaves = whole.starts_with("..") || path.starts_with('/');
    let tails = whole
        .match_indices('/')
        .filter_map(|(at, _)| whole.get(at + 1..));
    let starts_in_a_folder = |tail: &&str| {
        tail.split_once('/')
            .is_some_and(|it| !it.0.contains(is_hole) && it.0 != "..")
    };
    Vec::from_iter(
        tails
            .filter(|_| leaves)
            .filter(starts_in_a_folder)
            .map(String::from),
    )
}

/// Whether the name of a file or a folder in some part of a path starts with the whole certname.
fn is_own(part: &str) -> bool {
    let part = part.rsplit("/..").next().unwrap_or_default();
    let is_followed_by = |next: &&str| part.contains(&format!("/{CERTNAME}{next}"));
    ["/", ".", "-"].iter().any(is_followed_by)
}

/// The text before the first free hole, and that after the last.
fn around_free_text(text: &str) -> Option<(&str, &str)> {
    Some((text.split_once(FREE)?.0, text.rsplit_once(FREE)?.1))
}

/// Each folder before a `..` must exist, so the text before the node's must begin the name of one.
fn leads_out(data: &Data, start: &str, path: &Pattern) -> bool {
    let start = without_empty_names(&format!("{start}{FREE}"));
    let is_begun = |folder: &String| matches(&start, &format!("{folder}/"));
    path.starts_freely || data.folders.iter().any(is_begun)
}

/// The part of a path's end that no text before it can undo.
fn fixed_end<'t>(end: &'t str, location: &Location) -> &'t str {
    let end = end.rsplit_once("/..").map_or(end, |(_, rest)| rest);
    match location.kind {
        LocationKind::Glob => end.rsplit([']', '}']).next().unwrap_or_default(),
        _ => end,
    }
}

/// Works out `.` and `..`, and says whether one of those could not be.
pub(super) fn normalised(path: &str) -> (String, bool) {
    let (mut names, mut is_lost) = (Vec::<String>::new(), false);
    let mut all = path.split('/').peekable();
    while let Some(name) = all.next() {
        match (name, names.last()) {
            ("" | ".", _) => {}
            ("..", Some(last)) if last != ".." && !last.contains(is_hole) => drop(names.pop()),
            ("..", last) => {
                is_lost |= last.is_some_and(|it| it != "..");
                names.push(name.into());
            }
            // A plain word may be `..` too, if it is a whole folder's name.
            _ if all.peek().is_some()
                && name.contains(WORD)
                && name.trim_matches([WORD, '.']).is_empty() =>
            {
                names.push(FREE.into());
            }
            _ => names.push(name.into()),
        }
    }
    (names.join("/"), is_lost)
}

/// A hole that is a whole folder's name may be empty, and its slash then goes too.
fn without_empty_names(pattern: &str) -> String {
    let mut names = pattern.split('/').peekable();
    let mut text = String::new();
    while let Some(name) = names.next() {
        let is_last = names.peek().is_none();
        if !is_last
            && !text.is_empty()
            && !name.is_empty()
            && name.chars().all(|c| c == GIVEN || c == FREE)
        {
            text.push(GIVEN);
        } else {
            text += name;
            text.extend((!is_last).then_some('/'));
        }
    }
    text
}

/// A glob as patterns with holes, which match at least what it does.
fn without_wildcards(glob: &str) -> Vec<String> {
    let piece = |piece: &GlobPiece| match piece {
        GlobPiece::Text(text) => text.clone(),
        _ => GIVEN.into(),
    };
    let globs = Wildcard::globs(&without_shared_brackets(glob));
    match globs.len() {
        1..=limits::SHAPES => {
            let text = |glob: &Wildcard| glob.pieces().iter().map(piece).collect();
            globs.iter().map(text).collect()
        }
        _ => vec![FREE.into()],
    }
}

/// The node's text can open a bracket that the glob's own text closes, or escape the glob's
/// opening one. All that such brackets may hold is then the node's.
fn without_shared_brackets(glob: &str) -> String {
    let is_shared = |(at, _): (usize, &str)| {
        let rest = glob.get(at + FREE.len_utf8()..).unwrap_or_default();
        rest.contains(']')
            || rest.starts_with('{')
            || rest.matches('}').count() > rest.matches('{').count()
    };
    match (
        glob.split_once(['[', '{', FREE]),
        glob.rsplit_once([']', '}']),
    ) {
        (Some((start, _)), Some((_, end))) if glob.match_indices(FREE).any(is_shared) => {
            format!("{start}{FREE}{end}")
        }
        _ => glob.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands for the node's text, and `~` for a wildcard's.
    fn patterns(glob: &str) -> Vec<String> {
        let all = without_wildcards(&glob.replace('@', &FREE.to_string()));
        Vec::from_iter(
            all.iter()
                .map(|it| it.replace(FREE, "@").replace(GIVEN, "~")),
        )
    }

    #[test]
    fn a_glob_keeps_the_text_that_the_node_cannot_undo() {
        assert_eq!(patterns("os/@.{yaml,yml}"), ["os/@.yaml", "os/@.yml"]);
        assert_eq!(patterns("a/**/[xy]/@/*.yaml"), ["a/~~/@/~.yaml"]);
        assert_eq!(patterns("a/{@.x,b}.yaml"), ["a/@.yaml"]);
        assert_eq!(patterns("a/@/b[0-9].yaml"), ["a/@.yaml"]);
        assert_eq!(patterns("a/@{.yaml,.yml}"), ["a/@"]);
        assert_eq!(patterns("a/{b,@.yaml"), ["@"]);
    }
}
