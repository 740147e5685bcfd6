//! Which nodes are worth trying as liars, and what a node gets without lying.

use std::collections::{BTreeSet, HashSet};

use super::route::Piece;
use super::shape::Shape;
use super::{Search, root_key};
use crate::access::model::{Model, Target};
use crate::access::solve::{Freedom, Goal, Solver};
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::scope::ScopeId;
use crate::compile::trace::term::TermId;
use crate::hiera::{Delivered, Level, Location, Part, SecretRef};

/// Two can take each other's files. The third allows for one whose folder is unusual.
const OWNERS: usize = 3;

pub(super) struct Liar<'m> {
    pub(super) scope: ScopeId,
    pub(super) node: Claims,
    /// The one file that this node is tried against.
    pub(super) only: Option<&'m Target>,
}

impl<'m> Search<'m, '_> {
    /// The nodes to try against a location, the least particular first.
    pub(super) fn liars(&self, level: &Level, location: &Location) -> Vec<Liar<'m>> {
        let model = self.model;
        let liar = |scope, node, only| Liar { scope, node, only };
        if let Some(node) = self.node {
            let blocks = model.program.blocks_for(node.certname());
            let sites = blocks.clone().flat_map(|block| &block.sites);
            let end = blocks.last().map(|block| block.end);
            let mut scopes: BTreeSet<_> = sites.map(|site| site.scope).chain(end).collect();
            scopes.retain(|&scope| {
                (model.location_terms(level, location, scope)).any(|term| model.follows_facts(term))
            });
            return scopes
                .into_iter()
                .map(|scope| liar(scope, node.clone(), None))
                .collect();
        }

        let mut liars = Vec::new();
        for stance in model.stances_of(level, location, |influence| influence.fact.is_some()) {
            let Some(node) = model.node_at(stance) else {
                continue;
            };
            liars.push(liar(stance.scope, node.clone(), None));
            let shapes = model.shapes(level, location, stance.scope, None);
            let owners = self.owners(location, &shapes, &node).into_iter();
            liars.extend(owners.map(|owner| liar(stance.scope, owner, None)));
            for shape in &shapes {
                let namesakes = self.namesakes(shape, &node).into_iter();
                liars.extend(namesakes.map(|(node, file)| liar(stance.scope, node, Some(file))));
            }
        }
        liars
    }

    /// Nodes that have a folder or a file of their own in a location. They may have a way out
    /// that a stranger lacks.
    fn owners(&self, location: &Location, shapes: &[Shape], stranger: &Claims) -> Vec<Claims> {
        let model = self.model;
        let mut owners = Vec::new();
        for shape in shapes
            .iter()
            .filter(|shape| shape.terms().any(|term| self.is_certified(term)))
        {
            let parent = shape.pattern.parent();
            // Right under the datadir, any level's folder would pass for a node's.
            let has_own_folder = matches!(location.template.parts.first(), Some(Part::Literal(_)));
            let folders = model.folders.iter().filter(|_| has_own_folder);
            let of_folders = folders.flat_map(|folder| parent.direct(folder));
            let of_files = model
                .targets
                .iter()
                .flat_map(|target| shape.pattern.direct(&target.name));
            for filling in of_files.chain(of_folders) {
                if let Some(owner) = self.holder(shape.goals(&filling), stranger)
                    && owner != *stranger
                    && !owners.contains(&owner)
                {
                    owners.push(owner);
                }
                if owners.len() == OWNERS {
                    return owners;
                }
            }
        }
        owners
    }

    /// With a fact right before the certname, `web1` can open `prod-web1`. Gives each such
    /// file, and a node whose name is the end of its name.
    fn namesakes(&self, shape: &Shape, stranger: &Claims) -> Vec<(Claims, &'m Target)> {
        let mut neighbours = shape.pattern.pieces().windows(2);
        let Some((free, given)) = neighbours.find_map(|pair| match pair {
            [Piece::Free(free), Piece::Given(given)] => Some((*free, *given)),
            _ => None,
        }) else {
            return Vec::new();
        };
        let filling_of = |target: &Target| shape.pattern.direct(&target.name).into_iter().next();
        let whole_name = |filling: &[String]| format!("{}{}", filling[free], filling[given]);
        let fillings = self.model.targets.iter().filter_map(filling_of);
        let mut known: HashSet<_> = fillings.map(|filling| whole_name(&filling)).collect();
        known.extend(self.model.program.nodes.by_name.keys().cloned());

        let namesake = |target: &&'m Target| {
            let mut filling = filling_of(target)?;
            let name = whole_name(&filling);
            let mut ends = name.char_indices().skip(1).map(|(at, _)| &name[at..]);
            let after_dash = || Some(name.split_once(['-', '_'])?.1);
            filling[given] = ends
                .find(|end| known.contains(*end))
                .or_else(after_dash)?
                .to_owned();
            Some((self.holder(shape.goals(&filling), stranger)?, *target))
        };
        self.vaults.iter().filter_map(namesake).collect()
    }

    fn is_certified(&self, term: TermId) -> bool {
        let influence = self.model.influence(term);
        influence.certificate.is_some() && influence.fact.is_none()
    }

    /// A node whose certificate meets those of the goals that it decides.
    fn holder(&self, mut goals: Vec<(TermId, Goal)>, stranger: &Claims) -> Option<Claims> {
        goals.retain(|(term, _)| self.is_certified(*term));
        let holders = Solver::new(self.model).meet_all(&goals, stranger, Freedom::FactsAndNode);
        holders.into_iter().next()
    }
}

impl Model<'_> {
    /// The secrets that a node's lookups deliver when it sends no fact of its choosing.
    pub(crate) fn given_to(&self, node: &Claims) -> Vec<Delivered> {
        let node = node.certificate();
        let node = Solver::new(self)
            .compiling(&[], node.clone())
            .unwrap_or(node);
        let files = self.files_opened_for(&node);
        let secrets: Vec<_> = files.iter().flat_map(|file| file.secrets()).collect();
        let keys: BTreeSet<_> = secrets.iter().filter_map(root_key).collect();
        let mut given = Vec::new();
        self.replay(&node, keys, |_, delivery| given.extend(delivery.secrets));
        given.sort_by(|a: &Delivered, b| a.secret.cmp(&b.secret));
        given.dedup();
        given
    }

    /// The secrets that a stranger gets through locations on which facts have no bearing.
    pub(super) fn given_to_all(&self) -> HashSet<SecretRef> {
        let is_fixed = |level: &Level| {
            let is_steered = |each| {
                !self
                    .stances_of(level, each, |it| it.fact.is_some())
                    .is_empty()
            };
            !level.locations.iter().any(is_steered)
        };
        let is_fixed: Vec<_> = self.hiera.levels.iter().map(is_fixed).collect();
        let given = self.given_to(&Claims::default()).into_iter();
        let shared = given.filter(|held| is_fixed[held.level] || self.is_named_outright(held));
        shared.map(|held| held.secret).collect()
    }

    /// Whether a location with no variable names the secret's file.
    pub(crate) fn is_named_outright(&self, held: &Delivered) -> bool {
        self.names(
            &self.hiera.levels[held.level],
            held.secret.file.name(),
            <[_]>::is_empty,
        )
    }

    /// Whether a location names the secret's file because an extension in it is absent.
    pub(crate) fn is_opened_by_a_missing_extension(&self, held: &Delivered) -> bool {
        let stranger = Claims::default();
        let is_missing = |&term: &TermId| {
            self.influence(term).certificate.is_some()
                && self.evaluator(&stranger).value(term) == Some(Value::Null)
        };
        self.names(
            &self.hiera.levels[held.level],
            held.secret.file.name(),
            |terms| !terms.is_empty() && terms.iter().all(is_missing),
        )
    }

    /// Whether a location with no variable names a file, so that every node reads it.
    pub(crate) fn is_read_by_all(&self, target: &Target) -> bool {
        let mut homes = self.homes(&target.file).into_iter();
        homes.any(|level| self.names(level, &target.name, <[_]>::is_empty))
    }

    fn names(&self, level: &Level, file: &str, has_such_terms: impl Fn(&[TermId]) -> bool) -> bool {
        let scope = self.usual_scope();
        let locations = (level.locations.iter())
            .filter(|each| has_such_terms(self.location_terms(level, each, scope).as_slice()));
        let mut shapes =
            locations.flat_map(|each| self.shapes(level, each, scope, Some(&Claims::default())));
        shapes.any(|shape| shape.direct(file).next().is_some())
    }

    /// Nodes, with their facts, that read a file in honest use, each with the goals that it meets.
    pub(crate) fn readers(&self, target: &Target, start: &Claims) -> Vec<Reader> {
        let mut readers = Vec::new();
        for level in self.homes(&target.file) {
            for location in &level.locations {
                for stance in self.stances_of(level, location, |_| true) {
                    let node = match start.is_settled {
                        true => Some(start.clone()),
                        false => self.node_at(stance),
                    };
                    let shapes = self.shapes(level, location, stance.scope, None);
                    let openings = shapes.iter().flat_map(|shape| shape.direct(&target.name));
                    readers.extend(
                        openings
                            .filter_map(|opening| {
                                let (solver, goals) = (Solver::new(self), opening.goals);
                                let found =
                                    solver.meet_all(&goals, node.as_ref()?, Freedom::FactsAndNode);
                                let claims = solver.compiling(&goals, found.into_iter().next()?)?;
                                Some(Reader { claims, goals })
                            })
                            .take(1),
                    );
                }
            }
        }
        readers.sort_by_key(|reader| !reader.claims.is_any_node());
        readers
    }
}

/// A node that reads some file, and what makes it do so.
pub(crate) struct Reader {
    pub(crate) claims: Claims,
    pub(super) goals: Vec<(TermId, Goal)>,
}
