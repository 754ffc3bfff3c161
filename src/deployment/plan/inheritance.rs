//! What an update finds on the director: the instances that each group takes over, and the static IPs that they hold.

use std::collections::HashMap;
use std::net::IpAddr;

use super::group::{Existing, Instance, PlannedGroup};
use crate::deployment::config::Group;
use crate::fault::{Fault, Faults};

pub(super) struct Inheritance<'p> {
    groups: HashMap<&'p str, &'p PlannedGroup<'p>>,
    /// The holder of each static IP, and its group. An errand holds none between runs.
    holders: HashMap<IpAddr, (&'p str, &'p Instance<'p>)>,
}

impl<'p> Inheritance<'p> {
    pub fn new(earlier: &'p [PlannedGroup<'p>]) -> Self {
        let mut holders = HashMap::new();
        for group in earlier.iter().filter(|group| !group.config.is_errand) {
            holders.extend(static_ips(group).map(|(instance, ip)| (ip, (group.name(), instance))));
        }
        Self { groups: earlier.iter().map(|group| (group.name(), group)).collect(), holders }
    }

    /// The instances that `heir` takes over, by index. Of two with one index, its namesake's is first.
    pub fn instances_for(&self, heir: &'p Group, faults: &mut Faults) -> Vec<Existing<'p>> {
        let mut sources = indexmap::IndexMap::from([(heir.name.as_ref(), None)]);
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
        existing
    }

    /// A director reserves every address before it frees any, so none can pass to another instance in one deploy.
    pub fn addresses_taken_by(&self, group: &PlannedGroup) -> Faults {
        let mut faults = Faults::new();
        if group.config.is_errand {
            return faults;
        }
        for (instance, ip) in static_ips(group) {
            if let Some((name, holder)) = self.holders.get(&ip).filter(|(_, holder)| holder.id != instance.id) {
                let fault = Fault::new(format!("static IP {ip} is still held by instance {name}/{}", holder.index));
                faults.push(
                    fault.at(&group.config.name.at).help("free the address in one deploy, and use it in the next"),
                );
            }
        }
        faults
    }
}

fn static_ips<'g>(group: &'g PlannedGroup<'g>) -> impl Iterator<Item = (&'g Instance<'g>, IpAddr)> {
    let networks = group.config.networks.values().enumerate().filter(|(_, network)| network.static_ips.is_some());
    networks.flat_map(|(place, _)| group.instances.iter().map(move |instance| (instance, instance.addresses[place].ip)))
}
