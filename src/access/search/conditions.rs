//! Proposes nodes that make tests come out a certain way, and so get to a point of the code.
//!
//! To reach `include db` inside `if $facts['cpus'] > 8`, in a class that `node /^web/` declares,
//! the node is named `web` and sends `cpus: 9`.

use super::goal::{Goal, Want};
use super::planner::{Planner, few, then};
use crate::access::node::{ANY_ELEMENT, Node};
use crate::access::outline::{BodyId, ConditionId, Kind, Op, Point, TermId};
use crate::base::value::{Map, Value};
use crate::compile::canonical;

/// Makes a body run, and get to a point.
pub(super) fn reach(planner: &Planner, at: Point, node: &Node) -> Vec<Node> {
    reach_within(planner, at, node, &[])
}

/// `inside` has the bodies that are being reached already, since calls may form a circle.
fn reach_within(planner: &Planner, at: Point, node: &Node, inside: &[BodyId]) -> Vec<Node> {
    let (outline, graph) = (planner.outline, planner.repo.scopes.graph);
    let body = outline.root(at.body);
    if inside.contains(&body) {
        return Vec::new();
    }
    let inside = [inside, &[body]].concat();
    let from = |id: TermId| {
        let call = outline.call(id).filter(|it| !it.amends).into_iter();
        let each = call.flat_map(|call| {
            let nodes = reach_within(planner, outline[id].at, node, &inside);
            let name = match outline[body].kind == call.kind || call.kind == Kind::Function {
                true => Goal::text(&outline[body].name),
                false => Goal::text("class"),
            };
            then(nodes, |it| planner.wish(call.name, &name, it))
        });
        Vec::from_iter(each)
    };
    let started = match graph.callers(body).next() {
        Some(_) => planner.step(|| few(graph.callers(body).flat_map(from))),
        None => enter_block(planner, body, node),
    };
    then(started, |it| meet(planner, at, None, it))
}

/// Gives a node a name that a node block takes. Any other body takes every node.
pub(super) fn enter_block(planner: &Planner, body: BodyId, node: &Node) -> Vec<Node> {
    let outline = planner.outline;
    let want = |id: &TermId| match &outline[*id].op {
        Op::Known(name) if *name != "default".into() => Some(Want::Is(name.clone())),
        Op::Regex(pattern) => Some(Want::Matches(pattern.clone(), true)),
        _ => None,
    };
    let wants: Option<Vec<_>> = outline[body].node_names.iter().map(want).collect();
    match wants {
        Some(wants)
            if !wants.is_empty() && !wants.iter().any(|it| it.is_met_by(&node.name().into())) =>
        {
            let names = wants
                .iter()
                .flat_map(|it| it.values(&Value::Null).into_iter().take(1));
            few(names.filter_map(|name| node.with_trusted(&["certname".into()], name.as_str()?)))
        }
        _ => vec![node.clone()],
    }
}

/// Meets the conditions of a point, from the outermost that is not yet `met`.
pub(super) fn meet(
    planner: &Planner,
    at: Point,
    met: Option<ConditionId>,
    node: &Node,
) -> Vec<Node> {
    let outline = planner.outline;
    let conditions = outline
        .conditions(at)
        .take_while(|(id, _)| Some(*id) != met);
    let conditions = Vec::from_iter(conditions.take(32));
    conditions
        .iter()
        .rev()
        .fold(vec![node.clone()], |nodes, (_, it)| {
            then(nodes, |node| {
                planner.wish(it.test, &Want::Holds(it.holds).into(), node)
            })
        })
}

/// Keeps a node from getting to a point, such as a call of `fail`.
pub(super) fn avoid(planner: &Planner, at: Point, node: &Node) -> Vec<Node> {
    let conditions = planner.outline.conditions(at).take(8);
    let each =
        conditions.flat_map(|(_, it)| planner.wish(it.test, &Want::Holds(!it.holds).into(), node));
    few(each.filter(|it| it != node))
}

/// Makes a test come out as `holds` says.
pub(super) fn test(planner: &Planner, op: &Op, holds: bool, node: &Node) -> Vec<Node> {
    let truth = |id, holds, node: &Node| planner.wish(id, &Want::Holds(holds).into(), node);
    let like = |values: Vec<Value>| match holds {
        true => values.into_iter().map(Want::Is).collect(),
        false => vec![Want::Unlike(values)],
    };
    let wish_one = |id, wants| planner.wish_one_of(id, wants, node);
    match *op {
        Op::Not(inner) => truth(inner, !holds, node),
        Op::And(a, b) | Op::Or(a, b) if holds == matches!(op, Op::And(..)) => {
            then(truth(a, holds, node), |it| truth(b, holds, it))
        }
        Op::And(a, b) | Op::Or(a, b) => {
            few([truth(a, holds, node), truth(b, holds, node)].concat())
        }
        Op::Missing(value) => wish_one(value, like(vec![Value::Null])),
        Op::HasAny(collection) if holds => wish_one(collection, vec![Want::NotEmpty]),
        Op::Left(ref exits) if !holds => exits.iter().fold(vec![node.clone()], |nodes, &exit| {
            then(nodes, |it| {
                [
                    avoid(planner, planner.outline[exit].at, it),
                    vec![it.clone()],
                ]
                .concat()
            })
        }),
        Op::Matches(subject, option) => match wants(planner, option, holds, node) {
            wants if !wants.is_empty() => wish_one(subject, wants),
            _ => match planner.constants(subject, node) {
                values if values.is_empty() => vec![node.clone()],
                values => wish_one(option, like(values)),
            },
        },
        Op::In(item, collection) => {
            let members = planner
                .constants(collection, node)
                .into_iter()
                .flat_map(|it| match it {
                    Value::List(items) => items,
                    Value::Map(map) => map.into_keys().collect(),
                    other => vec![other],
                });
            match (Vec::from_iter(members), planner.constants(item, node).pop()) {
                (members, _) if !members.is_empty() => wish_one(item, like(members)),
                (_, Some(item)) if holds => {
                    let has_key = Goal::from(Want::Holds(true)).under(std::slice::from_ref(&item));
                    let goals = [Goal::from(Want::Is(item)).under(&[ANY_ELEMENT]), has_key];
                    few(goals
                        .iter()
                        .flat_map(|it| planner.wish(collection, it, node)))
                }
                _ => vec![node.clone()],
            }
        }
        _ => vec![node.clone()],
    }
}

/// What a value must be to match an option, or not to.
pub(super) fn wants(planner: &Planner, option: TermId, holds: bool, node: &Node) -> Vec<Want> {
    let outline = planner.outline;
    let option = planner.repo.scopes.behind(option);
    let each = |options: &[TermId]| {
        planner.step(|| {
            options
                .iter()
                .flat_map(|&it| wants(planner, it, holds, node))
                .collect()
        })
    };
    let (name, arguments) = match &outline[option].op {
        Op::Regex(pattern) => return vec![Want::Matches(pattern.clone(), holds)],
        Op::Type(name, arguments) => (name.as_str(), arguments),
        _ => {
            let values = planner.constants(option, node);
            return match holds || values.is_empty() {
                true => values.into_iter().map(Want::Is).collect(),
                false => vec![Want::Unlike(values)],
            };
        }
    };
    let defined = Want::Unlike(vec![Value::Null]);
    vec![match (name, holds) {
        ("Undef", true) | ("NotUndef" | "String" | "Array" | "Hash", false) => {
            Want::Is(Value::Null)
        }
        ("Undef", false) | ("NotUndef" | "String", true) => defined,
        ("Enum" | "Pattern" | "Variant" | "Optional", _) => return each(arguments),
        ("Array", _) => Want::NotEmpty,
        ("Hash", _) => Want::Is(Value::Map(Map::new())),
        ("Boolean", true) => Want::Is(Value::Bool(true)),
        ("Integer" | "Numeric", true) => Want::Is(Value::Integer(1)),
        _ => match outline.type_aliases.get(&canonical(name)) {
            Some(meanings) => return each(meanings),
            None => defined,
        },
    }]
}
