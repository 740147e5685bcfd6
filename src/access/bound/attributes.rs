//! What may keep an attribute's value out of the catalog although its resource is declared.
//!
//! After `notify { 'a': message => $pw }`, `if $facts['lab'] { Notify <| |> { message => '' } }`
//! gives the fact `lab` a say in whether the node gets `$pw`.

use super::range::{Influence, Range};
use super::text::is_hole;
use super::values::Values;
use crate::access::outline::{BodyId, Call, Kind, TermId};
use crate::base::value::Value;
use crate::compile::canonical;

/// Who has a say in that. None if nothing can take the value's place.
pub(super) fn rivals(values: &Values, sink: TermId) -> Option<Influence> {
    let outline = values.outline;
    let attribute = outline.attributes.get(&sink)?;
    let call = outline.call(attribute.declaration)?;
    let is_any = attribute.name == "*";
    let kind = |call: &Call| {
        outline
            .text(call.name)
            .map(|it| canonical(it.trim_start_matches('@')))
    };
    let replaces_it = |other: &Call| {
        kind(call).zip(kind(other)).is_none_or(|(a, b)| a == b)
            && (is_any
                || !other.splats.is_empty()
                || other.named.iter().any(|(name, _)| *name == attribute.name))
    };
    let (mut influence, mut terms) = (Influence::default(), Vec::<TermId>::new());
    let mut is_overridden = false;
    for (id, selectors) in &outline.overrides {
        let at = outline[*id].at;
        if let Some(other) = outline.call(*id).filter(|it| replaces_it(it))
            && values.scopes.graph.live.contains(&outline.root(at.body))
        {
            is_overridden = true;
            influence.add(&values.deciders(at));
            terms.extend(selectors.iter().chain(&other.splats));
        }
    }
    // A query may test the title or any attribute.
    let is_queried = is_overridden || call.is_virtual && !outline.collectors.is_empty();
    if is_queried {
        let is_tested = |name: &String| *name != attribute.name || outline.queried.contains(name);
        let named = call.named.iter().filter(|it| is_tested(&it.0));
        terms.extend(
            named
                .map(|it| &it.1)
                .chain(&call.positional)
                .chain(&call.splats),
        );
    }
    let body = outline.root(outline[sink].at.body);
    if is_overridden {
        influence.add(&of_queries(values, body));
    }
    let may_give_way = attribute.is_default && (is_any || !call.splats.is_empty());
    if may_give_way {
        terms.extend(&call.splats);
    }
    for term in terms {
        influence.add(&values.range(term).influence.clone().deciding_at(term));
    }
    let may_be_virtual = may_be_virtual(values, call);
    if may_be_virtual {
        influence.add(&collectors(values, body));
        influence.add(&values.naming(attribute.declaration, call));
    }
    (is_queried || may_give_way || may_be_virtual).then_some(influence)
}

/// Whether a computed type may start with `@`, as `create_resources` allows.
pub(super) fn may_be_virtual(values: &Values, call: &Call) -> bool {
    let may_be = |name: &String| name.starts_with(|c| c == '@' || is_hole(c));
    call.kind == Kind::Define
        && values.outline.known(call.name).is_none()
        && values.range(call.name).texts().iter().any(may_be)
}

/// Who has a say in what a query sees of a body's resources, beside what they set themselves.
fn of_queries(values: &Values, body: BodyId) -> Influence {
    let (outline, graph) = (values.outline, values.scopes.graph);
    let is_live = |id: &TermId| graph.live.contains(&outline.root(outline[*id].at.body));
    if !outline.queries.iter().any(is_live) {
        return Influence::default();
    }
    let mut influence = values.declarers_of(body);
    let own = graph.live.iter().filter(|&&it| !outline[it].is_installed);
    for &id in own.flat_map(|&it| &outline[it].calls) {
        if let Some(call) = outline.call(id).filter(|it| it.amends) {
            influence.add(&values.deciders(outline[id].at));
            for &value in call.named.iter().map(|it| &it.1).chain(&call.splats) {
                influence.add(&values.range(value).influence.clone().deciding_at(value));
            }
        }
    }
    for &id in outline.tags.iter().filter(|it| is_live(it)) {
        influence.add(&values.range(id).influence);
        influence.add(&values.deciders(outline[id].at));
    }
    influence
}

/// Who has a say in which of a body's virtual resources are collected.
pub(super) fn collectors(values: &Values, body: BodyId) -> Influence {
    let outline = values.outline;
    let is_live = |id: &&TermId| {
        let body = outline.root(outline[**id].at.body);
        values.scopes.graph.live.contains(&body)
    };
    let mut influence = of_queries(values, body);
    for &id in outline.collectors.iter().filter(is_live) {
        influence.add(&values.range(id).influence);
        influence.add(&values.deciders(outline[id].at));
    }
    influence
}

/// The secrets that a reference may read from a resource that is virtual or overridden, and so may
/// hold them in no catalog.
pub(super) fn of_virtual_resources(values: &Values, name: Option<&str>) -> Range {
    let (outline, mut range) = (values.outline, Range::known(Value::Null));
    let kind = |id| outline.text(outline.call(id)?.name);
    let is_overridden = |id: TermId| {
        !outline[outline[id].at.body].is_installed
            && outline
                .overrides
                .iter()
                .any(|(it, _)| kind(*it) == kind(id) && !outline[outline[*it].at.body].is_installed)
    };
    for (&sink, it) in &values.outline.attributes {
        let is_virtual = values.outline.call(it.declaration).is_some_and(|it| {
            it.is_virtual
                || !outline[outline[sink].at.body].is_installed && may_be_virtual(values, it)
        });
        if (is_virtual || is_overridden(it.declaration))
            && name.is_none_or(|name| it.name == name || it.name == "*")
        {
            range.add_origin(&values.range(sink));
        }
    }
    range
}
