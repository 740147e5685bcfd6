//! The range of a lookup: each value in each file that some node can make it open.
//!
//! With the levels `os/%{facts.kernel}.yaml` and `common.yaml`, `lookup('role')` may give the
//! `role` of any `.yaml` file, and the fact `kernel` has a say in which.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::paths::{Opened, Path, Way};
use super::range::{Influence, Range, Shape};
use super::text::{self, FREE, GIVEN, is_hole};
use super::values::Values;
use super::variables;
use crate::access::data::{FileId, expressions, root_of};
use crate::access::limits;
use crate::access::outline::{Lookup, Point, TermId};
use crate::base::key_path::KeyPath;
use crate::base::value::Value;
use crate::hiera::{
    Backend, Expression, LOOKUP_OPTIONS, Level, Location, LocationKind, Part, Placement, Template,
    Variable, interpolations,
};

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
pub(super) struct Lookups {
    opened: RefCell<HashMap<Named, Arc<Opened>>>,
    /// Locations whose variables no code binds, which look the same from everywhere.
    unbound: RefCell<HashMap<Position, Rc<View>>>,
    /// The keys being looked up, outermost first.
    active: RefCell<Vec<(TermId, String)>>,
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
    if let Some(known) = values.lookups.unbound.borrow().get(&key) {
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
        (values.lookups.unbound.borrow_mut()).insert(key, view.clone());
    }
    view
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
    let mut known = values.lookups.opened.borrow_mut();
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

/// Those of some top-level keys that a computed key may name, or name a part of.
pub(super) fn named_among<'k>(
    values: &Values,
    pattern: &str,
    keys: impl Iterator<Item = &'k str>,
) -> Vec<&'k str> {
    let pattern = pattern.replace(['"', '\''], "");
    let parts = pattern.match_indices('.').map(|(at, _)| pattern.get(..at));
    let roots = Vec::from_iter(parts.flatten().chain([pattern.as_str()]));
    // A hole may hold a dot, and what follows it is then a key inside the value.
    let start = pattern
        .split_inclusive([FREE, GIVEN])
        .next()
        .unwrap_or_default();
    let has_parts = |key: &str| {
        let is_collection = |it: Value| matches!(it, Value::Map(_) | Value::List(_));
        let mut setters = values.data.setters(key).iter();
        setters.any(|&file| values.data.value(file, key).is_some_and(is_collection))
    };
    let is_named = |key: &&str| {
        roots.iter().any(|root| text::matches(root, key))
            || text::matches(start, key) && has_parts(key)
    };
    keys.filter(is_named).collect()
}

pub(super) fn range(values: &Values, id: TermId, lookup: &Lookup) -> Range {
    let (key, mut range) = (values.range(lookup.key), Range::default());
    let asked = (id, values.outline[id].at, may_merge(values, lookup));
    for pattern in key.leaves() {
        // A function such as `downcase` gives text whose case is not kept track of.
        if !pattern.contains(is_hole) && !key.has_any_case() {
            range.add(&dotted(values, &pattern, asked));
            continue;
        }
        let mut keys = named_among(
            values,
            &pattern,
            values.data.all_setters().keys().map(String::as_str),
        );
        keys.sort_unstable();
        let mut found = Range::known(Value::Null);
        if keys.len() > limits::COMPUTED_KEYS {
            found = Range::unknown("a key whose name is computed", Some(id));
            keys.retain(|key| {
                values.data.notable.contains_key(key)
                    || values.anchors.behind(key, None).next().is_some()
            });
        }
        keys.iter()
            .for_each(|key| found.add(&answer(values, key, asked)));
        if found.shapes.iter().any(Shape::is_collection) {
            found.shapes.insert(found.anything());
        }
        range.add(&found);
    }
    range.picked_by(&key.influence.clone().deciding_at(id));
    // A hash in the key's place holds the options, the default among them.
    let is_options = key.shapes.iter().any(Shape::is_collection) && key.only().is_none();
    let extras = lookup.extras.iter().chain(&lookup.extra_level);
    for &extra in extras.chain(is_options.then_some(&lookup.key)) {
        let extra = values.range(extra);
        range.add(&extra);
        range.shapes.insert(range.anything());
        range.picked_by(&extra.influence.clone().deciding_at(id));
    }
    // Whether one key is found decides whether the next one, or a default, is given.
    if !lookup.extras.is_empty() || key.shapes.iter().any(Shape::is_collection) {
        range.picked_by(&range.influence.clone().deciding_at(id));
    }
    range
}

/// A hash of options that is not written in the call may ask for a merge too.
pub(super) fn may_merge(values: &Values, lookup: &Lookup) -> bool {
    let is_options = |shape: &Shape| {
        shape.is_collection() && shape.members().contains(&Shape::Known("merge".into()))
    };
    lookup.merge.is_some()
        || !lookup.extras.is_empty()
        || values.range(lookup.key).shapes.iter().any(is_options)
}

/// The term that asks, the point whose variables it sees, and whether it asks for a merge.
pub(super) type Asked = (TermId, Point, bool);

fn dotted(values: &Values, key: &str, asked: Asked) -> Range {
    let path: KeyPath = key.parse().unwrap_or_default();
    let (Some(root), [_, keys @ ..]) = (path.root_key(), path.segments()) else {
        return Range::known(Value::Null);
    };
    variables::dug(values, answer(values, root, asked), keys)
}

/// The values of a top-level key.
pub(super) fn answer(values: &Values, key: &str, asked: Asked) -> Range {
    // Hiera fails on a key that needs itself.
    let question = (asked.0, key.to_owned());
    if values.lookups.active.borrow().contains(&question) {
        return Range::default();
    }
    values.lookups.active.borrow_mut().push(question);
    let range = values.deeper(asked.0, || gather(values, key, asked));
    values.lookups.active.borrow_mut().pop();
    range.settled()
}

fn gather(values: &Values, key: &str, asked: Asked) -> Range {
    let ((id, at, merges), data) = (asked, values.data);
    let setters = data.setters(key);
    let merge_options = Vec::from_iter(data.asking_to_merge(key).filter(|_| setters.len() > 1));
    let merges = merges || !merge_options.is_empty();
    // Under `unique`, steering a level to a file that every node reads anyway adds nothing.
    let strategy = values.outline.lookup(id).and_then(|it| it.merge.as_deref());
    let is_unique = asked.2 && strategy == Some("unique");
    let is_shared = |file: FileId| {
        let mut levels = data.hiera.levels.iter().zip(&data.fixed);
        levels.any(|(it, fixed)| {
            !it.is_default && it.config.layer.answers(key) && fixed.contains(&file)
        })
    };
    let (mut range, mut is_certain) = (Range::default(), false);
    // What picks among the answers, and what can keep a later one from being given.
    let (mut picks, mut hides) = (Influence::default(), Influence::default());
    // A variable in `lookup_options` can name the key or the merge.
    let options = merge_options
        .iter()
        .filter_map(|&it| data.value(it, LOOKUP_OPTIONS));
    for expression in options.flat_map(|it| expressions(&it)) {
        if let Expression::Variable(variable) = expression {
            let influence = variables::interpolated(values, &variable, at).influence;
            hides.add(&influence.deciding_at(id));
            picks.add(&hides);
        }
    }
    let mut seen = std::collections::HashSet::new();
    for level in data
        .hiera
        .levels
        .iter()
        .filter(|it| it.config.layer.answers(key))
    {
        if matches!(level.backend, Backend::Other(_))
            || level.datadir.placement == Placement::Outside
        {
            let what = format!("level \"{}\", whose data is not here", level.name);
            range.add(&Range::unknown(&what, Some(id)));
        }
        for (position, location) in level.locations.iter().enumerate() {
            if setters.is_empty() {
                break;
            }
            let worst = paths(level, location, |_, _| Range::of([Shape::Free]));
            let worst = opened(values, level, position, worst);
            if !(setters.iter().chain(&merge_options)).any(|&it| worst.way(it) != Way::Never) {
                continue;
            }
            let view = view(values, level, position, at);
            let mut steers = view.influence.clone().deciding_at(id);
            steers.key = steers.fact.as_ref().map(|_| key.into());
            let mut misses = view.or_none.clone().deciding_at(id);
            misses.key = misses.fact.as_ref().map(|_| key.into());
            let is_chosen = |file: &FileId| {
                view.opened.way(*file) != Way::Never
                    && !data.fixed.iter().any(|it| it.contains(file))
            };
            if merge_options.iter().any(is_chosen) {
                picks.add(&misses);
                hides.add(&misses);
            }
            let before = hides.clone();
            for &file in setters
                .iter()
                .filter(|&&it| view.opened.way(it) != Way::Never)
            {
                if is_unique && steers.is_open() && is_shared(file) {
                    continue;
                }
                picks.add(&misses);
                if view.opened.way(file) != Way::Steered {
                    hides.add(&misses);
                }
                if seen.insert((file, level.decrypts(), steers.is_open(), before.is_open())) {
                    let mut value = written(values, file, key, asked);
                    value.picked_by(&steers);
                    let holds_a_secret = data
                        .holders
                        .get(key)
                        .is_some_and(|it| it.binary_search(&file).is_ok());
                    if level.decrypts() && holds_a_secret {
                        value.secrets.entry(key.into()).or_default();
                    }
                    for anchor in values
                        .anchors
                        .behind(key, Some(file))
                        .filter(|_| level.decrypts())
                    {
                        value.secrets.entry(anchor.into()).or_default();
                    }
                    value.picked_by(&before);
                    range.add(&value);
                }
                is_certain |= view.exact == Some(file)
                    || location.template.variables().next().is_none()
                        && data.fixed[level.index].contains(&file);
            }
            if is_certain && !merges {
                range.influence.add(&picks);
                return range;
            }
        }
    }
    if merges && !range.shapes.is_empty() {
        let members = range.shapes.iter().flat_map(Shape::members).collect();
        let is_nested = range
            .shapes
            .iter()
            .flat_map(Shape::members)
            .any(|it| it.is_collection());
        let mut merged = Range {
            shapes: members,
            ..Range::default()
        };
        if is_nested && setters.len() > 1 {
            merged.shapes = merged.leaves().into_iter().map(Shape::Text).collect();
            merged.shapes.insert(range.anything());
        }
        range.add(&merged.collected());
    }
    if !is_certain {
        // A key that is set to null keeps a default away, so it differs from one that is not found.
        if range.only() == Some(&Value::Null) {
            range.shapes.insert(Shape::Text(String::new()));
        }
        range.shapes.insert(Shape::Known(Value::Null));
    }
    range.influence.add(&picks);
    range
}

/// A value in a file, with its `%{...}` worked out.
fn written(values: &Values, file: FileId, key: &str, asked: Asked) -> Range {
    let value = values.data.value(file, key).unwrap_or(Value::Null);
    let mut range = expanded(values, value, asked);
    if range.influence.fact.is_some() {
        range.influence.key.get_or_insert_with(|| key.into());
    }
    range
}

fn expanded(values: &Values, value: Value, asked: Asked) -> Range {
    let mut is_plain = true;
    value.visit_strings(&mut |text| is_plain &= !text.contains("%{") && !text.contains("ENC["));
    let mut range = Range::default();
    match value {
        _ if is_plain => return Range::known(value),
        Value::List(items) => {
            (items.into_iter()).for_each(|it| range.add(&expanded(values, it, asked)))
        }
        Value::Map(map) => {
            for part in map.into_iter().flat_map(|(key, value)| [key, value]) {
                range.add(&expanded(values, part, asked));
            }
        }
        _ => return expanded_text(values, &value, asked),
    }
    range.collected()
}

fn expanded_text(values: &Values, value: &Value, (id, at, _): Asked) -> Range {
    let text = value.as_str().unwrap_or_default();
    if let [Expression::Alias(key)] = &expressions(value)[..] {
        return dotted(values, key, (id, at, false));
    }
    let literal = |part: Option<&str>| match part.unwrap_or_default() {
        part if part.contains("ENC[") => Range::of([Shape::Text(GIVEN.into())]),
        part => Range::known(part.into()),
    };
    let (mut range, mut copied) = (Range::known("".into()), 0);
    for (span, inside) in interpolations(text) {
        range = range.joined(&literal(text.get(copied..span.start)));
        copied = span.end;
        range = range.joined(&match Expression::parse(inside) {
            Ok(Expression::Variable(variable)) => variables::interpolated(values, &variable, at),
            Ok(Expression::Lookup(key) | Expression::Alias(key)) => {
                dotted(values, &key, (id, at, false))
            }
            Ok(Expression::Literal(text)) => Range::known(text.into()),
            Ok(Expression::Empty) | Err(_) => Range::known("".into()),
        });
    }
    range.joined(&literal(text.get(copied..)))
}

/// The top-level keys with a secret or a `%{...}` that a lookup may come to ask for.
pub(super) fn notable_keys<'v>(values: &Values<'v>, lookup: &Lookup) -> Vec<&'v str> {
    let data = values.data;
    let mut roots = Vec::new();
    let key = values.range(lookup.key);
    for pattern in key.leaves() {
        match key.only() {
            Some(_) => roots.extend(root_of(&pattern)),
            None => {
                let named = named_among(
                    values,
                    &pattern,
                    data.notable.keys().copied().chain(values.anchors.keys()),
                );
                roots.extend(named.into_iter().map(String::from));
            }
        }
    }
    leading_from(values, roots.iter().map(String::as_str))
}

/// The notable keys among some, and those that they lead to by a lookup or a YAML alias.
pub(super) fn leading_from<'v: 'k, 'k>(
    values: &Values<'v>,
    roots: impl IntoIterator<Item = &'k str>,
) -> Vec<&'v str> {
    let (data, roots) = (values.data, Vec::from_iter(roots));
    let mut keys = data.leading_from(roots.iter().copied());
    let is_asked = |alias: &&str| {
        let mut looked_up = keys.iter().filter_map(|it| data.notable.get(it));
        roots.contains(alias) || looked_up.any(|it| it.contains(*alias))
    };
    for alias in Vec::from_iter(values.anchors.keys().filter(is_asked)) {
        keys.extend(values.anchors.behind(alias, None).chain([alias]));
    }
    Vec::from_iter(keys)
}
