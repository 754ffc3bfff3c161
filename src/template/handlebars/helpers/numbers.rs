//! Helpers that calculate. Division rounds as Ruby's does, so that a ported template keeps its numbers.

use super::Takes::{Any, Integer};
use super::logic::compare;
use super::{Helper, Outcome, integer_of};
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("add", &[Integer, Integer], |a| calculate("add", i128::checked_add, a)),
    Helper::new("sub", &[Integer, Integer], |a| calculate("sub", i128::checked_sub, a)),
    Helper::new("mul", &[Integer, Integer], |a| calculate("mul", i128::checked_mul, a)),
    Helper::new("div", &[Integer, Integer], |a| divide("div", rounded_down, a)),
    Helper::new("div_up", &[Integer, Integer], |a| divide("div_up", rounded_up, a)),
    Helper::new("mod", &[Integer, Integer], |a| divide("mod", |left, right| Some(modulo(left, right)), a)),
    Helper::new("min", &[Any, Any], |a| Ok(a[usize::from(compare(&a[0], &a[1])?.is_gt())].clone())),
    Helper::new("max", &[Any, Any], |a| Ok(a[usize::from(compare(&a[0], &a[1])?.is_lt())].clone())),
    Helper::new("int", &[Any], |a| int(&a[0])),
];

/// Gives nothing if the result is too large.
type Operation = fn(i128, i128) -> Option<i128>;

/// As many digits as always fit.
const MAX_DIGITS: usize = 38;

fn calculate(helper: &str, operation: Operation, arguments: &[Value]) -> Outcome {
    let result = operation(integer_of(&arguments[0]), integer_of(&arguments[1]));
    result.map(Value::Int).ok_or_else(|| format!("'{helper}' gives a number too large to hold"))
}

fn divide(helper: &str, operation: Operation, arguments: &[Value]) -> Outcome {
    if integer_of(&arguments[1]) == 0 {
        return Err(format!("'{helper}' cannot divide by zero"));
    }
    calculate(helper, operation, arguments)
}

/// It has the sign of `right`, where Rust's remainder has that of `left`.
fn modulo(left: i128, right: i128) -> i128 {
    let remainder = left.wrapping_rem(right);
    if remainder != 0 && (remainder < 0) != (right < 0) { remainder + right } else { remainder }
}

fn rounded_down(left: i128, right: i128) -> Option<i128> {
    let towards_zero = left.checked_div(right)?;
    Some(if modulo(left, right) == left % right { towards_zero } else { towards_zero - 1 })
}

fn rounded_up(left: i128, right: i128) -> Option<i128> {
    Some(rounded_down(left, right)? + i128::from(modulo(left, right) != 0))
}

fn int(value: &Value) -> Outcome {
    let integer = match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) if number.abs() < 1e38 => Some(*number as i128),
        Value::Text(text) if text.trim_start_matches(['-', '+']).len() <= MAX_DIGITS => text.parse().ok(),
        _ => None,
    };
    integer.map(Value::Int).ok_or_else(|| "'int' needs a number, or a string of up to 38 digits".to_owned())
}
