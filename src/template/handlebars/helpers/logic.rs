//! Helpers that compare and decide.

use std::cmp::Ordering;

use super::Takes::{Any, Text};
use super::runtime::is_truthy;
use super::{Helper, Outcome, text_of};
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("fail", &[Text], |a| Err(text_of(&a[0]).to_owned())),
    Helper::new("not", &[Any], |a| Ok((!is_truthy(&a[0])).into())),
    Helper::new("eq", &[Any, Any], |a| Ok(equal(&a[0], &a[1]).into())),
    Helper::new("ne", &[Any, Any], |a| Ok((!equal(&a[0], &a[1])).into())),
    Helper::new("lt", &[Any, Any], |a| Ok(compare(&a[0], &a[1])?.is_lt().into())),
    Helper::new("le", &[Any, Any], |a| Ok(compare(&a[0], &a[1])?.is_le().into())),
    Helper::new("gt", &[Any, Any], |a| Ok(compare(&a[0], &a[1])?.is_gt().into())),
    Helper::new("ge", &[Any, Any], |a| Ok(compare(&a[0], &a[1])?.is_ge().into())),
    Helper::new("type_of", &[Any], |a| Ok(a[0].type_name().trim_start_matches("a ").into())),
    Helper::new("semver", &[Text, Text], |a| semver(text_of(&a[0]), text_of(&a[1]))),
];

pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => left == right || compare(left, right) == Ok(Ordering::Equal),
    }
}

pub fn compare(left: &Value, right: &Value) -> Result<Ordering, String> {
    // Ruby compares an integer with a float exactly, even where the float type cannot hold the integer.
    let exactly = |a: i128, b: f64| (a as f64).partial_cmp(&b).map(|order| order.then(a.cmp(&(b as i128))));
    let order = match (left, right) {
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Int(a), Value::Float(b)) => exactly(*a, *b),
        (Value::Float(a), Value::Int(b)) => exactly(*b, *a).map(Ordering::reverse),
        _ => None,
    };
    order.ok_or_else(|| format!("cannot compare {} with {}", left.type_name(), right.type_name()))
}

/// The numbers of a version such as `v1.34.3-rc.1`, whose suffix is ignored.
fn version(text: &str) -> Option<Vec<u32>> {
    let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+']).next()?.split('.');
    let number = |digits: &str| digits.parse().ok().filter(|_| digits.len() <= 9);
    numbers.map(number).collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() <= 3)
}

/// Each bound is compared only as far as it goes, so 1.34.3 is within `<=1.34`.
fn semver(subject: &str, range: &str) -> Outcome {
    let mut subject = version(subject).ok_or("'semver' needs a version such as 1.34.3")?;
    subject.resize(3, 0);
    let holds = |bound: &str| {
        let (operator, bound) = bound.split_at(bound.find(|c| !"<>=!".contains(c))?);
        let bound = version(bound)?;
        let order = subject[..bound.len()].cmp(&bound);
        match operator {
            "" | "=" => Some(order.is_eq()),
            "!=" => Some(order.is_ne()),
            "<" => Some(order.is_lt()),
            "<=" => Some(order.is_le()),
            ">" => Some(order.is_gt()),
            ">=" => Some(order.is_ge()),
            _ => None,
        }
    };
    let range = range.replace("< ", "<").replace("> ", ">").replace("= ", "=");
    let alternatives = range.split("||").map(|alternative| {
        let bounds: Vec<_> =
            alternative.split([' ', ',']).filter(|bound| !bound.is_empty()).map(holds).collect::<Option<_>>()?;
        (!bounds.is_empty()).then(|| !bounds.contains(&false))
    });
    let alternatives: Option<Vec<_>> = alternatives.collect();
    Ok(alternatives.ok_or("'semver' needs a range such as '>=1.30 <1.35'")?.contains(&true).into())
}
