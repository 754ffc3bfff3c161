//! A cloud config's networks.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use super::addresses::{AddressIndex, range_of};
use super::fields::{Fields, Name, refused};
use super::subnet::{Subnet, read_name_servers};
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

pub struct Network {
    pub name: Name,
    pub kind: NetworkKind,
    pub subnets: Vec<Subnet>,
    /// A VIP network's, which stand for all its subnets.
    pub cloud_properties: Option<Node>,
    /// Whether it is a VIP network with subnets, so that the director chooses the addresses.
    pub deals_vips: bool,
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
        Self { name, kind, subnets, cloud_properties: None, deals_vips: false, by_az, by_range, by_static_range }
    }

    /// Whether an instance with no AZ cannot use it.
    pub fn needs_az(&self) -> bool {
        !self.subnets.is_empty() && !self.by_az.contains_key(&None)
    }

    pub fn has_subnet_in(&self, az: &Name) -> bool {
        self.by_az.contains_key(&Some(az.text.clone()))
    }

    /// The subnet that an instance in `az` tries when it has tried `tried` others.
    pub fn subnet_for(&self, az: &Option<Arc<str>>, tried: usize) -> Option<&Subnet> {
        if az.is_none() {
            return self.subnets.get(tried);
        }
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
        let (kind, keys) = match node.get("type").map_or(Some("manual"), Node::text) {
            Some("manual") => (NetworkKind::Manual, "name type subnets dns? cloud_properties? managed?"),
            Some("dynamic") => {
                (NetworkKind::Dynamic, "name type subnets dns cloud_properties az? azs? managed? prefix?")
            }
            Some("vip") => (NetworkKind::Vip, "name type subnets cloud_properties"),
            _ => {
                let mut fields = Fields::any(node, "a network", faults)?;
                fields.refuse("type", Fault::new("a network's type must be manual, dynamic or vip"));
                return None;
            }
        };
        let mut fields = Fields::of(node, "a network", keys, faults)?;
        let mut subnets = match kind {
            NetworkKind::Manual => manual_subnets(&mut fields),
            NetworkKind::Dynamic => dynamic_subnets(&mut fields),
            NetworkKind::Vip => fields.each("subnets", Subnet::read_vip),
        };
        let deals_vips = kind == NetworkKind::Vip && !subnets.is_empty();
        if kind == NetworkKind::Vip && !deals_vips {
            subnets.push(Subnet::default());
        }
        let cloud_properties = (kind == NetworkKind::Vip).then(|| fields.map_or_empty("cloud_properties"));
        Some(Self { cloud_properties, deals_vips, ..Self::new(fields.required_name("name")?, kind, subnets) })
    }
}

fn manual_subnets(fields: &mut Fields) -> Vec<Subnet> {
    fields.require("subnets");
    let is_managed = fields.node.get("managed").and_then(Node::as_bool) == Some(true);
    let subnets = fields.each("subnets", |subnet, faults| Subnet::read_manual(subnet, is_managed, faults));
    fields.faults.extend(conflicts(&subnets));
    if subnets.iter().any(|subnet| subnet.prefix != subnets[0].prefix) {
        fields.refuse("subnets", Fault::new("all of a network's subnets need the same 'prefix'"));
    }
    subnets
}

fn dynamic_subnets(fields: &mut Fields) -> Vec<Subnet> {
    for key in ["az", "azs", "managed", "prefix"] {
        fields.expect_absent(key, "in a dynamic network");
    }
    if !fields.has("subnets") {
        let (dns, cloud_properties) = (read_name_servers(fields), fields.map_or_empty("cloud_properties"));
        return vec![Subnet { dns, cloud_properties, ..Subnet::default() }];
    }
    for key in ["dns", "cloud_properties"] {
        fields.expect_absent(key, "beside a dynamic network's 'subnets'");
    }
    fields.each("subnets", Subnet::read_dynamic)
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
