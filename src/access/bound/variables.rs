//! The range of a variable: its assignments, or else what Puppet or the node provides.
//!
//! After `if $a { $role = 'db' }`, `$role` is 'db' or the fact `role`. With an `else` that assigns
//! it too, a node that sends that fact gets no catalog.

use super::operations::dig;
use super::range::{Influence, Range, Shape};
use super::text::GIVEN;
use super::values::Values;
use super::views;
use crate::access::outline::scopes::Meanings;
use crate::access::outline::{ErbRead, Kind, Op, Point, TermId};
use crate::base::key_path::{KeyPath, Segment};
use crate::base::value::Value;
use crate::compile::builtin::is_setting;
use crate::hiera::{Level, Location, LocationKind, Variable, Version};

/// A node that sends a fact of one of these names gets no catalog.
pub(in crate::access) const RESERVED: [&str; 5] =
    ["facts", "server_facts", "module_name", "title", "name"];

pub(super) fn read(values: &Values, name: &str, is_top: bool, at: Point) -> Range {
    let outline = values.outline;
    let meanings = values.scopes.meanings(name, is_top, at);
    let mut range = values.either(meanings.assignments.iter().copied());
    let is_in_a_node_block = |id: &TermId| outline[outline[*id].at.body].kind == Kind::Node;
    if meanings.assignments.iter().any(is_in_a_node_block) && outline.node_blocks.len() > 1 {
        range.influence.certificate.get_or_insert("certname".into());
    }
    if !range.secrets.is_empty() && meanings.only().is_none() {
        range.picked_by(&rivals(values, name, &meanings));
    }
    for &template in &meanings.passed_to {
        let passed = values.argument(template, name, usize::MAX);
        range.picked_by(&passed.influence);
        range.add(&passed);
    }
    if meanings.is_unread {
        range.add(&Range::unknown(
            "a class that is not in the repository",
            None,
        ));
    }
    if meanings.may_be_unassigned {
        range.add(&unassigned(values, name));
    }
    for &body in &meanings.order_of {
        range.picked_by(&values.declarers_of(body));
    }
    values
        .guards
        .narrowed_variable(values, &meanings, range.settled())
}

/// What a fact can put in the place of a variable that ERB reads.
pub(super) fn overwritten_in_erb(values: &Values, how: ErbRead, read: TermId) -> Range {
    let (Op::Read(name, _), range) = (&values.outline[read].op, values.range(read)) else {
        return Range::default();
    };
    // Both `$a_b` and the fact `a-b` become `@a_b`, in the order in which each name was first set.
    // A node that sends `a_b` and then `a-b` wins, unless top scope forbids the fact `a_b`.
    let is_taken = values.scopes.is_taken(name);
    let is_always_set = range.is_always_set();
    let is_a_fact = (range.shapes).contains(&Shape::Fact(vec![name.as_str().into()]));
    // A parent class's undef does not hide the fact of that name.
    let is_inherited = || {
        let (outline, at) = (values.outline, values.outline[read].at);
        let mut all = values
            .scopes
            .meanings(name, false, at)
            .assignments
            .into_iter();
        all.any(|it| outline.is_a_parent(outline[it].at.body))
    };
    let (fact, written) = match how {
        ErbRead::Scope => ("__scope__".into(), "scope".into()),
        _ if is_a_fact || RESERVED.contains(&name.as_str()) || is_taken && is_always_set => {
            return Range::default();
        }
        _ if name.contains('_') || !is_taken && !is_always_set && is_inherited() => {
            (name.replace('_', "-"), format!("@{name}"))
        }
        _ => return Range::default(),
    };
    let what = format!("the fact `{fact}` (which ERB takes for `{written}`)");
    let remedy = "read the variable with `scope.lookupvar('NAME')`, or use an EPP template";
    Range::any_text(Influence::unknown(&what, Some(read), Some(remedy)))
}

/// Who has a say in whether one assignment hides another, or has been made by now.
fn rivals(values: &Values, name: &str, meanings: &Meanings) -> Influence {
    let (outline, mut influence) = (values.outline, Influence::default());
    for &id in &meanings.assignments {
        let at = outline[id].at;
        influence.add(&values.deciders_within(at));
        if outline.binds_any_name(id) {
            influence.add(&values.range(id).influence.clone().deciding_at(id));
        }
        if name.contains("::") && meanings.may_be_unassigned {
            influence.add(&values.declarers_of(outline.root(at.body)));
        }
    }
    influence
}

fn unassigned(values: &Values, name: &str) -> Range {
    let setting = name.strip_prefix("settings::");
    let is_declared = || (values.data.hiera.settings.variables.iter()).any(|it| it.name == name);
    match name {
        "" => Range::known(Value::Null),
        "facts" => fact(values, Vec::new()),
        "trusted" => trusted(values, Vec::new()),
        "environment" => environment(values),
        "server_facts" => server(name, Shape::ServerFacts),
        _ if RESERVED.contains(&name) || setting.is_some_and(is_setting) || is_declared() => {
            server(name, Shape::Given)
        }
        _ if values.outline.unreadable.iter().any(|it| it.is_main) => {
            Range::unknown("a main manifest that could not be read", None)
        }
        _ => fact(values, vec![name.into()]),
    }
}

fn server(name: &str, shape: Shape) -> Range {
    let mut range = Range::of([shape]);
    range.influence.server = Some(name.into());
    range
}

pub(super) fn environment(values: &Values) -> Range {
    let mut declared = values.data.hiera.settings.variables.iter();
    if declared.any(|it| it.name == "environment") {
        return server("environment", Shape::Given);
    }
    // Its name has no dot, so it is never `..`.
    let mut range = Range::of([Shape::Given]);
    range.influence.environment = true;
    range
}

pub(super) fn fact(values: &Values, keys: Vec<Value>) -> Range {
    if let [name] = &keys[..]
        && let Some(name) = name.as_str()
        && (RESERVED.contains(&name)
            || values.scopes.is_taken(name)
                && !values.is_for_errors
                && !values.guards.may_fail_early)
    {
        return Range::known(Value::Null);
    }
    let mut range = Range::of([Shape::Fact(keys.clone())]);
    range.influence.fact = Some(dotted(&keys).into());
    values.guards.narrowed_fact(values, keys, range)
}

pub(super) fn trusted(values: &Values, keys: Vec<Value>) -> Range {
    if let Some((_, value)) = values.certificate.iter().find(|(it, _)| *it == keys) {
        return Range::known(value.clone());
    }
    let name = keys
        .first()
        .and_then(Value::as_str)
        .unwrap_or_default()
        .into();
    let mut range = Range::of([Shape::Trusted(keys)]);
    range.influence.certificate = Some(name);
    range
}

pub(in crate::access) fn dotted(keys: &[Value]) -> String {
    KeyPath::from_iter(keys.iter().map(Segment::from_key)).to_string()
}

/// A `%{...}` in data, for a lookup at a point.
pub(super) fn interpolated(values: &Values, variable: &Variable, at: Point) -> Range {
    let range = read(values, &variable.name, variable.top_scope, at);
    let mut range = dug(values, range, &variable.keys);
    // Hiera expands a variable's text again, so a `%{...}` in it may name any other variable.
    // `GIVEN` stands for text that was not worked out. If that is all of it, a fact may have picked any.
    let by = &range.influence;
    let is_picked = by.is_open() && by.certificate.is_none();
    let may_hold_one = |text: &String| {
        text.contains("%{")
            || by.may_interpolate && text.contains(GIVEN)
            || is_picked && *text == GIVEN.to_string()
    };
    if range.texts().iter().any(may_hold_one) {
        let what = format!("`${}` (whose text may hold `%{{`)", variable.name);
        let remedy = "give the variable a text that is written out and has no `%{`";
        range.add(&Range::any_text(Influence::unknown(
            &what,
            None,
            Some(remedy),
        )));
    }
    range
}

pub(super) fn dug(values: &Values, range: Range, keys: &[Segment]) -> Range {
    (keys.iter()).fold(range, |range, key| {
        dig(values, &range, &key.to_value()).settled()
    })
}

/// A `%{...}` in a level, or in one of its locations.
pub(super) fn of_level(
    values: &Values,
    (level, location): (&Level, Option<&Location>),
    variable: &Variable,
    at: Point,
) -> Range {
    const CALLING: [&str; 3] = ["calling_class", "calling_class_path", "calling_module"];
    match location.map(|it| &it.kind) {
        // Puppet keeps a path once `%{::app::role}` has a value. Before `app` runs, a fact gives it one.
        _ if variable.top_scope && views::may_be_read_unset(values, &variable.name) => {
            let mut range = interpolated(values, variable, at);
            range.add(&dug(
                values,
                unassigned(values, &variable.name),
                &variable.keys,
            ));
            return range;
        }
        _ if variable.top_scope => {}
        Some(LocationKind::Mapped { source, item, .. }) if *item == variable.name => {
            let list = interpolated(values, source, at);
            return dug(values, super::operations::elements(&list), &variable.keys);
        }
        // Version 3 fills these from the class that is asking.
        _ if level.config.version == Version::V3 && CALLING.contains(&&*variable.name) => {
            return server("module_name", Shape::Given);
        }
        _ => {}
    }
    interpolated(values, variable, at)
}
