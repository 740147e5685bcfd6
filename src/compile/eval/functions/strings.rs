//! The functions of Puppet and stdlib on text and numbers. Each gives None where it can't tell.
//!
//! `regsubst('web12', '\d+$', '')` is `web`. `sprintf('%s:%s', $user, $password)` is text with a
//! hole for the secret.

use std::cmp::Ordering;

use super::{Call, converted};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{access, operators};
use crate::compile::pattern::Pattern;
use crate::compile::value::{Kind, Value};
use crate::compile::{limits, logic, text};

pub(super) fn call(cx: &Compiler, call: Call) -> Option<Value> {
    let pattern = |value: &Value| match value.kind() {
        Kind::Regex(pattern) => Some(pattern.clone()),
        Kind::String(source) => Some(cx.code.pattern(source)),
        _ => None,
    };
    Some(match (call.name, call.arguments) {
        (name, [value]) if let Some(change) = text_change(name) => {
            each_string(value, &|it| Some(change(it).into()))?
        }
        ("split", [value, separator]) => {
            let separator = pattern(separator).filter(|it| !it.has_groups())?;
            Value::array(
                separator
                    .split(value.as_str().filter(|it| it.len() < limits::PIECES)?)?
                    .into_iter()
                    .map(Value::from),
            )
        }
        ("match", [value, wanted]) => {
            let wanted = pattern(wanted)?;
            each_string(value, &|it| {
                Some(operators::groups(&wanted, it)?.unwrap_or_default())
            })?
        }
        ("regsubst", [value, wanted, with, flags @ ..]) => {
            let flags = flags.first().map_or(Some(""), Value::as_str)?;
            let wanted = with_flags(cx, &pattern(wanted)?, flags);
            each_string(value, &|it| {
                Some(
                    wanted
                        .substitute(it, with.as_str()?, flags.contains('G'))?
                        .into(),
                )
            })?
        }
        ("grep" | "reject", [list, wanted]) if matches!(list.kind(), Kind::Array(_)) => {
            let (wanted, mut kept) = (pattern(wanted)?, Vec::new());
            for item in list.flattened() {
                if wanted.is_match(item.as_str()?)? == (call.name == "grep") {
                    kept.push(item);
                }
            }
            Value::array(kept)
        }
        ("sprintf", [format, arguments @ ..]) => {
            let parts = formatted(format.as_str()?, arguments)?;
            text::concatenated(&parts, &|| cx.place(call.span))
        }
        // Only a template's text is worth having, since it may be rendered.
        ("file", [name]) => {
            let is_template = |name: &&str| name.ends_with(".epp") || name.ends_with(".erb");
            let place = cx
                .code
                .module_file(name.as_str().filter(is_template)?, "files")?;
            let written = str::from_utf8(place.file.source().bytes()).ok();
            written
                .filter(|_| place.file.unreadable().is_none())?
                .into()
        }
        ("start_with" | "end_with", [value, ends]) => {
            let text = value.as_str()?;
            let has = |end: &Value| {
                Some(if call.name == "start_with" {
                    text.starts_with(end.as_str()?)
                } else {
                    text.ends_with(end.as_str()?)
                })
            };
            logic::any(ends.flattened().iter().map(has))?.into()
        }
        ("versioncmp", [left, right]) => {
            (compare_versions(left.as_str()?, right.as_str()?) as i64).into()
        }
        ("str2bool" | "any2bool", [value]) => truth_of(value, call.name == "any2bool")?.into(),
        ("bool2str", [truth, names @ ..]) => match (truth.kind(), names) {
            (Kind::Bool(truth), []) => truth.to_string().into(),
            (Kind::Bool(truth), [yes, no]) => if *truth { yes } else { no }.clone(),
            _ => return None,
        },
        ("bool2num", [value]) => i64::from(truth_of(value, false)?).into(),
        ("abs", [value]) if let Kind::Integer(number) = value.kind() => {
            number.checked_abs()?.into()
        }
        ("floor" | "ceiling" | "round", [value]) if value.is_known() => {
            let round = match call.name {
                "floor" => f64::floor,
                "ceiling" => f64::ceil,
                _ => f64::round,
            };
            converted(
                &Value::new(Kind::Float(round(logic::number(value)?))),
                "Integer",
            )?
        }
        ("min" | "max", values) => {
            let values = Vec::from_iter(values.iter().flat_map(Value::flattened));
            values
                .iter()
                .try_for_each(|it| logic::number(it).map(drop))?;
            let order = |a: &Value, b: &Value| logic::order(a, b).unwrap_or(Ordering::Equal);
            if call.name == "min" {
                values.into_iter().min_by(order)?
            } else {
                values.into_iter().max_by(order)?
            }
        }
        _ => return None,
    })
}

fn text_change(name: &str) -> Option<fn(&str) -> String> {
    Some(match name {
        "downcase" => str::to_lowercase,
        "upcase" => str::to_uppercase,
        "capitalize" => |text| {
            let mut characters = text.chars();
            String::from_iter(characters.next().into_iter().flat_map(char::to_uppercase))
                + &characters.as_str().to_lowercase()
        },
        "strip" => |text| text.trim_ascii().into(),
        "lstrip" => |text| text.trim_ascii_start().into(),
        "rstrip" => |text| text.trim_ascii_end().into(),
        "chomp" => |text| {
            let line = text.strip_suffix('\n').unwrap_or(text);
            line.strip_suffix('\r').unwrap_or(line).into()
        },
        "basename" => |path| {
            path.trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .into()
        },
        "dirname" => |path| match path.trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) if !folder.is_empty() => folder.into(),
            _ if path.starts_with('/') => "/".into(),
            _ => ".".into(),
        },
        _ => return None,
    })
}

/// Changes a string, or each string of an array.
fn each_string(value: &Value, change: &dyn Fn(&str) -> Option<Value>) -> Option<Value> {
    let changed = match value.kind() {
        Kind::String(text) => change(text)?,
        Kind::Array(items) => Value::array(
            items
                .iter()
                .map(|it| each_string(it, change))
                .collect::<Option<Vec<_>>>()?,
        ),
        _ => return None,
    };
    Some(changed.with_facts(&value.origin.facts, crate::compile::Say::Part))
}

fn with_flags(cx: &Compiler, pattern: &Pattern, flags: &str) -> Pattern {
    let inline = [('I', 'i'), ('M', 's'), ('E', 'x')]
        .into_iter()
        .filter(|(flag, _)| flags.contains(*flag));
    match String::from_iter(inline.map(|(_, inline)| inline)) {
        inline if inline.is_empty() => pattern.clone(),
        inline => cx.code.pattern(&format!("(?{inline}){}", pattern.source())),
    }
}

/// The parts of `sprintf`'s result, for `%s` and `%d` with a width, `%<name>s` and `%{name}`.
fn formatted(mut format: &str, arguments: &[Value]) -> Option<Vec<Value>> {
    let named = |name: &str| match arguments {
        [hash] if matches!(hash.kind(), Kind::Hash(_)) => Some(access::element(hash, &name.into())),
        _ => None,
    };
    let (mut parts, mut arguments) = (Vec::new(), arguments.iter());
    while let Some((before, rest)) = format.split_once('%') {
        parts.push(Value::from(before));
        if let Some((name, after)) = rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
            parts.push(named(name).filter(|it| it.as_text().is_some())?);
            format = after;
            continue;
        }
        let (name, rest) = match rest.strip_prefix('<').and_then(|it| it.split_once('>')) {
            Some((name, rest)) => (Some(name), rest),
            None => (None, rest),
        };
        let (flags, rest) =
            rest.split_at_checked(rest.find(|c: char| !c.is_ascii_digit() && c != '-')?)?;
        let (letter, rest) = rest.split_at_checked(1)?;
        format = rest;
        if letter == "%" {
            parts.push("%".into());
            continue;
        }
        let value = &match name {
            Some(name) => named(name)?,
            None => arguments.next()?.clone(),
        };
        let value = match (letter, value.kind()) {
            (_, Kind::Array(_) | Kind::Hash(_)) => return None,
            ("s", _) | ("d" | "i", Kind::Integer(_)) => value.clone(),
            ("d" | "i", Kind::String(_)) => converted(value, "Integer")?,
            _ => return None,
        };
        parts.push(if flags.is_empty() {
            value
        } else {
            padded(&value, flags, letter != "s")?.into()
        });
    }
    parts.push(format.into());
    Some(parts)
}

fn padded(value: &Value, flags: &str, is_number: bool) -> Option<String> {
    let width = flags
        .trim_start_matches('-')
        .parse::<u8>()
        .ok()
        .filter(|_| value.is_known())?;
    let (text, width) = (text::written(value), usize::from(width));
    match flags.chars().next() {
        Some('-') => Some(format!("{text:<width$}")),
        Some('0') if is_number => (!text.starts_with('-')).then(|| format!("{text:0>width$}")),
        _ => Some(format!("{text:>width$}")),
    }
}

fn truth_of(value: &Value, takes_anything: bool) -> Option<bool> {
    match value.kind() {
        Kind::Bool(truth) => Some(*truth),
        Kind::Undef if takes_anything => Some(false),
        Kind::String(text) => match text.to_lowercase().as_str() {
            "1" | "t" | "y" | "true" | "yes" => Some(true),
            "" | "0" | "f" | "n" | "false" | "no" | "undef" | "undefined" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// Runs of digits compare as numbers, unless one has a leading zero. `-` sorts before `.`.
fn compare_versions(left: &str, right: &str) -> Ordering {
    fn parts(version: &str) -> impl Iterator<Item = &[u8]> {
        let joins = |a: &u8, b: &u8| {
            a.is_ascii_digit() == b.is_ascii_digit() && !b"-.".contains(a) && !b"-.".contains(b)
        };
        version.as_bytes().chunk_by(joins)
    }
    let Some((a, b)) = parts(left).zip(parts(right)).find(|(a, b)| a != b) else {
        return left.cmp(right);
    };
    let rank = |part: &[u8]| match part {
        b"-" => 0,
        b"." => 1,
        _ => 2,
    };
    let is_number = |part: &[u8]| {
        part.first()
            .is_some_and(|digit| (b'1'..=b'9').contains(digit))
    };
    rank(a)
        .cmp(&rank(b))
        .then_with(|| match is_number(a) && is_number(b) {
            true => (a.len(), a).cmp(&(b.len(), b)),
            false => a.to_ascii_uppercase().cmp(&b.to_ascii_uppercase()),
        })
}
