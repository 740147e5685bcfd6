//! The functions whose result is not worked out: it is unknown, and made from the arguments.
//!
//! Of `to_yaml($settings)` we know that it holds every secret of `$settings`, and of
//! `sha256($password)` that it is derived from one. `site::choose($a, $b)` possibly holds either,
//! and also whatever its Ruby source reads or looks up.

use super::{Call, select, yield_to};
use crate::compile::builtin::is_listed;
use crate::compile::catalog::{Cause, Extent};
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{expression, lookup};
use crate::compile::origin::{Facts, Origin};
use crate::compile::ruby::Mentions;
use crate::compile::text;
use crate::compile::value::{Kind, Shape, Value};

/// Text that holds the text of the arguments, with the redaction for any that is Sensitive.
const WRITING: &str = "batch_escape chomp join lstrip powershell_escape rstrip shell_escape \
    shell_join shellquote sprintf strip to_python to_ruby to_toml";
/// The same, but some versions of stdlib unwrap a Sensitive and make the result one.
const SERIALISING: &str = "to_json to_json_pretty to_yaml";
/// Text computed from all of the arguments.
const ENCODING: &str = "base64 camelcase capitalize crc32 digest downcase fqdn_rand_string \
    fqdn_uuid md5 pw_hash seeded_rand_string sha1 sha256 str2saltedpbkdf2 str2saltedsha512 \
    swapcase upcase uriescape xml_encode";
/// Text that may hold the arguments.
const CUTTING: &str = "basename bool2str chop dirname extname file generate regexpescape regsubst \
    squeeze strftime translate type3x";
/// A collection with all the elements of the arguments.
const REARRANGING: &str = "any2array concat flatten fqdn_rotate join_keys_to_values prefix \
    reverse shuffle sort suffix union unique values";
const NUMBERS: &str = "abs bool2num ceiling compare count floor fqdn_rand length round seeded_rand \
    size time to_bytes versioncmp";
const TESTS: &str = "any2bool empty end_with has_interface_with has_ip_address has_ip_network \
    has_key member num2bool os_version_gte start_with str2bool";
/// Other functions of Puppet and stdlib that read nothing but their arguments and files.
const HARMLESS: &str = "binary_file clamp deep_merge delete delete_at delete_regex \
    delete_undef_values delete_values difference enclose_ipv6 find_file find_template \
    get_module_path grep hash index intersection keys load_module_metadata loadjson loadyaml \
    match max merge min module_directory parsehocon parsejson parsepson parseyaml range reject \
    scanf shell_split slice split step reverse_each tree_each type type_of values_at zip";
/// These need text, and fail on undef.
const NEEDING_TEXT: &str = "base64 capitalize chomp downcase join keys length lstrip match regsubst \
    rstrip size split strip upcase values versioncmp";
/// A function with one of these in its name makes its result from the one secret that it is given.
const HASHING_WORDS: [&str; 8] = [
    "passw", "hash", "crypt", "digest", "encode", "escape", "quote", "url",
];

pub(super) fn call(cx: &mut Compiler, call: Call) -> Flow {
    let (name, span) = (call.name, call.span);
    if let Some(first) = call
        .arguments
        .first()
        .filter(|it| it.is_undef() && is_listed(NEEDING_TEXT, name))
    {
        return Ok(cx.refuse(
            first,
            Cause::Other,
            format!("`{name}` is given undef"),
            span,
        ));
    }
    let mut inputs = call.arguments.to_vec();
    if let Some(lambda) = call.lambda {
        let argument = Value::unknown(Shape::Any, Origin::of(&inputs).doubted());
        let run = |cx: &mut Compiler| {
            yield_to(
                cx,
                lambda,
                vec![argument.clone(); lambda.parameters.len()],
                span,
            )
        };
        inputs.push(branch::perhaps(cx, span, &Facts::default(), run)?);
    }
    let origin = Origin::of(&inputs);
    Ok(match name {
        "assert_private" | "deprecation" => Value::default(),
        "validate_re" if let Some(fits) = fits_pattern(cx, call.arguments) => {
            match (fits, call.arguments.first()) {
                (false, Some(value)) => cx.refuse(
                    value,
                    Cause::Fail,
                    "`validate_re` refuses the value".into(),
                    span,
                ),
                _ => Value::default(),
            }
        }
        _ if name.starts_with("validate_") => {
            cx.may_fail(
                Cause::Fail,
                || format!("`{name}` may refuse the value"),
                span,
                &origin.facts,
            );
            Value::default()
        }
        _ if is_listed(WRITING, name) => {
            let shown = Vec::from_iter(
                inputs
                    .iter()
                    .map(|it| text::redacted(it, &|| cx.place(span))),
            );
            Value::unknown_text(Origin::of(&shown))
        }
        _ if is_listed(SERIALISING, name) && origin.secrets.iter().any(|it| it.is_sensitive) => {
            let secrets = origin.secrets.sure_if(|it| !it.is_sensitive);
            doubtful(
                cx,
                call,
                Value::unknown(Shape::Present, Origin { secrets, ..origin }),
            )
        }
        _ if is_listed(SERIALISING, name) => Value::unknown_text(origin),
        "fqdn_rand" | "fqdn_rand_string" | "fqdn_rotate" => {
            let fqdn = expression::variable(cx, "::fqdn");
            let origin = Origin::of(inputs.iter().chain([&fqdn]));
            match name {
                "fqdn_rand" => Value::unknown(Shape::Number, origin.derived()),
                "fqdn_rotate" => Value::unknown(Shape::Present, origin),
                _ => Value::unknown_text(origin.derived()),
            }
        }
        "regsubst" | "downcase" | "upcase"
            if call
                .arguments
                .first()
                .is_none_or(|it| it.as_text().is_none()) =>
        {
            Value::unknown(Shape::Present, origin.doubted())
        }
        // Given a Sensitive, some give one back.
        _ if is_listed(ENCODING, name) && inputs.iter().any(Value::is_sensitive) => {
            Value::unknown(Shape::Present, origin.derived())
        }
        _ if is_listed(ENCODING, name) => Value::unknown_text(origin.derived()),
        _ if is_listed(CUTTING, name) => doubtful(cx, call, Value::unknown_text(origin.doubted())),
        _ if is_listed(REARRANGING, name) => Value::unknown(Shape::Present, origin),
        _ if is_listed(NUMBERS, name) => doubtful(
            cx,
            call,
            Value::unknown(Shape::Number, origin.derived().doubted()),
        ),
        _ if is_listed(TESTS, name) || name.starts_with("is_") && !origin.secrets.is_empty() => {
            Value::unknown(Shape::Boolean, origin.derived().doubted())
        }
        _ if is_listed(HARMLESS, name) => {
            doubtful(cx, call, Value::unknown(Shape::Any, origin.doubted()))
        }
        _ => return in_ruby(cx, call, inputs),
    })
}

/// A result that leaves a secret merely possible is a gap.
fn doubtful(cx: &mut Compiler, call: Call, result: Value) -> Value {
    if result.summary().has_secrets {
        cx.gap(
            cx.place(call.span),
            Extent::Value,
            format!("what `{}` gives here is not known", call.name),
        );
    }
    result
}

fn fits_pattern(cx: &Compiler, arguments: &[Value]) -> Option<bool> {
    let [value, patterns, ..] = arguments else {
        return None;
    };
    let Some(text) = value.as_str() else {
        return (value.is_known()).then_some(false);
    };
    let patterns = expression::flattened(patterns).into_iter();
    crate::compile::logic::any(patterns.map(|it| cx.code.pattern(it.as_str()?).is_match(text)))
}

fn in_ruby(cx: &mut Compiler, call: Call, mut inputs: Vec<Value>) -> Flow {
    let (name, span) = (call.name, call.span);
    let source = cx
        .code
        .ruby_function(name)
        .or_else(|| cx.code.ruby_function(&format!("stdlib::{name}")));
    let reason = match source {
        Some(_) => format!("`{name}` is written in Ruby, and is not run"),
        None => format!("the function `{name}` is not here"),
    };
    cx.gap(cx.place(span), Extent::Value, reason);
    let given = Origin::of(&inputs);
    if source.as_ref().is_none_or(|it| it.raises) && given.facts.supply_text() {
        cx.may_fail(
            Cause::Other,
            || format!("`{name}` may refuse the value"),
            span,
            &given.facts,
        );
    }
    let mut secret = call.arguments.iter().filter(|it| it.summary().has_secrets);
    let only = secret.next().filter(|it| {
        secret.next().is_none()
            && (matches!(it.unwrapped().kind(), Kind::Partial(_))
                || name.ends_with("url") && it.secrets().len() == 1)
    });
    let is_hash = HASHING_WORDS.iter().any(|word| name.contains(word));
    let computed = only
        .filter(|_| is_hash)
        .map(|it| Origin::of([it]).derived());
    match &source {
        Some(mentions) => inputs.extend(mentioned(cx, mentions, call)?),
        None if call.name == "call" => lookup::anything_may_happen(
            cx,
            cx.place(span),
            "which function this calls is unknown".into(),
        ),
        None => {}
    }
    let mut origin = Origin::of(&inputs).doubted();
    if let Some(computed) = computed {
        // A URL holds the password itself.
        let others = origin.secrets.iter().filter(|it| {
            name.contains("url") || computed.secrets.iter().all(|own| own.secret != it.secret)
        });
        origin.secrets = others.chain(computed.secrets.iter()).cloned().collect();
    }
    Ok(Value::unknown(Shape::Any, origin))
}

/// What some Ruby may read besides its arguments. What it may declare is declared, as possible.
pub(super) fn mentioned(cx: &mut Compiler, mentions: &Mentions, call: Call) -> Flow<Vec<Value>> {
    const DECLARING: &str =
        "contain create_resources ensure_resource ensure_resources hiera_include include require";
    const READING: &str =
        "epp fact getvar hiera hiera_array hiera_hash inline_epp inline_template lookup template";
    let mut inputs = Vec::from_iter(
        mentions
            .variables
            .iter()
            .map(|name| expression::variable(cx, name)),
    );
    if mentions.reads_any_variable {
        inputs.push(select::any_variable(cx));
    }
    for (function, first) in &mentions.calls {
        let unknown = || Value::unknown(Shape::Any, Origin::of(call.arguments).doubted());
        let first = first.as_deref().map_or_else(unknown, Value::from);
        let (name, arguments) = match function.as_deref() {
            Some("include" | "contain" | "require") => ("include", vec![first]),
            Some(name @ ("create_resources" | "ensure_resources")) => {
                (name, vec![first, unknown()])
            }
            Some(name) if is_listed(DECLARING, name) => (name, vec![first, unknown(), unknown()]),
            // It may ask for any merge, and a deep one gives the most.
            Some("lookup") => (
                "lookup",
                vec![first, Value::default(), "deep".into(), Value::default()],
            ),
            Some(name) if name.starts_with("hiera") => (name, vec![first, Value::default()]),
            Some(name) if is_listed(READING, name) => (name, vec![first]),
            Some(_) => continue,
            None => ("call", vec![unknown()]),
        };
        let inner = Call {
            name,
            arguments: &arguments,
            lambda: None,
            span: call.span,
        };
        inputs.push(branch::perhaps(cx, call.span, &Facts::default(), |cx| {
            super::run(cx, inner)
        })?);
    }
    Ok(inputs)
}
