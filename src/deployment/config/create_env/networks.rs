//! The `networks` of a manifest for create-env, and its VM's use of them.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::{expected_name, open, refused};
use crate::deployment::config::addresses::AddressRanges;
use crate::deployment::config::fields::ByName;
use crate::deployment::config::group::settle_defaults;
use crate::deployment::config::subnet::{gateway_problem, parsed};
use crate::deployment::config::{Attachment, Fields, unknown};
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

pub(super) type Networks = ByName<Network>;

pub(super) struct Network {
    is_dynamic: bool,
    /// Only a manual network has one.
    range: Option<IpNet>,
}

pub(super) fn read(manifest: &mut Fields) -> Networks {
    manifest.each("networks", read_network).into_iter().collect()
}

fn read_network(node: &Node, faults: &mut Faults) -> Option<(Arc<str>, Network)> {
    let mut fields = open(node, "a network", "name type subnets cloud_properties dns ip netmask gateway", faults)?;
    let kind = expected_name(&mut fields, "type");
    let mut network = Network { is_dynamic: false, range: None };
    match (kind.as_ref().map(AsRef::as_ref), fields.list("subnets")) {
        (Some("manual"), [subnet]) => network.range = read_subnet(subnet, fields.faults),
        (Some("manual"), _) => {
            fields.faults.push(refused("a manual network does not have exactly one subnet", &node.at))
        }
        (Some("dynamic"), _) => network.is_dynamic = true,
        (Some("vip") | None, _) => {}
        _ => fields.refuse("type", Fault::new("a network's type must be manual, dynamic or vip")),
    }
    fields.names("dns");
    fields.map("cloud_properties");
    Some((fields.required_name("name")?.text, network))
}

fn read_subnet(node: &Node, faults: &mut Faults) -> Option<IpNet> {
    // create-env ignores `static` and `reserved`, which most manifests for it have.
    let mut fields = open(node, "a subnet", "range gateway dns cloud_properties static reserved", faults)?;
    fields.names("dns");
    fields.map("cloud_properties");
    let (_, written) = (expected_name(&mut fields, "range"), expected_name(&mut fields, "gateway"));
    let range = parsed(&mut fields, "range", "a CIDR block, such as 10.0.0.0/24")?;
    let problem = parsed(&mut fields, "gateway", "an IP address").and_then(|gateway| gateway_problem(gateway, range));
    fields.faults.extend(problem.zip(written).map(|(problem, gateway)| refused(problem, &gateway.at)));
    Some(range)
}

pub(super) fn attachments(group: &mut Fields, networks: &Networks) -> ByName<Attachment> {
    let used = group.each("networks", |node, faults| read_attachment(node, networks, faults));
    if group.list("networks").is_empty() {
        group.faults.push(refused("an instance group has no 'networks'", &group.node.at));
    }
    let used = settle_defaults(used, group);
    // The address of the VM is that on its default network, which only a dynamic one chooses by itself.
    for attachment in used.values().filter(|one| one.static_ips.is_none() && one.default_for.contains(&"gateway")) {
        if networks.get(&attachment.name.text).is_some_and(|network| !network.is_dynamic) {
            group.faults.push(refused("the VM has no static IP on its default network", &attachment.name.at));
        }
    }
    used
}

fn read_attachment(node: &Node, networks: &Networks, faults: &mut Faults) -> Option<Attachment> {
    let mut fields = open(node, "a group's network", "name static_ips default", faults)?;
    let name = fields.required_name("name")?;
    let network = networks.get(&name.text);
    if network.is_none() {
        fields.faults.push(unknown("the manifest", "network", &name, networks.keys()));
    }
    let mut addresses = Vec::new();
    for written in fields.names("static_ips") {
        match (written.text.parse::<IpAddr>(), network.and_then(|network| network.range)) {
            (Ok(ip), Some(range)) if !range.contains(&ip) => {
                fields.faults.push(refused(format!("static IP {ip} is outside {range}"), &written.at));
                addresses.push((AddressRanges::one(ip), written.at));
            }
            (Ok(ip), _) => addresses.push((AddressRanges::one(ip), written.at)),
            (Err(_), _) => fields.faults.push(Fault::new("expected an IP address").at(&written.at)),
        }
    }
    let default_for = Attachment::read_defaults(&mut fields, &["dns", "gateway"]);
    Some(Attachment { name, static_ips: addresses.into_iter().next(), default_for, nic_group: None })
}
