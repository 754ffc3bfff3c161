//! Deals a group's instances to its AZs, as the director does.

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

use super::{Existing, PlannedGroup, networks};
use crate::deployment::config::Subnet;
use crate::fault::{Fault, Faults};

/// Where one instance goes.
pub(super) struct Slot<'p> {
    pub az: Option<Arc<str>>,
    /// For each of the group's networks, the address that the manifest fixes.
    pub static_ips: Vec<Option<IpAddr>>,
    /// The instance that is there already.
    pub existing: Option<Existing<'p>>,
}

/// One AZ, or the lack of any, and what has been placed there.
struct Zone<'p> {
    az: Option<Arc<str>>,
    placed: usize,
    /// Existing instances that have no slot yet.
    unplaced: VecDeque<Existing<'p>>,
}

impl<'p> Zone<'p> {
    fn place(&mut self, existing: Option<Existing<'p>>, static_ips: Vec<Option<IpAddr>>) -> Slot<'p> {
        self.placed += 1;
        Slot { az: self.az.clone(), static_ips, existing }
    }
}

/// A slot for each instance. New instances take their indexes in this order.
pub(super) fn slots<'p>(group: &PlannedGroup, existing: &[Existing<'p>], faults: &mut Faults) -> Vec<Slot<'p>> {
    let azs = group.config.azs.iter().map(|az| Some(az.text.clone()));
    let zone = |az| {
        let unplaced = existing.iter().filter(|old| old.instance.az == az).copied().collect();
        Zone { az, placed: 0, unplaced }
    };
    let mut zones: Vec<_> = azs.chain(group.config.azs.is_empty().then_some(None)).map(zone).collect();
    if group.config.networks.iter().any(|network| network.static_ips.is_some()) {
        by_address(group, &mut zones, faults)
    } else {
        balanced(group, &mut zones, existing)
    }
}

/// The emptiest of `zones`. On a tie, one that has an instance to keep, and then the first by name.
fn emptiest<'z, 'p>(zones: impl IntoIterator<Item = &'z mut Zone<'p>>) -> Option<&'z mut Zone<'p>> {
    zones.into_iter().min_by_key(|zone| (zone.placed, std::cmp::Reverse(zone.unplaced.len())))
}

fn balanced<'p>(group: &PlannedGroup, zones: &mut [Zone<'p>], existing: &[Existing<'p>]) -> Vec<Slot<'p>> {
    let (count, no_static_ips) = (group.config.instances, vec![None; group.networks.len()]);
    let has_disk = |old: &Existing| !old.group.machine.disks.is_empty();
    let mut slots = Vec::with_capacity(count);
    // A disk cannot leave its AZ, so an instance that has one stays, however uneven that leaves the AZs.
    for old in existing.iter().filter(|old| has_disk(old)) {
        let zone = zones.iter_mut().find(|zone| zone.az == old.instance.az).filter(|_| slots.len() < count);
        slots.extend(zone.map(|zone| zone.place(Some(*old), no_static_ips.clone())));
    }
    zones.iter_mut().for_each(|zone| zone.unplaced.retain(|old| !has_disk(old)));
    while slots.len() < count
        && let Some(zone) = emptiest(&mut *zones)
    {
        let kept = zone.unplaced.pop_front();
        slots.push(zone.place(kept, no_static_ips.clone()));
    }
    slots
}

/// Each static IP picks the AZ of its subnet, and stays with the instance that has it.
fn by_address<'p>(group: &PlannedGroup, zones: &mut [Zone<'p>], faults: &mut Faults) -> Vec<Slot<'p>> {
    let mut lists = networks::static_lists(group, faults);
    // A VIP network's addresses belong to no AZ, so the list that leads is one that does pick AZs, if there is one.
    let picks_azs = |list: &VecDeque<(IpAddr, &Subnet)>| list.iter().any(|(_, subnet)| !subnet.azs.is_empty());
    let lead = (0..lists.len()).min_by_key(|network| (!picks_azs(&lists[*network]), lists[*network].is_empty()));
    let lead = lead.unwrap_or_default();
    let mut holders = HashMap::new();
    for old in zones.iter().flat_map(|zone| &zone.unplaced) {
        holders.extend(old.instance.addresses.iter().map(|address| (address.ip, *old)));
    }
    let mut slots = Vec::new();
    for (ip, subnet) in std::mem::take(&mut lists[lead]) {
        let holder = holders.get(&ip).copied().filter(|old| subnet.serves(old.instance.az.as_deref()));
        let fits = |zone: &&mut Zone| match holder {
            Some(old) => zone.az == old.instance.az,
            None => subnet.serves(zone.az.as_deref()),
        };
        let Some(zone) = emptiest(zones.iter_mut().filter(fits)) else { continue };
        let take = |list: &mut VecDeque<(IpAddr, &Subnet)>| {
            let place = list.iter().position(|(_, subnet)| subnet.serves(zone.az.as_deref()));
            if place.is_none() && !list.is_empty() {
                let message = format!("the static IPs of '{}' fall into other AZs on each network", group.name());
                faults.push(Fault::new(message).at(&group.config.name.at));
            }
            list.remove(place?).map(|(ip, _)| ip)
        };
        let mut static_ips: Vec<_> = lists.iter_mut().map(take).collect();
        static_ips[lead] = Some(ip);
        let held = holder.and_then(|old| zone.unplaced.iter().position(|other| other.instance.id == old.instance.id));
        let kept = held.and_then(|place| zone.unplaced.remove(place));
        slots.push(zone.place(kept, static_ips));
    }
    for slot in slots.iter_mut().filter(|slot| slot.existing.is_none()) {
        slot.existing = zones.iter_mut().find(|zone| zone.az == slot.az).and_then(|zone| zone.unplaced.pop_front());
    }
    slots
}
