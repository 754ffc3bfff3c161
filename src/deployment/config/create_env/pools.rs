//! The `resource_pools` and `disk_pools` of a manifest for create-env.

use std::sync::Arc;

use super::networks::Networks;
use super::{expected_name, open, read_source, refused};
use crate::deployment::config::fields::ByName;
use crate::deployment::config::{Disks, Fields, unknown};
use crate::fault::Faults;
use crate::yaml::Node;

pub(super) struct Pools {
    /// The `env` of each resource pool.
    envs: ByName<Node>,
    /// The size of each disk pool, in megabytes.
    sizes: ByName<usize>,
}

impl Pools {
    pub fn read(manifest: &mut Fields, networks: &Networks) -> Self {
        let envs = manifest.each("resource_pools", |pool, faults| read_resource_pool(pool, networks, faults));
        let sizes = manifest.each("disk_pools", read_disk_pool);
        // Of two with one name, the first is used.
        Self { envs: envs.into_iter().rev().collect(), sizes: sizes.into_iter().rev().collect() }
    }

    pub fn env_of(&self, group: &mut Fields) -> Node {
        let Some(name) = expected_name(group, "resource_pool") else { return Node::default() };
        self.envs.get(&name.text).cloned().unwrap_or_else(|| {
            group.faults.push(unknown("the manifest", "resource pool", &name, self.envs.keys()));
            Node::default()
        })
    }

    pub fn disk_of(&self, group: &mut Fields) -> Disks {
        let size = group.count("persistent_disk").unwrap_or_default();
        let Some(name) = group.name("persistent_disk_pool").filter(|name| !name.is("")) else {
            return Disks::Megabytes(size);
        };
        Disks::Megabytes(self.sizes.get(&name.text).copied().unwrap_or_else(|| {
            group.faults.push(unknown("the manifest", "disk pool", &name, self.sizes.keys()));
            size
        }))
    }
}

fn read_resource_pool(node: &Node, networks: &Networks, faults: &mut Faults) -> Option<(Arc<str>, Node)> {
    let mut fields = open(node, "a resource pool", "name network stemcell cloud_properties env", faults)?;
    if let Some(network) = expected_name(&mut fields, "network").filter(|name| !networks.contains_key(&name.text)) {
        fields.faults.push(unknown("the manifest", "network", &network, networks.keys()));
    }
    let stemcell = fields.map_or_empty("stemcell");
    if let Some(mut source) = open(&stemcell, "a resource pool's stemcell", "url sha1 name version", fields.faults) {
        read_source(&mut source);
    }
    fields.map("cloud_properties");
    let env = fields.map_or_empty("env");
    Some((fields.required_name("name")?.text, env))
}

fn read_disk_pool(node: &Node, faults: &mut Faults) -> Option<(Arc<str>, usize)> {
    let mut fields = open(node, "a disk pool", "name disk_size cloud_properties", faults)?;
    let size = fields.count("disk_size").unwrap_or_default();
    if size == 0 {
        fields.faults.push(refused("a disk pool has no 'disk_size' above 0", &node.at));
    }
    fields.map("cloud_properties");
    Some((fields.required_name("name")?.text, size))
}
