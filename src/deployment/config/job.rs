//! A job as an instance group or an addon lists it.

use std::sync::Arc;

use super::fields::{Fields, Name};
use crate::fault::Faults;
use crate::yaml::{Mapping, Node};

pub struct JobUse {
    pub name: Name,
    pub release: Name,
    pub properties: Arc<Node>,
    /// Whether the properties are those of the group, deployment or addon, which other jobs read too.
    pub shares_properties: bool,
    pub consumes: Mapping,
    pub provides: Mapping,
    pub custom_providers: Vec<Node>,
}

impl JobUse {
    /// A job with no `properties` of its own gets `inherited`.
    pub(super) fn read(node: &Node, inherited: &Arc<Node>, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name release properties consumes provides custom_provider_definitions";
        let mut fields = Fields::of(node, "a job", KEYS, faults)?;
        let own = fields.map("properties");
        let mut links = |key| fields.map(key).and_then(Node::as_map).cloned().unwrap_or_default();
        let (consumes, provides) = (links("consumes"), links("provides"));
        let custom_providers = fields.list("custom_provider_definitions").to_vec();
        let (name, release) = fields.required_name("name").zip(fields.required_name("release"))?;
        let properties = own.map_or_else(|| inherited.clone(), |own| Arc::new(own.clone()));
        Some(Self { name, release, properties, shares_properties: own.is_none(), consumes, provides, custom_providers })
    }
}
