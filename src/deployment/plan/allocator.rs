//! Hands out the lowest free address, or block of them, of a subnet, as a director with no other deployments would.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpAdd;

use super::group::{Address, Existing, PlannedGroup};
use super::networks::{MADE_UP_RANGE, is_made_up, made_up_address};
use super::placement::Placement;
use crate::deployment::config::{InstanceState, Manifest, Network, NetworkKind, Subnet, in_group, refused};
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
        Self::avoiding(owners.into_keys())
    }

    pub fn avoiding(taken: impl Iterator<Item = IpAddr>) -> Self {
        Self { taken: taken.collect(), ..Self::default() }
    }

    pub fn set_aside(&mut self, ips: impl Iterator<Item = IpAddr>) {
        self.taken.extend(ips);
    }

    /// Sets aside the addresses of another plan's groups.
    pub fn avoid(&mut self, groups: &[PlannedGroup]) {
        let instances = groups.iter().filter(|group| group.has_vms).flat_map(|group| &group.instances);
        self.taken.extend(instances.flat_map(|instance| &instance.addresses).map(|address| address.ip));
    }

    /// An address on each of the group's networks.
    pub fn addresses(
        &mut self,
        group: &PlannedGroup<'a>,
        placement: &Placement<'a, '_>,
        asked: Option<InstanceState>,
        faults: &mut Faults,
    ) -> Vec<Address<'a>> {
        let mut known = placement.static_addresses.clone();
        if let Some(old) = placement.existing.filter(|old| old.group.has_vms) {
            for (place, address) in known.iter_mut().enumerate().filter(|(_, address)| address.is_none()) {
                *address = kept(old, group, place, &placement.az, faults);
            }
            let moves = known.iter().any(Option::is_none) || known.len() != old.instance.addresses.len();
            if swaps_vms(group) && (moves || needs_new_vm(old, group, placement.az.as_deref(), asked)) {
                // The old VM, and so its addresses, are still there when the new one is made.
                known.fill(None);
            }
        }
        let mut addresses = Vec::new();
        for ((attachment, network), address) in group.config.networks.values().zip(&group.networks).zip(known) {
            let name = &attachment.name;
            let address = address.or_else(|| self.next(network, &placement.az));
            addresses.push(address.unwrap_or_else(|| {
                let message = format!("network '{name}' runs out of addresses for instance group '{}'", group.name());
                let fault = Fault::new(message).at(&name.at);
                faults.push(if group.has_vms {
                    fault
                } else {
                    fault.into_warning().note("the errand fails when it runs")
                });
                made_up_address(MADE_UP_RANGE.addr())
            }));
        }
        addresses
    }

    pub fn next(&mut self, network: &'a Network, az: &Option<Arc<str>>) -> Option<Address<'a>> {
        let full = self.full_subnets.entry((network, az.clone())).or_default();
        loop {
            let subnet = network.subnet_for(az, *full)?;
            let has_own_addresses = subnet.range.is_some() || subnet.is_pool();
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
    if subnet.is_pool() {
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

/// A static IP or a VIP cannot be on two VMs at once.
fn swaps_vms(group: &PlannedGroup) -> bool {
    let has_vip = group.networks.iter().any(|network| network.kind == NetworkKind::Vip);
    group.config.update.swaps_vms && !group.config.has_static_ips() && !has_vip
}

fn needs_new_vm(old: Existing, group: &PlannedGroup, az: Option<&str>, asked: Option<InstanceState>) -> bool {
    let (before, after) = (&old.group.machine, &group.machine);
    asked == Some(InstanceState::Recreate)
        || before.stemcell.zip(after.stemcell).is_some_and(|(before, after)| !before.is_same(after))
        || before.env != after.env
        || before.cloud_properties(old.instance.az.as_deref()) != after.cloud_properties(az)
}

/// The address of an instance that the group's network at `place` would still deal it, even under another name.
fn kept<'a>(
    old: Existing,
    group: &PlannedGroup<'a>,
    place: usize,
    az: &Option<Arc<str>>,
    faults: &mut Faults,
) -> Option<Address<'a>> {
    let (name, network) = (&group.config.networks[place].name, group.networks[place]);
    let earlier = old.group.config.networks.values().zip(&old.group.networks).zip(&old.instance.addresses);
    for ((used, was), address) in earlier {
        let (ip, is_namesake) = (address.ip, used.name.is(&name.text));
        // These have no addresses of their own to know one by.
        if [network, *was].into_iter().any(|one| one.kind == NetworkKind::Dynamic || is_made_up(one)) {
            if is_namesake && was.kind == network.kind && used.static_ips.is_none() {
                return network.subnet_for(az, 0).map(|subnet| Address { ip, subnet });
            }
            continue;
        }
        let Some(subnet) = network.subnet_with_range(ip).or_else(|| network.subnet_with_static(ip)) else { continue };
        if !deals(subnet, ip) || !subnet.serves(az.as_deref()) {
            continue;
        }
        if subnet.prefix == address.subnet.prefix {
            return Some(Address { ip, subnet });
        }
        if is_namesake {
            let problem = format!("the 'prefix' of network '{name}' changes under an instance that keeps its address");
            faults.push(refused(problem, &subnet.at));
        }
    }
    None
}

/// Whether an instance with no static IP can have `ip`.
fn deals(subnet: &Subnet, ip: IpAddr) -> bool {
    match subnet.range {
        Some(range) => {
            let is_the_subnets_own =
                [Some(range.network()), Some(range.broadcast()), subnet.gateway].contains(&Some(ip));
            !is_the_subnets_own && !subnet.reserved.contains(ip) && !subnet.statics.contains(ip)
        }
        None => subnet.statics.contains(ip),
    }
}
