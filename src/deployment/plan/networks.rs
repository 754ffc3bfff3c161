//! Finds a group's networks in the cloud config, and gives each instance an address on each.

use std::collections::{HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::{IpAdd, IpNet, Ipv4Net};

use super::placement::Slot;
use super::{Plan, PlannedGroup};
use crate::deployment::config::{CloudConfig, Group, Manifest, Name, Network, NetworkKind, Subnet, in_group, unknown};
use crate::fault::{Fault, Faults};
use crate::yaml::{Mapping, Node};

/// Where addresses come from when no cloud config gives a range.
const MADE_UP_RANGE: IpNet = IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8));

/// Stands for any network when there is no cloud config. It serves every AZ and takes any static IP.
static MADE_UP: LazyLock<Network> = LazyLock::new(|| {
    let subnet = Subnet {
        range: Some(MADE_UP_RANGE),
        gateway: MADE_UP_RANGE.hosts().next(),
        cloud_properties: Node::map(Mapping::new(), &Default::default()),
        ..Subnet::default()
    };
    Network { name: Name::default(), kind: NetworkKind::Manual, subnets: vec![subnet] }
});

pub struct Address<'a> {
    pub ip: IpAddr,
    pub subnet: &'a Subnet,
}

/// The cloud config's network for each of the group's. One that cannot serve the group is reported and made up.
pub(super) fn find<'a>(group: &Group, cloud: Option<&'a CloudConfig>, faults: &mut Faults) -> Vec<&'a Network> {
    let mut find = |cloud: &'a CloudConfig, name: &Name| {
        let Some(network) = cloud.networks.iter().find(|network| network.name.is(&name.text)) else {
            faults.push(unknown("the cloud config", "network", name, cloud.networks.iter().map(|known| &known.name)));
            return None;
        };
        if network.kind == NetworkKind::Vip {
            return Some(network);
        }
        let served = || network.subnets.iter().flat_map(|subnet| &subnet.azs);
        let unserved: Vec<_> = group.azs.iter().filter(|az| !served().any(|served| served.is(&az.text))).collect();
        // An AZ that does not exist at all has been reported already.
        for az in unserved.iter().filter(|az| cloud.azs.iter().any(|known| known.name.is(&az.text))) {
            faults.push(Fault::new(format!("network '{name}' has no subnet in AZ '{az}'")).at(&az.at));
        }
        if group.azs.is_empty() && served().next().is_some() {
            let message = format!("instance group '{}' needs 'azs', since network '{name}' has them", group.name);
            faults.push(Fault::new(message).at(&name.at));
            return None;
        }
        unserved.is_empty().then_some(network)
    };
    let networks = group.networks.iter();
    networks.map(|network| cloud.and_then(|cloud| find(cloud, &network.name)).unwrap_or(&MADE_UP)).collect()
}

/// For each of the group's networks, its static IPs with their subnets.
pub(super) fn static_lists<'a>(group: &PlannedGroup<'a>, faults: &mut Faults) -> Vec<VecDeque<(IpAddr, &'a Subnet)>> {
    let mut lists = Vec::new();
    for (attachment, network) in group.config.networks.iter().zip(&group.networks) {
        let mut list = VecDeque::new();
        let addresses = attachment.static_ips.iter().flat_map(|(ips, at)| ips.iter().map(move |ip| (*ip, at)));
        for (ip, at) in addresses {
            let is_served = |subnet: &Subnet| {
                subnet.serves(None) || group.config.azs.iter().any(|az| subnet.serves(Some(&az.text)))
            };
            let problem = match subnet_with_static(network, ip) {
                _ if network.kind == NetworkKind::Dynamic => "cannot be used on the dynamic",
                Some(subnet) if is_served(subnet) => {
                    list.push_back((ip, subnet));
                    continue;
                }
                Some(_) => "is in none of the group's AZs on",
                None => "is in no 'static' range of",
            };
            faults.push(Fault::new(format!("static IP {ip} {problem} network '{}'", attachment.name)).at(at));
            list.push_back((ip, &MADE_UP.subnets[0]));
        }
        lists.push(list);
    }
    lists
}

fn subnet_with_static(network: &Network, ip: IpAddr) -> Option<&Subnet> {
    let takes_any = std::ptr::eq(network, &*MADE_UP) || network.kind == NetworkKind::Vip;
    let listed = network.subnets.iter().find(|subnet| subnet.statics.contains(ip) && subnet.starts_block(ip));
    listed.or_else(|| network.subnets.first().filter(|_| takes_any))
}

/// Hands out the lowest free address, or block of them, of a subnet, as a director with no other deployments would.
pub(super) struct Allocator {
    taken: HashSet<IpAddr>,
    /// For each range of each network, the last address that is known not to be free.
    cursors: HashMap<(String, IpNet), IpAddr>,
}

impl Allocator {
    /// The addresses of `others` are not free.
    pub fn new<'p>(manifest: &Manifest, others: impl IntoIterator<Item = &'p Plan<'p>>, faults: &mut Faults) -> Self {
        let mut owners = HashMap::new();
        for group in &manifest.groups {
            for (ips, at) in group.networks.iter().filter_map(|network| network.static_ips.as_ref()) {
                for ip in ips {
                    // Errands may share an address, as long as they run one at a time.
                    if let Some(other) = owners.insert(*ip, group).filter(|other| !(other.is_errand && group.is_errand))
                    {
                        let message = format!("static IP {ip} is already used by instance group '{}'", other.name);
                        faults.extend(in_group(&group.name.text, Fault::new(message).at(at).into()));
                    }
                }
            }
        }
        let instances = others.into_iter().flat_map(|plan| &plan.groups).flat_map(|group| &group.instances);
        let in_use = instances.flat_map(|instance| &instance.addresses).map(|address| address.ip);
        Self { taken: owners.into_keys().chain(in_use).collect(), cursors: HashMap::new() }
    }

    pub fn addresses<'a>(&mut self, group: &PlannedGroup<'a>, slot: &Slot, faults: &mut Faults) -> Vec<Address<'a>> {
        let mut addresses = Vec::new();
        for ((attachment, network), fixed) in group.config.networks.iter().zip(&group.networks).zip(&slot.static_ips) {
            let name = &attachment.name;
            let mut subnets = network.subnets.iter().filter(|subnet| subnet.serves(slot.az.as_deref()));
            let held = slot.existing.and_then(|old| {
                let place = old.group.config.networks.iter().position(|network| network.name.is(&name.text))?;
                old.group.config.networks[place].static_ips.is_none().then(|| old.instance.addresses[place].ip)
            });
            let kept = held.and_then(|ip| Some((ip, subnets.clone().find(|subnet| may_keep(subnet, ip))?)));
            let chosen = match *fixed {
                Some(ip) => Some((ip, subnet_with_static(network, ip).unwrap_or(&MADE_UP.subnets[0]))),
                None => kept.or_else(|| subnets.find_map(|subnet| Some((self.next(name, subnet)?, subnet)))),
            };
            let (ip, subnet) = chosen.unwrap_or_else(|| {
                let message = format!("network '{name}' runs out of addresses for instance group '{}'", group.name());
                faults.push(Fault::new(message).at(&name.at));
                (MADE_UP_RANGE.addr(), &MADE_UP.subnets[0])
            });
            addresses.push(Address { ip, subnet });
        }
        addresses
    }

    fn next(&mut self, network: &Name, subnet: &Subnet) -> Option<IpAddr> {
        if is_pool(subnet) {
            return subnet.statics.iter().find(|ip| self.taken.insert(*ip));
        }
        let range = subnet.range.unwrap_or(MADE_UP_RANGE);
        let cursor = self.cursors.entry((network.to_string(), range)).or_insert(range.network());
        loop {
            let block = subnet.block_of(match *cursor {
                IpAddr::V4(ip) => IpAddr::V4(ip.saturating_add(1)),
                IpAddr::V6(ip) => IpAddr::V6(ip.saturating_add(1)),
            });
            if block.broadcast() >= range.broadcast() {
                return None;
            }
            let barred_until = subnet.reserved.end_of_overlap(block).or_else(|| subnet.statics.end_of_overlap(block));
            *cursor = barred_until.map_or(block.broadcast(), |end| end.max(block.broadcast()));
            let is_the_subnets_own = subnet.gateway.iter().chain([&range.network()]).any(|ip| block.contains(ip));
            if barred_until.is_none() && !is_the_subnets_own && self.taken.insert(block.network()) {
                return Some(block.network());
            }
        }
    }
}

/// A VIP network's subnet has no range, and the director deals out its `static` addresses.
fn is_pool(subnet: &Subnet) -> bool {
    subnet.range.is_none() && subnet.statics.iter().next().is_some()
}

fn may_keep(subnet: &Subnet, ip: IpAddr) -> bool {
    if is_pool(subnet) {
        return subnet.statics.contains(ip);
    }
    subnet.starts_block(ip)
        && subnet.range.unwrap_or(MADE_UP_RANGE).contains(&ip)
        && !subnet.reserved.contains(ip)
        && !subnet.statics.contains(ip)
}
