//! Words a schema violation, and places it where the value was written.

use super::validator::Violation;
use crate::fault::Fault;
use crate::job::Spec;
use crate::yaml::{Node, Value};

pub(super) const SCHEMA_RULE: &str = "schema";

/// `checked` is the value that the schema was given, and `base` the keys that lead to it.
pub(super) fn fault(violation: Violation, base: &[&str], checked: &Value, spec: &Spec, supplied: &Node) -> Fault {
    let path: Vec<&str> = base.iter().copied().chain(violation.path.iter().map(String::as_str)).collect();
    let name = path.join(".");
    let value = violation.path.iter().try_fold(checked, |value, key| match value {
        Value::List(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    });
    let written = path.iter().try_fold(supplied, |node, key| match node.as_list() {
        Some(items) => items.get(key.parse::<usize>().ok()?),
        None => node.as_map()?.get(key),
    });
    let property = spec.overlapping(&name).next().filter(|_| !name.is_empty());
    let is_default =
        written.is_none_or(Node::is_null) && value.is_some() && property.is_some_and(|p| p.name.len() <= name.len());

    let subject = match is_default {
        _ if name.is_empty() => "the job's set of properties".to_owned(),
        true => format!("the default of property '{name}'"),
        false => format!("property '{name}'"),
    };
    let mut fault = Fault::new(format!("{subject} {}", violation.complaint)).rule(if is_default {
        "invalid-default"
    } else {
        SCHEMA_RULE
    });
    fault = match value {
        Some(Value::Symbol(_)) => fault
            .note("the director reads text that starts with a colon as a Ruby symbol, which is no string")
            .help("start with something else, as in '0::1' or '0.0.0.0:8080'"),
        Some(Value::Text(text)) => fault.suggesting(text, &violation.choices),
        Some(other) => fault.note(format!("it is {}", other.type_name())),
        None => fault.note("it is not set, and a director gives that to the schema as null"),
    };
    match (written.filter(|node| !is_default && node.at.is_known()), property) {
        (Some(node), _) => fault.at(&node.at),
        (None, Some(property)) => {
            spec.fault(fault, property.definition.get("default").map_or(&property.at, |node| &node.at))
        }
        (None, None) => fault.at(&spec.source.file),
    }
}
