//! What an update finds on the director: the instances that each group takes over, and the static IPs that they hold.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use indexmap::IndexMap;

use super::group::{Existing, Instance, PlannedGroup};
use crate::deployment::config::{Group, Name, NetworkKind};
use crate::deployment::live::VmStatus;
use crate::fault::{Fault, Faults};

#[derive(Default)]
pub(super) struct Inheritance<'p> {
    groups: HashMap<&'p str, &'p PlannedGroup<'p>>,
    /// The holder of each address that is known.
    holders: HashMap<IpAddr, Existing<'p>>,
    /// The ignored instances that no group has kept yet, by id.
    ignored: IndexMap<&'p str, Existing<'p>>,
}

impl<'p> Inheritance<'p> {
    pub fn new(earlier: &'p [PlannedGroup<'p>]) -> Self {
        let mut inheritance = Self::default();
        for group in earlier {
            inheritance.groups.insert(group.name(), group);
            for instance in &group.instances {
                let old = Existing { group, instance, az: instance.az.as_ref() };
                inheritance.holders.extend(old.held_addresses().map(|ip| (ip, old)));
                if instance.status.is_ignored {
                    inheritance.ignored.insert(&instance.id, old);
                }
            }
        }
        inheritance
    }

    /// The instances that `heir` takes over, by index. Of two with one index, its namesake's is first.
    pub fn instances_for(&self, heir: &'p Group, faults: &mut Faults) -> Vec<Existing<'p>> {
        let mut sources = IndexMap::from([(heir.name.as_ref(), None)]);
        sources.extend(heir.migrated_from.iter().map(|migration| (migration.group.as_ref(), Some(migration))));
        let mut existing = Vec::new();
        for (name, migration) in sources {
            let Some(group) = self.groups.get(name) else { continue };
            let given = migration.and_then(|migration| migration.az.as_ref()).map(|az| &az.text);
            let inherited =
                group.instances.iter().map(|instance| Existing { group, instance, az: instance.az.as_ref().or(given) });
            let inherited: Vec<_> = inherited.collect();
            if let Some(migration) = migration {
                let refusal = |problem: &str| {
                    Fault::new(format!("cannot migrate from '{name}': {problem}")).at(&migration.group.at)
                };
                if !heir.azs.is_empty() && inherited.iter().any(|old| old.az.is_none()) {
                    faults.push(refusal("its instances have no AZ").help("say with 'az' which they are in"));
                } else if given.is_some() && inherited.iter().any(|old| old.az != given) {
                    faults.push(refusal("it has instances in another AZ than the one under 'az'"));
                }
            }
            existing.extend(inherited);
        }
        existing.sort_by_key(|old| old.instance.index);
        for old in
            existing.iter().filter(|old| old.instance.status.vm == VmStatus::Silent && !old.instance.status.is_ignored)
        {
            let fault = Fault::new(format!("the agent of instance {} does not answer, so a deploy fails", old.name()));
            faults.push(
                fault.at(&heir.name.at).help("repair it with `bosh cloud-check`, or ignore it with `bosh ignore`"),
            );
        }
        existing
    }

    /// A job takes over the links of the first group under `migrated_from` that had it. These are the jobs of `heir` for
    /// which that is another group, though they have links of their own.
    pub fn merged_jobs<'a>(&self, heir: &'a Group) -> Vec<&'a Name> {
        let had = |group: &Name, job: &Name| {
            self.groups.get(group.as_ref()).is_some_and(|old| old.config.jobs.contains_key(&job.text))
        };
        let is_merged = |job: &&Name| {
            let source = heir.migrated_from.iter().map(|migration| &migration.group).find(|source| had(source, job));
            source.is_some_and(|source| !source.is(&heir.name.text)) && had(&heir.name, job)
        };
        heir.jobs.values().filter(|job| !job.is_from_addon).map(|job| &job.name).filter(is_merged).collect()
    }

    /// What a director refuses about the instances that `group` now has.
    pub fn hand_over(&mut self, group: &PlannedGroup) -> Faults {
        let mut faults = Faults::new();
        for instance in &group.instances {
            if let Some(old) = self.ignored.swap_remove(&*instance.id) {
                faults.extend(change_to_ignored(old, group));
            }
        }
        // A director reserves every address before it frees any, so none can pass to another instance in one deploy.
        for (instance, ip) in static_ips(group).filter(|_| group.has_vms) {
            if let Some(holder) = self.holders.get(&ip).filter(|holder| holder.instance.id != instance.id) {
                let fault = Fault::new(format!("static IP {ip} is still held by instance {}", holder.name()));
                faults.push(fault.help("free the address in one deploy, and use it in the next"));
            }
        }
        faults
    }

    /// An error for each ignored instance that no group kept.
    pub fn finish(self) -> Faults {
        self.ignored.into_values().map(|old| ignored(old, "delete it")).collect()
    }
}

fn ignored(old: Existing, act: &str) -> Fault {
    Fault::new(format!("instance {} is ignored, so a director refuses to {act}", old.name()))
        .help("run `bosh unignore` first")
}

fn change_to_ignored(old: Existing, group: &PlannedGroup) -> Option<Fault> {
    if group.config.states.of_index(old.instance.index).is_some() {
        return Some(ignored(old, "set its state"));
    }
    // The director compares the networks that it places instances on with those where it holds an address for them.
    if network_names(group, NetworkKind::Vip) != network_names(old.group, NetworkKind::Dynamic) {
        return Some(ignored(old, "deploy it on other networks, or on any that is not manual"));
    }
    let mut attachments = group.config.networks.values().zip(&group.networks);
    let has_static_ips =
        attachments.any(|(used, network)| used.static_ips.is_some() && network.kind != NetworkKind::Vip);
    let is_listed = |ip| {
        group.config.networks.values().filter_map(|used| used.static_ips.as_ref()).any(|(ips, _)| ips.contains(ip))
    };
    let loses_an_address = has_static_ips && !old.instance.addresses.iter().all(|address| is_listed(address.ip));
    loses_an_address.then(|| ignored(old, "deploy it with an address that is not listed"))
}

fn network_names<'g>(group: &'g PlannedGroup, left_out: NetworkKind) -> BTreeSet<&'g str> {
    let networks = group.config.networks.keys().zip(&group.networks);
    networks.filter(|(_, network)| network.kind != left_out).map(|(name, _)| &**name).collect()
}

fn static_ips<'g>(group: &'g PlannedGroup<'g>) -> impl Iterator<Item = (&'g Instance<'g>, IpAddr)> {
    let networks = group.config.networks.values().enumerate().filter(|(_, network)| network.static_ips.is_some());
    networks.flat_map(|(place, _)| group.instances.iter().map(move |instance| (instance, instance.addresses[place].ip)))
}
