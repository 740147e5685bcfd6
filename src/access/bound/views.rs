//! The files that a location may open for the lookups at one point, and who has a say in that.
//!
//! In a defined type whose parameter `$zone` is 'lab' or 'pci', `zones/%{zone}.yaml` opens one of
//! two files, whatever `$zone` is elsewhere.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::paths::{Opened, Path};
use super::range::{Influence, Range};
use super::text::FREE;
use super::values::Values;
use super::{live, variables};
use crate::access::data::FileId;
use crate::access::limits;
use crate::access::outline::{Kind, Point};
use crate::hiera::{Level, Location, LocationKind, Part, Template, Variable};

/// What one location is for the lookups at one point.
pub(super) struct View {
    pub(super) opened: Arc<Opened>,
    /// Who has a say in which file it opens.
    pub(super) influence: Influence,
    /// Who has a say in whether it opens one. `LAB` passes a check for `lab`, and misses `lab.yaml`.
    pub(super) or_none: Influence,
    /// The file that it names for every node, if there is one.
    pub(super) exact: Option<FileId>,
}

/// A level's index, and a location's position in it.
pub(super) type Position = (usize, usize);

/// A location, and the paths that its variables give it.
type Named = (Position, Vec<Path>);

#[derive(Default)]
pub(super) struct Views {
    opened: RefCell<HashMap<Named, Arc<Opened>>>,
    /// Locations whose variables no code binds, which look the same from everywhere.
    unbound: RefCell<HashMap<Position, Rc<View>>>,
    read_unset: RefCell<HashMap<String, bool>>,
    points: RefCell<HashMap<Position, Rc<[Point]>>>,
}

/// Each variable that decides which files a location names.
pub(in crate::access) fn variables_of<'l>(
    level: &'l Level,
    location: &'l Location,
) -> impl Iterator<Item = (Option<&'l Location>, &'l Variable)> {
    let source = match &location.kind {
        LocationKind::Mapped { source, .. } => Some(source),
        _ => None,
    };
    let own = location
        .template
        .variables()
        .map(move |it| (Some(location), it));
    let shared = source.into_iter().chain(level.datadir.template.variables());
    own.chain(shared.map(|it| (None, it)))
}

pub(super) fn view(values: &Values, level: &Level, position: usize, at: Point) -> Rc<View> {
    let (key, location) = ((level.index, position), &level.locations[position]);
    if let Some(known) = values.views.unbound.borrow().get(&key) {
        return known.clone();
    }
    let (mut or_none, mut has_any_case) = (Influence::default(), false);
    for (within, variable) in variables_of(level, location) {
        let range = variables::of_level(values, (level, within), variable, at);
        or_none.add(&range.influence);
        has_any_case |= range.has_any_case();
    }
    let paths = paths(level, location, |within, variable| {
        variables::of_level(values, (level, within), variable, at)
    });
    let spelt = match &paths[..] {
        [path] if path.is_exact() && location.kind == LocationKind::Path => {
            let checkout = &values.data.hiera.checkout;
            let file = checkout.file(format!("{}/{}", path.0, path.1));
            Some(file.and_then(|file| values.data.id_of(&file)))
        }
        _ => None,
    };
    let opened = opened(values, level, position, paths);
    let view = Rc::new(View {
        influence: match or_none.is_only_case && !opened.goes_by_case(values.data, spelt) {
            true => or_none.ignoring_case(),
            false => or_none.clone(),
        },
        exact: spelt.flatten().filter(|_| !has_any_case),
        opened,
        or_none,
    });
    if !variables_of(level, location).any(|(_, it)| values.outline.binds(&it.name)) {
        (values.views.unbound.borrow_mut()).insert(key, view.clone());
    }
    view
}

/// One lookup for each way that a location's variables resolve, as `%{role}` does before and
/// inside a node block.
pub(super) fn points_of_view(values: &Values, level: &Level, position: usize) -> Rc<[Point]> {
    let outline = values.outline;
    let work_out = || {
        let mut variables = Vec::from_iter(variables_of(level, &level.locations[position]));
        variables.retain(|(_, it)| outline.binds(&it.name));
        let mut seen = HashSet::new();
        let is_new = |at: &Point| {
            let meanings = |it: &Variable| values.scopes.meanings(&it.name, it.top_scope, *at);
            !variables.is_empty()
                && seen.insert(Vec::from_iter(variables.iter().map(|it| meanings(it.1))))
        };
        let lookups = live(values, |body| &outline[body].lookups).into_iter();
        lookups.map(|it| outline[it].at).filter(is_new).collect()
    };
    let mut known = values.views.points.borrow_mut();
    known
        .entry((level.index, position))
        .or_insert_with(work_out)
        .clone()
}

/// Whether some lookup may come before a class has set its variable `class::name`.
pub(super) fn may_be_read_unset(values: &Values, name: &str) -> bool {
    let (outline, scopes) = (values.outline, values.scopes);
    let work_out = || {
        let calls = live(values, |body| &outline[body].calls).into_iter();
        // Code that is not here may make lookups.
        let absent = calls.filter(|&id| {
            scopes.graph.targets(id).is_empty()
                && outline.call(id).is_some_and(|it| it.kind == Kind::Class)
        });
        let mut lookups = live(values, |body| &outline[body].lookups)
            .into_iter()
            .chain(absent);
        lookups.any(|id| {
            scopes
                .meanings(name, true, outline[id].at)
                .may_be_unassigned
        })
    };
    let mut known = values.views.read_unset.borrow_mut();
    name.contains("::") && *known.entry(name.into()).or_insert_with(work_out)
}

pub(super) fn paths(
    level: &Level,
    location: &Location,
    range_of: impl Fn(Option<&Location>, &Variable) -> Range,
) -> Vec<Path> {
    let texts = |within, template: &Template| {
        let join = |text: Range, part: &Part| match part {
            Part::Literal(literal) => text.joined(&Range::known(literal.as_str().into())),
            Part::Variable(variable) => text.joined(&range_of(within, variable)),
        };
        (template.parts.iter().fold(Range::known("".into()), join)).texts()
    };
    let ends = texts(Some(location), &location.template);
    let starts = texts(None, &level.datadir.template);
    let each =
        |start: &String| Vec::from_iter(ends.iter().map(|it| Path(start.clone(), it.clone())));
    match starts.len() * ends.len() > limits::SHAPES {
        true => vec![Path(FREE.into(), FREE.into())],
        false => starts.iter().flat_map(each).collect(),
    }
}

pub(super) fn opened(
    values: &Values,
    level: &Level,
    position: usize,
    paths: Vec<Path>,
) -> Arc<Opened> {
    let mut known = values.views.opened.borrow_mut();
    let entry = known.entry(((level.index, position), paths));
    let work_out = |(_, paths): &(_, Vec<Path>)| {
        Arc::new(Opened::by(
            values.data,
            level,
            &level.locations[position],
            paths,
        ))
    };
    entry.or_insert_with_key(work_out).clone()
}
