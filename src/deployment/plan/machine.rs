//! The VM and disks under a group's instances.

use std::collections::{BTreeMap, HashMap};

use crate::deployment::config::{CloudConfig, Disks, Group, Manifest, Name, ResourceKind, Stemcell};
use crate::fault::Faults;
use crate::yaml::{Mapping, Node, Value, route};

/// The size in megabytes of any disk type when there is no cloud config to give it.
const MADE_UP_DISK_SIZE: usize = 10_240;

pub struct Machine<'a> {
    pub stemcell: Option<&'a Stemcell>,
    pub env: Value,
    /// The cloud properties of each AZ.
    azs: HashMap<&'a str, Node>,
    /// The cloud properties of the VM type, then of each extension.
    vm: Vec<Node>,
    /// By name, which the one disk that the agent mounts lacks.
    pub disks: BTreeMap<Option<&'a str>, Disk>,
}

#[derive(PartialEq)]
pub struct Disk {
    pub megabytes: usize,
    pub cloud_properties: Node,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        manifest: &'a Manifest,
        group: &'a Group,
        cloud: Option<&CloudConfig>,
        faults: &mut Faults,
    ) -> Self {
        let mut properties = |kind, name: &Name| look_up(cloud, kind, name, faults).0;
        let azs = group.azs.values().map(|az| (az.as_ref(), properties(ResourceKind::Az, az))).collect();
        let mut vm: Vec<_> = group.vm_type.iter().map(|name| properties(ResourceKind::VmType, name)).collect();
        if group.vm_resources.as_map().is_some() {
            vm.push(group.vm_resources.clone());
        }
        vm.extend(group.vm_extensions.iter().map(|name| properties(ResourceKind::VmExtension, name)));
        let mut of_type = |disk_type: &Name| {
            let (cloud_properties, megabytes) = look_up(cloud, ResourceKind::DiskType, disk_type, faults);
            Disk { megabytes, cloud_properties }
        };
        let disks = match &group.disks {
            Disks::Megabytes(0) => BTreeMap::new(),
            Disks::Megabytes(megabytes) => {
                let cloud_properties = Node::map(Mapping::new(), &group.name.at);
                [(None, Disk { megabytes: *megabytes, cloud_properties })].into()
            }
            Disks::Type(disk_type) => [(None, of_type(disk_type))].into(),
            Disks::Named(disks) => disks.iter().map(|(name, kind)| (Some(name.as_ref()), of_type(kind))).collect(),
        };
        Self { stemcell: manifest.stemcell_of(group), env: env(manifest, group), azs, vm, disks }
    }

    /// What the IaaS is told about a VM in `az`. A later key replaces an earlier one whole.
    pub fn cloud_properties(&self, az: Option<&str>) -> Node {
        let layers = az.and_then(|az| self.azs.get(az)).into_iter().chain(&self.vm);
        let entries = layers.filter_map(Node::as_map).flat_map(Mapping::iter);
        Node::map(entries.map(|(key, value)| (key.clone(), value.clone())).collect(), &Default::default())
    }
}

/// A resource's cloud properties and, for a disk type, its size.
fn look_up(cloud: Option<&CloudConfig>, kind: ResourceKind, name: &Name, faults: &mut Faults) -> (Node, usize) {
    match cloud.and_then(|cloud| cloud.find(kind, name, faults)) {
        Some(resource) => (resource.cloud_properties.clone(), resource.disk_size.unwrap_or_default()),
        // Things with different names are taken to differ.
        None => {
            let entry = (Node::string(format!("{} {name}", kind.noun()), &name.at), Node::null(&name.at));
            (Node::map(Mapping::from_iter([entry]), &name.at), MADE_UP_DISK_SIZE)
        }
    }
}

/// A group's `env`, with what the director adds to it for `use_tmpfs_config`.
fn env(manifest: &Manifest, group: &Group) -> Value {
    let mut env = route::as_written(&group.env);
    if let Some(is_on) = manifest.features.tmpfs_config {
        for name in ["bosh.job_dir.tmpfs", "bosh.agent.settings.tmpfs"] {
            if env.lookup(name).is_none() {
                // An `env` with no map at `bosh` fails on a director, and has nowhere to hold this.
                let _ = env.store(name, is_on.into());
            }
        }
    }
    env
}
