//! Words a schema violation, and places it where the value was written.

use super::validator::Violation;
use crate::fault::{Fault, Kind, Rule};
use crate::job::properties::{Origin, Properties};
use crate::job::spec::Spec;
use crate::yaml::{Node, Value};

/// What a schema was given.
pub(super) struct Checked<'a> {
    pub value: &'a Value,
    /// The keys that lead to it.
    pub base: &'a [&'a str],
    pub spec: &'a Spec,
    pub properties: &'a Properties,
    pub supplied: &'a Node,
}

impl Checked<'_> {
    pub fn fault(&self, violation: Violation) -> Fault {
        let Self { spec, .. } = self;
        let path: Vec<&str> = self.base.iter().copied().chain(violation.path.iter().map(String::as_str)).collect();
        let name = path.join(".");
        let value = violation.path.iter().try_fold(self.value, |value, key| match value {
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.as_map()?.get(key.as_str()),
        });
        let written = path.iter().try_fold(self.supplied, |node, key| match node.as_list() {
            Some(items) => items.get(key.parse::<usize>().ok()?),
            None => node.as_map()?.get(key),
        });
        let property = if name.is_empty() { None } else { spec.overlapping(&name).next() };
        let enclosing = property.filter(|property| property.name.len() <= name.len());
        let place = enclosing.and_then(|property| spec.properties.get_index_of(&property.name));
        let origin = place.map(|place| &self.properties.origins[place]);
        let is_default = origin == Some(&Origin::Default);

        let (subject, rule) = if name.is_empty() {
            ("the job's set of properties".to_owned(), Rule::Schema)
        } else if is_default {
            (format!("the default of property '{name}'"), Rule::InvalidDefault)
        } else {
            (format!("property '{name}'"), Rule::Schema)
        };
        let refused = enclosing.map_or(name.as_str(), |property| &property.name);
        let fault = Fault::new(format!("{subject} {}", violation.complaint));
        let fault = fault.kind(Kind::RefusedProperty(refused.into())).rule(rule);
        let fault = match value {
            Some(Value::Symbol(_)) => fault
                .note("the director reads text that starts with a colon as a Ruby symbol, which is no string")
                .help("start with something else, as in '0::1' or '0.0.0.0:8080'"),
            Some(Value::Text(text)) => fault.suggesting(text, &violation.choices),
            Some(value) if origin != Some(&Origin::Unset) => fault.note(format!("it is {}", value.type_name())),
            _ => fault.note("it is not set, and a director gives that to the schema as null"),
        };
        match (written.filter(|node| !is_default && node.at.is_known()), property) {
            (Some(node), _) => fault.at(&node.at),
            (None, Some(property)) => {
                spec.fault(fault, property.definition.get("default").map_or(&property.at, |node| &node.at))
            }
            (None, None) => fault.at(&spec.source.file),
        }
    }
}
