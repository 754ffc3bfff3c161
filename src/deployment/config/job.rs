//! A job as an instance group or an addon lists it.

use std::sync::Arc;

use super::fields::{Fields, Name};
use crate::fault::{Fault, Faults, Rule};
use crate::yaml::{Mapping, Node};

pub struct JobUse {
    pub name: Name,
    pub release: Name,
    pub properties: Arc<Node>,
    /// Whether the properties are those of the group, deployment or addon, which other jobs read too.
    pub shares_properties: bool,
    pub is_from_addon: bool,
    pub consumes: Mapping,
    pub provides: Mapping,
    pub custom_providers: Vec<Node>,
}

impl JobUse {
    /// A job with no `properties` of its own gets `inherited`.
    pub(super) fn read(node: &Node, inherited: &Arc<Node>, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name release properties consumes provides custom_provider_definitions";
        let mut fields = Fields::of(node, "a job", KEYS, faults)?;
        let custom_providers = fields.list("custom_provider_definitions").to_vec();
        Some(Self { custom_providers, ..Self::with_links(&mut fields, inherited)? })
    }

    pub(super) fn read_in_addon(node: &Node, inherited: &Arc<Node>, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name release properties consumes provides custom_provider_definitions?";
        let mut fields = Fields::of(node, "a job", KEYS, faults)?;
        if let Some(definitions) = node.get("custom_provider_definitions") {
            let fault = Fault::warning("the director ignores 'custom_provider_definitions' in an addon");
            fields.faults.push(fault.at(&definitions.at).rule(Rule::IgnoredSetting));
        }
        Some(Self { is_from_addon: true, ..Self::with_links(&mut fields, inherited)? })
    }

    fn with_links(fields: &mut Fields, inherited: &Arc<Node>) -> Option<Self> {
        let mut links = |key| fields.map(key).and_then(Node::as_map).cloned().unwrap_or_default();
        let (consumes, provides) = (links("consumes"), links("provides"));
        Some(Self { consumes, provides, ..Self::without_links(fields, inherited)? })
    }

    pub(super) fn without_links(fields: &mut Fields, inherited: &Arc<Node>) -> Option<Self> {
        let own = fields.map("properties");
        let (name, release) = fields.required_name("name").zip(fields.required_name("release"))?;
        Some(Self {
            name,
            release,
            properties: own.map_or_else(|| inherited.clone(), |own| Arc::new(own.clone())),
            shares_properties: own.is_none(),
            is_from_addon: false,
            consumes: Mapping::new(),
            provides: Mapping::new(),
            custom_providers: Vec::new(),
        })
    }
}
