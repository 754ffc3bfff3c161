//! What BOSH DNS would answer for a deployment's names, as a list that a hosts file can hold.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::Deserialize;

use super::assemble::Deployment;
use super::blueprint::{Blueprint, RenderedJob};
use super::dns::{DOMAIN, label, row_number};
use super::plan::{Instance, PlannedGroup};
use crate::yaml::Node;

pub type Hosts = BTreeMap<String, BTreeSet<IpAddr>>;

/// Where BOSH DNS looks for a job's aliases.
const ALIASES_FILE: &str = "dns/aliases.json";

/// One instance on one network.
struct Record<'d> {
    instance: &'d Instance<'d>,
    ip: IpAddr,
    network: &'d str,
    /// Its instance group, and the name and type of each link that it provides.
    groups: Vec<String>,
}

#[derive(Deserialize)]
struct ProvidedLink {
    name: String,
    #[serde(rename = "type")]
    link_type: String,
}

struct Zone<'d> {
    deployment: &'d str,
    records: Vec<Record<'d>>,
}

impl Deployment<'_> {
    /// Each instance's and group's name, each query that a rendered file holds, and each alias.
    pub fn hosts(&self, blueprints: &[Blueprint]) -> Hosts {
        let zone = Zone::of(self);
        let jobs = || blueprints.iter().flat_map(|blueprint| &blueprint.jobs);
        let names: BTreeSet<_> = zone.plain_names().chain(jobs().flat_map(queries_in)).collect();
        let mut hosts: Hosts = names.into_iter().map(|name| (name.clone(), zone.resolve(&name))).collect();
        let files: BTreeSet<_> = jobs().filter_map(|job| job.file(ALIASES_FILE)).collect();
        let aliases = files.into_iter().flat_map(serde_json::from_slice::<BTreeMap<String, Vec<String>>>).flatten();
        for (alias, targets) in aliases {
            targets.iter().for_each(|target| zone.add_alias(&alias, target, &mut hosts));
        }
        self.own.plan.groups.iter().for_each(|group| add_link_aliases(group, &mut hosts));
        hosts.retain(|name, ips| !ips.is_empty() && !name.is_empty() && name.bytes().all(is_in_name));
        hosts
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

fn queries_in(job: &RenderedJob) -> impl Iterator<Item = String> {
    let words = job.files.iter().flat_map(|file| file.content.split(|byte| !is_in_name(*byte)));
    let queries = words.filter(|word| word.starts_with(b"q-"));
    queries.map(|word| String::from_utf8_lossy(word).trim_end_matches('.').to_owned())
}

/// The `aliases` under a job's `provides`.
fn add_link_aliases(group: &PlannedGroup, hosts: &mut Hosts) {
    let links = group.config.jobs.values().flat_map(|job| job.provides.iter());
    let network = group.config.addressable_network();
    for alias in links.filter_map(|(_, link)| link.get("aliases")?.as_list()).flatten() {
        let text = |key| alias.get(key).and_then(Node::text);
        let Some(domain) = text("domain") else { continue };
        for instance in &group.instances {
            let name = match (domain.strip_prefix("_."), text("placeholder_type")) {
                (None, _) => domain.to_owned(),
                (Some(rest), Some("index")) => format!("{}.{rest}", instance.index),
                (Some(rest), Some("az")) => format!("{}.{rest}", instance.az.as_deref().unwrap_or_default()),
                (Some(rest), Some("network")) => format!("{}.{rest}", group.config.networks[network].name),
                (Some(rest), _) => format!("{}.{rest}", instance.id),
            };
            hosts.entry(name).or_default().insert(instance.addresses[network].ip);
        }
    }
}

impl<'d> Zone<'d> {
    fn of(deployment: &'d Deployment) -> Self {
        let mut records = Vec::new();
        for (group, jobs) in deployment.own.plan.groups.iter().zip(&deployment.jobs) {
            let files = jobs.bound.iter().flatten().map(|job| &job.links_file.content);
            let links = files.flat_map(|file| serde_json::from_slice::<Vec<ProvidedLink>>(file)).flatten();
            let mut groups = vec![group.name().to_owned()];
            groups.extend(links.map(|link| format!("{}-{}", link.name, link.link_type)));
            for instance in &group.instances {
                for (network, address) in group.config.networks.keys().zip(&instance.addresses) {
                    records.push(Record { instance, ip: address.ip, network, groups: groups.clone() });
                }
            }
        }
        Self { deployment: deployment.own.plan.manifest.name.as_ref(), records }
    }

    fn plain_names(&self) -> impl Iterator<Item = String> {
        self.records.iter().flat_map(|record| {
            let suffix = [record.groups[0].as_str(), record.network, self.deployment, DOMAIN].map(label).join(".");
            let firsts = [record.instance.id.to_string(), record.instance.index.to_string(), "q-s0".to_owned()];
            firsts.map(|first| format!("{first}.{suffix}"))
        })
    }

    /// `_` as the first label of both stands for any instance's id.
    fn add_alias(&self, alias: &str, target: &str, hosts: &mut Hosts) {
        let mut add = |alias: &str, target: &str| {
            let ips = target.parse().map_or_else(|_| self.resolve(target), |ip| [ip].into());
            hosts.entry(alias.trim_end_matches('.').to_owned()).or_default().extend(ips);
        };
        match alias.strip_prefix("_.").zip(target.strip_prefix("_.")) {
            Some((alias, target)) => {
                for id in self.records.iter().map(|record| &record.instance.id) {
                    add(&format!("{id}.{alias}"), &format!("{id}.{target}"));
                }
            }
            None => add(alias, target),
        }
    }

    fn resolve(&self, name: &str) -> BTreeSet<IpAddr> {
        let labels: Vec<_> = name.trim_end_matches('.').split('.').collect();
        let is = |wanted: &str, name: &str| wanted == "*" || wanted == label(name);
        let is_named = |record: &&Record| match labels[..] {
            [first, group, DOMAIN] => {
                let is_group = |own| group == format!("q-g{}", row_number(&format!("{}/{own}", self.deployment)));
                record.groups.iter().any(is_group) && record.answers_to(first)
            }
            [first, group, network, deployment, DOMAIN] => {
                let is_here = is(network, record.network) && is(deployment, self.deployment);
                is_here && record.groups.iter().any(|own| is(group, own)) && record.answers_to(first)
            }
            _ => false,
        };
        self.records.iter().filter(is_named).map(|record| record.ip).collect()
    }
}

impl Record<'_> {
    /// A query is letters, each with a number. It picks the records that match one number of each letter.
    fn answers_to(&self, first_label: &str) -> bool {
        let Instance { id, index, az, .. } = self.instance;
        let Some(query) = first_label.strip_prefix("q-") else {
            return first_label == "*" || first_label == &**id || first_label == index.to_string();
        };
        let numbers = query.split(char::is_alphabetic).skip(1);
        let terms: Vec<_> = query.matches(char::is_alphabetic).zip(numbers).collect();
        let own = [
            ("a", az.as_deref().map_or(0, row_number)),
            ("i", *index as u32),
            ("m", row_number(id)),
            ("n", row_number(self.network)),
        ];
        own.into_iter().all(|(letter, number)| {
            let mut wanted = terms.iter().filter(|term| term.0 == letter).peekable();
            wanted.peek().is_none() || wanted.any(|term| term.1.parse() == Ok(number))
        })
    }
}
