//! Puts the instances that a director has into the groups of the manifest that it last deployed.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use super::allocator::Allocator;
use super::group::{Address, Instance, PlannedGroup};
use super::networks::{self, MADE_UP_RANGE, made_up_address};
use crate::deployment::config::{InstanceState, Network, NetworkKind};
use crate::deployment::live::{LiveInstance, VmStatus};
use crate::fault::Faults;

pub(super) fn with_instances<'a>(mut groups: Vec<PlannedGroup<'a>>, live: &[LiveInstance]) -> Vec<PlannedGroup<'a>> {
    let places: HashMap<_, _> = groups.iter().enumerate().map(|(place, group)| (group.name(), place)).collect();
    let mut allocator = Allocator::avoiding(live.iter().flat_map(|instance| instance.ips.iter().copied()));
    let mut unseen_static_ips = UnseenStaticIps::new(live);
    for one in live {
        let Some(group) = places.get(one.group.as_str()).map(|place| &mut groups[*place]) else { continue };
        group.has_vms |= one.status.vm != VmStatus::Absent || one.status.state == InstanceState::Detached;
        let az = one.az.as_deref().map(Into::into);
        let mut known = addresses(group, one);
        if one.ips.is_empty() {
            unseen_static_ips.fill(group, &az, &mut known);
        }
        let mut or_made_up = |(address, network): (Option<Address<'a>>, &&'a Network)| {
            address.or_else(|| allocator.next(network, &az)).unwrap_or(made_up_address(MADE_UP_RANGE.addr()))
        };
        let addresses = known.into_iter().zip(&group.networks).map(&mut or_made_up).collect();
        let (index, id, bootstrap, status) = (one.index, one.id.as_str().into(), one.bootstrap, one.status);
        group.instances.push(Instance { index, id, az, bootstrap, addresses, status, asked: None });
    }
    for group in &mut groups {
        group.instances.sort_by_key(|instance| instance.index);
    }
    groups
}

/// The director lists a VM's addresses without their networks. Those that no other network can have go to the dynamic
/// ones, in order.
fn addresses<'a>(group: &PlannedGroup<'a>, instance: &LiveInstance) -> Vec<Option<Address<'a>>> {
    let mut left: Vec<IpAddr> = instance.ips.clone();
    let mut found = Vec::new();
    for (attachment, network) in group.config.networks.values().zip(&group.networks) {
        let is_listed = |ip: IpAddr| attachment.static_ips.as_ref().is_some_and(|(listed, _)| listed.contains(ip));
        let holding = |ip: IpAddr| {
            let subnet = network.subnet_with_range(ip).or_else(|| network.subnet_with_static(ip));
            subnet.or_else(|| network.subnets.first().filter(|_| is_listed(ip)))
        };
        let address = left.iter().find_map(|ip| Some(Address { ip: *ip, subnet: holding(*ip)? }));
        left.retain(|ip| address.is_none_or(|address| address.ip != *ip));
        found.push(address);
    }
    let az = instance.az.as_deref().map(Into::into);
    let mut left = left.into_iter();
    for (address, network) in found.iter_mut().zip(&group.networks) {
        if address.is_none() && network.kind == NetworkKind::Dynamic {
            *address = left.next().zip(network.subnet_for(&az, 0)).map(|(ip, subnet)| Address { ip, subnet });
        }
    }
    found
}

/// An instance with no VM is listed with no addresses, and still holds its static IPs.
struct UnseenStaticIps {
    taken: HashSet<IpAddr>,
}

impl UnseenStaticIps {
    fn new(live: &[LiveInstance]) -> Self {
        Self { taken: live.iter().flat_map(|instance| instance.ips.iter().copied()).collect() }
    }

    /// On each network, takes the first listed address in `az` that no other instance has.
    fn fill<'a>(&mut self, group: &PlannedGroup<'a>, az: &Option<Arc<str>>, addresses: &mut [Option<Address<'a>>]) {
        for (listed, address) in networks::static_addresses(group, &mut Faults::new()).into_iter().zip(addresses) {
            *address = listed.into_iter().find(|one| one.subnet.serves(az.as_deref()) && self.taken.insert(one.ip));
        }
    }
}
