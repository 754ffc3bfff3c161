//! What must hold of any plan for static IPs on two networks, whatever their AZs.

use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::shop::{job, shop};
use crate::support::seeded;

/// The AZs of each subnet. Both networks have all three.
const SUBNETS: [&[&str]; 3] = [&["z1"], &["z1", "z2"], &["z2", "z3"]];

fn cloud() -> String {
    let network = |number: usize| {
        let subnet = |(place, azs): (usize, &&[&str])| {
            let net = format!("10.{number}.{place}");
            format!("{{range: {net}.0/24, gateway: {net}.1, static: [{net}.10-{net}.99], azs: {azs:?}}}")
        };
        format!("{{name: n{number}, subnets: [{}]}}", Vec::from_iter(SUBNETS.iter().enumerate().map(subnet)).join(", "))
    };
    format!("{{azs: [{{name: z1}}, {{name: z2}}, {{name: z3}}], networks: [{}, {}]}}", network(0), network(1))
}

/// Whether the addresses can be paired so that the two of each pair share an AZ.
fn can_pair(first: &[usize], second: &[usize]) -> bool {
    let Some((subnet, rest)) = first.split_first() else { return true };
    (0..second.len()).any(|place| {
        let others = [&second[..place], &second[place + 1..]].concat();
        SUBNETS[*subnet].iter().any(|az| SUBNETS[second[place]].contains(az)) && can_pair(rest, &others)
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_address_is_used_once_in_an_az_of_its_subnet_if_that_can_be(pairs in prop::collection::vec((0..3usize, 0..3usize), 1..6)) {
        let (first, second): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let list = |network: usize, subnets: &[usize]| {
            Vec::from_iter(subnets.iter().enumerate().map(|(place, subnet)| format!("10.{network}.{subnet}.{}", 10 + place)))
        };
        let (project, lists) = (shop(), [list(0, &first), list(1, &second)]);
        let template = "at {{spec.az}} {{spec.networks.n0.ip}} {{spec.networks.n1.ip}}\n";
        job(&project, "demo", "where", "packages: [boshpack]", "conf.hbs", template);
        let networks = format!("[{{name: n0, static_ips: {:?}, default: [dns, gateway]}}, {{name: n1, static_ips: {:?}}}]", lists[0], lists[1]);
        let group = format!("{{name: g, instances: {}, azs: [z1, z2, z3], networks: {networks}, jobs: [{{name: where, release: demo}}]}}", first.len());
        project.file("cloud.yml", cloud()).file("m.yml", format!("{{name: d, instance_groups: [{group}]}}"));

        let run = project.run("deployment render m.yml --release demo --cloud-config cloud.yml");
        prop_assert_eq!(run.code == Some(0), can_pair(&first, &second), "{}", run.stderr);
        let mut used = BTreeSet::new();
        for line in run.stdout.lines().filter_map(|line| line.strip_prefix("at ")) {
            let (az, ips) = line.split_once(' ').unwrap();
            for ip in ips.split(' ') {
                let subnet: usize = ip.split('.').nth(2).unwrap().parse().unwrap();
                prop_assert!(SUBNETS[subnet].contains(&az) && used.insert(ip.to_owned()), "{}", line);
            }
        }
        prop_assert!(run.code != Some(0) || used == BTreeSet::from_iter(lists.concat()));
    }
}
