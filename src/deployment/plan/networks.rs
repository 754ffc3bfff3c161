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
    if group.azs.is_empty() && network.has_azs() {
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

/// For each of the group's networks, its static IPs in written order.
pub(super) fn static_addresses<'a>(group: &PlannedGroup<'a>, faults: &mut Faults) -> Vec<Vec<Address<'a>>> {
    let has_az = |az: &Name| group.config.azs.contains_key(&az.text);
    let mut lists = Vec::new();
    for (attachment, network) in group.config.networks.values().zip(&group.networks) {
        let mut list = Vec::new();
        for (ip, at) in attachment.static_ips.iter().flat_map(|(ips, at)| ips.iter().map(move |ip| (ip, at))) {
            let problem = match subnet_with_static(network, ip) {
                _ if network.kind == NetworkKind::Dynamic => "cannot be used on the dynamic",
                Some(subnet) if subnet.azs.is_empty() || subnet.azs.iter().any(has_az) => {
                    let is_gateway = subnet.gateway == Some(ip) && !std::ptr::eq(*network, &*MADE_UP);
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
    let takes_any = std::ptr::eq(network, &*MADE_UP) || network.kind == NetworkKind::Vip;
    match network.subnet_with_static(ip) {
        Some(subnet) if subnet.starts_block(ip) => Some(subnet),
        _ if takes_any => network.subnets.first(),
        _ => None,
    }
}
