//! Cloud configs: the AZs, networks, and types of VM and disk that a manifest may name.

use std::net::IpAddr;

use ipnet::IpNet;

use super::addresses::AddressRanges;
use super::fields::{Fields, Name, drop_repeats, unknown};
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

#[derive(Default)]
pub struct CloudConfig {
    pub azs: Vec<Resource>,
    pub vm_types: Vec<Resource>,
    pub vm_extensions: Vec<Resource>,
    pub disk_types: Vec<Resource>,
    pub networks: Vec<Network>,
}

/// An AZ, a VM type or extension, or a disk type.
pub struct Resource {
    pub name: Name,
    pub cloud_properties: Node,
    pub disk_size: Option<usize>,
}

pub struct Network {
    pub name: Name,
    pub kind: NetworkKind,
    pub subnets: Vec<Subnet>,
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
}

impl CloudConfig {
    /// Joins the lists of every document, as the director does.
    pub fn read(documents: &[Node], faults: &mut Faults) -> Self {
        const KEYS: &str = "azs networks vm_types vm_extensions disk_types compilation";
        let mut cloud = Self::default();
        for document in documents {
            let Some(mut fields) = Fields::of(document, "a cloud config", KEYS, faults) else { continue };
            cloud.azs.extend(fields.each("azs", Resource::read));
            cloud.vm_types.extend(fields.each("vm_types", Resource::read));
            cloud.vm_extensions.extend(fields.each("vm_extensions", Resource::read));
            cloud.disk_types.extend(fields.each("disk_types", Resource::read));
            cloud.networks.extend(fields.each("networks", Network::read));
        }
        drop_repeats(&mut cloud.azs, "AZ", |az| &az.name, faults);
        drop_repeats(&mut cloud.vm_types, "VM type", |kind| &kind.name, faults);
        drop_repeats(&mut cloud.vm_extensions, "VM extension", |extension| &extension.name, faults);
        drop_repeats(&mut cloud.disk_types, "disk type", |kind| &kind.name, faults);
        drop_repeats(&mut cloud.networks, "network", |network| &network.name, faults);
        for az in cloud.networks.iter().flat_map(|network| &network.subnets).flat_map(|subnet| &subnet.azs) {
            Self::find(&cloud.azs, "AZ", az, faults);
        }
        cloud
    }

    /// The one of `resources` that has this name.
    pub fn find<'a>(resources: &'a [Resource], kind: &str, name: &Name, faults: &mut Faults) -> Option<&'a Resource> {
        let found = resources.iter().find(|resource| resource.name.is(&name.text));
        if found.is_none() {
            faults.push(unknown("the cloud config", kind, name, resources.iter().map(|resource| &resource.name)));
        }
        found
    }
}

impl Resource {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::any(node, "an item of a cloud config", faults)?;
        let (cloud_properties, disk_size) = (fields.map_or_empty("cloud_properties"), fields.count("disk_size"));
        Some(Self { name: fields.required_name("name")?, cloud_properties, disk_size })
    }
}

impl Network {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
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
        let mut subnets = fields.each("subnets", |subnet, faults| Subnet::read(subnet, kind, faults));
        if kind == NetworkKind::Manual {
            fields.require("subnets");
            if subnets.iter().any(|subnet| subnet.prefix != subnets[0].prefix) {
                fields.refuse("subnets", Fault::new("all of a network's subnets need the same 'prefix'"));
            }
        } else if subnets.is_empty() {
            let (dns, cloud_properties) = (fields.names("dns"), fields.map_or_empty("cloud_properties"));
            subnets.push(Subnet { dns, cloud_properties, ..Subnet::default() });
        }
        Some(Self { name: fields.required_name("name")?, kind, subnets })
    }
}

impl Subnet {
    fn read(node: &Node, kind: NetworkKind, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "name range gateway dns reserved static az azs cloud_properties prefix netmask_bits";
        let mut fields = Fields::of(node, "a subnet", KEYS, faults)?;
        if kind == NetworkKind::Manual {
            fields.expect(&["range", "netmask_bits"]);
        }
        let single_dns = node.get("dns").filter(|dns| dns.scalar().is_some());
        let range = parsed(&mut fields, "range", "a CIDR block, such as 10.0.0.0/24");
        Some(Self {
            azs: fields.name("az").into_iter().chain(fields.names("azs")).collect(),
            range,
            prefix: range.and_then(|range| block_prefix(&mut fields, range)),
            gateway: parsed(&mut fields, "gateway", "an IP address"),
            dns: if single_dns.is_some() { Vec::from_iter(fields.name("dns")) } else { fields.names("dns") },
            reserved: AddressRanges::read(node.get("reserved"), fields.faults),
            statics: AddressRanges::read(node.get("static"), fields.faults),
            cloud_properties: fields.map_or_empty("cloud_properties"),
        })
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
