//! What reaches other resources: defaults, overrides, collectors and `realize`.
//!
//! With `@user { 'a': groups => ['ops'] }`, the collector `User <| groups == 'ops' |> { shell =>
//! '/bin/sh' }` puts `User[a]` in the catalog and sets its shell, wherever each is written.

use std::sync::Arc;

use super::branch::{self, Flow};
use super::compiler::Compiler;
use super::expression::evaluate;
use super::guards::Guards;
use super::resources::Declared;
use super::{access, declare, lookup};
use crate::base::source::Span;
use crate::compile::catalog::{Attribute, Presence};
use crate::compile::exported::{Collector, Export};
use crate::compile::origin::{Origin, Secrets};
use crate::compile::place::Place;
use crate::compile::query::{Query, is_selected};
use crate::compile::value::{Kind, Shape, Value};
use crate::puppet::{self, BinaryOp, Expr, ExprKind, UnaryOp};

/// Collectors, and references to resources that may not be declared yet.
#[derive(Default)]
pub(super) struct Pending(Vec<Selection>);

struct Selection {
    type_name: Arc<str>,
    query: Query,
    /// The kind of resource that it brings into the catalog.
    realises: Option<Presence>,
    /// Each with whether it is written with `+>`.
    changes: Vec<(Attribute, bool)>,
    guards: Guards,
    place: Place,
    /// How many resources of its type it has looked at.
    seen: usize,
}

/// `Type { ... }`, `Type['title'] { ... }` or `Type <| query |> { ... }`.
pub(super) fn amend(cx: &mut Compiler, target: &Expr, written: &[puppet::Attribute]) -> Flow {
    match &target.kind {
        ExprKind::Collect(..) => return collector(cx, target, written, Presence::Virtual),
        ExprKind::Unary(UnaryOp::Exported, inner) => return exported(cx, inner, written),
        _ => {}
    }
    let (targets, changes) = (evaluate(cx, target)?, changes(cx, written)?);
    for one in targets.flattened() {
        match one.kind() {
            Kind::Type(of) if let Some(title) = of.title() => {
                let mut selection = select(
                    cx,
                    of.name.clone(),
                    Query::Title(title.clone()),
                    None,
                    changes.clone(),
                    target.span,
                );
                apply(cx, &mut selection)?;
                cx.pending.0.push(selection);
            }
            Kind::Type(of) => {
                let (mark, home) = (cx.guards.mark(), cx.scopes.home(cx.frame.scope));
                let defaults = changes
                    .iter()
                    .map(|(attribute, _)| (of.name.clone(), attribute.clone(), mark));
                cx.scopes.get_mut(home).defaults.extend(defaults);
            }
            _ => {
                let origin = Origin::of(changes.iter().map(|(attribute, _)| &attribute.value));
                lookup::let_loose(
                    cx,
                    &origin.secrets,
                    cx.place(target.span),
                    "which resource this changes is unknown".into(),
                );
            }
        }
    }
    Ok(targets)
}

pub(super) fn exported(cx: &mut Compiler, collect: &Expr, written: &[puppet::Attribute]) -> Flow {
    collector(cx, collect, written, Presence::Exported)
}

fn collector(
    cx: &mut Compiler,
    collect: &Expr,
    written: &[puppet::Attribute],
    realises: Presence,
) -> Flow {
    let ExprKind::Collect(kind, written_query) = &collect.kind else {
        return Ok(Value::default());
    };
    let type_name = access::type_name(&evaluate(cx, kind)?).unwrap_or_default();
    let query = written_query
        .as_deref()
        .map_or(Ok(Query::All), |it| query(cx, it))?;
    let changes = changes(cx, written)?;
    let mut selection = select(
        cx,
        type_name.into(),
        query,
        Some(realises),
        changes,
        collect.span,
    );
    if realises == Presence::Exported {
        // Without PuppetDB nothing is collected, not even the node's own resources.
        selection.guards.push(cx.place(collect.span));
        let origin = Origin::of(
            selection
                .changes
                .iter()
                .map(|(attribute, _)| &attribute.value),
        );
        if !origin.secrets.is_empty() {
            lookup::let_loose(
                cx,
                &origin.secrets,
                cx.place(collect.span),
                "what other nodes export is unknown".into(),
            );
        }
    }
    cx.pending.0.push(selection);
    Ok(Value::unknown(Shape::Present, Origin::default()))
}

fn query(cx: &mut Compiler, written: &Expr) -> Flow<Query> {
    let ExprKind::Binary(operator, left, right) = &written.kind else {
        return Ok(Query::Unknown);
    };
    cx.deeper(|cx| {
        Ok(match (operator, left.as_text()) {
            (BinaryOp::And, _) => Query::Both(Box::new([query(cx, left)?, query(cx, right)?])),
            (BinaryOp::Or, _) => Query::Either(Box::new([query(cx, left)?, query(cx, right)?])),
            (BinaryOp::Equal, Some(name)) => Query::Has(name.into(), evaluate(cx, right)?),
            (BinaryOp::NotEqual, Some(name)) => Query::Differs(name.into(), evaluate(cx, right)?),
            _ => Query::Unknown,
        })
    })
}

pub(super) fn realize(cx: &mut Compiler, references: &[Value], span: Span) -> Flow {
    for reference in references.iter().flat_map(Value::flattened) {
        let wanted = match reference.kind() {
            Kind::Type(of) => of
                .title()
                .map(|title| (of.name.clone(), Query::Title(title.clone()))),
            Kind::String(written) => written
                .strip_suffix(']')
                .and_then(|it| it.split_once('['))
                .map(|(kind, title)| {
                    (
                        crate::compile::text::capitalised(kind).into(),
                        Query::Title(title.trim_matches(['\'', '"']).into()),
                    )
                }),
            _ => None,
        };
        match wanted {
            Some((type_name, query)) => {
                let selection = select(
                    cx,
                    type_name,
                    query,
                    Some(Presence::Virtual),
                    Vec::new(),
                    span,
                );
                cx.pending.0.push(selection);
            }
            None => lookup::anything_may_happen(
                cx,
                cx.place(span),
                "which resource this realises is unknown".into(),
            ),
        }
    }
    Ok(Value::default())
}

fn select(
    cx: &Compiler,
    type_name: Arc<str>,
    query: Query,
    realises: Option<Presence>,
    changes: Vec<(Attribute, bool)>,
    span: Span,
) -> Selection {
    Selection {
        type_name,
        query,
        realises,
        changes,
        guards: cx.guards.clone(),
        place: cx.place(span),
        seen: 0,
    }
}

fn changes(cx: &mut Compiler, written: &[puppet::Attribute]) -> Flow<Vec<(Attribute, bool)>> {
    let mut changes = Vec::new();
    for one in written {
        changes.extend(
            declare::attributes(cx, std::slice::from_ref(one))?
                .into_iter()
                .map(|it| (it, one.appends)),
        );
    }
    Ok(changes)
}

/// Defaults, overrides and collectors also reach the resources of code that was not read.
pub(super) fn reach_unread_code(cx: &mut Compiler) {
    if !cx.lookups.has_unread_code {
        return;
    }
    let changes = cx.pending.0.iter().flat_map(|it| &it.changes);
    let all = changes.map(|(it, _)| it).chain(cx.scopes.defaults());
    let secrets = Secrets::from_iter(all.flat_map(|it| it.value.secrets()));
    cx.catalog.loose.add(&secrets.doubted());
}

/// Records what the node gives to other nodes, and what it takes from them.
pub(super) fn record_exchange(cx: &mut Compiler) {
    let exported = cx
        .resources
        .iter()
        .filter(|it| it.resource.presence == Presence::Exported && !it.resource.uses().is_empty());
    let exports = exported.map(|it| Export {
        resource: it.resource.clone(),
        inherited_tags: inherited_tags(cx, it),
    });
    cx.catalog.exports = exports.collect();
    let pending = std::mem::take(&mut cx.pending.0).into_iter();
    let collectors = pending.filter(|it| it.realises == Some(Presence::Exported));
    let collectors = collectors.map(|it| Collector {
        type_name: it.type_name,
        query: it.query,
        place: it.place,
    });
    cx.catalog.collectors = collectors.collect();
}

fn inherited_tags(cx: &Compiler, declared: &Declared) -> Vec<Value> {
    let declarers = cx.scopes.declarers(declared.scope);
    let tags = declarers.flat_map(|id| &cx.scopes.get(id).tags);
    tags.cloned().collect()
}

/// Applies what is pending to the resources that are new, and tells whether it realised any.
pub(super) fn run_collectors(cx: &mut Compiler) -> Flow<bool> {
    let mut pending = std::mem::take(&mut cx.pending.0);
    let mut has_realised = false;
    for selection in &mut pending {
        has_realised |= apply(cx, selection)?;
    }
    cx.pending.0 = pending;
    Ok(has_realised)
}

fn apply(cx: &mut Compiler, selection: &mut Selection) -> Flow<bool> {
    let fresh = cx
        .resources
        .of_type(&selection.type_name)
        .get(selection.seen..)
        .unwrap_or_default()
        .to_vec();
    cx.spend(1 + fresh.len() / 4)?;
    let mut realised = Vec::new();
    for position in fresh {
        let Some(declared) = cx.resources.get(position) else {
            continue;
        };
        let presence = declared.resource.presence;
        let realises = selection.realises == Some(presence);
        let is_passed_over =
            presence == Presence::Exported && selection.realises == Some(Presence::Virtual);
        if is_passed_over || !realises && selection.changes.is_empty() {
            continue;
        }
        let mut guards = selection.guards.clone();
        match is_selected(
            &declared.resource,
            &|| inherited_tags(cx, declared),
            &selection.query,
        ) {
            Some(false) => continue,
            Some(true) => {}
            None => guards.push(selection.place.clone()),
        }
        let target = match realises {
            true => realise(cx, position, &guards).inspect(|&copy| realised.push(copy)),
            false => Some(position),
        };
        if let Some(target) = target {
            change(cx, target, &selection.changes, &guards);
        }
    }
    selection.seen = cx.resources.of_type(&selection.type_name).len();
    Ok(!realised.is_empty())
}

/// Adds a copy that the node receives, unless there is one.
fn realise(cx: &mut Compiler, position: usize, guards: &Guards) -> Option<usize> {
    let mut copy = cx.resources.get(position)?.clone();
    copy.guards.include(guards);
    let namesakes = cx
        .resources
        .titled(&copy.resource.type_name, &copy.resource.title)
        .iter();
    let mut namesakes = namesakes.filter_map(|&at| cx.resources.get(at));
    if namesakes
        .any(|it| it.resource.presence == Presence::Received && copy.guards.imply(&it.guards))
    {
        return None;
    }
    (copy.resource.presence, copy.resource.certainty) =
        (Presence::Received, copy.guards.certainty());
    let outer = std::mem::replace(&mut cx.guards, copy.guards.clone());
    copy.resource
        .attributes
        .iter()
        .for_each(|it| cx.note_guarded(&it.value));
    cx.guards = outer;
    Some(cx.resources.add(copy))
}

fn change(cx: &mut Compiler, position: usize, changes: &[(Attribute, bool)], guards: &Guards) {
    for (new, appends) in changes {
        let Some(declared) = cx.resources.get_mut(position) else {
            return;
        };
        let is_sure = declared.guards.imply(guards);
        let old = declared
            .resource
            .attributes
            .extract_if(.., |it| it.name == new.name)
            .last();
        let old = old.map(|it| it.value).unwrap_or_default();
        let mut new = new.clone();
        if *appends && !old.is_undef() {
            new.value = Value::array([&old, &new.value].into_iter().flat_map(Value::flattened));
        }
        if !is_sure {
            let outer = std::mem::replace(&mut cx.frame.file, new.place.clone());
            new.value = branch::join(cx, vec![old, new.value], new.place.span);
            cx.frame.file = outer;
        }
        if let Some(declared) = cx.resources.get_mut(position) {
            declared.resource.attributes.push(new);
        }
    }
}
