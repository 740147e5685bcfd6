//! The Ruby methods that templates call on Puppet's values.
//!
//! `@hosts.join(',')` is worked out. `@password.gsub("'", "''")` is unknown, and surely made from
//! the secret. `@password.frobnicate` is unknown, and possibly made from it.

use super::{Call, iterate, opaque, pure};
use crate::base::source::Span;
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::credited;
use crate::compile::eval::{access, operators};
use crate::compile::origin::Origin;
use crate::compile::ruby::{Ruby, Send};
use crate::compile::types::{self, Meaning, Type};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{builtin, logic, text};

/// These are the Puppet functions of the same name.
const AS_IN_PUPPET: &str =
    "capitalize chomp downcase flatten keys length lstrip rstrip size strip upcase values";
/// The result holds all the text of the receiver and the arguments, or nearly.
const KEEPING: &str = "+ chomp dump escape generate inspect join ljust lstrip pretty_generate \
    rjust rstrip shellescape strip to_json to_yaml";
const SERIALISING: &str = "dump generate pretty_generate to_json to_yaml";
const DERIVING: &str = "base64digest crypt downcase encode64 encode_www_form_component hexdigest \
    pack strict_encode64 upcase url_encode";

pub(super) fn call(
    cx: &mut Compiler,
    receiver: &Value,
    send: &Send,
    arguments: &[Value],
    span: Span,
) -> Value {
    let method = send.method.as_str();
    let inputs = Vec::from_iter([receiver].into_iter().chain(arguments).cloned());
    if let Some(test) = test(receiver, send, arguments) {
        return logic::outcome(test, &Vec::from_iter(&inputs));
    }
    let function = |name, arguments: &[Value]| {
        pure(
            cx,
            Call {
                name,
                arguments,
                lambda: None,
                span,
            },
        )
    };
    let known = match (method, receiver.kind(), arguments) {
        ("unwrap", ..) => Some(receiver.unwrapped()),
        ("to_s", _, []) => Some(to_s(cx, receiver, span)),
        ("dup" | "clone" | "freeze", ..)
        | ("to_a" | "Array", Kind::Array(_), _)
        | ("to_h" | "to_hash", Kind::Hash(_), _) => Some(receiver.clone()),
        ("to_a" | "Array", Kind::Hash(_), _) => access::elements(receiver).map(Value::array),
        ("to_a" | "Array", Kind::Undef, _) => Some(Value::array([])),
        ("Array", ..) if !receiver.is_open() => Some(Value::array([receiver.clone()])),
        ("[]" | "fetch", Kind::Hash(_) | Kind::Array(_) | Kind::Unknown(..), [key]) => {
            Some(access::element(receiver, key))
        }
        ("fetch", Kind::Hash(entries), [key, default])
            if entries.keys_are_known() && key.is_known() =>
        {
            let found = access::element(receiver, key);
            Some(match entries.contains_key(key) {
                true => found,
                false => credited(default.clone(), &found),
            })
        }
        ("dig", _, keys) => Some(
            keys.iter()
                .fold(receiver.clone(), |value, key| access::element(&value, key)),
        ),
        ("first", Kind::Array(_), []) => Some(access::element(receiver, &0.into())),
        ("last", Kind::Array(_), []) => Some(access::element(receiver, &(-1).into())),
        ("sort", Kind::Array(_) | Kind::Hash(_), []) => {
            function("sort", &inputs).or_else(|| Some(in_some_order(receiver)))
        }
        ("uniq", Kind::Array(_), []) => function("unique", &inputs),
        ("compact", _, []) => function("delete_undef_values", &inputs),
        ("join", Kind::Array(_), _) => function("join", &inputs),
        ("*", Kind::Array(_), [separator]) if separator.as_text().is_some() => {
            function("join", &inputs)
        }
        ("%", Kind::String(_), [values]) if !values.is_open() => {
            let values = match values.kind() {
                Kind::Array(_) => access::elements(values),
                _ => Some(vec![values.clone()]),
            };
            values.and_then(|it| function("sprintf", &[vec![receiver.clone()], it].concat()))
        }
        ("values_at", Kind::Hash(_), keys) => Some(Value::array(
            keys.iter().map(|key| access::element(receiver, key)),
        )),
        ("split", Kind::String(_), [separator]) => match separator.kind() {
            Kind::String(literal) if &**literal != " " => {
                function("split", &[receiver.clone(), regex::escape(literal).into()])
            }
            Kind::Regex(_) => function("split", &inputs),
            _ => None,
        },
        ("gsub" | "sub", Kind::String(_), [pattern, with]) => {
            let pattern = pattern
                .as_str()
                .map_or_else(|| pattern.clone(), |it| regex::escape(it).into());
            function(
                "regsubst",
                &[
                    receiver.clone(),
                    pattern,
                    with.clone(),
                    if method == "gsub" { "G" } else { "" }.into(),
                ],
            )
        }
        ("+", Kind::String(_) | Kind::Partial(_), [other]) if other.as_text().is_some() => {
            Some(text::concatenated(&inputs, &|| cx.place(span)))
        }
        ("+" | "-", Kind::Integer(_) | Kind::Array(_), [other])
        | ("merge", Kind::Hash(_), [other]) => Some(operators::combine(
            if method == "-" { "-" } else { "+" },
            receiver,
            other,
        )),
        (_, _, []) if builtin::is_listed(AS_IN_PUPPET, method) => function(method, &inputs),
        _ => None,
    };
    known.unwrap_or_else(|| {
        if let ("gsub" | "sub", [pattern, ..]) = (method, arguments) {
            let spares = pattern.as_str().is_some() || opaque::matches_only_marks(pattern);
            return opaque::substituted(receiver, arguments, spares);
        }
        let shown = Vec::from_iter(
            inputs
                .iter()
                .map(|it| text::redacted(it, &|| cx.place(span))),
        );
        match (
            builtin::is_listed(KEEPING, method),
            builtin::is_listed(DERIVING, method),
        ) {
            // Some serialisers write what is inside a Sensitive.
            (true, _) if builtin::is_listed(SERIALISING, method) => {
                let origin = Origin::of(&inputs);
                let secrets = origin.secrets.sure_if(|it| !it.is_sensitive);
                Value::unknown_text(Origin { secrets, ..origin })
            }
            (true, _) => Value::unknown(Shape::Present, Origin::of(&shown)),
            (_, true) => Value::unknown_text(Origin::of(&shown).derived()),
            _ if matches!(method, "length" | "size" | "count") => {
                Value::unknown(Shape::Number, Origin::of(&inputs).derived().doubted())
            }
            _ => Value::unknown(Shape::Any, Origin::of(&inputs).doubted()),
        }
    })
}

/// What an array or a string is after `<<`.
pub(super) fn appended(cx: &Compiler, whole: &Value, added: &Value, span: Span) -> Value {
    match whole.kind() {
        Kind::Array(_) => operators::combine("<<", whole, added),
        Kind::String(_) | Kind::Partial(_) if added.as_text().is_some() => {
            text::concatenated([whole, added], &|| cx.place(span))
        }
        _ => Value::unknown(Shape::Present, Origin::of([whole, added])),
    }
}

/// The answer of a method that gives true or false. None for any other method.
fn test(receiver: &Value, send: &Send, arguments: &[Value]) -> Option<Option<bool>> {
    let name = match send.arguments.as_slice() {
        [Ruby::Name(name)] => name.as_str(),
        _ => "",
    };
    let is_a = |name: &str| types::is_instance(receiver, &Type::value(name, Meaning::Data, []));
    Some(match (send.method.as_str(), arguments) {
        ("!", _) => logic::not(receiver.truth()),
        ("nil?", _) => logic::is_undef(receiver),
        ("defined?", _) => logic::is_undef(receiver).filter(|it| !it).map(|_| true),
        ("empty?", _) => logic::is_empty(receiver),
        ("respond_to?", _) if name == "unwrap" => is_a("Sensitive"),
        ("is_a?" | "kind_of?" | "instance_of?" | "===", _) if Type::is_data_type(name) => {
            is_a(name)
        }
        // Puppet no longer hands templates the symbol `:undef`.
        ("==" | "===", _) if name == "undef" => Some(false),
        ("!=", _) if name == "undef" => Some(true),
        ("=~" | "===", [other]) if let Kind::Regex(pattern) = other.kind() => {
            operators::match_regex(receiver, pattern).0
        }
        ("==" | "===" | "eql?", [other]) => logic::identical(receiver, other),
        ("!=", [other]) => logic::not(logic::identical(receiver, other)),
        ("include?" | "key?" | "has_key?" | "member?", [item]) => {
            match (receiver.kind(), item.as_str()) {
                (Kind::Array(items), _) => {
                    logic::any(items.iter().map(|it| logic::identical(it, item)))
                }
                (Kind::Hash(entries), _) => {
                    logic::any(entries.keys().map(|it| logic::identical(it, item)))
                }
                (Kind::String(text), Some(part)) => Some(text.contains(part)),
                _ => None,
            }
        }
        (symbol @ ("<" | "<=" | ">" | ">="), [other]) => logic::number(receiver)
            .zip(logic::number(other))
            .map(|(a, b)| {
                a == b && symbol.ends_with('=')
                    || if symbol.starts_with('<') {
                        a < b
                    } else {
                        a > b
                    }
            }),
        (method, _) if method.ends_with('?') || matches!(method, "=~" | "!~") => None,
        _ => return None,
    })
}

/// Ruby's `to_s`, which gives the redaction text for a Sensitive.
pub(super) fn to_s(cx: &Compiler, value: &Value, span: Span) -> Value {
    let place = || cx.place(span);
    match value.kind() {
        Kind::Array(_) | Kind::Hash(_) => {
            Value::unknown_text(Origin::of([&text::redacted(value, &place)]))
        }
        _ => text::concatenated([value], &place),
    }
}

/// The elements of a collection that is sorted by what we can't tell.
pub(super) fn in_some_order(collection: &Value) -> Value {
    let mut turns = iterate::turns(collection);
    if turns
        .iter()
        .all(|turn| turn.is_entry && turn.key.as_str().is_some())
    {
        turns.sort_by(|a, b| a.key.as_str().cmp(&b.key.as_str()));
        return Value::array(turns.iter().map(iterate::Turn::whole));
    }
    Value::unknown(Shape::Array, Origin::of([collection]))
}
