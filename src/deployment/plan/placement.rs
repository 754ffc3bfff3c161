//! Deals the instances of a group with no static IPs to its AZs, as the director does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::group::{Address, Existing, PlannedGroup};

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
pub(super) fn balanced<'a, 'p>(group: &PlannedGroup, existing: &[Existing<'p>]) -> Vec<Placement<'a, 'p>> {
    let (count, no_static_addresses) = (group.config.instances, vec![None; group.networks.len()]);
    let (mut zones, mut placements) = (Zones::new(group, existing), Vec::with_capacity(count));
    // An ignored instance stays where it is, and so does one with a disk, however uneven that leaves the AZs.
    let ignored = existing.iter().enumerate().filter(|(_, old)| old.instance.status.is_ignored);
    let keeps_its_disk =
        |old: &Existing| old.instance.status.has_disk && !old.instance.status.is_ignored && old.az.is_some();
    for (place, old) in ignored.chain(existing.iter().enumerate().filter(|(_, old)| keeps_its_disk(old))) {
        if let Some(number) = zones.0.get_index_of(&old.az.cloned())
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
