//! Which secrets a node has a right to, so that obtaining them is no gain.
//!
//! `nodes/db1.eyaml` is its own node's. A secret in `roles/db.eyaml` is the due of the nodes that
//! can read it, if each node with that role has it in its catalog whatever its facts are.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::lookups::may_merge;
use super::paths::Way;
use super::range::{Range, Shape};
use super::text::{CERTNAME, GIVEN, WORD};
use super::values::Values;
use super::views::{paths, variables_of};
use super::{certain, variables};
use crate::access::data::FileId;
use crate::access::outline::{BodyId, Lookup, TermId};
use crate::access::path_pattern::{PathPattern, Piece, characters};
use crate::base::value::Value;
use crate::hiera::{Level, Location, LocationKind, Part, Variable};

/// Parts of `$trusted`, and their values.
type Certificate = Vec<(Vec<Value>, Value)>;

pub(super) struct Owners<'o> {
    values: &'o Values<'o>,
    askers: &'o HashMap<String, Vec<TermId>>,
    has_extra_levels: bool,
    /// For each file, the keys that are no gain. None if none of its keys is a gain.
    files: RefCell<HashMap<FileId, Option<Rc<BTreeSet<String>>>>>,
    delivered: RefCell<HashMap<Certificate, Rc<BTreeSet<String>>>>,
}

impl<'o> Owners<'o> {
    pub(super) fn new(values: &'o Values<'o>, askers: &'o HashMap<String, Vec<TermId>>) -> Self {
        let mut lookups = askers
            .values()
            .flatten()
            .filter_map(|&it| values.outline.lookup(it));
        Self {
            values,
            askers,
            has_extra_levels: lookups.any(|it| it.extra_level.is_some()),
            files: RefCell::default(),
            delivered: RefCell::default(),
        }
    }

    /// Whether some node's hierarchy holds a key's secret in a file, while its catalog may not.
    pub(super) fn is_a_gain(&self, file: FileId, key: &str) -> bool {
        let mut files = self.files.borrow_mut();
        let due = files.entry(file).or_insert_with(|| self.due(file));
        (due.as_ref()).is_some_and(|due| !due.contains(key) || self.has_other_answers(key))
    }

    /// Whether two lookups of a key on one node may read different files. That the node has one
    /// answer then says nothing of the other.
    fn has_other_answers(&self, key: &str) -> bool {
        let (values, setters) = (self.values, self.values.data.setters(key));
        let mut levels = setters.iter().flat_map(|&it| values.data.readers(it));
        let varies = |level: &Level| {
            let mut variables = level
                .locations
                .iter()
                .flat_map(|it| variables_of(level, it));
            variables.any(|(_, it)| {
                let askers = self.askers.get(key).into_iter().flatten();
                let meanings = |&id: &TermId| {
                    (values.scopes).meanings(&it.name, it.top_scope, values.outline[id].at)
                };
                !it.top_scope && values.outline.varies_by_scope(&it.name)
                    || values.outline.binds(&it.name)
                        && HashSet::<_>::from_iter(askers.map(meanings)).len() > 1
            })
        };
        let askers = self.askers.get(key).map_or(&[][..], Vec::as_slice);
        let mut lookups = askers.iter().filter_map(|&it| values.outline.lookup(it));
        let reads_further = |it: &Lookup| it.is_legacy || may_merge(values, it);
        let may_merge_or_not = setters.len() > 1
            && (lookups.any(reads_further) || values.data.asking_to_merge(key).next().is_some());
        let is_aliased = |&file: &FileId| values.anchors.aliases(key, file).next().is_some();
        may_merge_or_not
            || setters.len() > 1 && setters.iter().any(is_aliased)
            || levels.any(varies)
    }

    fn due(&self, file: FileId) -> Option<Rc<BTreeSet<String>>> {
        let mut readers = self.readers(file, WORD);
        if readers.is_empty() {
            readers = self.readers(file, GIVEN);
        }
        let certificate = match readers[..] {
            // No node but its own opens it, unless `hiera()` is given a level.
            _ if readers.iter().all(|it| it.2 == Way::Own) && !self.has_extra_levels => {
                return None;
            }
            [(level, location, _)] => self.certificate(level, location, file),
            _ => None,
        };
        let mut delivered = self.delivered.borrow_mut();
        let keys = delivered.entry(certificate.unwrap_or_default());
        let keys = keys.or_insert_with_key(|certificate| {
            let mut values = Values::new(self.values.scopes, self.values.data);
            values.certificate.clone_from(certificate);
            certain::delivered(&values, self.askers).into()
        });
        Some(keys.clone())
    }

    /// The keys of `$trusted` that a variable always is.
    fn trusted(
        &self,
        place: (&Level, Option<&Location>),
        variable: &Variable,
    ) -> Option<Vec<Value>> {
        let range = variables::of_level(self.values, place, variable, BodyId::CLASSIFIER.end());
        match Vec::from_iter(range.shapes).as_slice() {
            [Shape::Trusted(keys)] => Some(keys.clone()),
            _ => None,
        }
    }

    /// The decrypting locations that name a file, with a certain hole for each variable.
    fn readers(&self, file: FileId, hole: char) -> Vec<(&'o Level, &'o Location, Way)> {
        let (data, mut readers) = (self.values.data, Vec::new());
        for level in data.readers(file).filter(|it| it.decrypts()) {
            for location in &level.locations {
                let paths = paths(level, location, |within, variable| {
                    let is_certname =
                        self.trusted((level, within), variable) == Some(vec!["certname".into()]);
                    Range::of([Shape::Text(
                        if is_certname { CERTNAME } else { hole }.into(),
                    )])
                });
                let names = data.files[file].names.iter();
                let ways = names
                    .flat_map(|name| paths.iter().map(move |it| it.way_to(level, location, name)));
                let way = ways.max().filter(|way| *way != Way::Never);
                readers.extend(way.map(|way| (level, location, way)));
            }
        }
        readers
    }

    /// What the certificate of each node that reads a file through a location must hold.
    fn certificate(&self, level: &Level, location: &Location, file: FileId) -> Option<Certificate> {
        let slash = [Part::Literal("/".into())];
        let parts = level.datadir.template.parts.iter().chain(&slash);
        let (mut pieces, mut holes) = (Vec::new(), Vec::new());
        for part in parts.chain(&location.template.parts) {
            match part {
                Part::Literal(text) => pieces.extend(characters(text)),
                Part::Variable(variable) => {
                    pieces.push(Piece::Given(holes.len()));
                    holes.push(self.trusted((level, Some(location)), variable));
                }
            }
        }
        let name = self.values.data.files[file].file.name();
        let [filling] = &PathPattern::new(&pieces).direct(name)[..] else {
            return None;
        };
        let known = holes.into_iter().zip(filling);
        let known = known.filter_map(|(keys, text)| Some((keys?, text.as_str().into())));
        Some(known.collect()).filter(|_| location.kind == LocationKind::Path)
    }
}
