//! Gives each declared property its value, as the director does.

use std::cell::LazyCell;
use std::sync::Arc;

use super::definition::Job;
use super::properties::{Origin, Properties};
use super::spec::{GUARD, Property};
use crate::fault::{Fault, Faults, Kind, Rule};
use crate::suggest::MOST_SUGGESTIONS;
use crate::yaml::{Node, Value, route};

/// The node under a dotted name, which may be null, or the node that is in the way.
pub fn find<'a>(supplied: &'a Node, name: &str) -> Result<Option<&'a Node>, &'a Node> {
    let mut node = supplied;
    for key in name.split('.') {
        let child = match node.as_map() {
            Some(entries) => entries.get(key),
            None if node.is_null() => None,
            None => return Err(node),
        };
        let Some(child) = child else { return Ok(None) };
        node = child;
    }
    Ok(Some(node))
}

/// The director sorts a property's map, and maps directly within that, but nothing below a list.
fn sorted(value: Value) -> Value {
    let Value::Map(entries) = value else { return value };
    let mut entries = Arc::unwrap_or_clone(entries);
    entries.values_mut().for_each(|item| *item = sorted(std::mem::take(item)));
    entries.sort_unstable_keys();
    Value::Map(Arc::new(entries))
}

pub(super) fn find_or_report<'a>(supplied: &'a Node, name: &str, faults: &mut Faults) -> Option<&'a Node> {
    find(supplied, name).unwrap_or_else(|obstacle| {
        let message = format!("property '{name}' expects a map here, but found {}", obstacle.type_name());
        let fault = Fault::new(message).kind(Kind::RefusedProperty(name.into()));
        faults.push(fault.at(&obstacle.at).help("each dot in a property's name is one level of map"));
        None
    })
}

pub(super) fn deprecation(property: &Property, origin: &Origin) -> Option<Fault> {
    let (Origin::Supplied(at), Some(advice)) = (origin, &property.deprecated) else { return None };
    let fault =
        Fault::warning(format!("property '{}' is deprecated", property.name)).at(at).rule(Rule::DeprecatedProperty);
    Some(if advice.is_empty() { fault } else { fault.help(advice) })
}

impl Job {
    /// Merges `supplied`, a map of properties as a manifest has them, with the spec's defaults, and checks the result.
    pub fn bind(&self, supplied: &Node, faults: &mut Faults) -> Properties {
        let mut found = Faults::new();
        let properties = self.merge_defaults(supplied, &mut found);
        self.check_required(&properties, &mut found);
        self.undeclared(supplied, "", &mut found);
        found.extend(self.schemas.check(&self.spec, &properties, supplied));
        faults.extend(found.distinct());
        properties
    }

    fn merge_defaults(&self, supplied: &Node, faults: &mut Faults) -> Properties {
        let (mut values, mut origins) = (Value::Map(Arc::default()), Vec::new());
        for property @ Property { name, .. } in self.spec.properties.values() {
            let node = find_or_report(supplied, name, faults);
            let mut found = Faults::new();
            let given =
                node.map(|node| (route::from_manifest(node, &format!("property '{name}'"), &mut found), &node.at));
            faults.extend(found.map(|fault| {
                if fault.is_error() { fault.kind(Kind::RefusedProperty(name.as_str().into())) } else { fault }
            }));
            let (value, origin) = match given.filter(|(value, _)| !value.is_null()) {
                Some((value, at)) => (value, Origin::Supplied(at.clone())),
                None if property.default.is_null() => (Value::Null, Origin::Unset),
                None => (property.default.clone(), Origin::Default),
            };
            faults.extend(deprecation(property, &origin));
            if let Err(length) = values.store(name, sorted(value)) {
                let message = format!("property '{name}' lies within '{}', whose value is not a map", &name[..length]);
                faults.push(self.spec.fault(Fault::new(message), &property.at));
            }
            origins.push(origin);
        }
        Properties { values, origins }
    }

    /// Only a schema makes a director enforce `required`, and a job that is packed as bosh packs it is given none.
    fn check_required(&self, properties: &Properties, faults: &mut Faults) {
        let required = self.spec.properties.values().filter(|property| property.required);
        let unset = required.filter(|property| properties.values.lookup(&property.name).is_none());
        let is_enforced = LazyCell::new(|| self.is_compiled());
        for Property { name, at, .. } in unset {
            let fault =
                Fault::new(format!("property '{name}' is required, and has no value")).rule(Rule::RequiredProperty);
            if *is_enforced {
                faults.push(self.spec.fault(fault.kind(Kind::RefusedProperty(name.as_str().into())), at));
            } else if !self.was_compiled() {
                let note =
                    format!("a director deploys it all the same, since the spec does not list the package '{GUARD}'");
                faults.push(self.spec.fault(fault.into_warning().note(note), at));
            }
        }
    }

    /// Warns of each supplied name that the director will drop in silence.
    pub(super) fn undeclared(&self, supplied: &Node, prefix: &str, faults: &mut Faults) {
        for (key, value) in supplied.as_map().into_iter().flat_map(|entries| entries.iter()) {
            let name = format!("{prefix}{}", key.key_text());
            let ignored =
                |why: String| Fault::warning(why).at(&key.at).kind(Kind::IgnoredInput).rule(Rule::UndeclaredProperty);
            if !self.spec.declares(&name) {
                let fault =
                    ignored(format!("job '{}' declares no property '{name}', so it is ignored", self.spec.name));
                faults.push(if faults.len() < MOST_SUGGESTIONS {
                    self.spec.suggest_property(fault, &name)
                } else {
                    fault
                });
            } else if key.key_text().contains('.') {
                let fault = ignored(format!("'{name}' is ignored, because its key has a dot in it"));
                faults.push(fault.help(format!("nest it, as in {}: …", key.key_text().replace('.', ": {"))));
            } else if key.as_str().is_none() {
                let fault = ignored(format!("'{name}' is ignored, because bosh reads its key as {}", key.type_name()));
                faults.push(fault.help("put the key in quotes"));
            } else if !self.spec.properties.contains_key(&name) {
                self.undeclared(value, &format!("{name}."), faults);
            }
        }
    }

    /// What a link that exports `names` carries. Unlike in `bind`, a supplied null beats the default.
    pub fn link_properties<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
        supplied: &Node,
        faults: &mut Faults,
    ) -> Value {
        let mut values = Value::Map(Arc::default());
        for name in names {
            let name = name.as_ref();
            let value = match (find(supplied, name).ok().flatten(), self.spec.properties.get(name)) {
                // `bind` reports what is wrong with a value.
                (Some(node), _) => route::stored(&route::from_manifest(node, name, &mut Faults::new())),
                (None, Some(property)) => property.default.clone(),
                (None, None) => {
                    let message = format!(
                        "a link exports '{name}', which job '{}' neither declares nor is given",
                        self.spec.name
                    );
                    faults.push(self.spec.suggest_property(Fault::new(message).at(&self.spec.source.file), name));
                    continue;
                }
            };
            // Names that overlap are a fault of `bind`'s too.
            let _ = values.store(name, value);
        }
        values
    }

    /// The defaults that the job's own schema refuses, and any fault in the schema itself.
    pub fn check_defaults(&self) -> Faults {
        self.schemas.check_defaults(&self.spec, &self.merge_defaults(&Node::default(), &mut Faults::new()))
    }
}
