//! `convert_to` and the type of a class parameter disagree, so compiling fails.

use std::collections::BTreeSet;

use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::value::Value;
use crate::compile::{Code, Sought, canonical};
use crate::hiera::{File, KeyOptions, OptionTable, Session};
use crate::puppet::{Expr, ExprKind};

/// The most files that are checked for a key, aliases that are followed, and members of a `Variant`.
const TRIES: usize = 8;

/// The types that hold no `Sensitive` value.
const PLAIN_TYPES: &[&str] = &[
    "Array",
    "Boolean",
    "Data",
    "Enum",
    "Float",
    "Hash",
    "Integer",
    "Numeric",
    "Pattern",
    "Scalar",
    "ScalarData",
    "String",
    "Struct",
    "Tuple",
];

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let analysis = cx.analysis;
    let files = cx.repo.read_files();
    let tables = files.filter_map(|data| cx.repo.hiera.option_table(&data.file)?.ok());
    let tables: Vec<_> = tables.collect();
    // The conversion may be in a file that does not parse, which has its own finding.
    let may_miss_some = cx
        .repo
        .read_files()
        .any(|data| data.file.data().document().is_none());
    let keys = analysis.parameter_keys();
    let keys = BTreeSet::from_iter(keys.filter(|key| analysis.setters(key).next().is_some()));
    let finding = |key: &str| {
        let (class, name) = key.rsplit_once("::")?;
        let Sought::Found(class) = analysis.code.definition(class) else {
            return None;
        };
        let parameter = (class.definition.parameters.iter()).find(|it| it.name == name)?;
        let wants = wants_sensitive(&analysis.code, parameter.declared_type.as_ref()?, TRIES)?;
        let is_converted_somewhere = tables
            .chunks(1)
            .any(|table| OptionTable::select(table, key).is_some_and(KeyOptions::is_sensitive));
        // Which files a node reads together is not known, so one conversion anywhere will do.
        if wants == is_converted_somewhere || wants && may_miss_some {
            return None;
        }
        let (setter, options) = analysis.setters(key).take(TRIES).find_map(|setter| {
            let (is_sensitive, options) = delivery(cx, setter, key)?;
            (is_sensitive != wants).then_some((setter, options))
        })?;
        let at = |message| Finding::new(&class.place.file, parameter.span, message).key(key);
        Some(describe(at, key, setter, options.filter(|_| !wants)))
    };
    keys.into_iter().filter_map(finding).collect()
}

/// The name and the arguments in `Name` or `Name[...]`.
fn as_type(expr: &Expr) -> Option<(&str, &[Expr])> {
    match &expr.kind {
        ExprKind::Type(name) => Some((name, &[])),
        ExprKind::Access(base, arguments) => Some((as_type(base)?.0, arguments)),
        _ => None,
    }
}

/// Whether a type takes only `Sensitive` values, or only others. None if both, or not known.
fn wants_sensitive(code: &Code, declared: &Expr, depth: usize) -> Option<bool> {
    let (name, arguments) = as_type(declared)?;
    let inner = |inner: &Expr| wants_sensitive(code, inner, depth.checked_sub(1)?);
    match name {
        "Sensitive" => Some(true),
        "Optional" | "NotUndef" | "Variant" => {
            let options = arguments
                .iter()
                .filter(|each| !matches!(as_type(each), Some(("Undef", _))));
            let mut answers = options.take(TRIES).map(inner);
            let first = answers.next()?;
            first.filter(|_| arguments.len() <= TRIES && answers.all(|answer| answer == first))
        }
        _ if PLAIN_TYPES.contains(&name) => Some(false),
        _ => inner(&code.alias(&canonical(name))?.meaning),
    }
}

/// Whether a node that reads a file gets a key as `Sensitive`, and the options that apply.
fn delivery(cx: &Context, file: &File, key: &str) -> Option<(bool, Option<KeyOptions>)> {
    let scope = cx.analysis.scope_of_reader(Some(file))?;
    let mut session = Session::new(&cx.repo.hiera, &scope);
    let value = session.lookup(key, None).ok()??.value;
    let options = session.options_for(key).ok()?;
    (value != Value::Null).then_some((matches!(value, Value::Sensitive(_)), options))
}

fn describe(
    at: impl Fn(String) -> Finding,
    key: &str,
    setter: &File,
    conversion: Option<KeyOptions>,
) -> Finding {
    match conversion {
        Some(options) => at(format!(
            "`{key}` arrives as Sensitive, which its parameter refuses"
        ))
        .label("compiling fails here")
        .related(&options.file, options.span, "converted here")
        .help("wrap the parameter's type in `Sensitive[...]`, or narrow the conversion"),
        None => at(format!(
            "`{key}` must be Sensitive, but nothing converts it"
        ))
        .label("compiling fails here")
        .note(format!("{} sets it", setter.name()))
        .help(format!(
            "under `lookup_options`, add `{key}: {{convert_to: Sensitive}}`"
        )),
    }
}
