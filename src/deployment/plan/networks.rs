//! Finds a group's networks in the cloud config, and the subnets of its static IPs.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::{IpNet, Ipv4Net};

use super::group::{Address, PlannedGroup};
use crate::deployment::config::{CloudConfig, Group, Name, Network, NetworkKind, Subnet, refused, unknown};
use crate::fault::{Fault, Faults};
use crate::yaml::{Mapping, Node};

/// Where addresses come from when no cloud config gives a range.
pub(super) const MADE_UP_RANGE: IpNet = IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8));

/// Stands for any network when there is no cloud config. It serves every AZ and takes any static IP.
static MADE_UP: LazyLock<Network> = LazyLock::new(|| {
    let subnet = Subnet {
        range: Some(MADE_UP_RANGE),
        gateway: MADE_UP_RANGE.hosts().next(),
        cloud_properties: Node::map(Mapping::new(), &Default::default()),
        ..Subnet::default()
    };
    Network::new(Name::default(), NetworkKind::Manual, vec![subnet])
});

pub(super) fn is_made_up(network: &Network) -> bool {
    std::ptr::eq(network, &*MADE_UP)
}

/// Lets planning go on after a fault about `ip`.
pub(super) fn made_up_address(ip: IpAddr) -> Address<'static> {
    Address { ip, subnet: &MADE_UP.subnets[0] }
}

/// The cloud config's network for each of the group's. One that cannot serve the group is reported and made up.
pub(super) fn find<'a>(group: &Group, cloud: Option<&'a CloudConfig>, faults: &mut Faults) -> Vec<&'a Network> {
    let names = group.networks.values().map(|network| &network.name);
    names.map(|name| cloud.and_then(|cloud| serving(group, name, cloud, faults)).unwrap_or(&MADE_UP)).collect()
}

fn serving<'a>(group: &Group, name: &Name, cloud: &'a CloudConfig, faults: &mut Faults) -> Option<&'a Network> {
    let Some(network) = cloud.networks.get(&name.text) else {
        faults.push(unknown("the cloud config", "network", name, cloud.networks.keys()));
        return None;
    };
    if network.kind == NetworkKind::Vip {
        return Some(network);
    }
    if group.azs.is_empty() && network.needs_az() {
        let message = format!("instance group '{}' needs 'azs', since network '{name}' has them", group.name);
        faults.push(Fault::new(message).at(&name.at));
        return None;
    }
    let unserved: Vec<_> = group.azs.values().filter(|az| !network.has_subnet_in(az)).collect();
    // An AZ that does not exist at all has been reported already.
    for az in unserved.iter().filter(|az| cloud.azs.contains_key(&az.text)) {
        faults.push(Fault::new(format!("network '{name}' has no subnet in AZ '{az}'")).at(&az.at));
    }
    unserved.is_empty().then_some(network)
}

/// What a director refuses about a group's use of VIP networks.
pub(super) fn refusals(group: &PlannedGroup) -> Faults {
    let mut faults = Faults::new();
    let needs_addresses = group.has_vms && !group.instances.is_empty();
    let networks = group.config.networks.values().zip(&group.networks);
    for (used, network) in networks.filter(|(_, network)| network.kind == NetworkKind::Vip) {
        let has_static_ips = used.static_ips.is_some() && !group.instances.is_empty();
        let lacks_azs = !group.config.azs.is_empty() && network.subnets.iter().any(|subnet| subnet.azs.is_empty());
        let problem = if network.deals_vips && has_static_ips {
            "has subnets and is given 'static_ips' too"
        } else if !needs_addresses {
            continue;
        } else if !used.default_for.is_empty() {
            "is the group's only network or one of its defaults"
        } else if !network.deals_vips && !has_static_ips {
            "has no subnets and is given no 'static_ips'"
        } else if network.deals_vips && lacks_azs {
            "has a subnet with no AZ"
        } else {
            continue;
        };
        faults.push(refused(format!("VIP network '{}' {problem}", used.name), &used.name.at));
    }
    faults
}

/// For each of the group's networks, its static IPs in written order.
pub(super) fn static_addresses<'a>(group: &PlannedGroup<'a>, faults: &mut Faults) -> Vec<Vec<Address<'a>>> {
    let has_az = |az: &Name| group.config.azs.contains_key(&az.text);
    let mut lists = Vec::new();
    for (attachment, network) in group.config.networks.values().zip(&group.networks) {
        let mut list = Vec::new();
        for (ip, at) in attachment.static_ips.iter().flat_map(|(ips, at)| ips.iter().map(move |ip| (ip, at))) {
            let problem = match subnet_with_static(network, ip) {
                _ if network.kind == NetworkKind::Dynamic => "cannot be used on the dynamic",
                _ if network.kind == NetworkKind::Vip => {
                    list.extend(network.subnets.first().map(|subnet| Address { ip, subnet }));
                    continue;
                }
                Some(subnet) if subnet.azs.is_empty() || subnet.azs.iter().any(has_az) => {
                    let is_gateway = subnet.gateway == Some(ip) && !is_made_up(network);
                    if is_gateway || subnet.reserved.contains(ip) {
                        faults
                            .push(refused(format!("static IP {ip} is reserved on network '{}'", attachment.name), at));
                    }
                    list.push(Address { ip, subnet });
                    continue;
                }
                Some(_) => "is in none of the group's AZs on",
                None => "is in no 'static' range of",
            };
            faults.push(Fault::new(format!("static IP {ip} {problem} network '{}'", attachment.name)).at(at));
            list.push(made_up_address(ip));
        }
        lists.push(list);
    }
    lists
}

fn subnet_with_static(network: &Network, ip: IpAddr) -> Option<&Subnet> {
    match network.subnet_with_static(ip) {
        Some(subnet) if subnet.starts_block(ip) => Some(subnet),
        _ if is_made_up(network) => network.subnets.first(),
        _ => None,
    }
}
