//! The instances that a manifest asks for: their indexes, AZs and addresses, and the VMs under them.

mod machine;
mod networks;
mod placement;
mod spec;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::config::{CloudConfig, Group, Manifest, Network, in_group};
use super::dns;
use crate::fault::Faults;
pub use machine::Machine;
pub use networks::Address;
use networks::Allocator;

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    /// In the manifest's order.
    pub groups: Vec<PlannedGroup<'a>>,
}

pub struct PlannedGroup<'a> {
    pub manifest: &'a Manifest,
    pub config: &'a Group,
    pub machine: Machine<'a>,
    /// One for each of the group's networks.
    networks: Vec<&'a Network>,
    /// Every AZ that the director knows of.
    pub known_azs: Arc<[&'a str]>,
    /// By index.
    pub instances: Vec<Instance<'a>>,
}

pub struct Instance<'a> {
    pub index: usize,
    pub id: Arc<str>,
    pub az: Option<Arc<str>>,
    pub bootstrap: bool,
    /// One for each of the group's networks.
    pub addresses: Vec<Address<'a>>,
}

/// An instance of an earlier plan.
#[derive(Clone, Copy)]
struct Existing<'p> {
    group: &'p PlannedGroup<'p>,
    instance: &'p Instance<'p>,
}

impl<'a> Plan<'a> {
    /// Plans a first deploy, or an update of `earlier`, whose instances keep what a director would let them keep.
    /// With no cloud config, every name that the manifest uses is taken to exist.
    pub fn new(
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        earlier: Option<&Plan>,
        faults: &mut Faults,
    ) -> Self {
        Self::with(Allocator::new(manifest, earlier, faults), manifest, cloud, earlier, faults)
    }

    /// Plans another deployment on the same networks as `neighbours`. Its faults are its own to report.
    pub fn beside<'p>(
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        neighbours: impl Iterator<Item = &'p Plan<'p>>,
    ) -> Self {
        let faults = &mut Faults::new();
        Self::with(Allocator::new(manifest, neighbours, faults), manifest, cloud, None, faults)
    }

    fn with(
        mut allocator: Allocator,
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        earlier: Option<&Plan>,
        faults: &mut Faults,
    ) -> Self {
        let mut order: Vec<_> = manifest.groups.iter().enumerate().collect();
        // Errands get their addresses when they run, after every other instance.
        order.sort_by_key(|(_, group)| group.is_errand);
        let used_azs = manifest.groups.iter().flat_map(|group| &group.azs);
        let listed_azs = cloud.iter().flat_map(|cloud| &cloud.azs).map(|az| &az.name);
        let known_azs: BTreeSet<_> = used_azs.chain(listed_azs).map(AsRef::as_ref).collect();
        let known_azs: Arc<[_]> = known_azs.into_iter().collect();
        let mut groups = Vec::new();
        for (place, config) in order {
            let mut found = Faults::new();
            let (machine, networks) =
                (Machine::new(manifest, config, cloud, &mut found), networks::find(config, cloud, &mut found));
            let mut group = PlannedGroup {
                manifest,
                config,
                machine,
                networks,
                known_azs: known_azs.clone(),
                instances: Vec::new(),
            };
            let existing = earlier.map(|earlier| earlier.instances_becoming(config)).unwrap_or_default();
            group.instances = group.place(&existing, &mut allocator, &mut found);
            faults.extend(in_group(group.name(), found));
            groups.push((place, group));
        }
        groups.sort_by_key(|(place, _)| *place);
        Self { manifest, groups: groups.into_iter().map(|(_, group)| group).collect() }
    }

    /// The instances of this plan that `later` takes over, its namesake's first.
    fn instances_becoming(&self, later: &Group) -> Vec<Existing<'_>> {
        let others = later.migrated_from.iter().filter(|name| !name.is(&later.name.text));
        let names = std::iter::once(&later.name).chain(others);
        let groups = names.filter_map(|name| self.groups.iter().find(|group| group.config.name.is(&name.text)));
        groups.flat_map(|group| group.instances.iter().map(move |instance| Existing { group, instance })).collect()
    }
}

impl<'a> PlannedGroup<'a> {
    pub fn name(&self) -> &'a str {
        &self.config.name.text
    }

    fn place(&self, existing: &[Existing], allocator: &mut Allocator, faults: &mut Faults) -> Vec<Instance<'a>> {
        let slots = placement::slots(self, existing, faults);
        let is_own = |existing: &Existing| existing.group.name() == self.name();
        let taken: Vec<_> = existing.iter().filter(|old| is_own(old)).map(|old| old.instance.index).collect();
        let mut free_indexes = (0..).filter(|index| taken.binary_search(index).is_err());
        let mut instances = Vec::new();
        for slot in slots {
            let kept_index = slot.existing.filter(is_own).map(|old| old.instance.index);
            let index = kept_index.or_else(|| free_indexes.next()).unwrap_or_default();
            let new_id = || dns::instance_id(&self.manifest.name.text, self.name(), index).into();
            instances.push(Instance {
                index,
                id: slot.existing.map_or_else(new_id, |old| old.instance.id.clone()),
                bootstrap: slot.existing.is_some_and(|old| old.instance.bootstrap),
                addresses: allocator.addresses(self, &slot, faults),
                az: slot.az,
            });
        }
        instances.sort_by_key(|instance| instance.index);
        if instances.iter().filter(|instance| instance.bootstrap).count() != 1 {
            instances.iter_mut().enumerate().for_each(|(place, instance)| instance.bootstrap = place == 0);
        }
        instances
    }
}
