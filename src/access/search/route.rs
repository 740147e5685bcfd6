//! The values that steer one location to a file.
//!
//! For `os/%{facts.kernel}.eyaml`, `AIX` opens `os/AIX.eyaml` directly, and `../nodes/db1` climbs
//! to `nodes/db1.eyaml`.

use std::sync::OnceLock;

use super::goal::{Goal, Want};
use super::planner::{Planner, few, then};
use super::{Repository, data};
use crate::access::node::{ANY_ELEMENT, Node, as_keys};
use crate::access::outline::Point;
use crate::access::path_pattern::{Exit, Filling, PathPattern, Piece, characters, glob_pieces};

use crate::hiera::{Level, Location, LocationKind, Part, Placement, Variable, escape_glob};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    /// Each value is one that an honest node could have.
    Direct,
    /// A value names subfolders.
    Descends,
    Climbs,
    /// Two values wrap part of a glob in braces.
    Braces,
}

/// One way into a file: a text for each of the location's variables.
pub(super) struct Opening {
    filling: Filling,
    pub(super) manner: Manner,
}

/// A location as a pattern, with a hole for each variable.
pub(super) struct Route<'r> {
    repo: &'r Repository<'r>,
    location: &'r Location,
    pattern: PathPattern,
    /// Each hole's variable, and the text that goes before and after its filling.
    holes: Vec<(&'r Variable, String, &'static str)>,
    /// A datadir need not exist for `..` to leave it.
    datadir: Option<&'r str>,
    exits: OnceLock<Vec<Exit>>,
}

impl<'r> Route<'r> {
    /// The routes of every location of some levels.
    pub(super) fn of_levels(
        repo: &'r Repository<'r>,
        levels: impl Iterator<Item = &'r Level>,
        node: &Node,
    ) -> impl Iterator<Item = Self> {
        levels.flat_map(move |level| {
            let locations = level.locations.iter();
            locations.flat_map(move |it| Self::all(repo, level, it, node))
        })
    }

    /// The route for a node's own certificate, and then the one for whichever certificate fits.
    pub(super) fn all(
        repo: &'r Repository<'r>,
        level: &'r Level,
        location: &'r Location,
        node: &Node,
    ) -> Vec<Self> {
        let is_absolute = matches!(location.template.parts.first(), Some(Part::Literal(it)) if it.starts_with('/'));
        if is_absolute
            || level.datadir.placement == Placement::Outside
            || location.kind == LocationKind::Uri
        {
            return Vec::new();
        }
        let mut variables = level
            .datadir
            .template
            .variables()
            .chain(location.template.variables());
        let mut routes = vec![Self::new(repo, level, location, Some(node))];
        if !node.is_settled && variables.any(|it| is_trusted(location, it)) {
            routes.push(Self::new(repo, level, location, None));
        }
        routes
    }

    fn new(
        repo: &'r Repository<'r>,
        level: &'r Level,
        location: &'r Location,
        node: Option<&Node>,
    ) -> Self {
        let mut holes = Vec::<(&Variable, String, &str)>::new();
        let mut pieces_of = |parts: &'r [Part]| {
            let mut pieces = Vec::new();
            for part in parts {
                match (part, node) {
                    (Part::Literal(text), _) if location.kind == LocationKind::Glob => {
                        pieces.extend(glob_pieces(text))
                    }
                    (Part::Literal(text), _) => pieces.extend(characters(text)),
                    (Part::Variable(it), Some(node)) if is_trusted(location, it) => {
                        let value = node.trusted(&as_keys(&it.keys));
                        pieces.extend(characters(&value.interpolated_text()));
                    }
                    (Part::Variable(it), _) => {
                        let is_free = repo.bound.free_variables.contains(&it.written);
                        // In `%{fact}%{certname}`, a fact such as `prod-` makes another node's name.
                        if let (Some(Piece::Free(_)), Some(last), false) =
                            (pieces.last(), holes.last_mut(), is_free)
                        {
                            last.2 = "-";
                            pieces.push(Piece::Char('-'));
                        }
                        pieces.push(if is_free { Piece::Free } else { Piece::Given }(
                            holes.len(),
                        ));
                        holes.push((it, String::new(), ""));
                    }
                }
            }
            pieces
        };
        let datadir = pieces_of(&level.datadir.template.parts);
        let path = pieces_of(&location.template.parts);
        let pieces = match &path[..] {
            // `%{absent}/%{fact}` is an absolute path, in which a fact can spell the repository's.
            [Piece::Char('/'), Piece::Free(hole), ..] => {
                let root = repo.data.hiera.checkout.root().to_string_lossy();
                holes[*hole].1 = format!("{}/", root.trim_start_matches('/'));
                path
            }
            _ => [datadir, characters("/"), path].concat(),
        };
        Self {
            repo,
            location,
            pattern: PathPattern::new(&pieces),
            holes,
            datadir: match (
                &level.datadir.template.parts[..],
                location.template.parts.first(),
            ) {
                ([Part::Literal(folder)], Some(Part::Variable(_))) => Some(folder),
                _ => None,
            },
            exits: OnceLock::new(),
        }
    }

    /// The ways to a file, by any of its names, with values that an honest node could have.
    pub(super) fn direct(&self, names: &[String]) -> Vec<Opening> {
        let fillings = names.iter().flat_map(|name| self.pattern.direct(name));
        fillings.filter_map(|it| self.opening(it)).collect()
    }

    /// The ways that need `/`, `..` or a glob's braces.
    pub(super) fn indirect<'s>(
        &'s self,
        names: &'s [String],
    ) -> impl Iterator<Item = Opening> + use<'s, 'r> {
        let folders = || {
            self.repo
                .data
                .folders
                .iter()
                .map(String::as_str)
                .chain(self.datadir)
        };
        let of_name = move |name: &'s String| {
            let exits = self
                .exits
                .get_or_init(|| self.pattern.exits(folders()))
                .iter();
            let climbing = exits.flat_map(|exit| self.pattern.traversals(exit, name).take(3));
            let braces = std::iter::once_with(move || self.braces(folders(), name)).flatten();
            climbing.filter_map(|it| self.opening(it)).chain(braces)
        };
        names.iter().flat_map(of_name)
    }

    /// None if a variable that is written twice would need two values.
    fn opening(&self, mut filling: Filling) -> Option<Opening> {
        let written = || self.holes.iter().map(|it| &it.0.written).zip(&filling);
        if written().any(|(a, one)| written().any(|(b, other)| a == b && one != other)) {
            return None;
        }
        let climbs = |text: &String| text.split('/').any(|name| name == "..") || text == ".";
        let manner = match &filling {
            texts if texts.iter().any(climbs) => Manner::Climbs,
            texts if texts.iter().any(|text| text.contains('/')) => Manner::Descends,
            _ => Manner::Direct,
        };
        if self.location.kind == LocationKind::Glob {
            filling.iter_mut().for_each(|it| *it = escape_glob(it));
        }
        Some(Opening { filling, manner })
    }

    /// In the glob `%{a}/fixed/%{b}`, the values `{../x,` and `}` make `/fixed/` an unused alternative.
    fn braces<'f>(
        &self,
        folders: impl Iterator<Item = &'f str> + Clone,
        name: &str,
    ) -> Option<Opening> {
        let is_glob = self.location.kind == LocationKind::Glob;
        let (bridged, first, last) = self.pattern.bridged().filter(|_| is_glob)?;
        let exit = bridged.exits(folders).into_iter().next()?;
        let mut filling = bridged.traversals(&exit, name).next()?;
        *filling.get_mut(first)? = format!("{{{},", escape_glob(filling.get(first)?));
        *filling.get_mut(last)? = "}".into();
        let manner = Manner::Braces;
        Some(Opening { filling, manner })
    }

    /// Nodes for which one of the variables has another value.
    pub(super) fn leave(
        &self,
        planner: &Planner,
        opening: &Opening,
        at: Point,
        node: &Node,
    ) -> Vec<Node> {
        let unlike = |((variable, ..), text): (&(&Variable, _, _), &String)| {
            let goal = Want::Unlike(vec![text.as_str().into()]).into();
            data::variable(planner, variable, at, &goal, node)
        };
        few(self.holes.iter().zip(&opening.filling).flat_map(unlike))
    }

    /// Nodes that should give each variable its value, for a lookup at a point.
    pub(super) fn follow(
        &self,
        planner: &Planner,
        opening: &Opening,
        at: Point,
        node: &Node,
    ) -> Vec<Node> {
        let mut nodes = vec![node.clone()];
        if let LocationKind::Mapped { source, .. } = &self.location.kind {
            nodes = then(nodes, |it| {
                data::variable(planner, source, at, &Want::NotEmpty.into(), it)
            });
        }
        for ((variable, before, after), text) in self.holes.iter().zip(&opening.filling) {
            let goal = Goal::text(&format!("{before}{text}{after}"));
            nodes = then(nodes, |it| match &self.location.kind {
                // Braces have swallowed it.
                _ if text.is_empty() && opening.manner == Manner::Braces => vec![it.clone()],
                LocationKind::Mapped { source, item, .. }
                    if *item == variable.name && !variable.top_scope =>
                {
                    let goal = goal.under(&as_keys(&variable.keys)).under(&[ANY_ELEMENT]);
                    data::variable(planner, source, at, &goal, it)
                }
                _ => data::variable(planner, variable, at, &goal, it),
            });
        }
        nodes
    }
}

fn is_trusted(location: &Location, variable: &Variable) -> bool {
    let is_hidden =
        matches!(&location.kind, LocationKind::Mapped { item, .. } if item == "trusted");
    variable.name == "trusted" && (variable.top_scope || !is_hidden)
}
