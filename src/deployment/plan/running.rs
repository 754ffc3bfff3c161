//! Plans an update of instances that run on this machine, of which no earlier manifest is kept.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::Plan;
use super::allocator::Allocator;
use super::networks::MADE_UP_RANGE;
use crate::deployment::config::{CloudConfig, Manifest};
use crate::deployment::dns;
use crate::deployment::live::LiveInstance;
use crate::fault::Faults;

/// What there is on this machine.
#[derive(Default)]
pub struct Running {
    /// By deployment, leaving out errands.
    pub instances: HashMap<String, Vec<LiveInstance>>,
    /// Every address that is in use or set aside.
    pub taken: Vec<IpAddr>,
    /// The networks that the machine itself is on.
    pub routes: Vec<IpNet>,
}

/// Made-up addresses are served in blocks with this prefix, since their whole range would hide much of any network.
pub const BLOCK_PREFIX: u8 = 24;

impl Running {
    pub(in crate::deployment) fn plan<'a>(
        &self,
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
        faults: &mut Faults,
    ) -> Plan<'a> {
        let mut allocator = Allocator::new(manifest, faults);
        allocator.set_aside(self.taken.iter().copied().chain(self.unusable_made_up()));
        let earlier = self.as_it_is(manifest, cloud);
        earlier.iter().for_each(|earlier| allocator.avoid(&earlier.groups));
        let mut plan = Plan::with(allocator, manifest, cloud, earlier.as_ref(), faults);
        earlier.iter().for_each(|earlier| keep_ids_apart(&mut plan, earlier));
        plan
    }

    /// The instances that `manifest` has here, if it has any.
    pub(in crate::deployment) fn as_it_is<'a>(
        &self,
        manifest: &'a Manifest,
        cloud: Option<&'a CloudConfig>,
    ) -> Option<Plan<'a>> {
        let mut instances = self.instances.get(manifest.name.as_ref()).filter(|all| !all.is_empty())?.clone();
        migrate(manifest, &mut instances);
        instances.retain(|one| manifest.groups.iter().any(|group| group.name.is(&one.group) && !group.is_errand));
        // Ids are made up as in `deployment render`, so links keep that order too.
        Some(Plan { is_live: false, ..Plan::of_live(manifest, cloud, &instances, &mut Faults::new()) })
    }

    /// In the first blocks of the made-up range: each one's ends and gateway, and all of one that the machine is on.
    fn unusable_made_up(&self) -> impl Iterator<Item = IpAddr> {
        let blocks = MADE_UP_RANGE.subnets(BLOCK_PREFIX).into_iter().flatten().take(256);
        blocks.flat_map(|block| {
            let is_routed = self.routes.iter().any(|route| route.contains(&block) || block.contains(route));
            let hosts = block.hosts().take(if is_routed { usize::MAX } else { 1 });
            hosts.chain([block.network(), block.broadcast()])
        })
    }
}

/// An instance that has migrated keeps its id, which a new one of its old name would be given too.
fn keep_ids_apart(plan: &mut Plan, earlier: &Plan) {
    let mut holders = HashMap::new();
    for group in &earlier.groups {
        holders.extend(group.instances.iter().map(|instance| (&instance.id, (group.name(), instance.index))));
    }
    for group in &mut plan.groups {
        let name = group.name();
        for instance in &mut group.instances {
            while holders.get(&instance.id).is_some_and(|holder| *holder != (name, instance.index)) {
                instance.id = dns::instance_id(&instance.id, name, instance.index).into();
            }
        }
    }
}

/// Moves instances to the group that names theirs in `migrated_from`.
fn migrate(manifest: &Manifest, instances: &mut [LiveInstance]) {
    for group in &manifest.groups {
        let mut taken: HashSet<_> =
            instances.iter().filter(|one| group.name.is(&one.group)).map(|one| one.index).collect();
        for migration in &group.migrated_from {
            for instance in instances.iter_mut().filter(|one| migration.group.is(&one.group)) {
                instance.az = instance.az.take().or(migration.az.as_ref().map(ToString::to_string));
                if !group.name.is(&instance.group) {
                    instance.group = group.name.to_string();
                    instance.index = (0..).find(|index| taken.insert(*index)).unwrap_or_default();
                }
            }
        }
    }
}
