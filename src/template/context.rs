//! What a template can see: one job's properties, its links and the instance.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::yaml::{Value, route};

/// The fields of `spec` that describe the instance. A director adds `properties` and `links`.
pub const SPEC_FIELDS: [&str; 13] = [
    "deployment",
    "job",
    "index",
    "bootstrap",
    "name",
    "id",
    "az",
    "networks",
    "dns_domain_name",
    "address",
    "persistent_disk",
    "ip",
    "release",
];

pub const LINK_INSTANCE_FIELDS: [&str; 6] = ["name", "index", "id", "az", "address", "bootstrap"];

/// A job's links, by the names under which it consumes them.
pub type Links = IndexMap<String, Arc<Link>>;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The declared properties, with defaults applied.
    pub properties: &'a Value,
    /// A map of [`SPEC_FIELDS`].
    pub spec: &'a Value,
    pub links: &'a Links,
}

/// A resolved link. Share one among its consumers: each distinct `Arc` is sent to Ruby once.
#[derive(Debug, PartialEq)]
pub struct Link {
    /// A list of maps of every one of [`LINK_INSTANCE_FIELDS`], in that order, which the Ruby worker relies on.
    pub instances: Value,
    pub properties: Value,
    /// What `link.address` gives when asked for no particular instances.
    pub address: Value,
    /// For a link that the director resolved, whose address is a DNS query: the id of each AZ, by name. A manual link
    /// has null here, and gives its address whatever is asked.
    pub az_ids: Value,
}

impl Link {
    /// A manual link, as the director stores it. Fields that an instance lacks are null.
    pub fn new(instances: &[Value], properties: &Value, address: &Value) -> Self {
        let field = |instance: &Value, name| instance.get(name).map(route::stored).unwrap_or_default();
        let instance = |instance| Value::map(LINK_INSTANCE_FIELDS.map(|name| (name, field(instance, name))));
        Self {
            instances: Value::list(instances.iter().map(instance)),
            properties: route::stored(properties),
            address: route::stored(address),
            az_ids: Value::Null,
        }
    }

    /// Makes the address, such as `q-s0.web.default.shop.bosh`, a query that `azs:` and `status:` narrow.
    pub fn queried_by_dns(self, az_ids: Value) -> Self {
        Self { az_ids, ..self }
    }

    /// The link as a Handlebars template sees it.
    pub fn to_value(&self) -> Value {
        Value::map([
            ("instances", self.instances.clone()),
            ("properties", self.properties.clone()),
            ("address", self.address.clone()),
        ])
    }
}
