//! The range of an operator, from the ranges of its inputs.
//!
//! `{ 'ams' => 'eu' }[$facts['dc']]` is one of the hash's members or undef, and `dc` has a say.

use super::attributes::of_virtual_resources;
use super::functions::{opaque, pure};
use super::guards::allowed_by;
use super::range::{Influence, Range, Shape};
use super::text::{self, WORD};
use super::values::Values;
use super::variables;
use crate::access::outline::{BodyId, Kind, LoopVariable, Op, TermId, is_a_data_type};
use crate::base::value::Value;
use crate::compile::canonical;

/// Facts that every honest node has, as one text. A resource with such a title is always declared.
const NAMES: [&str; 6] = [
    "fqdn",
    "hostname",
    "clientcert",
    "domain",
    "ip",
    "ipaddress",
];

pub(super) fn range(values: &Values, id: TermId, op: &Op) -> Range {
    match op {
        Op::Join(parts) => {
            let empty = Range::known("".into());
            (parts.iter()).fold(empty, |text, &part| text.joined(&values.range(part)))
        }
        Op::Array(items) => all(values, items).collected(),
        Op::Hash(pairs) => {
            let range = |id| Range::clone(&values.range(id));
            Range::hash_of(id, pairs.iter().map(|&(key, it)| (range(key), range(it))))
        }
        Op::Index(base, key) => {
            let mut range = index(values, id, *base, *key);
            // A reference to a resource is among the values that are unknown.
            if values.range(*base).influence.unknown.is_some() {
                let mut hidden = of_virtual_resources(values, values.outline.text(*key));
                hidden.picked_by(&values.range(*base).influence.clone().deciding_at(id));
                range.add_origin(&hidden);
            }
            range
        }
        Op::Element(collection) => {
            let role = values.outline.loop_variables.get(&id);
            let collection = values.range(*collection);
            role.map_or_else(|| elements(&collection), |&it| iterated(&collection, it))
        }
        Op::Missing(value) => {
            let value = ignoring_case(&values.range(*value));
            let is_undef = |shape: &Shape| *shape == Shape::Known(Value::Null);
            let may_be =
                |it: &Shape| !matches!(it, Shape::Known(_) | Shape::Text(_) | Shape::Many(_));
            match value.shapes.iter().any(|it| is_undef(it) || may_be(it)) {
                true => test(&value, value.shapes.iter().all(is_undef).then_some(true)),
                false => Range::known(Value::Bool(false)),
            }
        }
        // Text may be empty, and a number may be 0.
        Op::HasAny(all) if values.outline.loops.contains(&id) => has_any(values, *all, |_| false),
        Op::HasAny(titles) => has_any(values, *titles, is_a_title),
        Op::Left(exits) => {
            let mut range = test(&Range::default(), None);
            for &exit in exits {
                let conditions = values.conditions(values.outline[exit].at);
                range.influence.add(&conditions.unwrap_or_default());
            }
            range
        }
        Op::Not(a) => test(&values.range(*a), truth(values, *a).map(|it| !it)),
        Op::And(a, b) | Op::Or(a, b) => {
            let decisive = matches!(op, Op::Or(..));
            // Data, a classifier or a conversion may differ from what we read. A literal can't.
            let literal = |id| {
                let is_literal = values.outline.known(values.scopes.behind(id)).is_some();
                truth(values, id)
                    .filter(|_| is_literal || !all(values, &[*a, *b]).influence.is_open())
            };
            let result = match (literal(*a), literal(*b)) {
                (a, b) if a == Some(decisive) || b == Some(decisive) => Some(decisive),
                (a, b) => a.and(b),
            };
            test(&all(values, &[*a, *b]), result)
        }
        Op::Matches(a, b) => {
            let result = match (values.range(*a).only(), values.range(*b).only()) {
                (Some(Value::String(a)), Some(Value::String(b))) => Some(a.eq_ignore_ascii_case(b)),
                _ => None,
            };
            let mut both = all(values, &[*a, *b]);
            // A regular expression or a type, which may go by case, has the shape `Given`.
            let is_text =
                |it: &Shape| matches!(it, Shape::Known(_) | Shape::Text(_) | Shape::Trusted(_));
            if both.shapes.iter().all(is_text) {
                both = ignoring_case(&both);
            }
            test(&both, result)
        }
        Op::In(a, b) => test(&all(values, &[*a, *b]), None),
        Op::AnyVariable => in_view(values, id),
        Op::Capture(tests, group) => capture(values, id, tests, *group),
        Op::Parameter(value, declared) => parameter(values, id, *value, *declared),
        // `[$a, $b] = Class['x']` gives that class's variables, which are the second input. A known
        // value is no class, so they are left out.
        Op::Pure(name, inputs)
            if let ("[]=", &[value, _]) = (name.as_str(), &inputs[..])
                && values.range(value).influence.unknown.is_none() =>
        {
            pure(values, id, name, &[value])
        }
        Op::Overwritten(how, read) => variables::overwritten_in_erb(values, *how, *read),
        Op::Pure(name, inputs) => pure(values, id, name, inputs),
        Op::Opaque(what, inputs) => opaque(values, id, what, inputs),
        // With a title, a resource's type leads to its attributes.
        Op::Type(name, _) if is_a_resource_type(values, name) => {
            Range::unknown("a parameter of a resource", Some(id))
        }
        Op::Type(_, inputs) => computed(all(values, inputs)),
        _ => Range::of([Shape::Given]),
    }
}

fn is_a_resource_type(values: &Values, name: &str) -> bool {
    let (outline, lower) = (values.outline, canonical(name));
    !is_a_data_type(name)
        && !outline.type_aliases.contains_key(&lower)
        && (!name.contains("::") || !outline.named(Kind::Define, &lower).is_empty())
}

/// Any of some terms.
pub(super) fn all(values: &Values, terms: &[TermId]) -> Range {
    let mut range = Range::default();
    terms.iter().for_each(|&it| range.add(&values.range(it)));
    range
}

pub(super) fn ignoring_case(range: &Range) -> Range {
    Range {
        influence: range.influence.ignoring_case(),
        ..range.clone()
    }
}

pub(super) fn computed(mut inputs: Range) -> Range {
    inputs.shapes = [inputs.anything()].into();
    inputs
}

pub(super) fn truth(values: &Values, id: TermId) -> Option<bool> {
    let range = values.range(id);
    Some(!matches!(range.only()?, Value::Null | Value::Bool(false)))
}

pub(super) fn test(inputs: &Range, result: Option<bool>) -> Range {
    let results = [true, false].into_iter().filter(|it| result != Some(!it));
    let mut range = Range::of(results.map(|it| Shape::Known(Value::Bool(it))));
    range.influence = inputs.influence.clone();
    range
}

fn has_any(values: &Values, collection: TermId, is_filled: fn(&Shape) -> bool) -> Range {
    let range = values.range(collection);
    let is_written_out = match &values.outline[values.scopes.behind(collection)].op {
        Op::Hash(pairs) => !pairs.is_empty(),
        Op::Array(items) => {
            !items.is_empty()
                && items
                    .iter()
                    .any(|&it| values.range(it).shapes.iter().all(is_a_title))
        }
        _ => false,
    };
    test(
        &range,
        (is_written_out || range.shapes.iter().all(is_filled)).then_some(true),
    )
}

fn is_a_title(shape: &Shape) -> bool {
    match shape {
        Shape::Known(Value::String(_)) | Shape::Text(_) => true,
        Shape::Fact(keys) => {
            let name = variables::dotted(keys);
            NAMES.contains(&name.trim_start_matches("networking."))
        }
        _ => false,
    }
}

pub(super) fn elements(collection: &Range) -> Range {
    let mut range = Range::default();
    for shape in &collection.shapes {
        range.shapes.extend(shape.members());
        // With one parameter, a lambda gets each key and value of a hash as a pair.
        if let Shape::Many(_) | Shape::Known(Value::Map(_)) = shape {
            range.shapes.insert(Shape::many(shape.members()));
        }
    }
    range.add_origin(collection);
    range
}

/// What one parameter of a loop's lambda is given.
fn iterated(collection: &Range, role: LoopVariable) -> Range {
    let mut range = Range::default();
    for shape in &collection.shapes {
        match (shape.is_a_hash(), role) {
            (true, LoopVariable::Key) => range.shapes.extend(shape.keys()),
            (true, LoopVariable::Value) => range.shapes.extend(shape.values(None)),
            (true, LoopVariable::Only) => {
                range.shapes.insert(Shape::many(shape.members()));
            }
            (false, _) => {
                range
                    .shapes
                    .extend(elements(&Range::of([shape.clone()])).shapes);
                range
                    .shapes
                    .extend(counted(shape, role == LoopVariable::Key));
            }
        }
    }
    range.add_origin(collection);
    range
}

/// What a loop gives beside members: a list's indices, a number's counts or a text's characters.
fn counted(collection: &Shape, may_be_an_index: bool) -> Vec<Shape> {
    let number = Shape::Text(WORD.into());
    match collection {
        Shape::Known(Value::Null) => Vec::new(),
        Shape::Known(Value::List(items)) if may_be_an_index => {
            let indices = (0..).zip(items);
            Vec::from_iter(indices.map(|(it, _)| Shape::Known(Value::Integer(it))))
        }
        Shape::Known(Value::String(text)) if !may_be_an_index => {
            Vec::from_iter(text.chars().map(|it| Shape::Known(it.to_string().into())))
        }
        Shape::Text(text) if text.is_empty() => Vec::new(),
        _ if collection.is_collection() && !may_be_an_index => Vec::new(),
        _ => vec![number],
    }
}

fn index(values: &Values, id: TermId, base: TermId, key: TermId) -> Range {
    let key = values.range(key);
    if let Some(key) = key.only() {
        return entry(values, base, key);
    }
    let mut range = Range::default();
    range.add_origin(&values.range(base));
    for shape in &values.range(base).shapes {
        range.shapes.extend(shape.values(None));
        if !shape.is_collection() {
            range.shapes.insert(Range::of([shape.clone()]).anything());
        }
        if *shape == Shape::ServerFacts {
            range.add(&variables::environment(values));
        }
    }
    range.shapes.insert(Shape::Known(Value::Null));
    range.picked_by(&key.influence.clone().deciding_at(id));
    range
}

/// The part of a term's value that is under a known key.
pub(super) fn entry(values: &Values, base: TermId, key: &Value) -> Range {
    let outline = values.outline;
    match (&outline[values.scopes.behind(base)].op, key) {
        (Op::Hash(pairs), _) if pairs.iter().all(|(it, _)| outline.known(*it).is_some()) => {
            let found = pairs
                .iter()
                .rfind(|(it, _)| outline.known(*it) == Some(key));
            found.map_or(Range::known(Value::Null), |it| {
                Range::clone(&values.range(it.1))
            })
        }
        _ => dig(values, &values.range(base), key),
    }
}

pub(super) fn dig(values: &Values, base: &Range, key: &Value) -> Range {
    let mut range = Range::default();
    for shape in &base.shapes {
        let deeper = |keys: &[Value]| [keys, std::slice::from_ref(key)].concat();
        let part = match (shape, key) {
            (Shape::Fact(keys), _) => variables::fact(values, deeper(keys)),
            (Shape::Trusted(keys), _) => variables::trusted(values, deeper(keys)),
            (Shape::ServerFacts, _) if *key == "environment".into() => {
                variables::environment(values)
            }
            (Shape::Known(Value::Map(map)), _) => {
                Range::known(map.get(key).cloned().unwrap_or(Value::Null))
            }
            (Shape::Known(Value::List(items)), Value::Integer(at @ 0..)) => {
                let item = usize::try_from(*at).ok().and_then(|at| items.get(at));
                Range::known(item.cloned().unwrap_or(Value::Null))
            }
            (Shape::Known(Value::Null), _) => Range::known(Value::Null),
            _ if shape.is_collection() => Range::of(
                shape
                    .values(Some(key))
                    .into_iter()
                    .chain([Shape::Known(Value::Null)]),
            ),
            _ => computed(Range::of([shape.clone()])),
        };
        range.add(&part);
    }
    // The part names its own fact more exactly, and `$facts['x']` may be one that can't be sent.
    let is_a_source = |it: &Shape| matches!(it, Shape::Fact(_) | Shape::Trusted(_));
    let is_plain = base.influence.decides_at.is_none() && base.influence.key.is_none();
    if !is_plain || base.shapes.len() != 1 || !base.shapes.iter().all(is_a_source) {
        range.add_origin(base);
    }
    // What comes before an element decides its position.
    if let Value::Integer(_) = key {
        range.picked_by(&base.influence.clone().choosing());
    }
    range
}

/// The secrets in the variables that code can see and pick among. Ruby sees those of its caller.
fn in_view(values: &Values, id: TermId) -> Range {
    let (outline, mut range) = (values.outline, Range::of([Shape::Given]));
    let callers = values.scopes.graph.callers(outline[id].at.body);
    let callers = callers.filter(|_| outline[outline[id].at.body].kind == Kind::Ruby);
    for at in callers.chain([id]).map(|it| outline[it].at) {
        let asks = |body: BodyId| {
            let mut lookups = outline[body]
                .lookups
                .iter()
                .filter_map(|&it| outline.lookup(it));
            values.scopes.graph.live.contains(&body)
                && (!outline[body].is_installed || lookups.any(|it| !it.is_for_a_parameter))
        };
        let assigned = outline.assigned_by(at).into_iter();
        for assignment in assigned.filter(|&it| asks(outline.root(outline[it].at.body))) {
            range
                .secrets
                .extend(values.range(assignment).secrets.clone());
        }
    }
    if !outline[outline[id].at.body].is_installed {
        range
            .secrets
            .extend(of_virtual_resources(values, None).secrets);
    }
    if !range.secrets.is_empty() {
        let unknown = Range::unknown("a variable whose name is computed", Some(id));
        range.picked_by(&unknown.influence.deciding_at(id));
    }
    range
}

fn capture(values: &Values, read: TermId, tests: &[TermId], group: usize) -> Range {
    let (outline, mut range) = (values.outline, Range::known(Value::Null));
    let mut conditions = outline.conditions(outline[read].at);
    // `$1` in a class or a function is an outer scope's capture, unless a match there has succeeded.
    let has_matched =
        conditions.any(|(_, it)| it.holds && tests.contains(&values.scopes.behind(it.test)));
    let is_main = outline.root(outline[read].at.body) == BodyId::TOP;
    let outer = outline
        .outer_matches(outline[read].at.body)
        .filter(|_| !has_matched && !is_main);
    let mut rivals = Influence::default();
    for id in tests.iter().copied().chain(outer) {
        let (Op::Matches(subject, option) | Op::In(subject, option)) = values.outline[id].op else {
            continue;
        };
        let mut part = all(values, &[subject, option]);
        let texts = match &values.outline[option].op {
            Op::Regex(pattern) => text::captured_by(pattern.source(), group),
            _ => None,
        };
        match texts {
            Some(texts) if texts.is_empty() => continue,
            Some(texts) if part.is_free() => {
                part.shapes = texts.into_iter().map(Shape::Text).collect()
            }
            _ => part = computed(part),
        }
        part.influence.add(&values.deciders_within(outline[id].at));
        rivals.add(&part.influence.clone().deciding_at(id));
        range.add(&part);
    }
    range.picked_by(&rivals);
    range
}

fn parameter(values: &Values, id: TermId, value: TermId, declared: Option<TermId>) -> Range {
    let mut range = Range::clone(&values.range(value));
    if let Some(allowed) = declared.and_then(|it| allowed_by(values, it, 0))
        && range.is_free()
    {
        range.shapes = allowed.shapes;
    }
    // The catalog holds these parameters already, whatever the body then does with them.
    let (outline, body) = (values.outline, &values.outline[values.outline[id].at.body]);
    let mut overrides = outline
        .overrides
        .iter()
        .filter_map(|(it, _)| outline.call(*it));
    if let Kind::Class | Kind::Define = body.kind
        && !values.is_for_errors
        && !range.secrets.is_empty()
        && !overrides.any(|it| outline.text(it.name).is_none_or(|it| it == body.name))
    {
        range.secrets.clear();
    }
    range
}
