//! A cloud config's networks and their subnets.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use super::addresses::{AddressIndex, AddressRanges, range_of};
use super::fields::{Fields, Name, refused};
use crate::fault::{Fault, Faults, Position};
use crate::yaml::Node;

pub struct Network {
    pub name: Name,
    pub kind: NetworkKind,
    pub subnets: Vec<Subnet>,
    /// The places in `subnets` of those that name each AZ, and under `None`, of those that name none.
    by_az: HashMap<Option<Arc<str>>, Vec<usize>>,
    by_range: AddressIndex<usize>,
    by_static_range: AddressIndex<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NetworkKind {
    Manual,
    /// The IaaS chooses the addresses.
    Dynamic,
    Vip,
}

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

impl Network {
    pub fn new(name: Name, kind: NetworkKind, subnets: Vec<Subnet>) -> Self {
        let (mut by_az, mut ranges, mut static_ranges) = (HashMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        for (place, subnet) in subnets.iter().enumerate() {
            if subnet.azs.is_empty() {
                by_az.entry(None).or_default().push(place);
            }
            for az in &subnet.azs {
                by_az.entry(Some(az.text.clone())).or_default().push(place);
            }
            ranges.extend(subnet.range.map(|range| (range_of(range), place)));
            static_ranges.extend(subnet.statics.ranges().iter().map(|range| (range.clone(), place)));
        }
        let (by_range, by_static_range) = (ranges.into_iter().collect(), static_ranges.into_iter().collect());
        Self { name, kind, subnets, by_az, by_range, by_static_range }
    }

    pub fn has_azs(&self) -> bool {
        self.by_az.keys().any(Option::is_some)
    }

    pub fn has_subnet_in(&self, az: &Name) -> bool {
        self.by_az.contains_key(&Some(az.text.clone()))
    }

    /// The subnet that an instance in `az` tries when it has tried `tried` others.
    pub fn subnet_for(&self, az: &Option<Arc<str>>, tried: usize) -> Option<&Subnet> {
        let places = self.by_az.get(az).or_else(|| self.by_az.get(&None))?;
        places.get(tried).map(|place| &self.subnets[*place])
    }

    pub fn subnet_with_range(&self, ip: IpAddr) -> Option<&Subnet> {
        self.by_range.get(ip).map(|place| &self.subnets[*place])
    }

    pub fn subnet_with_static(&self, ip: IpAddr) -> Option<&Subnet> {
        self.by_static_range.get(ip).map(|place| &self.subnets[*place])
    }

    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a network", "name type subnets dns cloud_properties managed", faults)?;
        let kind = match fields.name("type").as_ref().map_or("manual", Name::as_ref) {
            "manual" => NetworkKind::Manual,
            "dynamic" => NetworkKind::Dynamic,
            "vip" => NetworkKind::Vip,
            _ => {
                fields.refuse("type", Fault::new("a network's type must be manual, dynamic or vip"));
                return None;
            }
        };
        let is_managed = node.get("managed").and_then(Node::as_bool) == Some(true);
        let mut subnets = fields.each("subnets", |subnet, faults| Subnet::read(subnet, kind, is_managed, faults));
        if kind == NetworkKind::Manual {
            fields.require("subnets");
            fields.faults.extend(conflicts(&subnets));
            if subnets.iter().any(|subnet| subnet.prefix != subnets[0].prefix) {
                fields.refuse("subnets", Fault::new("all of a network's subnets need the same 'prefix'"));
            }
        } else if subnets.is_empty() {
            let (dns, cloud_properties) = (fields.names("dns"), fields.map_or_empty("cloud_properties"));
            subnets.push(Subnet { dns, cloud_properties, ..Subnet::default() });
        }
        Some(Self::new(fields.required_name("name")?, kind, subnets))
    }
}

impl Subnet {
    fn read(node: &Node, kind: NetworkKind, is_managed: bool, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name range gateway dns reserved static az azs cloud_properties prefix netmask_bits";
        let mut fields = Fields::of(node, "a subnet", KEYS, faults)?;
        if kind == NetworkKind::Manual {
            fields.expect(&["range", "netmask_bits"]);
            if !is_managed && fields.has("range") {
                fields.expect(&["gateway"]);
            }
        }
        let single_dns = node.get("dns").filter(|dns| dns.scalar().is_some());
        let range = parsed(&mut fields, "range", "a CIDR block, such as 10.0.0.0/24");
        let subnet = Self {
            azs: fields.name("az").into_iter().chain(fields.names("azs")).collect(),
            range,
            prefix: range.and_then(|range| block_prefix(&mut fields, range)),
            gateway: parsed(&mut fields, "gateway", "an IP address"),
            dns: if single_dns.is_some() { Vec::from_iter(fields.name("dns")) } else { fields.names("dns") },
            reserved: AddressRanges::read(node.get("reserved"), fields.faults),
            statics: AddressRanges::read(node.get("static"), fields.faults),
            cloud_properties: fields.map_or_empty("cloud_properties"),
            at: node.at.clone(),
        };
        if let (Some(range), NetworkKind::Manual) = (range, kind) {
            subnet.check_addresses(range, &mut fields);
        }
        Some(subnet)
    }

    fn check_addresses(&self, range: IpNet, fields: &mut Fields) {
        let (first, last) = (range.network(), range.broadcast());
        let mut refuse = |key: &str, problem: String| {
            fields.faults.push(refused(problem, &fields.node.get(key).unwrap_or(fields.node).at));
        };
        if first == last {
            refuse("range", format!("the range {range} has only one address"));
        }
        match self.gateway {
            Some(gateway) if !range.contains(&gateway) => {
                refuse("gateway", format!("gateway {gateway} is outside {range}"))
            }
            Some(gateway) if gateway == first || gateway == last => {
                refuse("gateway", format!("gateway {gateway} is the first or last address of {range}"));
            }
            _ => {}
        }
        for (key, addresses) in [("reserved", &self.reserved), ("static", &self.statics)] {
            if let Some(block) = addresses.blocks().find(|block| !range.contains(block)) {
                refuse(key, format!("'{key}' holds {block}, which is outside {range}"));
            }
        }
        // A director objects only to a static block that lies wholly within one reserved block.
        let own = [first, last].into_iter().chain(self.gateway).map(IpNet::from);
        let reserved: HashSet<_> = self.reserved.blocks().chain(own).collect();
        let is_reserved =
            |block: &IpNet| std::iter::successors(Some(*block), IpNet::supernet).any(|wider| reserved.contains(&wider));
        if let Some(block) = self.statics.blocks().find(is_reserved) {
            refuse("static", format!("'static' holds {block}, which is reserved"));
        }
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

/// What a director refuses about the subnets of one manual network taken together.
fn conflicts(subnets: &[Subnet]) -> Faults {
    let mut faults = Faults::new();
    if subnets.iter().any(|subnet| !subnet.azs.is_empty()) {
        let lacking = subnets.iter().filter(|subnet| subnet.azs.is_empty());
        faults
            .extend(lacking.map(|subnet| refused("this subnet has no AZ while others of its network do", &subnet.at)));
    }
    let mut ranges: Vec<_> = subnets.iter().filter_map(|subnet| Some((subnet.range?.trunc(), &subnet.at))).collect();
    ranges.sort_by_key(|(range, _)| *range);
    ranges.dedup_by(|(inner, at), (outer, outer_at)| {
        let overlaps = outer.contains(&*inner);
        if overlaps {
            faults.push(refused(format!("subnet {inner} overlaps {outer}"), at).note(format!("that is at {outer_at}")));
        }
        overlaps
    });
    faults
}

fn block_prefix(fields: &mut Fields, range: IpNet) -> Option<u8> {
    let (prefix, least, most) = (parsed(fields, "prefix", "a number")?, range.prefix_len(), range.max_prefix_len());
    if !(least..=most).contains(&prefix) {
        fields.refuse("prefix", Fault::new(format!("in this range, 'prefix' must be from {least} to {most}")));
    }
    (least..most).contains(&prefix).then_some(prefix)
}

fn parsed<T: std::str::FromStr>(fields: &mut Fields, key: &str, wanted: &str) -> Option<T> {
    let Name { text, at } = fields.name(key)?;
    fields.faults.keep(text.trim().parse().map_err(|_| Fault::new(format!("'{key}' must be {wanted}")).at(&at).into()))
}
