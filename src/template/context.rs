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
    /// In a manual link, `properties` of the instance's own may follow.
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
        let instance = |instance: &Value| {
            let names = LINK_INSTANCE_FIELDS.into_iter().chain(instance.get("properties").map(|_| "properties"));
            Value::map(names.map(|name| (name, field(instance, name))))
        };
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

    /// The properties of each instance that has its own, which only those of a manual link can.
    pub(super) fn instance_properties(&self) -> impl Iterator<Item = &Value> {
        let instances = self.instances.as_list().filter(|_| self.az_ids.is_null());
        instances.into_iter().flatten().filter_map(|instance| instance.get("properties"))
    }

    /// The link as a Handlebars template sees it, which is without its instances' own properties.
    pub fn to_value(&self) -> Value {
        let bare = |instance: &Value| {
            Value::map(LINK_INSTANCE_FIELDS.map(|name| (name, instance.get(name).cloned().unwrap_or_default())))
        };
        let instances = match self.instance_properties().next() {
            Some(_) => Value::list(self.instances.as_list().into_iter().flatten().map(bare)),
            None => self.instances.clone(),
        };
        Value::map([
            ("instances", instances),
            ("properties", self.properties.clone()),
            ("address", self.address.clone()),
        ])
    }
}
