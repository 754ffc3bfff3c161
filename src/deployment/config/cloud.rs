//! Cloud configs: the AZs, networks, and types of VM and disk that a manifest may name.

use std::collections::HashMap;

use super::fields::{ByName, Fields, Name, by_name, refused, unknown};
use super::network::Network;
use crate::deployment::dns;
use crate::fault::Faults;
use crate::yaml::Node;

pub struct CloudConfig {
    pub azs: ByName<Resource>,
    vm_types: ByName<Resource>,
    vm_extensions: ByName<Resource>,
    disk_types: ByName<Resource>,
    pub networks: ByName<Network>,
}

pub struct Resource {
    name: Name,
    pub cloud_properties: Node,
    pub disk_size: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum ResourceKind {
    Az,
    VmType,
    VmExtension,
    DiskType,
}

impl ResourceKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Az => "AZ",
            Self::VmType => "VM type",
            Self::VmExtension => "VM extension",
            Self::DiskType => "disk type",
        }
    }
}

impl CloudConfig {
    /// Joins the lists of every document, as the director does.
    pub fn read(documents: &[Node], faults: &mut Faults) -> Self {
        const KEYS: &str = "azs networks vm_types vm_extensions disk_types compilation";
        let (mut azs, mut vm_types, mut vm_extensions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut disk_types, mut networks) = (Vec::new(), Vec::new());
        for document in documents {
            let Some(mut fields) = Fields::of(document, "a cloud config", KEYS, faults) else { continue };
            azs.extend(fields.each("azs", |node, faults| Resource::read(node, ResourceKind::Az, faults)));
            vm_types.extend(fields.each("vm_types", |node, faults| Resource::read(node, ResourceKind::VmType, faults)));
            vm_extensions.extend(
                fields.each("vm_extensions", |node, faults| Resource::read(node, ResourceKind::VmExtension, faults)),
            );
            disk_types
                .extend(fields.each("disk_types", |node, faults| Resource::read(node, ResourceKind::DiskType, faults)));
            networks.extend(fields.each("networks", Network::read));
        }
        check_network_names(&networks, faults);
        let mut named = |resources, kind: ResourceKind| by_name(resources, kind.noun(), Resource::name, faults);
        let cloud = Self {
            azs: named(azs, ResourceKind::Az),
            vm_types: named(vm_types, ResourceKind::VmType),
            vm_extensions: named(vm_extensions, ResourceKind::VmExtension),
            disk_types: named(disk_types, ResourceKind::DiskType),
            networks: by_name(networks, "network", |network| &network.name, faults),
        };
        for az in cloud.networks.values().flat_map(|network| &network.subnets).flat_map(|subnet| &subnet.azs) {
            cloud.find(ResourceKind::Az, az, faults);
        }
        cloud
    }

    pub fn find(&self, kind: ResourceKind, name: &Name, faults: &mut Faults) -> Option<&Resource> {
        let resources = match kind {
            ResourceKind::Az => &self.azs,
            ResourceKind::VmType => &self.vm_types,
            ResourceKind::VmExtension => &self.vm_extensions,
            ResourceKind::DiskType => &self.disk_types,
        };
        let found = resources.get(&name.text);
        if found.is_none() {
            faults.push(unknown("the cloud config", kind.noun(), name, resources.keys()));
        }
        found
    }
}

impl Resource {
    fn read(node: &Node, kind: ResourceKind, faults: &mut Faults) -> Option<Self> {
        let (what, keys) = match kind {
            ResourceKind::Az => ("an AZ", "name cloud_properties cpi"),
            ResourceKind::VmType => ("a VM type", "name cloud_properties"),
            ResourceKind::VmExtension => ("a VM extension", "name cloud_properties"),
            ResourceKind::DiskType => ("a disk type", "name cloud_properties disk_size"),
        };
        let mut fields = Fields::of(node, what, keys, faults)?;
        let (cloud_properties, mut disk_size) = (fields.map_or_empty("cloud_properties"), None);
        match kind {
            ResourceKind::Az => drop(fields.name("cpi")),
            ResourceKind::DiskType => {
                fields.expect(&["disk_size"]);
                disk_size = fields.count("disk_size");
            }
            ResourceKind::VmType | ResourceKind::VmExtension => {}
        }
        Some(Self { name: fields.required_name("name")?, cloud_properties, disk_size })
    }

    fn name(&self) -> &Name {
        &self.name
    }
}

/// A network's name is part of its instances' DNS names.
fn check_network_names(networks: &[Network], faults: &mut Faults) {
    let mut labels = HashMap::new();
    for Network { name, .. } in networks {
        if dns::has_outer_hyphen(&name.text) {
            faults
                .push(refused(format!("network '{name}' has a DNS name that starts or ends with a hyphen"), &name.at));
        } else if let Some(other) = labels.insert(dns::label(&name.text), name).filter(|other| !other.is(&name.text)) {
            faults.push(refused(format!("network '{name}' has the same DNS name as '{other}'"), &name.at));
        }
    }
}
