//! The type that Ruby's YAML library gives a scalar: `no`, `0644` and `1:30` are not strings.

use super::Style;
use crate::base::lenient_base64;
use crate::base::value::Value;

/// Fails with a description of what Puppet's safe loading forbids.
pub(super) fn resolve(text: &str, style: Style, tag: Option<&str>) -> Result<Value, &'static str> {
    match tag {
        None if style != Style::Plain => Ok(text.into()),
        Some("tag:yaml.org,2002:str" | "!str" | "!ruby/string") => Ok(text.into()),
        Some("tag:yaml.org,2002:binary" | "!binary") => Ok(Value::from_bytes(
            lenient_base64::decode(text.bytes()).into(),
        )),
        Some("tag:yaml.org,2002:float" | "!float") => match plain(text)? {
            Value::Integer(whole) => Ok(Value::Float(whole as f64)),
            float @ Value::Float(_) => Ok(float),
            _ if is_rust_float(text) => text.parse().map(Value::Float).or(Err(BAD_NUMBER)),
            _ => Err(BAD_NUMBER),
        },
        Some(tag) if tag.starts_with("!ruby/sym") => Ok(Value::Symbol(text.into())),
        Some(
            "!ruby/regexp"
            | "!ruby/range"
            | "!ruby/class"
            | "!ruby/module"
            | "!ruby/object:BigDecimal"
            | "!ruby/object:DateTime"
            | "!ruby/object:Complex"
            | "!ruby/object:Rational",
        ) => Err(RUBY_OBJECT),
        _ => plain(text),
    }
}

pub(super) const RUBY_OBJECT: &str = "a tag that names a Ruby class";
const BAD_NUMBER: &str = "a malformed number; put it in quotes";
const DATE: &str = "an unquoted date or time; put it in quotes";

/// Whether an untagged plain scalar is a string on sight, which nearly all are.
pub(super) fn is_surely_text(text: &str) -> bool {
    text.len() > 5 && text.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Rust would also parse `inf` and `nan`, which Ruby does not.
fn is_rust_float(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit())
}

fn plain(text: &str) -> Result<Value, &'static str> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    Ok(if is_surely_text(text) || text.contains('\n') {
        text.into()
    } else if is(&["", "~", "null"]) {
        Value::Null
    } else if is(&["yes", "true", "on"]) {
        Value::Bool(true)
    } else if is(&["no", "false", "off"]) {
        Value::Bool(false)
    } else if is(&[".inf", "+.inf"]) {
        Value::Float(f64::INFINITY)
    } else if is(&["-.inf"]) {
        Value::Float(f64::NEG_INFINITY)
    } else if is(&[".nan"]) {
        Value::Float(f64::NAN)
    } else if let Some(name) = text.strip_prefix(':').filter(|name| !name.is_empty()) {
        Value::Symbol(symbol_name(name).into())
    } else if is_date(text) || is_time(text) {
        return Err(DATE);
    } else {
        number(text)?.unwrap_or_else(|| text.into())
    })
}

fn symbol_name(name: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|quote| {
        let (inner, _) = name.strip_prefix(quote)?.rsplit_once(quote)?;
        Some(inner.strip_prefix(':').unwrap_or(inner))
    });
    quoted.unwrap_or(name)
}

/// Takes from `min` to `max` leading digits, and returns their value and the rest.
fn digits(text: &str, min: usize, max: usize) -> Option<(u32, &str)> {
    let count = text
        .bytes()
        .take(max)
        .take_while(u8::is_ascii_digit)
        .count();
    let (taken, rest) = text.split_at(count);
    Some((taken.parse().ok().filter(|_| count >= min)?, rest))
}

/// The month, the day and the text after a leading date.
fn date(text: &str) -> Option<(u32, u32, &str)> {
    let (_, rest) = digits(text, 4, 4)?;
    let (month, rest) = digits(rest.strip_prefix('-')?, 1, 2)?;
    let (day, rest) = digits(rest.strip_prefix('-')?, 1, 2)?;
    Some((month, day, rest))
}

fn is_date(text: &str) -> bool {
    matches!(date(text), Some((..=12, ..=31, "")))
}

fn is_time(text: &str) -> bool {
    let zone = || {
        let (_, _, rest) = date(text.strip_prefix('-').unwrap_or(text))?;
        let rest = match rest.strip_prefix(['T', 't']) {
            Some(rest) => rest,
            None => rest.strip_prefix([' ', '\t'])?.trim_start(),
        };
        let (_, rest) = digits(rest, 1, 2)?;
        let (_, rest) = digits(rest.strip_prefix(':')?, 2, 2)?;
        let (_, rest) = digits(rest.strip_prefix(':')?, 2, 2)?;
        Some(match rest.strip_prefix('.') {
            Some(fraction) => fraction.trim_start_matches(|c: char| c.is_ascii_digit()),
            None => rest,
        })
    };
    zone().is_some_and(|zone| zone.is_empty() || is_zone(zone.trim_start()))
}

fn is_zone(zone: &str) -> bool {
    let Some(offset) = zone.strip_prefix(['+', '-']) else {
        return zone == "Z";
    };
    let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    match offset.split_once(':') {
        Some((hours, minutes)) => {
            matches!((hours.len(), minutes.len()), (1 | 2, 0 | 2))
                && all_digits(hours)
                && all_digits(minutes)
        }
        None => matches!(offset.len(), 1..=4) && all_digits(offset),
    }
}

fn number(text: &str) -> Result<Option<Value>, &'static str> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let negative = text.starts_with('-');
    if unsigned.contains(':') {
        Ok(sexagesimal(unsigned, negative))
    } else if unsigned.contains('.') {
        float(unsigned, negative)
    } else {
        integer(unsigned, negative)
    }
}

fn made_of(text: &str, radix: u32, separators: &str) -> bool {
    text.chars()
        .all(|c| c.is_digit(radix) || separators.contains(c))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn without_separators(text: &str) -> String {
    text.replace(['_', ','], "")
}

/// An integer too large for us stays text, so that no digit is lost.
fn integer(text: &str, negative: bool) -> Result<Option<Value>, &'static str> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'b', _, ..] => (2, &text[2..]),
        [b'0', b'x', _, ..] => (16, &text[2..]),
        [b'0', ..] => (8, text),
        _ if text.split(['_', ',']).any(str::is_empty) => return Ok(None),
        _ => (10, text),
    };
    if !made_of(body, radix, "_,") {
        return Ok(None);
    }
    let body = without_separators(body);
    if body.is_empty() {
        return Err(BAD_NUMBER);
    }
    let size = i128::from_str_radix(&body, radix).ok();
    Ok(size.map(|size| Value::Integer(if negative { -size } else { size })))
}

fn float(text: &str, negative: bool) -> Result<Option<Value>, &'static str> {
    let (whole, rest) = text.split_once('.').unwrap_or_default();
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let power = exponent.strip_prefix(['+', '-']).unwrap_or_default();
    let well_formed = (whole.is_empty() || starts_with_digit(whole) && made_of(whole, 10, "_,"))
        && made_of(fraction, 10, "")
        && starts_with_digit(power)
        && made_of(power, 10, "");
    if !well_formed || text == "." {
        return Ok(None);
    }
    let size: f64 = format!("{}.{fraction}e{exponent}", without_separators(whole))
        .parse()
        .or(Err(BAD_NUMBER))?;
    Ok(Some(Value::Float(if negative { -size } else { size })))
}

/// Ruby reads `1:30` as an hour and a half, and gives the sign to the hours alone.
fn sexagesimal(text: &str, negative: bool) -> Option<Value> {
    let (whole, fraction) = match text.split_once('.') {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (text, None),
    };
    // Ruby's `to_i` and `to_f` stop at a doubled underscore.
    let leading = |part: &str| without_separators(part.split("__").next().unwrap_or_default());
    let (hours, rest) = whole.split_once(':')?;
    if !starts_with_digit(hours) || !made_of(hours, 10, "_") {
        return None;
    }
    let hours = i128::from(leading(hours).parse::<i64>().ok()?);
    let mut total = if negative { -hours } else { hours } * 3600;
    let mut units = [60, 1].into_iter();
    let mut unit = 0;
    for part in rest.split(':') {
        let (count @ ..60, "") = digits(part, 1, 2)? else {
            return None;
        };
        unit = units.next()?;
        total += i128::from(count * unit);
    }
    let Some(fraction) = fraction else {
        return Some(Value::Integer(total));
    };
    let kept = leading(if fraction.starts_with('_') {
        ""
    } else {
        fraction
    });
    let part: f64 = format!("0.{kept}").parse().ok()?;
    made_of(fraction, 10, "_").then(|| Value::Float(total as f64 + part * f64::from(unit)))
}
