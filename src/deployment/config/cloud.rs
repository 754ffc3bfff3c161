//! Cloud configs: the AZs, networks, and types of VM and disk that a manifest may name.

use super::fields::{ByName, Fields, Name, by_name, unknown};
use super::network::Network;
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
            azs.extend(fields.each("azs", Resource::read));
            vm_types.extend(fields.each("vm_types", Resource::read));
            vm_extensions.extend(fields.each("vm_extensions", Resource::read));
            disk_types.extend(fields.each("disk_types", Resource::read));
            networks.extend(fields.each("networks", Network::read));
        }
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
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::any(node, "an item of a cloud config", faults)?;
        let (cloud_properties, disk_size) = (fields.map_or_empty("cloud_properties"), fields.count("disk_size"));
        Some(Self { name: fields.required_name("name")?, cloud_properties, disk_size })
    }

    fn name(&self) -> &Name {
        &self.name
    }
}
