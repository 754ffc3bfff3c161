//! What is known of a deployment between commands. Each change is written down before it is made.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::engine::network::Subnet;
use super::engine::stemcell::Stemcell;
use crate::deployment::live::{LiveInstance, Status, VmStatus};
use crate::deployment::{Hosts, InstanceState, Rollout};
use crate::fault::{Fault, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    /// False once it has been taken down, and only its disks are left.
    pub is_up: bool,
    pub settings: Settings,
    pub instances: Vec<Instance>,
    pub disks: Vec<Disk>,
    pub subnets: BTreeSet<Subnet>,
    pub hosts: Hosts,
    /// The addresses of its last plan, which other deployments leave alone.
    pub reserved: Vec<IpAddr>,
    /// Whether an instance has been touched since `post-deploy` last ran.
    pub owes_post_deploy: bool,
    /// Whether containers that compile may be left from a command that was killed.
    pub is_compiling: bool,
}

/// The choices that no manifest holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    pub stemcell: Option<String>,
    pub is_privileged: bool,
    pub ports: Vec<Port>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    pub group: String,
    pub index: usize,
    pub inner: u16,
    /// On this machine's loopback address.
    pub outer: u16,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Instance {
    /// What it gets when it is next started.
    pub spec: Spec,
    pub goal: Goal,
    pub container: Option<Container>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    Started,
    Stopped,
    /// Stopped, and with no container.
    Detached,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Container {
    pub name: String,
    /// What it was made for, and the jobs that it was last given.
    pub spec: Spec,
    pub phase: Phase,
    /// The digest of its hosts file.
    pub hosts: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It is being made or removed, and is of no use.
    Unusable,
    /// No job has been started in it, or all have been stopped.
    Idle,
    /// Its jobs are being started or stopped, or that failed.
    Unsettled,
    Running,
}

/// All that an instance is to be. Digests name files in the deployment's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spec {
    pub group: String,
    /// The group's place in the manifest.
    pub place: usize,
    pub index: usize,
    pub id: String,
    pub az: Option<String>,
    pub bootstrap: bool,
    pub is_errand: bool,
    pub rollout: Rollout,
    /// Also those that no container can have.
    pub ips: Vec<IpAddr>,
    pub machine: Machine,
    /// Its megabytes, and a digest of its cloud properties.
    pub disk: Option<(usize, String)>,
    pub jobs: IndexMap<String, JobSpec>,
    /// The key of each compiled package.
    pub packages: BTreeMap<String, String>,
}

/// What only a new container can change.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub vm: String,
    pub stemcell: Stemcell,
    pub addresses: Vec<(IpAddr, Subnet)>,
    pub ports: Vec<(u16, u16)>,
    pub is_privileged: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobSpec {
    pub fingerprint: String,
    /// The digest of the archive of its rendered files.
    pub files: String,
    /// The digest of its [`super::explain::Sources`].
    pub sources: String,
    pub is_errand: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Disk {
    /// The engine's name for it.
    pub volume: String,
    /// The id of its instance. An orphan has none.
    pub owner: Option<String>,
}

impl Spec {
    /// Such as "web/0".
    pub fn name(&self) -> String {
        format!("{}/{}", self.group, self.index)
    }

    pub fn disk_size(&self) -> usize {
        self.disk.as_ref().map_or(0, |(megabytes, _)| *megabytes)
    }

    /// A disk cannot be given to a container that exists, or taken from it.
    pub fn fits(&self, container: &Container) -> bool {
        self.machine == container.spec.machine && self.disk.is_some() == container.spec.disk.is_some()
    }

    pub fn has_files_of(&self, other: &Self) -> bool {
        let is_shared =
            |(name, job): (&String, &JobSpec)| other.jobs.get(name).is_some_and(|own| own.files == job.files);
        self.jobs.len() == other.jobs.len() && self.jobs.iter().all(is_shared)
    }

    /// The packages that `earlier` lacks or has otherwise.
    pub fn new_packages<'s>(&'s self, earlier: &Self) -> Vec<&'s str> {
        let new = self.packages.iter().filter(|(name, key)| earlier.packages.get(*name) != Some(key));
        new.map(|(name, _)| name.as_str()).collect()
    }

    /// What makes an instance that has `earlier` restart.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, job) in &self.jobs {
            if earlier.jobs.get(name).is_none_or(|old| old.files != job.files || old.fingerprint != job.fingerprint) {
                changes.push(format!("job {name}"));
            }
        }
        changes.extend(
            earlier.jobs.keys().filter(|name| !self.jobs.contains_key(*name)).map(|name| format!("job {name}")),
        );
        changes.extend(self.new_packages(earlier).into_iter().map(|name| format!("package {name}")));
        for (differs, what) in [(self.disk != earlier.disk, "disk"), (self.group != earlier.group, "group")] {
            if differs {
                changes.push(what.to_owned());
            }
        }
        changes
    }

    /// Each job and package as its folder below `/var/vcap/data`, with the name of its archive.
    pub fn folders(&self) -> Vec<(String, &str)> {
        let jobs = self.jobs.iter().map(|(name, job)| (format!("jobs/{name}/{}", job.files), job.files.as_str()));
        jobs.chain(self.packages.iter().map(|(name, key)| (package_folder(name, key), key.as_str()))).collect()
    }
}

pub fn package_folder(name: &str, key: &str) -> String {
    format!("packages/{name}/{key}")
}

impl Instance {
    pub fn usable_container(&self) -> Option<&Container> {
        self.container.as_ref().filter(|container| container.phase != Phase::Unusable)
    }

    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.container.iter().map(|container| &container.spec).chain([&self.spec])
    }

    pub fn as_live(&self) -> LiveInstance {
        let Spec { group, id, index, az, bootstrap, ips, disk, .. } = self.spec.clone();
        let state = match self.goal {
            Goal::Started => InstanceState::Started,
            Goal::Stopped => InstanceState::Stopped,
            Goal::Detached => InstanceState::Detached,
        };
        // It holds its addresses even while it has no container.
        let status = Status { state, vm: VmStatus::Running, has_disk: disk.is_some(), is_ignored: false };
        LiveInstance { group, id, index, az, bootstrap, ips, status }
    }
}

impl Record {
    pub fn instance(&self, id: &str) -> Option<&Instance> {
        self.instances.iter().find(|instance| instance.spec.id == id)
    }

    pub fn instance_mut(&mut self, id: &str) -> Option<&mut Instance> {
        self.instances.iter_mut().find(|instance| instance.spec.id == id)
    }

    /// In the manifest's order, all instances or those of `GROUP`, `GROUP/INDEX` or `GROUP/ID`.
    pub fn chosen(&self, target: Option<&str>) -> Result<Vec<Instance>> {
        let names = |spec: &Spec| [spec.group.clone(), spec.name(), format!("{}/{}", spec.group, spec.id)];
        let is_chosen =
            |one: &&Instance| target.is_none_or(|target| names(&one.spec).iter().any(|name| name == target));
        let mut chosen: Vec<_> = self.instances.iter().filter(is_chosen).cloned().collect();
        chosen.sort_by_key(|instance| (instance.spec.place, instance.spec.index));
        match target {
            Some(target) if chosen.is_empty() => {
                let all: Vec<_> = self.instances.iter().map(|instance| instance.spec.name()).collect();
                let fault = Fault::new(format!("deployment '{}' has no instance '{target}'", self.name));
                Err(fault.help(format!("its instances are: {}", all.join(", "))).into())
            }
            _ => Ok(chosen),
        }
    }
}
