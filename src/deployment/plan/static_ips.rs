//! Deals the instances of a group with static IPs to those addresses, whose subnets decide their AZs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;

use super::group::{Address, Existing, PlannedGroup};
use super::networks;
use super::placement::Placement;
use super::spread::{self, Az};
use crate::deployment::config::NetworkKind;
use crate::fault::{Fault, Faults};

/// A group's static IPs on one network.
struct Pool<'a> {
    /// The network's place among the group's.
    network: usize,
    nic_group: Option<u64>,
    addresses: Vec<Address<'a>>,
    /// For each address, the AZs that it can still be in.
    azs: Vec<Vec<Az>>,
    places: HashMap<IpAddr, usize>,
    /// The places of those that no instance has yet.
    free: BTreeSet<usize>,
    free_by_az: HashMap<Az, BTreeSet<usize>>,
}

impl<'a> Pool<'a> {
    fn new(group: &PlannedGroup, network: usize, addresses: Vec<Address<'a>>) -> Self {
        let mut pool = Self {
            network,
            nic_group: group.config.networks[network].nic_group,
            azs: addresses.iter().map(|address| azs_of(group, address)).collect(),
            places: addresses.iter().enumerate().map(|(place, address)| (address.ip, place)).collect(),
            free: (0..addresses.len()).collect(),
            free_by_az: HashMap::new(),
            addresses,
        };
        pool.index_free();
        pool
    }

    fn index_free(&mut self) {
        self.free_by_az.clear();
        for place in &self.free {
            for az in &self.azs[*place] {
                self.free_by_az.entry(az.clone()).or_default().insert(*place);
            }
        }
    }

    fn free_in(&self, az: &Az) -> impl Iterator<Item = usize> {
        self.free_by_az.get(az).into_iter().flatten().copied()
    }

    fn claim(&mut self, place: usize, az: &Az) -> Address<'a> {
        self.free.remove(&place);
        for other in std::mem::replace(&mut self.azs[place], vec![az.clone()]) {
            self.free_by_az.entry(other).or_default().remove(&place);
        }
        self.addresses[place]
    }
}

/// The group's AZs that an address can be in, in its subnet's order.
fn azs_of(group: &PlannedGroup, address: &Address) -> Vec<Az> {
    let listed = &group.config.azs;
    let shared = address.subnet.azs.iter().filter(|az| listed.contains_key(&az.text));
    let mut azs: Vec<Az> = shared.map(|az| Some(az.text.clone())).collect();
    // With no cloud config, or after a fault, any will do.
    if azs.is_empty() {
        azs = listed.keys().cloned().map(Some).collect();
        azs.sort();
    }
    if azs.is_empty() { vec![None] } else { azs }
}

/// A placement for each instance, unless the group has no static IPs that decide AZs.
pub(super) fn placements<'a, 'p>(
    group: &PlannedGroup<'a>,
    existing: &[Existing<'p>],
    faults: &mut Faults,
) -> Option<Vec<Placement<'a, 'p>>> {
    let lists = networks::static_addresses(group, faults).into_iter().enumerate();
    let deciding =
        lists.filter(|(network, list)| !list.is_empty() && group.networks[*network].kind != NetworkKind::Vip);
    let mut pools: Vec<_> = deciding.map(|(network, list)| Pool::new(group, network, list)).collect();
    if pools.is_empty() {
        return None;
    }
    let unplaced = |az: Az, existing| Placement { az, static_addresses: vec![None; group.networks.len()], existing };
    let (mut placements, mut others) = (Vec::new(), Vec::new());
    // Two instances can hold one listed address each, on different networks, when only one is wanted.
    for old in existing {
        let mut placed = unplaced(old.az.cloned(), Some(*old));
        if placements.len() < group.config.instances && keep_addresses(&mut pools, &mut placed, *old, faults) {
            placements.push(placed);
        } else {
            others.push(placed);
        }
    }
    let holders = placements.len();
    let mut is_met = true;
    for mut placed in others {
        let has_room = pools.iter().all(|pool| pool.free_in(&placed.az).next().is_some());
        if has_room && placements.len() < group.config.instances {
            is_met &= fill(&mut pools, &mut placed);
            placements.push(placed);
        }
    }
    for placed in &mut placements[..holders] {
        is_met &= fill(&mut pools, placed);
    }
    is_met &= settle_azs(&mut pools);
    while let Some(place) = pools[0].free.first().copied().filter(|_| placements.len() < group.config.instances) {
        let mut placed = unplaced(pools[0].azs[place][0].clone(), None);
        is_met &= fill(&mut pools, &mut placed);
        placements.push(placed);
    }
    if !is_met {
        let message = format!("the static IPs of '{}' fall into other AZs or subnets on each network", group.name());
        let help = "give each network as many in each AZ, counting those that instances keep";
        faults.push(Fault::new(message).at(&group.config.name.at).help(help));
    }
    Some(placements)
}

/// Lets an instance keep each listed address that it has, and says whether it has any.
fn keep_addresses<'a>(
    pools: &mut [Pool<'a>],
    placed: &mut Placement<'a, '_>,
    old: Existing,
    faults: &mut Faults,
) -> bool {
    let mut keeps_any = false;
    for pool in pools {
        let is_free = |ip| pool.places.get(&ip).copied().filter(|place| pool.free.contains(place));
        let Some(place) = old.held_addresses().find_map(is_free) else { continue };
        if !pool.azs[place].contains(&placed.az) {
            let (name, ip) = (old.name(), pool.addresses[place].ip);
            let fault = Fault::new(format!("instance {name} holds static IP {ip}, and cannot take it to another AZ"));
            faults.push(fault.help("keep the instance's AZ, or free the address in one deploy and use it in the next"));
        }
        placed.static_addresses[pool.network] = Some(pool.claim(place, &placed.az));
        keeps_any = true;
    }
    keeps_any
}

/// Gives an instance the first free address in its AZ on each network where it has none, and says whether it could.
fn fill<'a>(pools: &mut [Pool<'a>], placed: &mut Placement<'a, '_>) -> bool {
    let mut is_met = true;
    for number in 0..pools.len() {
        let pool = &pools[number];
        if placed.static_addresses[pool.network].is_some() {
            continue;
        }
        // Networks that share a card must share a subnet of the IaaS.
        let mut siblings = pools.iter().filter(|other| other.nic_group.is_some() && other.nic_group == pool.nic_group);
        let sibling = siblings.find_map(|other| placed.static_addresses[other.network]);
        let suits = |place: &usize| {
            sibling
                .is_none_or(|sibling| sibling.subnet.cloud_properties == pool.addresses[*place].subnet.cloud_properties)
        };
        let suitable = pool.free_in(&placed.az).find(suits);
        is_met &= suitable.is_some();
        if let Some(place) = suitable.or(pool.free.first().copied()) {
            let pool = &mut pools[number];
            placed.static_addresses[pool.network] = Some(pool.claim(place, &placed.az));
        }
    }
    is_met
}

/// Leaves each address one AZ, and says whether the networks then agree.
fn settle_azs(pools: &mut [Pool]) -> bool {
    let choices: Vec<Vec<_>> = pools.iter().map(|pool| pool.azs.iter().map(Vec::as_slice).collect()).collect();
    let Some(chosen) = spread::choose(&choices) else { return false };
    let chosen: Vec<Vec<_>> =
        chosen.into_iter().map(|list| list.into_iter().map(|az| vec![az.clone()]).collect()).collect();
    for (pool, azs) in pools.iter_mut().zip(chosen) {
        pool.azs = azs;
        pool.index_free();
    }
    true
}

/// A VIP belongs to no AZ. An instance keeps the one that it has, and the others are dealt in order.
pub(super) fn add_vips<'a>(group: &PlannedGroup<'a>, placements: &mut [Placement<'a, '_>]) {
    for (place, (attachment, network)) in group.config.networks.values().zip(&group.networks).enumerate() {
        let (NetworkKind::Vip, Some((listed, _))) = (network.kind, &attachment.static_ips) else { continue };
        let kept =
            |placed: &Placement| placed.existing?.address_on(&attachment.name.text).filter(|ip| listed.contains(*ip));
        let taken: HashSet<_> = placements.iter().filter_map(kept).collect();
        let mut free = listed.iter().filter(|ip| !taken.contains(ip));
        for placed in placements.iter_mut() {
            let ip = kept(placed).or_else(|| free.next());
            placed.static_addresses[place] = ip.zip(network.subnets.first()).map(|(ip, subnet)| Address { ip, subnet });
        }
    }
}
