//! What an operator supplied to one job, directly or through its links, and what its specs' defaults gave it.

use std::collections::BTreeMap;

use crate::deployment::unit::Unit;
use crate::job::{Property, Spec};
use crate::yaml::{Node, Value};

/// The link that carries a property, if any, and its dotted name.
pub(super) type PropertyName<'d> = (Option<&'d str>, String);

/// All that was supplied to a job, but for its manual links.
pub(super) fn by_name(unit: Unit<'_>) -> BTreeMap<PropertyName<'_>, &Node> {
    let mut all = BTreeMap::new();
    for set in PropertySet::all_of(unit) {
        all.extend(set.supplied().into_iter().map(|supplied| ((set.link, supplied.name), supplied.node)));
    }
    all
}

/// The properties of the job, or those that one of its links carries.
pub(super) struct PropertySet<'d> {
    pub link: Option<&'d str>,
    pub is_from_another_deployment: bool,
    /// That of the job which declares them.
    pub spec: &'d Spec,
    /// As the job's templates see them.
    pub values: &'d Value,
    /// The declaring job's `properties` in the manifest.
    written: &'d Node,
}

/// A part of the manifest that reaches the job.
pub(super) struct Supplied<'d> {
    /// Dotted. It is shorter than a property's if something other than a map stands above the property.
    pub name: String,
    pub node: &'d Node,
    pub property: Option<&'d Property>,
}

impl<'d> PropertySet<'d> {
    /// A manual link is not among them, since it has no spec.
    pub fn all_of(unit: Unit<'d>) -> Vec<Self> {
        let (bound, spec) = (unit.bound, &unit.bound.released.job.spec);
        let (values, written) = (&bound.properties.values, &*bound.usage.properties);
        let mut sets = vec![Self { link: None, is_from_another_deployment: false, spec, values, written }];
        for (name, provider) in &bound.resolved.providers {
            let Some(link) = bound.resolved.links.get(name) else { continue };
            let (spec, written) = (&provider.released.job.spec, &*provider.usage.properties);
            let is_from_another_deployment =
                link.dns.as_ref().is_some_and(|dns| !unit.group.manifest.name.is(&dns.deployment));
            sets.push(Self { link: Some(name), is_from_another_deployment, spec, values: &link.properties, written });
        }
        sets
    }

    pub fn supplied(&self) -> Vec<Supplied<'d>> {
        let mut found = Vec::new();
        self.add_supplied("", self.written, self.values, &mut found);
        found
    }

    fn add_supplied(&self, prefix: &str, written: &'d Node, seen: &Value, found: &mut Vec<Supplied<'d>>) {
        for (key, inner) in seen.as_map().into_iter().flatten() {
            let Some(node) = written.get(key) else { continue };
            let name = format!("{prefix}{key}");
            let property = self.spec.properties.get(&name);
            if property.is_none() && self.spec.declares(&name) && node.as_map().is_some() {
                self.add_supplied(&format!("{name}."), node, inner, found);
            } else {
                found.push(Supplied { name, node, property });
            }
        }
    }

    /// The properties that have the value of their default.
    pub fn at_default(&self) -> impl Iterator<Item = &'d Property> {
        self.spec.properties.values().filter(|property| self.values.lookup(&property.name) == Some(&property.default))
    }
}
