//! The questions that templates ask of the names that a spec declares.

use super::document::Spec;
use super::property::{Property, ancestors};
use crate::fault::{Fault, Rule};
use crate::suggest::MOST_SUGGESTIONS;
use crate::template::erb::{Mention, MentionKind};
use crate::template::handlebars::Declarations;

impl Spec {
    /// Whether `name` is a property, a parent of one, or a path into one.
    pub fn declares(&self, name: &str) -> bool {
        let is_property = |name: &str| self.properties.contains_key(name);
        name.is_empty() || is_property(name) || self.parents.contains_key(name) || ancestors(name).any(is_property)
    }

    /// Offers the declared name that `name` may be a slip for: a near one, or the same one at another depth.
    pub fn suggest_property(&self, fault: Fault, name: &str) -> Fault {
        fn leaf(name: &str) -> &str {
            name.rsplit('.').next().unwrap_or_default()
        }
        let mut same_leaf = self.properties.keys().filter(|declared| leaf(declared) == leaf(name));
        let fault = match (same_leaf.next(), same_leaf.next()) {
            (Some(only), None) => fault.help(format!("did you mean '{only}'?")),
            _ => fault,
        };
        let candidates = self.properties.keys().flat_map(|declared| ancestors(declared).chain([&**declared]));
        fault.suggesting(name, candidates.filter(|candidate| ancestors(name).all(|parent| parent != *candidate)))
    }

    /// The properties that overlap `name`.
    pub fn overlapping<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Property> {
        let enclosing = ancestors(name).chain([name]).filter_map(|name| self.properties.get(name));
        let all = if name.is_empty() { 0..self.properties.len() } else { 0..0 };
        let within = self.parents.get(name).into_iter().flatten().copied().chain(all);
        enclosing.chain(within.map(|place| &self.properties[place]))
    }

    /// As much of a chain such as `db.port.to_s` as names a property or a parent of one.
    pub fn declared_start<'a>(&self, chain: &'a str) -> &'a str {
        ancestors(chain).chain([chain]).take_while(|start| self.declares(start)).last().unwrap_or_default()
    }

    /// The name of the property, or of the parent of several, that a mention surely reads if its code runs.
    pub fn read_by<'a>(&self, mention: &'a Mention) -> Option<&'a str> {
        let name = match mention.kind {
            MentionKind::NeedsProperty | MentionKind::TriesProperty => &mention.name,
            MentionKind::PropertyPath => self.declared_start(&mention.name),
            _ => return None,
        };
        Some(name).filter(|name| !name.is_empty())
    }

    /// The names of the properties that only Handlebars works out.
    pub(in crate::job) fn computed_names(&self) -> Vec<&str> {
        self.properties.values().filter(|property| property.is_worked_out()).map(|property| &*property.name).collect()
    }
}

impl Declarations for Spec {
    fn has_property(&self, name: &str) -> bool {
        self.declares(name)
    }

    fn undeclared_property(&self, name: &str, earlier_faults: usize) -> Fault {
        let fault = Fault::new(format!("job '{}' declares no property '{name}'", self.name));
        let fault = fault.rule(Rule::UndeclaredProperty).help("add it to the spec");
        if earlier_faults < MOST_SUGGESTIONS { self.suggest_property(fault, name) } else { fault }
    }

    fn check_link(&self, name: &str) -> std::result::Result<(), Fault> {
        if self.consumes.iter().any(|link| link.name == name) {
            return Ok(());
        }
        let fault = Fault::new(format!("job '{}' consumes no link '{name}'", self.name)).rule(Rule::UnconsumedLink);
        Err(fault
            .help("add it under 'consumes' in the spec")
            .suggesting(name, self.consumes.iter().map(|link| &link.name)))
    }

    fn computed_within(&self, name: &str) -> Vec<String> {
        self.overlapping(name)
            .filter(|property| property.is_worked_out())
            .map(|property| property.name.clone())
            .collect()
    }
}
