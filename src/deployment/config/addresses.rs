//! Sets of IP addresses, written as single addresses, `FIRST - LAST` or CIDR blocks.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::{IpNet, Ipv4AddrRange, Ipv6AddrRange};

use crate::fault::{Fault, Faults};
use crate::yaml::Node;

#[derive(Clone, Debug, Default)]
pub struct AddressRanges(Vec<RangeInclusive<IpAddr>>);

impl AddressRanges {
    /// Reads one range or a list of them.
    pub(super) fn read(node: Option<&Node>, faults: &mut Faults) -> Self {
        let items = node.map_or(&[][..], |node| node.as_list().unwrap_or(std::slice::from_ref(node)));
        let read = |item: &Node| {
            let range = item.text().and_then(parse);
            if range.is_none() {
                faults.push(Fault::new("expected an IP address, 'FIRST - LAST' or a CIDR block").at(&item.at));
            }
            range
        };
        Self(items.iter().filter_map(read).collect())
    }

    /// The last address of a range that holds any of `block`.
    pub fn end_of_overlap(&self, block: IpNet) -> Option<IpAddr> {
        let overlaps =
            |range: &&RangeInclusive<_>| *range.start() <= block.broadcast() && block.network() <= *range.end();
        self.0.iter().find(overlaps).map(|range| *range.end())
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        self.end_of_overlap(address.into()).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = IpAddr> {
        self.0
            .iter()
            .flat_map(|range| match (*range.start(), *range.end()) {
                (IpAddr::V4(first), IpAddr::V4(last)) => {
                    Some(ipnet::IpAddrRange::from(Ipv4AddrRange::new(first, last)))
                }
                (IpAddr::V6(first), IpAddr::V6(last)) => Some(Ipv6AddrRange::new(first, last).into()),
                _ => None,
            })
            .flatten()
    }
}

fn parse(text: &str) -> Option<RangeInclusive<IpAddr>> {
    if let Ok(block) = text.trim().parse::<IpNet>() {
        return Some(block.network()..=block.broadcast());
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last): (IpAddr, IpAddr) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first <= last && first.is_ipv4() == last.is_ipv4()).then_some(first..=last)
}
