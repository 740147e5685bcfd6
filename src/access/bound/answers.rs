//! The range of one top-level key: its value in each file that some node can make a level open.
//!
//! With the levels `os/%{facts.kernel}.yaml` and `common.yaml`, `role` may be that of any `.yaml`
//! file, and the fact `kernel` has a say in which.

use super::lookups::{Asked, dotted};
use super::options::Options;
use super::paths::Way;
use super::range::{Influence, Range, Shape};
use super::text::GIVEN;
use super::values::Values;
use super::views::{opened, paths, view};
use super::{certain, variables};
use crate::access::data::{FileId, expressions};
use crate::access::outline::{Kind, TermId};
use crate::base::value::Value;
use crate::hiera::{Backend, Expression, Level, Placement, interpolations};

/// The values of a top-level key.
pub(super) fn answer(values: &Values, key: &str, asked: Asked) -> Range {
    // Hiera fails on a key that needs itself.
    let question = (asked.0, key.to_owned());
    if values.asking.borrow().contains(&question) {
        return Range::default();
    }
    values.asking.borrow_mut().push(question);
    let range = values.deeper(asked.0, || {
        let options = Options::of(values, key, asked.0, asked.1);
        let mut range = gather(values, key, asked, &options.merge);
        if options.may_convert {
            range.shapes.extend([range.anything(), Shape::Wrapped]);
            range.picked_by(&options.conversion);
        }
        range
    });
    values.asking.borrow_mut().pop();
    range.settled()
}

/// `merge` says who has a say in whether the values are merged.
fn gather(values: &Values, key: &str, asked: Asked, merge: &Influence) -> Range {
    let ((id, at, merges), data) = (asked, values.data);
    let setters = data.setters(key);
    let merges = merges || setters.len() > 1 && data.asking_to_merge(key).next().is_some();
    // Under `unique`, steering a level to a file that every node reads anyway adds nothing.
    let strategy = values.outline.lookup(id).and_then(|it| it.merge.as_deref());
    let is_unique = || {
        asked.2
            && strategy == Some("unique")
            && (values.unordered.get_or_init(|| certain::unordered(values))).contains(&id)
    };
    let is_shared = |file: FileId| {
        let mut levels = data.hiera.levels.iter().zip(&data.fixed);
        levels.any(|(it, fixed)| {
            !it.is_default && it.config.layer.answers(key) && fixed.contains(&file)
        })
    };
    let (mut range, mut is_certain) = (Range::default(), false);
    // What picks among the answers, and what can keep a later one from being given.
    let (mut picks, mut hides) = (merge.clone(), Influence::default());
    let mut seen = std::collections::HashSet::new();
    let lookup = values.outline.lookup(id);
    range.add(&outside_the_levels(values, key, asked));
    for level in data
        .hiera
        .levels
        .iter()
        .filter(|it| it.config.layer.answers(key))
    {
        let what = || format!("level \"{}\", whose data is not here", level.name);
        if let Backend::Other(function) = &level.backend {
            range.add(&provided_by(values, function, &what(), id));
        } else if level.datadir.placement == Placement::Outside {
            range.add(&Range::unknown(&what(), Some(id)));
        }
        let may_be_skipped =
            lookup.is_some_and(|it| it.is_legacy) && level.is_skipped_by_hiera_functions();
        for (position, location) in level.locations.iter().enumerate() {
            if setters.is_empty() {
                break;
            }
            let worst = paths(level, location, |_, _| Range::of([Shape::Free]));
            let worst = opened(values, level, position, worst);
            if !setters.iter().any(|&it| worst.way(it) != Way::Never) {
                continue;
            }
            let view = view(values, level, position, at);
            let mut steers = view.influence.clone().deciding_at(id);
            steers.key = steers.fact.as_ref().map(|_| key.into());
            let mut misses = view.or_none.clone().deciding_at(id);
            misses.key = misses.fact.as_ref().map(|_| key.into());
            let before = hides.clone();
            for &file in setters
                .iter()
                .filter(|&&it| view.opened.way(it) != Way::Never)
            {
                if steers.is_open() && is_shared(file) && is_unique() {
                    continue;
                }
                picks.add(&misses);
                // An honest value may hold a slash, if no other level reads the file.
                if view.opened.way(file) != Way::Steered
                    || data.readers(file).any(|it| it.index == level.index)
                {
                    hides.add(&misses);
                }
                if seen.insert((file, level.decrypts(), steers.is_open(), before.is_open())) {
                    let mut value = written(values, file, key, asked);
                    if level.decrypts() {
                        value.add(&cached_from_another_scope(values, file, key, id));
                    }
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
                    if value.influence.is_open()
                        && data
                            .value(file, key)
                            .is_some_and(|it| has_computed_keys(&it))
                    {
                        value.picked_by(&value.influence.clone().deciding_at(id));
                    }
                    value.picked_by(&before);
                    // In a merge, a value that a fact picks can replace part of a later one.
                    if merges
                        && value.influence.decides_at.is_some()
                        && view.opened.way(file) == Way::Named
                    {
                        hides.add(&value.influence);
                    }
                    range.add(&value);
                }
                let is_fixed = data.fixed_by_location[level.index][position].contains(&file);
                hides.add(merge);
                is_certain |= !may_be_skipped
                    && data.is_read_as_written(file)
                    && (is_fixed || view.exact == Some(file));
            }
            if is_certain && !merges {
                range.influence.add(&picks);
                range.mark_as_given();
                return range;
            }
        }
    }
    if range.secrets.is_empty()
        && let Some(module) = values.outline.missing_module(key)
    {
        let what = format!("the data of the module {module}");
        range.add(&Range::any_text(Influence::unknown(
            &what,
            None,
            Some(super::READ_MODULES),
        )));
    }
    if merges && !range.shapes.is_empty() {
        range.add(&merged(&range, setters.len() > 1));
    }
    range.mark_as_given();
    if !is_certain {
        range.shapes.insert(Shape::Known(Value::Null));
    }
    range.influence.add(&picks);
    range
}

/// What any merge of some values may give.
fn merged(found: &Range, are_several: bool) -> Range {
    found.merged_hashes().unwrap_or_else(|| {
        let mut members = Range::of(found.shapes.iter().flat_map(Shape::members));
        if are_several && members.shapes.iter().any(Shape::is_collection) {
            members.shapes = members.leaves().into_iter().map(Shape::Text).collect();
            members.shapes.insert(found.anything());
        }
        members.collected()
    })
}

/// What may answer beside the data files: a `data` function, a config, or the level that `hiera()` adds.
fn outside_the_levels(values: &Values, key: &str, asked: Asked) -> Range {
    let (mut range, id) = (Range::default(), asked.0);
    for owner in key
        .split_once("::")
        .map(|it| it.0)
        .into_iter()
        .chain(["environment"])
    {
        let function = format!("{owner}::data");
        if is_defined(values, &function) {
            range.add(&provided_by(
                values,
                &function,
                &format!("the function {function}()"),
                id,
            ));
        }
    }
    let hiera = values.data.hiera;
    if (hiera.configs.iter()).any(|it| it.file.data().keys.contains_key(key)) {
        let can_climb = |level: &Level| {
            (0..level.locations.len()).any(|it| view(values, level, it, asked.1).opened.can_climb)
        };
        if hiera.levels.iter().any(can_climb) {
            range.add(&Range::unknown(
                "hiera.yaml, which `../` can open as data",
                Some(id),
            ));
        }
    }
    let extra = values.outline.lookup(id).and_then(|it| it.extra_level);
    if extra.is_some_and(|it| values.range(it).only() != Some(&Value::Null)) {
        for &file in values.data.setters(key) {
            range.add(&written(values, file, key, asked));
        }
        if values.data.holders.contains_key(key) {
            range.secrets.entry(key.into()).or_default();
        }
    }
    range
}

fn is_defined(values: &Values, function: &str) -> bool {
    let mut kinds = [Kind::Function, Kind::Ruby].into_iter();
    kinds.any(|kind| !values.outline.named(kind, function).is_empty())
}

/// What a function gives as data. One that is in view may fetch any secret, or give a fact's text.
/// So may the repository's HOCON files, which are not read.
fn provided_by(values: &Values, function: &str, what: &str, id: TermId) -> Range {
    match is_defined(values, function) || function.contains("hocon") {
        true => values.any_secret(what, id),
        false => Range::unknown(what, Some(id)),
    }
}

/// An entry under a key with `%{...}` can take the place of another.
fn has_computed_keys(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(has_computed_keys),
        Value::Map(map) => {
            (map.iter()).any(|(key, it)| !expressions(key).is_empty() || has_computed_keys(it))
        }
        _ => false,
    }
}

/// Hiera keeps what a decrypting level has expanded, whichever scope asked first.
fn cached_from_another_scope(values: &Values, file: FileId, key: &str, id: TermId) -> Range {
    let (data, outline) = (values.data, values.outline);
    let fetched = data.leading_from([key]).into_iter().filter(|it| *it != key);
    let fetched = fetched.flat_map(|key| data.setters(key).iter().map(move |&file| (file, key)));
    let mut range = Range::default();
    for (file, key) in fetched.chain([(file, key)]) {
        for (_, expression) in data.files[file].expressions.iter().filter(|it| it.0 == key) {
            if let Expression::Variable(variable) = expression
                && !variable.top_scope
                && outline.varies_by_scope(&variable.name)
            {
                range.add(&Range::unknown(
                    "a value that an earlier lookup expanded",
                    Some(id),
                ));
                for assignment in outline.assignments(&variable.name) {
                    range
                        .secrets
                        .extend(values.range(assignment).secrets.clone());
                }
            }
        }
    }
    range.picked_by(&range.influence.clone());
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
            let range = |it| expanded(values, it, asked);
            return Range::hash_of(
                asked.0,
                map.into_iter().map(|(key, it)| (range(key), range(it))),
            );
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
                let mut fetched = dotted(values, &key, (id, at, false));
                // Hiera expands what it fetches once more, so an escape is undone.
                if fetched.texts().iter().any(|it| it.contains("%{")) {
                    fetched.add(&values.any_secret("a `%{...}` that is expanded twice", id));
                }
                fetched
            }
            Ok(Expression::Literal(text)) => Range::known(text.into()),
            Ok(Expression::Empty) | Err(_) => Range::known("".into()),
        });
    }
    range.joined(&literal(text.get(copied..)))
}
