//! Hands out the lowest free address, or block of them, of a subnet, as a director with no other deployments would.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpAdd;

use super::group::{Address, Existing, PlannedGroup};
use super::networks::{MADE_UP_RANGE, made_up_address};
use super::placement::Placement;
use crate::deployment::config::{InstanceState, Manifest, Name, Network, Stemcell, Subnet, in_group};
use crate::fault::{Fault, Faults};

type Candidates<'a> = Box<dyn Iterator<Item = IpAddr> + 'a>;

#[derive(Default)]
pub(super) struct Allocator<'a> {
    taken: HashSet<IpAddr>,
    /// The addresses of each subnet that have not been tried. Subnets with none of their own share the entry `None`.
    untried: HashMap<Option<*const Subnet>, Candidates<'a>>,
    /// For each network and AZ, how many subnets are full.
    full_subnets: HashMap<(*const Network, Option<Arc<str>>), usize>,
}

impl<'a> Allocator<'a> {
    /// Sets the manifest's static IPs aside.
    pub fn new(manifest: &Manifest, faults: &mut Faults) -> Self {
        let mut owners = HashMap::new();
        for group in &manifest.groups {
            for (ips, at) in group.networks.values().filter_map(|network| network.static_ips.as_ref()) {
                for ip in ips.iter() {
                    // Errands may share an address, as long as they run one at a time.
                    if let Some(other) = owners.insert(ip, group)
                        && !(other.is_errand && group.is_errand)
                    {
                        let message = format!("static IP {ip} is already used by instance group '{}'", other.name);
                        faults.extend(in_group(&group.name.text, Fault::new(message).at(at).into()));
                    }
                }
            }
        }
        Self { taken: owners.into_keys().collect(), ..Self::default() }
    }

    /// Sets aside the addresses of another plan's groups.
    pub fn avoid(&mut self, groups: &[PlannedGroup]) {
        let instances = groups.iter().flat_map(|group| &group.instances);
        self.taken.extend(instances.flat_map(|instance| &instance.addresses).map(|address| address.ip));
    }

    /// An address on each of the group's networks.
    pub fn addresses(
        &mut self,
        group: &PlannedGroup<'a>,
        placement: &Placement<'a, '_>,
        faults: &mut Faults,
    ) -> Vec<Address<'a>> {
        let staying = placement.existing.filter(|old| !is_swapped(*old, group, placement.az.as_deref()));
        let mut addresses = Vec::new();
        for (place, (attachment, network)) in group.config.networks.values().zip(&group.networks).enumerate() {
            let name = &attachment.name;
            let address = placement.static_addresses[place]
                .or_else(|| kept(staying?, name, network, &placement.az))
                .or_else(|| self.next(network, &placement.az));
            addresses.push(address.unwrap_or_else(|| {
                let message = format!("network '{name}' runs out of addresses for instance group '{}'", group.name());
                faults.push(Fault::new(message).at(&name.at));
                made_up_address(MADE_UP_RANGE.addr())
            }));
        }
        addresses
    }

    fn next(&mut self, network: &'a Network, az: &Option<Arc<str>>) -> Option<Address<'a>> {
        let full = self.full_subnets.entry((network, az.clone())).or_default();
        loop {
            let subnet = network.subnet_for(az, *full)?;
            let has_own_addresses = subnet.range.is_some() || is_pool(subnet);
            let key = has_own_addresses.then_some(std::ptr::from_ref(subnet));
            let untried = self.untried.entry(key).or_insert_with(|| candidates(subnet));
            match untried.find(|ip| self.taken.insert(*ip)) {
                Some(ip) => return Some(Address { ip, subnet }),
                None => *full += 1,
            }
        }
    }
}

/// The addresses that a subnet can give to instances with no static IP, lowest first.
fn candidates(subnet: &Subnet) -> Candidates<'_> {
    if is_pool(subnet) {
        return Box::new(subnet.statics.iter());
    }
    let range = subnet.range.unwrap_or(MADE_UP_RANGE);
    let mut last_tried = range.network();
    Box::new(std::iter::from_fn(move || {
        loop {
            let block = subnet.block_of(match last_tried {
                IpAddr::V4(ip) => IpAddr::V4(ip.saturating_add(1)),
                IpAddr::V6(ip) => IpAddr::V6(ip.saturating_add(1)),
            });
            if block.broadcast() >= range.broadcast() {
                return None;
            }
            let barred_until = subnet.reserved.end_of_overlap(block).or_else(|| subnet.statics.end_of_overlap(block));
            last_tried = barred_until.map_or(block.broadcast(), |end| end.max(block.broadcast()));
            let is_the_subnets_own = subnet.gateway.iter().chain([&range.network()]).any(|ip| block.contains(ip));
            if barred_until.is_none() && !is_the_subnets_own {
                return Some(block.network());
            }
        }
    }))
}

/// A VIP network's subnet has no range, and the director deals out its `static` addresses.
fn is_pool(subnet: &Subnet) -> bool {
    subnet.range.is_none() && !subnet.statics.ranges().is_empty()
}

/// Whether an instance gets a new VM while its old one, and so its old addresses, are still there.
fn is_swapped(old: Existing, group: &PlannedGroup, az: Option<&str>) -> bool {
    if !group.config.update.swaps_vms || group.config.has_static_ips() {
        return false;
    }
    let (before, after) = (&old.group.machine, &group.machine);
    group.config.states.of(old.instance.index) == Some(InstanceState::Recreate)
        || before.stemcell.map(Stemcell::describe) != after.stemcell.map(Stemcell::describe)
        || before.env != after.env
        || before.cloud_properties(old.instance.az.as_deref()) != after.cloud_properties(az)
}

/// The address that an instance was dealt on the network called `name`, if `network` would still deal it.
fn kept<'a>(old: Existing, name: &Name, network: &'a Network, az: &Option<Arc<str>>) -> Option<Address<'a>> {
    let (place, _, attachment) = old.group.config.networks.get_full(&name.text)?;
    if attachment.static_ips.is_some() {
        return None;
    }
    let ip = old.instance.addresses[place].ip;
    let subnet = network.subnet_with_range(ip).or_else(|| network.subnet_with_static(ip));
    let subnet = subnet.or_else(|| network.subnet_for(az, 0))?;
    let is_dealt = if is_pool(subnet) {
        subnet.statics.contains(ip)
    } else {
        subnet.starts_block(ip)
            && subnet.range.unwrap_or(MADE_UP_RANGE).contains(&ip)
            && !subnet.reserved.contains(ip)
            && !subnet.statics.contains(ip)
    };
    (is_dealt && subnet.serves(az.as_deref())).then_some(Address { ip, subnet })
}
