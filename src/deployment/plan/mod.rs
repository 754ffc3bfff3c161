//! The instances that a manifest asks for: their indexes, AZs and addresses, and the VMs under them.

mod allocator;
mod group;
mod inheritance;
mod machine;
mod networks;
mod placement;
mod spec;

use std::collections::{BTreeSet, HashSet};

use super::config::{CloudConfig, Manifest, in_group};
use super::dns;
use crate::fault::Faults;
use crate::yaml::Value;
use allocator::Allocator;
use group::Existing;
pub use group::{Instance, PlannedGroup};
use inheritance::Inheritance;
pub use machine::Machine;

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    /// In the manifest's order.
    pub groups: Vec<PlannedGroup<'a>>,
    /// The id of every AZ that the director knows of, by name.
    pub az_ids: Value,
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
        let mut allocator = Allocator::new(manifest, faults);
        if let Some(earlier) = earlier {
            allocator.avoid(&earlier.groups);
        }
        Self::with(allocator, manifest, cloud, earlier, faults)
    }

    /// Plans another deployment on the same networks as `neighbours`. Its faults are its own to report.
    pub fn beside<'p>(
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        neighbours: impl Iterator<Item = &'p Plan<'p>>,
    ) -> Self {
        let faults = &mut Faults::new();
        let mut allocator = Allocator::new(manifest, faults);
        neighbours.for_each(|neighbour| allocator.avoid(&neighbour.groups));
        Self::with(allocator, manifest, cloud, None, faults)
    }

    fn with(
        mut allocator: Allocator<'a>,
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        earlier: Option<&Plan>,
        faults: &mut Faults,
    ) -> Self {
        let inheritance = Inheritance::new(earlier.map_or(&[], |plan| &plan.groups));
        let mut order: Vec<_> = manifest.groups.iter().enumerate().collect();
        // Errands get their addresses when they run, after every other instance.
        order.sort_by_key(|(_, group)| group.is_errand);
        let mut groups = Vec::new();
        for (place, config) in order {
            let mut found = Faults::new();
            let machine = Machine::new(manifest, config, cloud, &mut found);
            let networks = networks::find(config, cloud, &mut found);
            let mut group = PlannedGroup { manifest, config, machine, networks, instances: Vec::new() };
            let existing = inheritance.instances_for(config, &mut found);
            group.instances = instances_of(&group, &existing, &mut allocator, &mut found);
            found.extend(inheritance.addresses_taken_by(&group));
            faults.extend(in_group(group.name(), found));
            groups.push((place, group));
        }
        groups.sort_by_key(|(place, _)| *place);
        Self { manifest, groups: groups.into_iter().map(|(_, group)| group).collect(), az_ids: az_ids(manifest, cloud) }
    }
}

fn az_ids(manifest: &Manifest, cloud: Option<&CloudConfig>) -> Value {
    let used = manifest.groups.iter().flat_map(|group| group.azs.keys());
    let known: BTreeSet<_> = used.chain(cloud.iter().flat_map(|cloud| cloud.azs.keys())).collect();
    Value::map(known.into_iter().map(|az| (az.clone(), Value::Int(dns::row_number(az).into()))))
}

fn instances_of<'a>(
    group: &PlannedGroup<'a>,
    existing: &[Existing],
    allocator: &mut Allocator<'a>,
    faults: &mut Faults,
) -> Vec<Instance<'a>> {
    let is_own = |old: &Existing| old.group.name() == group.name();
    let taken: HashSet<_> = existing.iter().filter(|old| is_own(old)).map(|old| old.instance.index).collect();
    let mut free_indexes = (0..).filter(|index| !taken.contains(index));
    let mut instances = Vec::new();
    for placed in placement::placements(group, existing, faults) {
        let index = match placed.existing {
            Some(old) if is_own(&old) => old.instance.index,
            _ => free_indexes.next().unwrap_or_default(),
        };
        let (id, bootstrap) = match placed.existing {
            Some(old) => (old.instance.id.clone(), old.instance.bootstrap),
            None => (dns::instance_id(&group.manifest.name.text, group.name(), index).into(), false),
        };
        instances.push(Instance {
            index,
            id,
            bootstrap,
            addresses: allocator.addresses(group, &placed, faults),
            az: placed.az,
        });
    }
    instances.sort_by_key(|instance| instance.index);
    if instances.iter().filter(|instance| instance.bootstrap).count() != 1 {
        instances.iter_mut().enumerate().for_each(|(place, instance)| instance.bootstrap = place == 0);
    }
    instances
}
