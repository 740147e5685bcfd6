//! Turns declarations, defaults and overrides of resources into terms.
//!
//! `file { '/db': content => $pw }` is a `Call` of the type `file`, and `$pw` is a sink that is
//! noted as its attribute `content`.

use super::builder::Builder;
use super::expressions;
use super::{Kind, Op, TermId};
use crate::compile::canonical;
use crate::puppet::{Attribute, Expr, ExprKind, UnaryOp};

/// Attributes by name. One named `*` holds a hash of others.
type Given = Vec<(String, TermId)>;

pub(super) fn lower(b: &mut Builder, kind: &Expr, bodies: &[(Expr, Vec<Attribute>)]) -> Op {
    let kind = type_name(b, kind);
    let is_default = |title: &Expr| matches!(title.kind, ExprKind::Default);
    let mut shared = Vec::new();
    let may_be_default = |title: &Expr| match &title.kind {
        ExprKind::Array(titles) => titles.iter().any(is_default),
        ExprKind::Default => true,
        ExprKind::String(_) | ExprKind::Name(_) | ExprKind::Template(_) => false,
        _ => b.has_default_as_a_value && bodies.len() > 1,
    };
    for (_, attributes) in Vec::from_iter(bodies.iter().filter(|(title, _)| may_be_default(title)))
    {
        shared.extend(lower_attributes(b, attributes));
    }
    for (title, attributes) in bodies.iter().filter(|(title, _)| !is_default(title)) {
        let title = expressions::lower(b, title);
        let given = lower_attributes(b, attributes);
        declare(b, kind, title, &given, &shared);
    }
    Op::Opaque("a parameter of a resource".into(), Vec::new())
}

/// The name in `file`, `File`, `Resource['file']` or `$type`.
fn type_name(b: &mut Builder, kind: &Expr) -> TermId {
    match &kind.kind {
        ExprKind::Type(name) | ExprKind::String(name) => b.known(canonical(name)),
        ExprKind::Access(base, keys) => match (&base.kind, keys.first()) {
            (ExprKind::Type(name), Some(key)) if name == "Resource" => type_name(b, key),
            (ExprKind::Type(_), _) => type_name(b, base),
            _ => expressions::lower(b, kind),
        },
        ExprKind::Collect(kind, _) | ExprKind::Unary(UnaryOp::Exported, kind) => type_name(b, kind),
        _ => expressions::lower(b, kind),
    }
}

fn lower_attributes(b: &mut Builder, attributes: &[Attribute]) -> Given {
    let pair = |it: &Attribute| (it.name.clone(), expressions::lower(b, &it.value));
    attributes.iter().map(pair).collect()
}

/// A virtual or exported resource reaches a catalog only if something there collects it.
pub(super) fn if_collected(b: &mut Builder, run: impl FnOnce(&mut Builder) -> TermId) -> TermId {
    let collected = b.add(Op::Pure("collected".into(), Vec::new()));
    let outer = std::mem::replace(&mut b.is_virtual, true);
    let value = b.either(collected, run, Builder::undef);
    b.is_virtual = outer;
    value
}

/// Declares resources of one type.
pub(super) fn declare(
    b: &mut Builder,
    kind: TermId,
    titles: TermId,
    given: &Given,
    defaults: &Given,
) {
    let is_given = |name: &str| name != "*" && given.iter().any(|(it, _)| it == name);
    let defaults = defaults.iter().filter(|(name, _)| !is_given(name));
    let all = (defaults.map(|it| (it, true))).chain(given.iter().map(|it| (it, false)));
    let run = |b: &mut Builder| {
        let mut call = match b.outline.text(kind).map(canonical).as_deref() {
            Some("class") => b.call_of(Kind::Class, titles),
            _ => b.call_of(Kind::Define, kind),
        };
        call.positional.push(titles);
        b.sink(titles);
        let mut sinks = Vec::new();
        for ((name, value), is_default) in all {
            sinks.extend(b.sink(*value).map(|sink| (sink, name.clone(), is_default)));
            if name == "tag" && !b.is_virtual && b.outline.known(*value).is_none() {
                b.outline.tags.push(*value);
            }
            // A class's `$name` can be set like a parameter.
            if call.kind == Kind::Class && (name == "name" || name == "*") {
                b.note_binder("name");
            }
            match name.as_str() {
                "*" => call.splats.push(*value),
                _ => call.named.push((name.clone(), *value)),
            }
        }
        let declaration = b.declare(call);
        for (sink, name, is_default) in sinks {
            let attribute = super::Attribute {
                declaration,
                name,
                is_default,
            };
            b.outline.attributes.insert(sink, attribute);
        }
        declaration
    };
    let mut has_a_title = matches!(b.outline[titles].op, Op::Join(_));
    if let Some(written) = b.outline.known(titles) {
        written.visit_strings(&mut |_| has_a_title = true);
    }
    if has_a_title {
        run(b);
    } else {
        let any = b.add(Op::HasAny(titles));
        b.only_if(any, run);
    }
}

/// Defaults and overrides apply to whichever resources other code happens to declare.
pub(super) fn amend(b: &mut Builder, target: &Expr, attributes: &[Attribute]) -> Op {
    let selector = expressions::lower(b, target);
    let kind = type_name(b, target);
    let mut call = b.call_of(Kind::Define, kind);
    call.amends = true;
    let given = lower_attributes(b, attributes);
    let what = "which resources a default or an override applies to";
    let applies = b.add(Op::Opaque(what.into(), Vec::new()));
    b.only_if(applies, |b| {
        for (_, value) in &given {
            b.sink(*value);
        }
        b.undef()
    });
    let (splats, named): (Vec<_>, _) = given.into_iter().partition(|(name, _)| name == "*");
    (call.splats, call.named) = (splats.into_iter().map(|it| it.1).collect(), named);
    let id = b.declare(call);
    if !matches!(target.kind, ExprKind::Type(_)) {
        let selectors = titles_of(b, selector);
        b.outline.overrides.push((id, selectors));
    }
    Op::Same(id)
}

/// The titles in a reference, without the parameters behind it.
pub(super) fn titles_of(b: &Builder, reference: TermId) -> Vec<TermId> {
    match &b.outline[reference].op {
        Op::Opaque(what, titles) if what.starts_with("a parameter of") => titles.clone(),
        _ => vec![reference],
    }
}
