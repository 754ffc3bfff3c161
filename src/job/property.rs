//! A property's definition, and the questions that templates ask of a spec's properties.

use super::spec::{Spec, ancestors};
use crate::fault::{Fault, Faults, Position, Result};
use crate::template::handlebars::Declarations;
use crate::yaml::{Node, Value, route};

/// Ours, bosh's, and those that public specs carry for their own tools.
pub const PROPERTY_KEYS: [&str; 12] = [
    "description",
    "default",
    "example",
    "examples",
    "type",
    "env",
    "schema",
    "required",
    "secret",
    "deprecated",
    "computed",
    "merge",
];

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub at: Position,
    /// As the director stores it, with keys in written order.
    pub default: Value,
    pub schema: Option<Node>,
    pub computed: Option<Node>,
    /// Whether a supplied map is merged over the default, rather than replacing it.
    pub merges: bool,
    pub required: bool,
    pub secret: bool,
    /// What to do instead, which may be empty.
    pub deprecated: Option<String>,
    pub definition: Node,
}

impl Property {
    pub(super) fn parse(key: &Node, definition: &Node, additions: bool, refusals: &mut Faults) -> Result<Self> {
        let name = key.want_text("a property's name")?;
        let what = format!("property '{name}'");
        if definition.is_null() {
            let fault = Fault::new(format!("{what} has no definition, which fails the deploy")).at(&key.at);
            refusals.push(fault.help("give it a description"));
        } else if definition.as_map().is_none() {
            let faults = definition.must_be(&format!("the definition of {what}"), "a map");
            return Err(faults.map(|fault| fault.help("put the value under 'default:'")));
        }
        // The director loads the whole definition, so a date in an example is refused too.
        let stored = route::from_spec(definition, &what, refusals);
        let addition = |key| definition.get(key).filter(|_| additions);
        let is_on = |key| addition(key).and_then(Node::as_bool) == Some(true);
        let deprecated = addition("deprecated").filter(|node| node.as_bool() != Some(false));
        Ok(Self {
            name: name.to_owned(),
            at: key.at.clone(),
            default: stored.get("default").cloned().unwrap_or_default(),
            schema: addition("schema").cloned(),
            computed: addition("computed").cloned(),
            merges: is_on("merge"),
            required: is_on("required"),
            secret: is_on("secret"),
            deprecated: deprecated.map(|node| node.as_str().unwrap_or_default().trim().to_owned()),
            definition: definition.clone(),
        })
    }

    pub fn description(&self) -> Option<&str> {
        self.definition.get("description")?.text()
    }

    /// Whether its value is worked out by Handlebars templates, so that nothing else can see it.
    pub fn is_worked_out(&self) -> bool {
        self.computed.is_some() || self.merges
    }

    /// Whether reading `name` reads any of this property: the two are the same, or one lies within the other.
    pub fn overlaps(&self, name: &str) -> bool {
        let lies_within =
            |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'));
        name.is_empty() || name == self.name || lies_within(name, &self.name) || lies_within(&self.name, name)
    }
}

impl Spec {
    /// Whether `name` is a property, a parent of one, or a path into one.
    pub fn declares(&self, name: &str) -> bool {
        let is_property = |name: &str| self.properties.contains_key(name);
        name.is_empty() || is_property(name) || self.parents.contains(name) || ancestors(name).any(is_property)
    }

    /// Offers the declared name that `name` may be a slip for: a near one, or the same one at another depth.
    pub fn suggest_property(&self, fault: Fault, name: &str) -> Fault {
        let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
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
        let is_parent = name.is_empty() || self.parents.contains(name);
        let all = is_parent.then(|| self.properties.values()).into_iter().flatten();
        enclosing.chain(all.filter(move |property| property.name.len() > name.len() && property.overlaps(name)))
    }
}

impl Declarations for Spec {
    fn check_property(&self, name: &str) -> std::result::Result<(), Fault> {
        if self.declares(name) {
            return Ok(());
        }
        let fault =
            Fault::new(format!("job '{}' declares no property '{name}'", self.name)).rule("undeclared-property");
        Err(self.suggest_property(fault.help("add it to the spec"), name))
    }

    fn check_link(&self, name: &str) -> std::result::Result<(), Fault> {
        if self.consumes.iter().any(|link| link.name == name) {
            return Ok(());
        }
        let fault = Fault::new(format!("job '{}' consumes no link '{name}'", self.name)).rule("unconsumed-link");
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
