//! All that a director would tell an IaaS and an agent about each instance, for whoever is to run them.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use sha2::{Digest, Sha256};

use super::assemble::Deployment;
use super::config::{InstanceState, NetworkKind, Rollout};
use super::plan::{BLOCK_PREFIX, Instance, PlannedGroup};
use super::releases::ReleasedJob;
use super::unit::Unit;
use crate::check::output;
use crate::fault::{Fault, Faults, Position, Rule};
use crate::job::{Job, RenderedFile, Renderer};
use crate::release::Contents;
use crate::template::handlebars::json;
use crate::yaml::{Value, route};

pub struct Blueprint {
    pub group: String,
    /// Where the manifest names the group.
    pub at: Position,
    pub index: usize,
    pub id: String,
    pub az: Option<String>,
    pub bootstrap: bool,
    pub is_errand: bool,
    pub rollout: Rollout,
    /// Started, stopped or detached.
    pub state: InstanceState,
    pub asked: Option<InstanceState>,
    /// Its OS or name, and its version.
    pub stemcell: Option<(String, String)>,
    /// A digest of all that a director would make a new VM for.
    pub vm: String,
    /// That of the network with the default gateway is first.
    pub interfaces: Vec<Interface>,
    /// The size in megabytes of the disk that the agent mounts, and a digest of its cloud properties.
    pub disk: Option<(usize, String)>,
    pub has_named_disks: bool,
    pub jobs: Vec<RenderedJob>,
}

pub struct Interface {
    pub ip: IpAddr,
    /// There is none on a VIP network.
    pub range: Option<IpNet>,
    pub gateway: Option<IpAddr>,
}

pub struct RenderedJob {
    released: Arc<ReleasedJob>,
    pub files: Vec<RenderedFile>,
    /// Its properties, and those of its links.
    pub values: Vec<Value>,
}

impl RenderedJob {
    pub fn job(&self) -> &Job {
        &self.released.job
    }

    pub fn fingerprint(&self) -> &str {
        &self.released.fingerprint
    }

    pub fn packages(&self) -> &[String] {
        &self.released.packages
    }

    pub fn release(&self) -> &Contents {
        &self.released.release.contents
    }

    pub fn file(&self, destination: &str) -> Option<&[u8]> {
        self.files.iter().find(|file| file.destination == destination).map(|file| &file.content[..])
    }
}

impl Deployment<'_> {
    /// In the manifest's order. They are whole only if `faults` gets no error.
    pub fn blueprints(&self, renderer: &Renderer, faults: &mut Faults) -> Vec<Blueprint> {
        let mut jobs = HashMap::<_, Vec<_>>::new();
        let check = |unit, files: Vec<RenderedFile>, faults: &mut Faults| {
            // A director deploys a file of any form, unless monit or bpm refuses it.
            let is_fatal = |fault: &Fault| matches!(fault.rule, Some(Rule::Monit | Rule::Bpm));
            let found = output::check(Unit::job(&unit), &files);
            faults.extend(found.map(|fault| if is_fatal(&fault) { fault } else { fault.into_warning() }));
            (unit, files)
        };
        faults.extend(self.render(renderer, check, |(unit, files)| {
            let links = unit.bound.resolved.links.values().map(|link| link.properties.clone());
            let values = links.chain([unit.bound.properties.values.clone()]).collect();
            let job = RenderedJob { released: unit.bound.released.clone(), files, values };
            jobs.entry((unit.group().to_owned(), unit.index())).or_default().push(job);
            Ok(())
        }));
        faults.extend(renderer.ruby.notices());
        let mut blueprints = Vec::new();
        for group in &self.own.plan.groups {
            for instance in &group.instances {
                let jobs = jobs.remove(&(group.name().to_owned(), instance.index)).unwrap_or_default();
                blueprints.push(Blueprint::new(group, instance, jobs));
            }
        }
        blueprints
    }
}

impl Blueprint {
    fn new(group: &PlannedGroup, instance: &Instance, jobs: Vec<RenderedJob>) -> Self {
        let (config, machine) = (group.config, &group.machine);
        let networks = config.networks.keys().enumerate();
        let networks =
            networks.map(|(place, name)| (name.clone(), Value::map(group.network_settings(instance, place))));
        let vm = Value::list([
            route::as_written(&machine.cloud_properties(instance.az.as_deref())),
            machine.env.clone(),
            Value::map(networks),
            machine.stemcell.map(|stemcell| stemcell.describe()).into(),
        ]);
        let disk = machine.disks.get(&None);
        Self {
            group: group.name().to_owned(),
            at: config.name.at.clone(),
            index: instance.index,
            id: instance.id.to_string(),
            az: instance.az.as_deref().map(str::to_owned),
            bootstrap: instance.bootstrap,
            is_errand: config.is_errand,
            rollout: config.update.rollout,
            state: instance.status.state,
            asked: instance.asked,
            stemcell: machine.stemcell.map(|stemcell| (stemcell.label.to_string(), stemcell.version.to_string())),
            vm: digest(&vm),
            interfaces: interfaces(group, instance),
            disk: disk.map(|disk| (disk.megabytes, digest(&route::as_written(&disk.cloud_properties)))),
            has_named_disks: machine.disks.keys().any(Option::is_some),
            jobs,
        }
    }
}

fn interfaces(group: &PlannedGroup, instance: &Instance) -> Vec<Interface> {
    let mut found = Vec::new();
    for ((name, attachment), address) in group.config.networks.iter().zip(&instance.addresses) {
        let block = IpNet::new(address.ip, BLOCK_PREFIX).ok().map(|block| block.trunc());
        let range = address.subnet.range.filter(|range| range.prefix_len() > 8).or(block);
        let range = range.filter(|_| group.network(name).is_some_and(|network| network.kind != NetworkKind::Vip));
        let gateway = address.subnet.gateway.filter(|gateway| range.is_some_and(|range| range.contains(gateway)));
        let place = if attachment.default_for.contains(&"gateway") { 0 } else { found.len() };
        found.insert(place, Interface { ip: address.ip, range, gateway });
    }
    found
}

/// The order of a map's keys does not count.
fn digest(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::List(items) => items.iter().map(digest).collect(),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{key:?}: {}", digest(value)));
            entries.collect::<BTreeSet<_>>().into_iter().collect()
        }
        scalar => vec![json(scalar)],
    };
    hex::encode(Sha256::digest(format!("{} {parts:?}", value.type_name())))
}
