//! `convert_to` and the type of a class parameter disagree, so compiling fails.

use crate::access::model::{Model, Target};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::value::Value;
use crate::compile::trace::as_type;
use crate::compile::trace::manifests::{Manifests, Written};
use crate::hiera::{KeyOptions, OptionTable, Session};
use crate::puppet::{Expr, Parameter};

/// How many of the files that set a key are checked, and how many aliases are followed.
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
    let model = &cx.analysis.model;
    let files = cx.repo.read_files();
    let tables = files.filter_map(|data| cx.repo.hiera.option_table(&data.file)?.ok());
    let tables: Vec<_> = tables.collect();
    // The conversion may be in a file that does not parse, which has its own finding.
    let may_miss_some = cx
        .repo
        .read_files()
        .any(|data| data.file.data().document().is_none());
    let mut parameters = Vec::from_iter(model.manifests.classes.parameters());
    parameters.retain(|(key, _)| model.setters(key).next().is_some());
    let finding = |(key, parameter): (String, Written<&Parameter>)| {
        let wants = wants_sensitive(
            &model.manifests,
            parameter.item.declared_type.as_ref()?,
            TRIES,
        )?;
        let is_converted_somewhere = tables
            .chunks(1)
            .any(|table| OptionTable::select(table, &key).is_some_and(KeyOptions::is_sensitive));
        // Which files a node reads together is not known, so one conversion anywhere will do.
        if wants == is_converted_somewhere || wants && may_miss_some {
            return None;
        }
        let mut setters = model.setters(&key).take(TRIES);
        let (target, options) = setters.find_map(|target| {
            let (is_sensitive, options) = delivery(model, target, &key)?;
            (is_sensitive != wants).then_some((target, options))
        })?;
        Some(describe(
            model,
            &key,
            &parameter,
            target,
            options.filter(|_| !wants),
        ))
    };
    parameters.into_iter().filter_map(finding).collect()
}

/// Whether a type takes only `Sensitive` values, or only others. None if both, or not known.
fn wants_sensitive(manifests: &Manifests, declared: &Expr, depth: usize) -> Option<bool> {
    let (name, arguments) = as_type(declared)?;
    let inner = |inner| wants_sensitive(manifests, inner, depth.checked_sub(1)?);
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
        _ => inner(manifests.alias(name)?),
    }
}

/// Whether a node that reads a file gets a key as `Sensitive`, and the options that apply.
fn delivery(model: &Model, target: &Target, key: &str) -> Option<(bool, Option<KeyOptions>)> {
    let reader = model
        .readers(target, &Default::default())
        .into_iter()
        .next()?;
    let scope = model.final_scope(&reader.claims);
    let mut session = Session::new(model.hiera, &scope);
    let value = session.lookup(key, None).ok()??.value;
    let options = session.options_for(key).ok()?;
    (value != Value::Null).then_some((matches!(value, Value::Sensitive(_)), options))
}

fn describe(
    model: &Model,
    key: &str,
    parameter: &Written<&Parameter>,
    target: &Target,
    conversion: Option<KeyOptions>,
) -> Finding {
    let at = |message| {
        Finding::new(
            &model.manifests.files[parameter.file],
            parameter.item.span,
            message,
        )
        .key(key)
    };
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
        .note(format!("{} sets it", target.name))
        .help(format!(
            "under `lookup_options`, add `{key}: {{convert_to: Sensitive}}`"
        )),
    }
}
