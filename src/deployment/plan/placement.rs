//! Deals a group's instances to its AZs, as the director does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::group::{Address, Existing, PlannedGroup};
use super::networks;
use crate::fault::{Fault, Faults};

/// Where one instance goes.
pub(super) struct Placement<'a, 'p> {
    pub az: Option<Arc<str>>,
    /// For each of the group's networks, the address that the manifest fixes.
    pub static_addresses: Vec<Option<Address<'a>>>,
    /// The instance that is there already.
    pub existing: Option<Existing<'p>>,
}

/// What has been placed in one AZ.
#[derive(Default)]
struct Zone<'p> {
    /// Its place in the manifest's list.
    listed: usize,
    /// How many existing instances it started with.
    inherited: usize,
    placed: usize,
    /// Existing instances that have no placement yet, by their places among all the group's.
    unplaced: BTreeMap<usize, Existing<'p>>,
}

/// The group's AZs in order of name, or `None` for a group that has none. A zone's number is its place here.
struct Zones<'p>(IndexMap<Option<Arc<str>>, Zone<'p>>);

/// The zone with the lowest gets the next instance. Each field settles the ties of the one before.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    placed: usize,
    /// A zone with an instance to keep comes first: the one that had most, and then the one listed first.
    claim: Reverse<Option<(usize, Reverse<usize>)>>,
    number: usize,
}

impl<'p> Zones<'p> {
    fn new(group: &PlannedGroup, existing: &[Existing<'p>]) -> Self {
        let zone = |(listed, az): (usize, &Arc<str>)| (Some(az.clone()), Zone { listed, ..Zone::default() });
        let mut zones: IndexMap<_, _> = group.config.azs.keys().enumerate().map(zone).collect();
        if zones.is_empty() {
            zones.insert(None, Zone::default());
        }
        zones.sort_keys();
        for (place, old) in existing.iter().enumerate() {
            if let Some(zone) = zones.get_mut(&old.az.cloned()) {
                zone.inherited += 1;
                zone.unplaced.insert(place, *old);
            }
        }
        Self(zones)
    }

    fn rank(&self, number: usize) -> Rank {
        let Zone { listed, inherited, placed, ref unplaced } = self.0[number];
        let claim = (!unplaced.is_empty()).then_some((inherited, Reverse(listed)));
        Rank { placed, claim: Reverse(claim), number }
    }

    /// Adds an instance to a zone. `kept` is the place of the existing one that it is.
    fn place<'a>(
        &mut self,
        number: usize,
        kept: Option<usize>,
        static_addresses: Vec<Option<Address<'a>>>,
    ) -> Placement<'a, 'p> {
        let zone = &mut self.0[number];
        zone.placed += 1;
        let existing = kept.and_then(|place| zone.unplaced.remove(&place));
        Placement { az: self.az(number).clone(), static_addresses, existing }
    }

    fn az(&self, number: usize) -> &Option<Arc<str>> {
        self.0.get_index(number).map_or(&None, |(az, _)| az)
    }
}

/// A placement for each instance. New instances take their indexes in this order.
pub(super) fn placements<'a, 'p>(
    group: &PlannedGroup<'a>,
    existing: &[Existing<'p>],
    faults: &mut Faults,
) -> Vec<Placement<'a, 'p>> {
    let zones = Zones::new(group, existing);
    if group.config.has_static_ips() { by_address(group, zones, faults) } else { balanced(group, zones, existing) }
}

fn balanced<'a, 'p>(group: &PlannedGroup, mut zones: Zones<'p>, existing: &[Existing<'p>]) -> Vec<Placement<'a, 'p>> {
    let (count, no_static_addresses) = (group.config.instances, vec![None; group.networks.len()]);
    let mut placements = Vec::with_capacity(count);
    // A disk cannot leave its AZ, so an instance that has one stays, however uneven that leaves the AZs.
    for (place, old) in existing.iter().enumerate() {
        if let Some(number) = zones.0.get_index_of(&old.az.cloned())
            && !old.group.machine.disks.is_empty()
            && placements.len() < count
        {
            placements.push(zones.place(number, Some(place), no_static_addresses.clone()));
        }
    }
    let mut queue: BinaryHeap<_> = (0..zones.0.len()).map(|number| Reverse(zones.rank(number))).collect();
    while placements.len() < count
        && let Some(Reverse(Rank { number, .. })) = queue.pop()
    {
        let kept = zones.0[number].unplaced.keys().next().copied();
        placements.push(zones.place(number, kept, no_static_addresses.clone()));
        queue.push(Reverse(zones.rank(number)));
    }
    placements
}

/// Each static IP picks the AZ of its subnet, and stays with the instance that has it.
fn by_address<'a, 'p>(group: &PlannedGroup<'a>, mut zones: Zones<'p>, faults: &mut Faults) -> Vec<Placement<'a, 'p>> {
    let mut lists = networks::static_addresses(group, faults);
    // A VIP network's addresses belong to no AZ, so the list that leads is one that does pick AZs, if there is one.
    let picks_azs = |list: &[Address]| list.iter().any(|address| !address.subnet.azs.is_empty());
    let lead = (0..lists.len()).min_by_key(|network| (!picks_azs(&lists[*network]), lists[*network].is_empty()));
    let lead = lead.unwrap_or_default();
    let leading = std::mem::take(&mut lists[lead]);
    let mut followers: Vec<_> = lists.into_iter().map(Follower::new).collect();

    let mut holders = HashMap::new();
    for (number, zone) in zones.0.values().enumerate() {
        for (place, old) in &zone.unplaced {
            holders.extend(old.instance.addresses.iter().map(|address| (address.ip, (number, *place))));
        }
    }
    let mut placements = Vec::new();
    for address in leading {
        let Address { ip, subnet } = address;
        let holder = holders.get(&ip).copied().filter(|(number, _)| subnet.serves(zones.az(*number).as_deref()));
        let candidates: Vec<usize> = match holder {
            Some((number, _)) => vec![number],
            None if subnet.azs.is_empty() => (0..zones.0.len()).collect(),
            None => subnet.azs.iter().filter_map(|az| zones.0.get_index_of(&Some(az.text.clone()))).collect(),
        };
        let Some(number) = candidates.into_iter().min_by_key(|number| zones.rank(*number)) else { continue };
        let mut addresses: Vec<_> = followers.iter_mut().map(|list| list.take_for(zones.az(number))).collect();
        if followers.iter().zip(&addresses).any(|(list, taken)| taken.is_none() && !list.addresses.is_empty()) {
            let message = format!("the static IPs of '{}' fall into other AZs on each network", group.name());
            faults.push(Fault::new(message).at(&group.config.name.at));
        }
        addresses[lead] = Some(address);
        placements.push(zones.place(number, holder.map(|(_, place)| place), addresses));
    }
    for placement in placements.iter_mut().filter(|placement| placement.existing.is_none()) {
        placement.existing = zones.0[&placement.az].unplaced.pop_first().map(|(_, old)| old);
    }
    placements
}

/// The static IPs on a network other than the one that picks AZs.
struct Follower<'a> {
    /// None once taken.
    addresses: Vec<Option<Address<'a>>>,
    /// For each AZ, how many of them are known to be taken or elsewhere.
    passed: HashMap<Option<Arc<str>>, usize>,
}

impl<'a> Follower<'a> {
    fn new(addresses: Vec<Address<'a>>) -> Self {
        Self { addresses: addresses.into_iter().map(Some).collect(), passed: HashMap::new() }
    }

    fn take_for(&mut self, az: &Option<Arc<str>>) -> Option<Address<'a>> {
        let passed = self.passed.entry(az.clone()).or_default();
        while let Some(address) = self.addresses.get_mut(*passed) {
            *passed += 1;
            if address.is_some_and(|address| address.subnet.serves(az.as_deref())) {
                return address.take();
            }
        }
        None
    }
}
