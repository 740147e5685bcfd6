//! The functions whose result is not worked out: it is unknown, and made from the arguments.
//!
//! Of `to_yaml($settings)` we know that it holds every secret of `$settings`, and of
//! `sha256($password)` that it is derived from one.

use super::{Call, ruby_function, yield_to};
use crate::compile::builtin::is_listed;
use crate::compile::catalog::{Cause, Extent};
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression;
use crate::compile::origin::{Facts, Origin};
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
const CUTTING: &str = "basename bool2str chop dirname extname file generate regexpescape \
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
/// The functions of well-known modules that hash or encode all of their arguments.
const HASHING: &str = "apache::apache_pw_hash apache::pw_hash apache_pw_hash ht_crypt ht_md5 ht_sha1 \
    mongodb_password mysql::password mysql_password node_encrypt openldap_password \
    postgresql::postgresql_escape postgresql::postgresql_password postgresql_escape \
    postgresql_password";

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
        "sprintf" if !inputs.first().is_some_and(uses_all_arguments) => {
            doubtful(cx, call, Value::unknown_text(origin.doubted()))
        }
        "regsubst"
            if let [text, others @ ..] = call.arguments
                && text.as_text().is_some() =>
        {
            let spares = others.first().is_some_and(matches_only_marks);
            substituted(text, others, spares)
        }
        _ if is_listed(HASHING, name) => Value::unknown(Shape::Any, origin.derived()),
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
        _ => return ruby_function::call(cx, call, inputs),
    })
}

/// Whether a format of `sprintf` is known, and picks no argument by its name or number.
fn uses_all_arguments(format: &Value) -> bool {
    let picks = |rest: &str| {
        rest.trim_start_matches(|c: char| !c.is_alphabetic() && !"<{$".contains(c))
            .starts_with(['<', '{', '$'])
    };
    format
        .as_str()
        .is_some_and(|it| !it.split('%').skip(1).any(picks))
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
    let patterns = patterns.flattened().into_iter();
    crate::compile::logic::any(patterns.map(|it| cx.code.pattern(it.as_str()?).is_match(text)))
}

/// Text in which matches of a pattern are replaced. It keeps its secrets if the pattern `spares`
/// them, and holds those of the other arguments only if something matches.
pub(super) fn substituted(text: &Value, others: &[Value], spares: bool) -> Value {
    let mut origin = Origin::of([text]);
    if !spares {
        origin = origin.doubted();
    }
    origin.add(&Origin::of(others).doubted());
    Value::unknown_text(origin)
}

/// Whether a regular expression, such as `['"]`, can match only marks and white space.
pub(super) fn matches_only_marks(pattern: &Value) -> bool {
    let source = match pattern.kind() {
        Kind::Regex(pattern) => pattern.source(),
        Kind::String(source) => source,
        _ => return false,
    };
    let escapes = [r"\\", r"\.", r"\n", r"\r", r"\s", r"\t"];
    let rest = escapes
        .iter()
        .fold(source.to_owned(), |rest, it| rest.replace(it, ""));
    !rest.contains("[^") && !rest.contains(|c: char| c.is_alphanumeric() || ".-".contains(c))
}
