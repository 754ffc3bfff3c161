//! A property's definition.

use crate::fault::{Fault, Faults, Position, Result};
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

/// `a` and `a.b`, for `a.b.c`.
pub fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(dot, _)| &name[..dot])
}
