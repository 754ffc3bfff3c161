//! What every template relies on without naming it: printing, truth, loops, properties and argument checks.

use std::fmt::Write;
use std::sync::Arc;

use super::{Helper, Outcome, Takes, text_of};
use crate::template::handlebars::tree::Test;
use crate::yaml::{Value, ruby_float};

/// Gives a symbol back the colon that the operator wrote.
pub fn as_written(value: &Value) -> Value {
    value.map_scalars(&|scalar| {
        if let Value::Symbol(name) = scalar { format!(":{name}").into() } else { scalar.clone() }
    })
}

/// As in ERB, a name that goes on into a string asks whether the string holds that word.
pub fn property(properties: &Value, name: &str) -> Outcome {
    name.split_terminator('.')
        .try_fold(properties.clone(), |value, key| match value {
            Value::Null => Ok(Value::Null),
            Value::Map(entries) => Ok(entries.get(key).cloned().unwrap_or_default()),
            Value::Text(_) | Value::Symbol(_) => Ok(text_of(&as_written(&value)).contains(key).then_some(key).into()),
            _ => Err(format!("can't read property '{name}': it leads through {}", value.type_name())),
        })
        .map(|value| as_written(&value))
}

pub fn passes(test: Test, value: &Value) -> bool {
    match test {
        Test::Always => true,
        Test::Set => !value.is_null(),
        Test::Filled => is_filled(value),
        Test::Truthy => is_truthy(value),
    }
}

pub fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Text(text) => !text.is_empty(),
        Value::List(items) => !items.is_empty(),
        Value::Map(entries) => !entries.is_empty(),
        _ => true,
    }
}

pub fn is_truthy(value: &Value) -> bool {
    is_filled(value) && ![Value::Bool(false), Value::Int(0), Value::Float(0.0)].contains(value)
}

pub fn print(value: &Value, out: &mut String) -> Result<(), String> {
    match value {
        Value::Text(text) | Value::Symbol(text) => out.push_str(text),
        Value::Bool(value) => drop(write!(out, "{value}")),
        Value::Int(number) => drop(write!(out, "{number}")),
        Value::Float(number) => out.push_str(&ruby_float(*number)),
        Value::Null => return Err("cannot print null: test for it with '#if', or give a fallback".to_owned()),
        _ => return Err(format!("cannot print {}: use '#each', 'json' or 'yaml'", value.type_name())),
    }
    Ok(())
}

/// The keys and items that `#each` goes through.
pub fn pairs(value: &Value) -> Result<Vec<(Value, Value)>, String> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::List(items) => Ok(items.iter().enumerate().map(|(index, item)| (index.into(), item.clone())).collect()),
        Value::Map(entries) => Ok(entries.iter().map(|(key, item)| (Value::Text(key.clone()), item.clone())).collect()),
        _ => Err(wrong_type("#each", "a list or a map", value)),
    }
}

pub fn wrong_type(helper: &str, wanted: &str, value: &Value) -> String {
    format!("'{helper}' needs {wanted}, not {}", value.type_name())
}

pub fn as_text(value: &Value, helper: &str) -> Result<Arc<str>, String> {
    // A string may be hundreds of megabytes, so it is shared and not copied.
    if let Value::Text(text) = value {
        return Ok(text.clone());
    }
    let mut text = String::new();
    print(value, &mut text).map(|()| text.into()).map_err(|_| wrong_type(helper, "a string", value))
}

/// The call that checks an argument. Its own arguments are the value and the name of the helper that takes it.
pub(super) fn check_for(takes: Takes) -> Option<&'static Helper> {
    const TEXT: Helper = Helper::new("as_text", &[], |a| as_text(&a[0], text_of(&a[1])).map(Value::Text));
    const INTEGER: Helper = Helper::new("as_integer", &[], |a| checked(a, "an integer", matches!(a[0], Value::Int(_))));
    const LIST: Helper = Helper::new("as_list", &[], |a| checked(a, "a list", matches!(a[0], Value::List(_))));
    const MAP: Helper = Helper::new("as_map", &[], |a| match a[0] {
        Value::Null => Ok(Value::Map(Default::default())),
        _ => checked(a, "a map", matches!(a[0], Value::Map(_))),
    });
    match takes {
        Takes::Any => None,
        Takes::Text => Some(&TEXT),
        Takes::Integer => Some(&INTEGER),
        Takes::List => Some(&LIST),
        Takes::Map => Some(&MAP),
    }
}

fn checked(arguments: &[Value], wanted: &str, fits: bool) -> Outcome {
    if fits { Ok(arguments[0].clone()) } else { Err(wrong_type(text_of(&arguments[1]), wanted, &arguments[0])) }
}
