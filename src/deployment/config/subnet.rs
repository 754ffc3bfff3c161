//! A subnet of a cloud config's network.

use std::net::IpAddr;

use ipnet::IpNet;

use super::addresses::AddressRanges;
use super::fields::{Fields, Name, refused};
use crate::fault::{Fault, Faults, Position};
use crate::yaml::Node;

#[derive(Default)]
pub struct Subnet {
    pub azs: Vec<Name>,
    /// Only a manual network has one.
    pub range: Option<IpNet>,
    /// The length of the prefix of the block that each instance gets, if that is more than one address.
    pub prefix: Option<u8>,
    pub gateway: Option<IpAddr>,
    pub dns: Vec<Name>,
    pub reserved: AddressRanges,
    pub statics: AddressRanges,
    pub cloud_properties: Node,
    pub at: Position,
}

impl Subnet {
    pub(super) fn read_manual(node: &Node, is_managed: bool, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name? range gateway dns reserved? static? az azs cloud_properties prefix? netmask_bits";
        let mut fields = Fields::of(node, "a subnet", KEYS, faults)?;
        if is_managed {
            fields.expect(&["range", "netmask_bits"]);
        } else {
            fields.expect(&["range"]);
            fields.expect(&["gateway"]);
        }
        fields.expect_value("netmask_bits", "a whole number", |bits| bits.as_int().is_some());
        let range = parsed(&mut fields, "range", "a CIDR block, such as 10.0.0.0/24");
        let subnet = Self {
            azs: read_azs(&mut fields),
            range,
            prefix: range.and_then(|range| block_prefix(&mut fields, range)),
            gateway: parsed(&mut fields, "gateway", "an IP address"),
            dns: read_name_servers(&mut fields),
            reserved: AddressRanges::read(node.get("reserved"), fields.faults),
            statics: AddressRanges::read(node.get("static"), fields.faults),
            cloud_properties: fields.map_or_empty("cloud_properties"),
            at: node.at.clone(),
        };
        if let Some(range) = range {
            subnet.check_addresses(range, &mut fields);
        }
        Some(subnet)
    }

    pub(super) fn read_dynamic(node: &Node, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "dns az azs cloud_properties prefix name? range? gateway? reserved? static?";
        let mut fields = Fields::of(node, "a subnet", KEYS, faults)?;
        fields.expect_value("prefix", "32, as a dynamic network needs", |prefix| prefix.as_int() == Some(32));
        Some(Self {
            azs: read_azs(&mut fields),
            dns: read_name_servers(&mut fields),
            cloud_properties: fields.map_or_empty("cloud_properties"),
            at: node.at.clone(),
            ..Self::default()
        })
    }

    pub(super) fn read_vip(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a VIP network's subnet", "static az azs prefix? name?", faults)?;
        fields.expect_value("static", "a list", |list| list.as_list().is_some());
        let statics = AddressRanges::read(node.get("static"), fields.faults);
        Some(Self { azs: read_azs(&mut fields), statics, at: node.at.clone(), ..Self::default() })
    }

    fn check_addresses(&self, range: IpNet, fields: &mut Fields) {
        let (first, last) = (range.network(), range.broadcast());
        let mut refuse = |key: &str, problem: String| {
            fields.faults.push(refused(problem, &fields.node.get(key).unwrap_or(fields.node).at));
        };
        if first == last {
            refuse("range", format!("the range {range} has only one address"));
        }
        if let Some(problem) = self.gateway.and_then(|gateway| gateway_problem(gateway, range)) {
            refuse("gateway", problem);
        }
        // A director looks only at the first address of each CIDR block.
        for (key, addresses) in [("reserved", &self.reserved), ("static", &self.statics)] {
            if let Some(block) = addresses.blocks().find(|block| !range.contains(&block.network())) {
                refuse(key, format!("'{key}' holds {block}, which is outside {range}"));
            }
        }
        let is_reserved =
            |ip: &IpAddr| [Some(first), Some(last), self.gateway].contains(&Some(*ip)) || self.reserved.contains(*ip);
        if let Some(ip) = self.statics.blocks().map(|block| block.network()).find(is_reserved) {
            refuse("static", format!("'static' holds {ip}, which is reserved"));
        }
    }

    /// A VIP network's subnet has no range, and the director deals out its `static` addresses.
    pub fn is_pool(&self) -> bool {
        self.range.is_none() && !self.statics.ranges().is_empty()
    }

    /// The addresses that go to one instance together with `ip`.
    pub fn block_of(&self, ip: IpAddr) -> IpNet {
        self.prefix.and_then(|prefix| IpNet::new(ip, prefix).ok()).map_or(ip.into(), |block| block.trunc())
    }

    /// An instance's address is the first of its block.
    pub fn starts_block(&self, ip: IpAddr) -> bool {
        self.block_of(ip).network() == ip
    }

    /// Whether an instance in `az` can use this subnet.
    pub fn serves(&self, az: Option<&str>) -> bool {
        self.azs.is_empty() || self.azs.iter().any(|own| Some(own.as_ref()) == az)
    }
}

pub(super) fn gateway_problem(gateway: IpAddr, range: IpNet) -> Option<String> {
    if !range.contains(&gateway) {
        return Some(format!("gateway {gateway} is outside {range}"));
    }
    let is_at_an_end = [range.network(), range.broadcast()].contains(&gateway);
    is_at_an_end.then(|| format!("gateway {gateway} is the first or last address of {range}"))
}

fn read_azs(fields: &mut Fields) -> Vec<Name> {
    if fields.has("azs") {
        fields.expect_absent("az", "beside 'azs'");
        fields.expect_value("azs", "a list of one or more", |azs| azs.as_list().is_none_or(|items| !items.is_empty()));
    }
    fields.name("az").into_iter().chain(fields.names("azs")).collect()
}

pub(super) fn read_name_servers(fields: &mut Fields) -> Vec<Name> {
    let is_alone = fields.node.get("dns").is_some_and(|dns| dns.scalar().is_some());
    fields.expect_value("dns", "a list", |_| !is_alone);
    let servers = if is_alone { Vec::from_iter(fields.name("dns")) } else { fields.names("dns") };
    for server in servers.iter().filter(|server| server.text.parse::<IpAddr>().is_err()) {
        fields.faults.push(refused("this name server is not an IP address", &server.at));
    }
    servers
}

fn block_prefix(fields: &mut Fields, range: IpNet) -> Option<u8> {
    let (prefix, least, most) = (parsed(fields, "prefix", "a number")?, range.prefix_len(), range.max_prefix_len());
    if !(least..=most).contains(&prefix) {
        fields.refuse("prefix", Fault::new(format!("in this range, 'prefix' must be from {least} to {most}")));
    }
    (least..most).contains(&prefix).then_some(prefix)
}

pub(super) fn parsed<T: std::str::FromStr>(fields: &mut Fields, key: &str, wanted: &str) -> Option<T> {
    let Name { text, at } = fields.name(key)?;
    fields.faults.keep(text.trim().parse().map_err(|_| Fault::new(format!("'{key}' must be {wanted}")).at(&at).into()))
}
