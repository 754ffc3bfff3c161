//! Helpers that build, read and merge lists and maps.

use std::collections::HashSet;
use std::sync::Arc;

use super::Takes::{Any, List, Map, Text};
use super::runtime::{is_filled, is_truthy, wrong_type};
use super::{Helper, Outcome, entries_of, items_of, logic, size, text_of};
use crate::yaml::Value;

pub const HELPERS: &[Helper] = &[
    Helper::new("list", &[Any], |a| Ok(Value::list(a.iter().cloned()))).repeating(),
    Helper::new("dict", &[Text, Any], |a| Ok(Value::map(a.chunks(2).map(|pair| (text_of(&pair[0]), pair[1].clone())))))
        .repeating(),
    Helper::new("lookup", &[Any, Any], |a| Ok(lookup(&a[0], &a[1]))),
    Helper::new("len", &[Any], |a| len(&a[0])),
    Helper::new("keys", &[Map], |a| Ok(Value::list(entries_of(&a[0]).map(|(key, _)| Value::Text(key.clone()))))),
    Helper::new("contains", &[Any, Any], |a| contains(&a[0], &a[1])),
    Helper::new("append", &[List], |a| Ok(Value::list(a.iter().flat_map(items_of).cloned()))).repeating(),
    Helper::new("pluck", &[List, Text], |a| Ok(Value::list(items_of(&a[0]).iter().map(|item| lookup(item, &a[1]))))),
    Helper::new("sort", &[List, Text], |a| sort(items_of(&a[0]), a.get(1))).last_is_optional(),
    Helper::new("filter", &[List, Text, Any], |a| Ok(chosen(a, true))).last_is_optional(),
    Helper::new("reject", &[List, Text, Any], |a| Ok(chosen(a, false))).last_is_optional(),
    Helper::new("unique", &[List, Text], |a| unique(items_of(&a[0]), a.get(1))).last_is_optional(),
    Helper::new("compact", &[Any], |a| compact(&a[0])),
    Helper::new("omit", &[Map, List], |a| Ok(omit(&a[0], items_of(&a[1])))),
    Helper::new("merge", &[Map], |a| Ok(merge(a))).repeating(),
];

/// A map's value or a list's item, or null.
pub fn lookup(collection: &Value, key: &Value) -> Value {
    let found = match (collection, key) {
        (Value::Map(entries), Value::Text(key)) => entries.get(key),
        (Value::List(items), Value::Int(index)) => usize::try_from(*index).ok().and_then(|index| items.get(index)),
        (Value::List(items), Value::Text(index)) if !index.starts_with('+') => {
            index.parse().ok().and_then(|index: usize| items.get(index))
        }
        _ => None,
    };
    found.cloned().unwrap_or_default()
}

fn len(value: &Value) -> Outcome {
    match value {
        Value::Text(text) => Ok(text.chars().count().into()),
        Value::List(items) => Ok(items.len().into()),
        Value::Map(entries) => Ok(entries.len().into()),
        _ => Err(wrong_type("len", "a string, a list or a map", value)),
    }
}

fn contains(whole: &Value, part: &Value) -> Outcome {
    match whole {
        Value::Text(text) => Ok(part.as_str().is_some_and(|part| text.contains(part)).into()),
        Value::List(items) => Ok(items.iter().any(|item| logic::equal(item, part)).into()),
        Value::Map(entries) => Ok(part.as_str().is_some_and(|key| entries.contains_key(key)).into()),
        _ => Err(wrong_type("contains", "a string, a list or a map", whole)),
    }
}

/// Sorts items, or maps by one of their fields. Equal ones keep their order.
pub fn sort(items: &[Value], field: Option<&Value>) -> Outcome {
    let key = |item: &Value| field.map_or_else(|| item.clone(), |field| lookup(item, field));
    let mut keyed: Vec<_> = items.iter().map(|item| (key(item), item.clone())).collect();
    keyed.iter().try_for_each(|(key, _)| logic::compare(&keyed[0].0, key).map(drop))?;
    keyed.sort_by(|(a, _), (b, _)| logic::compare(a, b).unwrap_or(std::cmp::Ordering::Equal));
    Ok(Value::list(keyed.into_iter().map(|(_, item)| item)))
}

/// The items for which it is `wanted` that their field equals the third argument or, without one, is true.
fn chosen(arguments: &[Value], wanted: bool) -> Value {
    let passes = |item: &Value| {
        let field = lookup(item, &arguments[1]);
        arguments.get(2).map_or_else(|| is_truthy(&field), |value| logic::equal(&field, value))
    };
    Value::list(items_of(&arguments[0]).iter().filter(|item| passes(item) == wanted).cloned())
}

fn unique(items: &[Value], field: Option<&Value>) -> Outcome {
    if !size::are_within(items, size::MAX_VALUES) {
        return Err(size::too_large());
    }
    let mut seen = HashSet::new();
    let key = |item: &Value| field.map_or_else(|| item.clone(), |field| lookup(item, field));
    Ok(Value::list(items.iter().filter(|item| seen.insert(identity(&key(item)))).cloned()))
}

/// A text that two values share only if they are equal.
fn identity(value: &Value) -> String {
    match value {
        Value::List(items) => format!("[{}]", items.iter().map(identity).collect::<Vec<_>>().join(",")),
        Value::Map(entries) => {
            let mut entries: Vec<_> = entries.iter().map(|(key, item)| format!("{key:?}:{}", identity(item))).collect();
            entries.sort();
            format!("{{{}}}", entries.join(","))
        }
        // Adding zero takes the sign off a negative zero.
        Value::Float(number) if number.fract() == 0.0 => format!("{:.0}", number + 0.0),
        _ => super::json(value),
    }
}

fn compact(value: &Value) -> Outcome {
    match value {
        Value::List(items) => Ok(Value::list(items.iter().filter(|item| is_filled(item)).cloned())),
        Value::Map(_) => {
            Ok(Value::map(entries_of(value).filter(|(_, v)| is_filled(v)).map(|(k, v)| (k.clone(), v.clone()))))
        }
        _ => Err(wrong_type("compact", "a list or a map", value)),
    }
}

fn omit(map: &Value, keys: &[Value]) -> Value {
    let kept = entries_of(map).filter(|(key, _)| !keys.iter().any(|omitted| omitted.as_str() == Some(key)));
    Value::map(kept.map(|(key, value)| (key.clone(), value.clone())))
}

pub fn merge(maps: &[Value]) -> Value {
    maps.iter().fold(Value::Null, |earlier, later| merged(&earlier, later))
}

/// Lays `later` over `earlier`. Maps merge key by key, and `{remove: true}` takes its key out.
pub fn merged(earlier: &Value, later: &Value) -> Value {
    let Value::Map(later) = later else { return later.clone() };
    let mut entries = earlier.as_map().cloned().unwrap_or_default();
    entries.retain(|key, _| !later.get(key).is_some_and(is_removal));
    for (key, value) in later.iter().filter(|(_, value)| !is_removal(value)) {
        let place = entries.entry(key.clone()).or_default();
        *place = merged(place, value);
    }
    Value::Map(Arc::new(entries))
}

fn is_removal(value: &Value) -> bool {
    value.as_map().is_some_and(|mark| mark.len() == 1 && mark.get("remove") == Some(&Value::Bool(true)))
}
