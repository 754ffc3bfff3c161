//! The instances that a manifest asks for: their indexes, AZs and addresses, and the VMs under them.

mod allocator;
mod group;
mod inheritance;
mod instances;
mod live;
mod machine;
mod networks;
mod placement;
mod running;
mod spec;
mod spread;
mod static_ips;

use std::collections::BTreeSet;

use super::config::{CloudConfig, Group, Manifest, in_group};
use super::dns;
use super::live::LiveInstance;
use crate::fault::Faults;
use crate::yaml::Value;
use allocator::Allocator;
pub use group::{Instance, PlannedGroup};
use inheritance::Inheritance;
pub use machine::Machine;
pub use running::{BLOCK_PREFIX, Running};

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    /// In the manifest's order.
    pub groups: Vec<PlannedGroup<'a>>,
    /// The id of every AZ that the director knows of, by name.
    pub az_ids: Value,
    /// Whether it is, or updates, what a director says is deployed.
    pub is_live: bool,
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

    /// The instances that a director has for `manifest`.
    pub fn of_live(
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        instances: &[LiveInstance],
        faults: &mut Faults,
    ) -> Self {
        let unplanned = manifest.groups.iter().map(|config| empty_group(manifest, config, cloud, true, faults));
        let groups = live::with_instances(unplanned.collect(), instances);
        Self { manifest, groups, az_ids: az_ids(manifest, cloud), is_live: true }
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
        let mut inheritance = Inheritance::new(earlier.map_or(&[], |plan| &plan.groups));
        let is_live = earlier.is_some_and(|plan| plan.is_live);
        let mut order: Vec<_> = manifest.groups.iter().enumerate().collect();
        // Errands get their addresses when they run, after every other instance.
        order.sort_by_key(|(_, group)| group.is_errand);
        let mut groups = Vec::new();
        for (place, config) in order {
            let mut found = Faults::new();
            let mut group = empty_group(manifest, config, cloud, is_live, &mut found);
            let existing = inheritance.instances_for(config, &mut found);
            instances::plan(&mut group, &existing, earlier.is_some(), &mut allocator, &mut found);
            group.merged_jobs = inheritance.merged_jobs(config);
            found.extend(inheritance.hand_over(&group));
            found.extend(networks::refusals(&group));
            faults.extend(in_group(group.name(), found.map(|fault| fault.or_at(&config.name.at))));
            groups.push((place, group));
        }
        faults.extend(inheritance.finish().map(|fault| fault.at(&manifest.name.at)));
        groups.sort_by_key(|(place, _)| *place);
        let groups = groups.into_iter().map(|(_, group)| group).collect();
        Self { manifest, groups, az_ids: az_ids(manifest, cloud), is_live }
    }
}

fn empty_group<'a>(
    manifest: &'a Manifest,
    config: &'a Group,
    cloud: Option<&'a CloudConfig>,
    is_live: bool,
    faults: &mut Faults,
) -> PlannedGroup<'a> {
    let (machine, networks) = (Machine::new(manifest, config, cloud, faults), networks::find(config, cloud, faults));
    PlannedGroup {
        manifest,
        config,
        machine,
        networks,
        instances: Vec::new(),
        has_vms: !config.is_errand,
        is_live,
        merged_jobs: Vec::new(),
    }
}

fn az_ids(manifest: &Manifest, cloud: Option<&CloudConfig>) -> Value {
    let used = manifest.groups.iter().flat_map(|group| group.azs.keys());
    let known: BTreeSet<_> = used.chain(cloud.iter().flat_map(|cloud| cloud.azs.keys())).collect();
    Value::map(known.into_iter().map(|az| (az.clone(), Value::Int(dns::row_number(az).into()))))
}
