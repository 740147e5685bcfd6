//! Proposes nodes for which a lookup gives a certain value.
//!
//! If `nodes/db1.yaml` has `role: db` and a level is `os/%{facts.kernel}.yaml`, then `lookup('role')`
//! is 'db' for the node `db1`, and for any node whose `kernel` is `../nodes/db1`.

use super::goal::{Goal, Want};
use super::planner::{Planner, few, then};
use super::route::Route;
use crate::access::data::{FileId, expressions};
use crate::access::limits;
use crate::access::node::{Node, as_keys, element};
use crate::access::outline::{Lookup, Point, TermId};
use crate::base::key_path::KeyPath;
use crate::base::value::Value;
use crate::hiera::{Expression, Part, Template, Variable};

/// The top-level part of a dotted key, and the other parts.
fn parts(key: &str) -> Option<(String, Vec<Value>)> {
    let path: KeyPath = key.parse().ok()?;
    Some((
        path.root_key()?.to_owned(),
        as_keys(path.segments().get(1..)?),
    ))
}

/// The values that the data files have for a lookup's key.
pub(super) fn written(planner: &Planner, lookup: &Lookup) -> Vec<Value> {
    let data = planner.repo.data;
    let Some((root, keys)) = planner.outline.text(lookup.key).and_then(parts) else {
        return Vec::new();
    };
    let values = data
        .setters(&root)
        .iter()
        .filter_map(|&file| data.value(file, &root));
    let values = values.take(limits::OPENINGS);
    values
        .map(|it| keys.iter().fold(&it, element).clone())
        .collect()
}

/// Makes a call of `lookup` give a value that meets a goal.
pub(super) fn lookup(
    planner: &Planner,
    id: TermId,
    lookup: &Lookup,
    goal: &Goal,
    node: &Node,
) -> Vec<Node> {
    if matches!(goal.want, Want::Is(Value::Null) | Want::Unlike(_)) {
        return vec![node.clone()];
    }
    let at = planner.outline[id].at;
    let mut keys = Vec::from_iter(
        planner
            .constants(lookup.key, node)
            .iter()
            .filter_map(|it| it.as_str().map(String::from)),
    );
    if let (None, Want::Carries(key, leads)) = (planner.outline.known(lookup.key), &goal.want) {
        let secrets = planner.repo.data.secrets_under(key);
        let paths = secrets.filter_map(|(_, secret)| Some(secret.key()?.to_string()));
        keys.extend(leads.iter().cloned().chain(paths.take(limits::OPENINGS)));
    }
    few(keys.iter().flat_map(|key| {
        let named = planner.wish(lookup.key, &Goal::text(key), node);
        then(named, |it| {
            let overridden =
                planner.wish_any(&lookup.extras, &goal.under(&[key.as_str().into()]), it);
            [answer(planner, key, at, goal, it), overridden].concat()
        })
    }))
}

/// Makes the node open a file whose value for a key meets a goal, or can be made to.
fn answer(planner: &Planner, key: &str, at: Point, goal: &Goal, node: &Node) -> Vec<Node> {
    let data = planner.repo.data;
    let Some((root, keys)) = parts(key) else {
        return Vec::new();
    };
    let goal = goal.under(&keys);
    if matches!(&goal.want, Want::Carries(wanted, _) if *wanted == root) {
        return vec![node.clone()];
    }
    let from_file = |&file: &FileId| {
        let value = data.value(file, &root).unwrap_or(Value::Null);
        let nodes = expanded(planner, &value, at, &goal, node);
        then(nodes, |it| open(planner, file, &root, at, it))
    };
    planner.step(|| few(data.setters(&root).iter().flat_map(from_file)))
}

/// Makes a value of data meet a goal once its `%{...}` are filled in.
fn expanded(planner: &Planner, value: &Value, at: Point, goal: &Goal, node: &Node) -> Vec<Node> {
    let is_a_secret = matches!(goal.want, Want::Carries(..));
    let inner = goal.keys.iter().fold(value, element);
    let (value, goal) = match expressions(inner).is_empty() || goal.keys.is_empty() {
        true => (value, goal.clone()),
        false => (inner, goal.want.clone().into()),
    };
    let inside = expressions(value);
    if !is_a_secret && goal.is_met_by(value) {
        return vec![node.clone()];
    }
    if let Some(Ok(template)) = value.as_str().map(Template::parse)
        && !inside.is_empty()
        && !matches!(goal.want, Want::Has(_))
    {
        return spell(planner, &template, at, &goal, node);
    }
    few(inside.iter().flat_map(|expression| match expression {
        Expression::Alias(key) | Expression::Lookup(key) => answer(planner, key, at, &goal, node),
        Expression::Variable(it) => variable(planner, it, at, &goal, node),
        _ => Vec::new(),
    }))
}

/// Makes text such as `keys/%{facts.site}.pem` meet a goal, by the values of its variables.
pub(super) fn spell(
    planner: &Planner,
    template: &Template,
    at: Point,
    goal: &Goal,
    node: &Node,
) -> Vec<Node> {
    let literal = |part: &Part| match part {
        Part::Literal(text) => Some(text.clone()),
        Part::Variable(_) => None,
    };
    let literals = Vec::from_iter(template.parts.iter().map(literal));
    let fill = |position: usize, goal: &Goal, node: &Node| match template.parts.get(position) {
        Some(Part::Variable(it)) => variable(planner, it, at, goal, node),
        _ => Vec::new(),
    };
    planner.spell(&literals, goal, node, fill)
}

/// Makes a variable of hiera.yaml or of data meet a goal, for a lookup at a point.
pub(super) fn variable(
    planner: &Planner,
    it: &Variable,
    at: Point,
    goal: &Goal,
    node: &Node,
) -> Vec<Node> {
    let keys = as_keys(&it.keys);
    planner.step(|| planner.variable(&it.name, it.top_scope, at, &goal.under(&keys), node))
}

/// Makes any level that answers for a key open a file.
pub(super) fn open(
    planner: &Planner,
    file: FileId,
    key: &str,
    at: Point,
    node: &Node,
) -> Vec<Node> {
    let data = planner.repo.data;
    if data.fixed.iter().any(|it| it.contains(&file)) {
        return vec![node.clone()];
    }
    let levels = data
        .hiera
        .levels
        .iter()
        .filter(|it| it.config.layer.answers(key));
    let routes = Vec::from_iter(Route::of_levels(planner.repo, levels, node));
    let names = &data.files[file].names;
    let direct = routes
        .iter()
        .flat_map(|route| route.direct(names).into_iter().map(move |it| (route, it)));
    let indirect = routes
        .iter()
        .flat_map(|route| route.indirect(names).take(1).map(move |it| (route, it)));
    let openings = direct.chain(indirect).take(limits::OPENINGS);
    few(openings.flat_map(|(route, opening)| route.follow(planner, &opening, at, node)))
}
