//! The routes by which YAML reaches a template, each with its own typing and key order.

use std::sync::Arc;

use super::{Data, Node, Scalar, Value, go, psych, ruby_float};
use crate::fault::{Fault, Faults, Rule};

/// A default from a job spec: Psych reads it, and the director stores it as JSON. Keys stay in written order.
/// `name` is what faults call the value, such as "property 'port'".
pub fn from_spec(node: &Node, name: &str, faults: &mut Faults) -> Value {
    match &node.data {
        Data::List(items) => Value::list(items.iter().map(|item| from_spec(item, name, faults))),
        Data::Map(entries) => Value::map(entries.iter().map(|(key, value)| {
            let key: Arc<str> = match from_spec(key, name, faults) {
                Value::Text(text) => text,
                Value::Bool(value) => value.to_string().into(),
                Value::Int(value) => value.to_string().into(),
                Value::Float(value) => ruby_float(value).into(),
                _ => Arc::default(),
            };
            (key, from_spec(value, name, faults))
        })),
        Data::Scalar(Scalar { text, plain: false }) => Value::Text(text.clone()),
        Data::Scalar(Scalar { text, plain: true }) => match read_by_director(text) {
            Ok(Value::Symbol(name)) => Value::Text(name),
            Ok(value) => value,
            Err(what) => {
                let fault = Fault::new(format!("{name} holds {what}, so the director refuses the release"));
                faults.push(fault.at(&node.at).rule(Rule::UnstorableDefault).help("put the value in quotes"));
                Value::Null
            }
        },
    }
}

/// A value from a manifest or props file: the bosh CLI reads it and writes it again, and Psych reads that. Keys are in
/// the CLI's order. What the director will refuse is an error, and text that it will change is a warning.
pub fn from_manifest(node: &Node, name: &str, faults: &mut Faults) -> Value {
    match &node.data {
        Data::List(items) => Value::list(items.iter().map(|item| from_manifest(item, name, faults))),
        Data::Map(entries) => {
            let mut entries: Vec<_> = entries
                .iter()
                .map(|(key, value)| (manifest_key(key, name, faults), from_manifest(value, name, faults)))
                .collect();
            go::sort_by_key_order(&mut entries, |(key, _)| key);
            Value::map(entries)
        }
        Data::Scalar(scalar) => match through_cli(scalar) {
            Ok(value) => {
                faults.extend(change_warning(scalar, &value, name).map(|warning| warning.at(&node.at)));
                value
            }
            Err(what) => {
                faults.push(Fault::new(format!("{name} holds {what}, which fails the deploy")).at(&node.at));
                Value::Null
            }
        },
    }
}

/// A value under `bosh create-env`, which reads it with Go's YAML and hands it to Ruby as JSON.
pub fn for_create_env(node: &Node, name: &str, faults: &mut Faults) -> Value {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        pending.extend(node.as_list().unwrap_or_default());
        for (key, value) in node.as_map().into_iter().flat_map(|entries| entries.iter()) {
            if key.as_str().is_none() {
                let fault =
                    Fault::new(format!("{name} has a map key that is {}, which create-env refuses", key.type_name()));
                faults.push(fault.at(&key.at).help("put the key in quotes"));
            }
            pending.push(value);
        }
    }
    through_go_json(as_written(node))
}

/// Go writes every map in order of its keys, and a whole number below 1e21 as an integer.
pub fn through_go_json(value: Value) -> Value {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e21 => {
            number.to_string().parse().map_or(value, Value::Int)
        }
        Value::List(items) => Value::list(items.iter().cloned().map(through_go_json)),
        Value::Map(entries) => {
            let mut entries = Arc::unwrap_or_clone(entries);
            entries.values_mut().for_each(|item| *item = through_go_json(std::mem::take(item)));
            entries.sort_unstable_keys();
            Value::Map(Arc::new(entries))
        }
        other => other,
    }
}

/// A value as the bosh CLI reads it, with keys as written. This suits data that no director reads, such as a test's
/// expectations or a rendered file.
pub fn as_written(node: &Node) -> Value {
    match &node.data {
        Data::List(items) => Value::list(items.iter().map(as_written)),
        Data::Map(entries) => Value::map(entries.iter().map(|(key, value)| (key.key_text(), as_written(value)))),
        Data::Scalar(scalar) => match scalar.typed() {
            go::Typed::Null => Value::Null,
            go::Typed::Bool(value) => Value::Bool(value),
            go::Typed::Int(value) => Value::Int(value),
            go::Typed::Float(value) if value.is_finite() => Value::Float(value),
            go::Typed::Float(_) | go::Typed::Text(_) => Value::Text(scalar.text.clone()),
        },
    }
}

/// A value once the director has stored it as JSON, as it does a link's properties: symbols lose their colon for good.
pub fn stored(value: &Value) -> Value {
    value.map_scalars(&|scalar| {
        if let Value::Symbol(name) = scalar { Value::Text(name.clone()) } else { scalar.clone() }
    })
}

fn manifest_key(key: &Node, name: &str, faults: &mut Faults) -> Arc<str> {
    match key.scalar().map(through_cli) {
        Some(Ok(Value::Text(text))) => return text,
        _ if key.as_str().is_some() => faults.push(
            Fault::new(format!("{name} has a map key that the director does not read as a string, even in quotes"))
                .at(&key.at)
                .help("use a key that does not start with a colon or look like a number"),
        ),
        _ => faults.push(
            Fault::new(format!("{name} has a map key that is {}, which fails the deploy", key.type_name()))
                .at(&key.at)
                .help("put the key in quotes"),
        ),
    }
    key.key_text().into()
}

fn through_cli(scalar: &Scalar) -> Result<Value, &'static str> {
    match scalar.typed() {
        go::Typed::Null => Ok(Value::Null),
        go::Typed::Bool(value) => Ok(Value::Bool(value)),
        go::Typed::Int(value) => Ok(Value::Int(value)),
        go::Typed::Float(value) => read_by_director(&go::format_float(value).into()),
        go::Typed::Text(text) if psych::resolve(text) != psych::Typed::Text && go::writes_plain(text) => {
            read_by_director(&scalar.text)
        }
        go::Typed::Text(_) => Ok(Value::Text(scalar.text.clone())),
    }
}

fn read_by_director(text: &Arc<str>) -> Result<Value, &'static str> {
    match psych::resolve(text) {
        psych::Typed::Null => Ok(Value::Null),
        psych::Typed::Bool(value) => Ok(Value::Bool(value)),
        psych::Typed::Int(value) => Ok(Value::Int(value)),
        psych::Typed::Float(value) if value.is_finite() => Ok(Value::Float(value)),
        psych::Typed::Symbol(name) => Ok(Value::Symbol(name.into())),
        psych::Typed::Text => Ok(Value::Text(text.clone())),
        psych::Typed::Float(_) => Err("a number that is not finite"),
        psych::Typed::HugeInt => Err("an integer of more than 38 digits"),
        psych::Typed::Timestamp => Err("a date or time"),
    }
}

fn change_warning(scalar: &Scalar, seen: &Value, name: &str) -> Option<Fault> {
    let (becomes, help) = match (scalar.typed(), seen) {
        (go::Typed::Text(_), Value::Symbol(_)) => (
            "a Ruby symbol, which ERB prints without its first colon",
            "quotes do not prevent this: start with something else, as in '0::1' or '0.0.0.0:8080'",
        ),
        (go::Typed::Text(_), Value::Int(_) | Value::Float(_)) => {
            ("a number, dropping its commas", "quotes do not prevent this: use a list, or put a space after a comma")
        }
        (go::Typed::Text(_), Value::Bool(_) | Value::Null) => {
            (seen.type_name(), "quotes do not prevent this: write the word in one case throughout")
        }
        (go::Typed::Float(_), Value::Text(_)) => ("a string in exponent form", "write an integer, or use quotes"),
        _ => return None,
    };
    Some(
        Fault::warning(format!("the director will change a value of {name} into {becomes}"))
            .rule(Rule::ChangedValue)
            .help(help),
    )
}
