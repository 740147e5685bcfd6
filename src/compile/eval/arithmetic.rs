//! Arithmetic on known numbers. `'7' / -2` is -4, and an overflow gives None.

use crate::compile::logic;
use crate::compile::value::{Kind, Value};

/// Puppet reads a string as a number where it needs one.
fn as_number(value: &Value) -> Option<Value> {
    match value.kind() {
        Kind::Integer(_) | Kind::Float(_) => Some(value.clone()),
        Kind::String(_) => super::functions::converted(value, "Numeric"),
        _ => None,
    }
}

pub(super) fn apply(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    let (left, right) = (as_number(left)?, as_number(right)?);
    if let (&Kind::Integer(a), &Kind::Integer(b)) = (left.kind(), right.kind()) {
        // Ruby rounds a quotient down, so a remainder has the sign of the divisor.
        let remainder = || match a.checked_rem(b)? {
            rest if rest != 0 && (rest < 0) != (b < 0) => Some(rest + b),
            rest => Some(rest),
        };
        let shift = || 2_i64.checked_pow(u32::try_from(b).ok()?);
        let result = match symbol {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_sub(remainder()?)?.checked_div(b),
            "%" => remainder(),
            "<<" => a.checked_mul(shift()?),
            ">>" => a.checked_div_euclid(shift()?),
            _ => None,
        };
        return result.map(Value::from);
    }
    let (a, b) = (logic::number(&left)?, logic::number(&right)?);
    let result = match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return None,
    };
    result.is_finite().then(|| Value::new(Kind::Float(result)))
}
