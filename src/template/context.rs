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
    /// Whether the values are a test's fixtures, which errors need not mask.
    pub shows_values: bool,
}

/// A resolved link. Share one among its consumers: each distinct `Arc` is sent to Ruby once.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// A list of maps of [`LINK_INSTANCE_FIELDS`]. In a manual link, `properties` of the instance's own may follow.
    pub instances: Value,
    pub properties: Value,
    /// What `link.address` gives when asked for no particular instances.
    pub address: Value,
    /// How a query narrows that address. A manual link has none, and gives its address whatever is asked.
    pub dns: Option<LinkDns>,
}

/// Where a link that the director resolved comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkDns {
    pub deployment: String,
    pub domain: &'static str,
    pub instance_group: String,
    pub network: String,
    /// The provided link's name and type.
    pub group: String,
    pub uses_short_addresses: bool,
    pub uses_link_names: bool,
    /// The id of each AZ, by name. With no deployment to say which there are, any name is taken.
    pub az_ids: Option<Value>,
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
            dns: None,
        }
    }

    /// The properties of each instance that has its own. Those that a deployment provides have none, and may be many.
    pub(super) fn instance_properties(&self) -> impl Iterator<Item = &Value> {
        let is_from_deployment = self.dns.as_ref().is_some_and(|dns| dns.az_ids.is_some());
        let instances = if is_from_deployment { &[] } else { self.instances.as_list().unwrap_or_default() };
        instances.iter().filter_map(|instance| instance.get("properties"))
    }

    /// The link as ERB finds it under `spec.links`, but for its instances.
    pub(super) fn fields(&self) -> Value {
        let Some(dns) = &self.dns else {
            let address = self.address.clone();
            return Value::map([
                ("instances", Value::Null),
                ("properties", self.properties.clone()),
                ("address", address),
            ]);
        };
        Value::map([
            ("deployment_name", dns.deployment.as_str().into()),
            ("domain", dns.domain.into()),
            ("default_network", dns.network.as_str().into()),
            ("instance_group", dns.instance_group.as_str().into()),
            ("properties", self.properties.clone()),
            ("use_short_dns_addresses", dns.uses_short_addresses.into()),
            ("use_link_dns_names", dns.uses_link_names.into()),
            ("instances", Value::Null),
            ("group_name", dns.group.as_str().into()),
        ])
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
