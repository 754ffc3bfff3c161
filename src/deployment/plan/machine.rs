//! The VM and disks under a group's instances.

use crate::deployment::config::{CloudConfig, Disks, Group, Manifest, Name, Stemcell};
use crate::fault::Faults;
use crate::yaml::{Mapping, Node};

/// The size in megabytes of any disk type when there is no cloud config to give it.
const MADE_UP_DISK_SIZE: usize = 10_240;

pub struct Machine<'a> {
    pub stemcell: Option<&'a Stemcell>,
    /// The cloud properties of each AZ, in the group's order.
    azs: Vec<(&'a str, Node)>,
    /// The cloud properties of the VM type, then of each extension.
    vm: Vec<Node>,
    pub disks: Vec<Disk<'a>>,
}

#[derive(PartialEq)]
pub struct Disk<'a> {
    /// None for the one disk that the agent mounts.
    pub name: Option<&'a str>,
    pub megabytes: usize,
    cloud_properties: Node,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        manifest: &'a Manifest,
        group: &'a Group,
        cloud: Option<&CloudConfig>,
        faults: &mut Faults,
    ) -> Self {
        let mut look_up = |kind: &str, name: &Name| {
            let resource = cloud.and_then(|cloud| {
                let resources = match kind {
                    "AZ" => &cloud.azs,
                    "VM type" => &cloud.vm_types,
                    "VM extension" => &cloud.vm_extensions,
                    _ => &cloud.disk_types,
                };
                CloudConfig::find(resources, kind, name, faults)
            });
            match resource {
                Some(resource) => (resource.cloud_properties.clone(), resource.disk_size.unwrap_or_default()),
                // Things with different names are taken to differ.
                None => {
                    let entry = (Node::string(format!("{kind} {name}"), &name.at), Node::null(&name.at));
                    (Node::map(Mapping::from_iter([entry]), &name.at), MADE_UP_DISK_SIZE)
                }
            }
        };
        let azs = group.azs.iter().map(|az| (az.as_ref(), look_up("AZ", az).0)).collect();
        let mut vm: Vec<_> = group.vm_type.iter().map(|name| look_up("VM type", name).0).collect();
        vm.extend(group.vm_resources.as_map().map(|_| group.vm_resources.clone()));
        vm.extend(group.vm_extensions.iter().map(|name| look_up("VM extension", name).0));
        let mut of_type = |name: Option<&'a Name>, kind: &Name| {
            let (cloud_properties, megabytes) = look_up("disk type", kind);
            Disk { name: name.map(Name::as_ref), megabytes, cloud_properties }
        };
        let disks = match &group.disks {
            Disks::Megabytes(0) => Vec::new(),
            Disks::Megabytes(megabytes) => {
                let cloud_properties = Node::map(Mapping::new(), &group.name.at);
                vec![Disk { name: None, megabytes: *megabytes, cloud_properties }]
            }
            Disks::Type(kind) => vec![of_type(None, kind)],
            Disks::Named(disks) => disks.iter().map(|(name, kind)| of_type(Some(name), kind)).collect(),
        };
        Self { stemcell: manifest.stemcell_of(group), azs, vm, disks }
    }

    /// What the IaaS is told about a VM in `az`.
    pub fn cloud_properties(&self, az: Option<&str>) -> Node {
        let of_az = self.azs.iter().filter(|(name, _)| Some(*name) == az).map(|(_, properties)| properties);
        let mut merged = Node::map(Mapping::new(), &Default::default());
        of_az.chain(&self.vm).for_each(|properties| merged.deep_merge(properties.clone()));
        merged
    }
}
