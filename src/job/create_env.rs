//! Gives each declared property its value, as `bosh create-env` does: through Go and JSON, and with no schema.

use std::sync::Arc;

use super::bind::{deprecation, find, find_or_report};
use super::definition::Job;
use super::properties::{Origin, Properties};
use crate::fault::{Fault, Faults};
use crate::yaml::{self, Node, Value, route};

impl Job {
    pub fn bind_for_create_env(&self, supplied: &Node, faults: &mut Faults) -> Properties {
        // The bosh CLI reads the spec that is shipped, which for a compiled job holds the values as they are here.
        let source = &self.spec.source;
        let written = yaml::parse(&source.content, &source.file).ok().filter(|_| !self.is_compiled());
        let (mut named, mut origins) = (Vec::new(), Vec::new());
        for property in self.spec.properties.values() {
            let name = property.name.as_str();
            let what = format!("property '{name}'");
            let given = match find(supplied, name) {
                // Ruby looks for a key in a string as for a part of it, and finds none.
                Err(obstacle) if obstacle.as_str().is_some() => None,
                _ => find_or_report(supplied, name, faults).filter(|node| !node.is_null()),
            };
            let default = || written.as_ref()?.get("properties")?.get(name)?.get("default");
            let (value, origin) = match (given, default()) {
                (Some(node), _) => (route::for_create_env(node, &what, faults), Origin::Supplied(node.at.clone())),
                (None, Some(node)) => (route::for_create_env(node, &what, faults), Origin::Default),
                (None, None) if property.default.is_null() => (Value::Null, Origin::Unset),
                (None, None) => (route::through_go_json(property.default.clone()), Origin::Default),
            };
            faults.extend(deprecation(property, &origin));
            named.push((property, value));
            origins.push(origin);
        }
        named.sort_by_key(|(property, _)| &property.name);
        let mut values = Value::Map(Arc::default());
        for (property, value) in named {
            if values.store(&property.name, value).is_err() {
                let message = format!("property '{}' lies within another, whose value is not a map", property.name);
                faults.push(self.spec.fault(Fault::new(message), &property.at));
            }
        }
        self.undeclared(supplied, "", faults);
        Properties { values, origins }
    }
}
