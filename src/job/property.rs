//! A property's definition, and the questions that templates ask of a spec's properties.

use super::spec::{Spec, ancestors};
use crate::fault::{Fault, Faults, Position, Result};
use crate::suggest::MOST_SUGGESTIONS;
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
        // The keys that only describe a property stay in its bundle, and mean the same there.
        let is_on = |key| definition.get(key).and_then(Node::as_bool) == Some(true);
        let deprecated = definition.get("deprecated").filter(|node| node.as_bool() != Some(false));
        Ok(Self {
            name: name.to_owned(),
            at: key.at.clone(),
            default: stored.get("default").cloned().unwrap_or_default(),
            schema: addition("schema").cloned(),
            computed: addition("computed").cloned(),
            merges: additions && is_on("merge"),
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

    /// The names of the properties that only Handlebars works out.
    pub(super) fn computed_names(&self) -> Vec<&str> {
        self.properties.values().filter(|property| property.is_worked_out()).map(|property| &*property.name).collect()
    }
}

impl Declarations for Spec {
    fn has_property(&self, name: &str) -> bool {
        self.declares(name)
    }

    fn undeclared_property(&self, name: &str, earlier_faults: usize) -> Fault {
        let fault = Fault::new(format!("job '{}' declares no property '{name}'", self.name));
        let fault = fault.rule("undeclared-property").help("add it to the spec");
        if earlier_faults < MOST_SUGGESTIONS { self.suggest_property(fault, name) } else { fault }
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
