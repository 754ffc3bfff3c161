//! Sets of IP addresses, written as single addresses, `FIRST - LAST` or CIDR blocks.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::{IpAddrRange, IpNet, IpSubnets, Ipv4AddrRange, Ipv4Subnets, Ipv6AddrRange, Ipv6Subnets};

use crate::fault::{Fault, Faults, Rule};
use crate::yaml::Node;

pub type AddressRange = RangeInclusive<IpAddr>;

#[derive(Default)]
pub struct AddressRanges {
    written: Vec<AddressRange>,
    index: AddressIndex<()>,
}

impl AddressRanges {
    /// Reads one range or a list of them.
    pub(super) fn read(node: Option<&Node>, faults: &mut Faults) -> Self {
        let items = node.map_or(&[][..], |node| node.as_list().unwrap_or(std::slice::from_ref(node)));
        let mut written = Vec::new();
        for item in items.iter().filter(|item| !item.is_null()) {
            match item.text().and_then(parse) {
                Some(range) if range.is_empty() => {
                    let fault = Fault::warning("this range ends before it starts, so it holds no address");
                    faults.push(fault.at(&item.at).rule(Rule::IgnoredSetting));
                }
                Some(range) => written.push(range),
                None => faults.push(Fault::new("expected an IP address, 'FIRST - LAST' or a CIDR block").at(&item.at)),
            }
        }
        Self::of(written)
    }

    pub(super) fn one(address: IpAddr) -> Self {
        Self::of(vec![address..=address])
    }

    fn of(written: Vec<AddressRange>) -> Self {
        Self { index: written.iter().map(|range| (range.clone(), ())).collect(), written }
    }

    pub fn ranges(&self) -> &[AddressRange] {
        &self.written
    }

    /// The ranges as CIDR blocks, which is how a director holds them.
    pub(super) fn blocks(&self) -> impl Iterator<Item = IpNet> {
        let blocks = |range: &AddressRange| match (*range.start(), *range.end()) {
            (IpAddr::V4(first), IpAddr::V4(last)) => Some(IpSubnets::from(Ipv4Subnets::new(first, last, 0))),
            (IpAddr::V6(first), IpAddr::V6(last)) => Some(Ipv6Subnets::new(first, last, 0).into()),
            _ => None,
        };
        self.written.iter().filter_map(blocks).flatten()
    }

    /// The last address of a range that holds any of `block`.
    pub fn end_of_overlap(&self, block: IpNet) -> Option<IpAddr> {
        self.index.overlapping(&range_of(block)).map(|(range, ())| *range.end())
    }

    pub fn contains(&self, address: IpAddr) -> bool {
        self.index.get(address).is_some()
    }

    /// How many addresses [`Self::iter`] gives.
    pub fn count(&self) -> u128 {
        let number = |address: &IpAddr| match address {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits(),
        };
        let sizes = self.written.iter().map(|range| (number(range.end()) - number(range.start())).saturating_add(1));
        sizes.fold(0, u128::saturating_add)
    }

    /// In written order.
    pub fn iter(&self) -> impl Iterator<Item = IpAddr> {
        let addresses = |range: &AddressRange| match (*range.start(), *range.end()) {
            (IpAddr::V4(first), IpAddr::V4(last)) => Some(IpAddrRange::from(Ipv4AddrRange::new(first, last))),
            (IpAddr::V6(first), IpAddr::V6(last)) => Some(Ipv6AddrRange::new(first, last).into()),
            _ => None,
        };
        self.written.iter().filter_map(addresses).flatten()
    }
}

/// Finds the range that holds an address, and what goes with that range.
#[derive(Default)]
pub(super) struct AddressIndex<T> {
    /// In order, and none within another, so that their ends are in order too.
    ranges: Vec<(AddressRange, T)>,
}

impl<T> AddressIndex<T> {
    pub fn get(&self, address: IpAddr) -> Option<&T> {
        self.overlapping(&(address..=address)).map(|(_, value)| value)
    }

    fn overlapping(&self, wanted: &AddressRange) -> Option<&(AddressRange, T)> {
        let first_to_reach_it = self.ranges.partition_point(|(range, _)| range.end() < wanted.start());
        self.ranges.get(first_to_reach_it).filter(|(range, _)| range.start() <= wanted.end())
    }
}

impl<T> FromIterator<(AddressRange, T)> for AddressIndex<T> {
    fn from_iter<I: IntoIterator<Item = (AddressRange, T)>>(ranges: I) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort_by_key(|(range, _)| *range.start());
        ranges.dedup_by(|(later, _), (earlier, _)| later.end() <= earlier.end());
        Self { ranges }
    }
}

pub(super) fn range_of(block: IpNet) -> AddressRange {
    block.network()..=block.broadcast()
}

fn parse(text: &str) -> Option<AddressRange> {
    if let Ok(block) = text.trim().parse() {
        return Some(range_of(block));
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last): (IpAddr, IpAddr) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first.is_ipv4() == last.is_ipv4()).then_some(first..=last)
}
