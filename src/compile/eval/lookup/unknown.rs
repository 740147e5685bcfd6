//! What Hiera may give to a request that is not known, or to code that was not read.
//!
//! `lookup("db::${unknown}")` gives any of the keys that start with `db::`. `include mysql`, with
//! that module missing, may put any secret under a `mysql::` key anywhere in the catalog.

use super::{Answer, convert, for_key, in_session, refresh_variables};
use crate::base::source::Span;
use crate::compile::catalog::Extent;
use crate::compile::code::module_of;
use crate::compile::eval::compiler::Compiler;
use crate::compile::origin::{Origin, Secrets};
use crate::compile::place::{Chain, Place};
use crate::compile::text;
use crate::compile::value::{Shape, Value};
use crate::hiera::Merge;

pub(super) fn for_unknown_key(
    cx: &mut Compiler,
    key: &Value,
    merge: Option<&Merge>,
    at: &Chain,
) -> Answer {
    cx.gap(
        at.place().clone(),
        Extent::Catalog,
        format!("the key of this lookup is not known: `{key}`"),
    );
    let partial = key.as_text().map_or_else(text::fresh_hole, str::to_owned);
    // Any hole may hold the dot that ends the top-level key.
    let start = text::stretches(&partial)
        .first()
        .map(|it| it.to_string())
        .unwrap_or_default();
    let root = partial.split('.').next().unwrap_or_default().to_owned();
    let may_be = |name: &str| {
        text::could_be(&root, name)
            || text::has_holes(&root) && name.starts_with(&start) && !root.contains("::")
    };
    let origin = under_keys(cx, &may_be, merge, at).doubted();
    Answer {
        value: Some(Value::unknown(Shape::Any, origin)),
        may_be_absent: true,
        ..Answer::default()
    }
}

/// What the values of some keys are made from.
fn under_keys(
    cx: &mut Compiler,
    is_wanted: &dyn Fn(&str) -> bool,
    merge: Option<&Merge>,
    at: &Chain,
) -> Origin {
    let (keys, ..) = in_session(cx, &[], |session| session.keys(is_wanted));
    let _ = cx.spend(256 + 16 * keys.len());
    let quoted = |key: &String| {
        if key.contains('.') {
            format!("\"{key}\"")
        } else {
            key.clone()
        }
    };
    // These lookups may not be made, so they must not fail for sure.
    let depth = cx.guards.len();
    cx.guards.push(at.place().clone());
    let values = Vec::from_iter(
        keys.iter()
            .filter_map(|key| for_key(cx, &quoted(key), merge, at).value),
    );
    cx.guards.truncate(depth);
    Origin::of(&values)
}

/// All the secrets in the files that the node does or may open, none of them sure.
pub(in crate::compile::eval) fn every_secret(cx: &mut Compiler, at: &Chain) -> Secrets {
    refresh_variables(cx);
    let (values, trail, _) = in_session(cx, &[], |session| session.every_value());
    let _ = cx.spend(256 + 16 * values.len());
    let values = Vec::from_iter(
        values
            .iter()
            .map(|value| convert(cx, value, "*", at, &trail, &[])),
    );
    Origin::of(&values).doubted().secrets
}

/// Records secrets that may be anywhere in the catalog, and why.
pub(in crate::compile::eval) fn let_loose(
    cx: &mut Compiler,
    secrets: &Secrets,
    place: Place,
    reason: String,
) {
    cx.catalog.loose.add(
        &secrets
            .iter()
            .filter(|it| !it.is_redacted())
            .cloned()
            .collect::<Secrets>()
            .doubted(),
    );
    cx.gap(place, Extent::Catalog, reason);
}

/// For code that we can't follow at all, which may ask for any key.
pub(in crate::compile::eval) fn anything_may_happen(
    cx: &mut Compiler,
    place: Place,
    reason: String,
) {
    cx.lookups.has_unread_code = true;
    let secrets = match cx.options.main_only || !cx.lookups.loosened.insert(String::new()) {
        true => Secrets::default(),
        false => every_secret(cx, &Chain::new(place.clone(), cx.frame.caller.clone())),
    };
    let_loose(cx, &secrets, place, reason);
}

/// For a class or a defined type of a module that is not here. It may ask for the keys of its
/// own module, and of the other missing ones, on which it may depend.
pub(in crate::compile::eval) fn in_missing_module(cx: &mut Compiler, name: &str, span: Span) {
    let (code, module) = (cx.code, module_of(name));
    let mut modules = Vec::from_iter(code.missing_modules().chain([module]));
    modules.retain(|it| cx.lookups.loosened.insert(format!("{it}::")));
    let mut secrets = Secrets::default();
    if !modules.is_empty() {
        refresh_variables(cx);
        let is_theirs = |key: &str| {
            key.split_once("::")
                .is_some_and(|(of, _)| modules.contains(&of))
        };
        secrets = under_keys(cx, &is_theirs, None, &cx.chain(span)).secrets;
    }
    let_loose(
        cx,
        &secrets,
        cx.place(span),
        format!("the module of `{name}` is not here"),
    );
}
