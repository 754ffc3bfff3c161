//! From blueprints to specs: picks each instance's stemcell and networks, and packs its jobs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::path::Path;

use indexmap::IndexMap;

use super::bpm::{self, BPM};
use super::compile::Packages;
use super::engine::network::Subnet;
use super::engine::stemcell::{Stemcell, published_image};
use super::explain::Sources;
use super::record::{JobSpec, Machine, Settings, Spec};
use super::site::Site;
use crate::deployment::Blueprint;
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::job::RenderedFile;

pub struct Preparation<'a> {
    site: &'a Site<'a>,
    settings: &'a Settings,
    stemcells: HashMap<String, Stemcell>,
    pub packages: Packages<'a>,
}

/// Refuses what cannot run with these settings, before any work is done.
pub fn check(blueprints: &[Blueprint], settings: &Settings) -> Faults {
    let mut faults = Faults::new();
    for (place, port) in settings.ports.iter().enumerate() {
        if settings.ports[..place].iter().any(|earlier| earlier.outer == port.outer) {
            let fault = Fault::new(format!("port {} of this machine is published twice", port.outer));
            faults.push(fault.help("give one another port here, as GROUP/INDEX:PORT:LOCAL_PORT"));
        }
    }
    for job in blueprints.iter().flat_map(|blueprint| &blueprint.jobs).filter(|_| !settings.is_privileged) {
        let name = &job.job().spec.name;
        if name == BPM && !job.packages().is_empty() && job.file(bpm::PROGRAM).is_some() {
            let fault = Fault::new("the real bpm makes containers of its own, and needs a privileged one to do so");
            faults.push(fault.help("pass --privileged, or leave the bpm release out and a stand-in takes its place"));
        } else if bpm::has_privileged_process(job) {
            faults
                .push(Fault::new(format!("job '{name}' asks bpm for a privileged process")).help("pass --privileged"));
        }
    }
    faults.distinct()
}

impl<'a> Preparation<'a> {
    pub fn new(site: &'a Site, settings: &'a Settings) -> Self {
        Self { site, settings, stemcells: HashMap::new(), packages: Packages::default() }
    }

    pub fn spec(&mut self, place: usize, blueprint: &'a Blueprint) -> Result<Spec> {
        let Blueprint { group, index, .. } = blueprint;
        let stemcell = self.stemcell(blueprint)?;
        let mut packages = BTreeMap::new();
        for job in &blueprint.jobs {
            for name in job.packages() {
                packages.insert(name.clone(), self.packages.want(job.release(), name, &stemcell, self.site.report)?);
            }
        }
        if blueprint.has_named_disks {
            self.warn(blueprint, "has 'persistent_disks', and a container gets no devices for them");
        }
        let ports = self.settings.ports.iter().filter(|port| port.group == *group && port.index == *index);
        Ok(Spec {
            group: group.clone(),
            place,
            index: *index,
            id: blueprint.id.clone(),
            az: blueprint.az.clone(),
            bootstrap: blueprint.bootstrap,
            is_errand: blueprint.is_errand,
            rollout: blueprint.rollout,
            ips: blueprint.interfaces.iter().map(|interface| interface.ip).collect(),
            machine: Machine {
                vm: blueprint.vm.clone(),
                stemcell,
                addresses: self.addresses(blueprint)?,
                ports: Vec::from_iter(ports.map(|port| (port.outer, port.inner)).collect::<BTreeSet<_>>()),
                is_privileged: self.settings.is_privileged,
            },
            disk: blueprint.disk.clone(),
            jobs: self.jobs(blueprint)?,
            packages,
        })
    }

    fn warn(&self, blueprint: &Blueprint, problem: &str) {
        self.site
            .report
            .warn(Fault::warning(format!("instance group '{}' {problem}", blueprint.group)).at(&blueprint.at));
    }

    fn stemcell(&mut self, blueprint: &Blueprint) -> Result<Stemcell> {
        let published = blueprint.stemcell.as_ref().map(|(label, version)| published_image(label, version));
        let name = self.settings.stemcell.clone().or(published).ok_or_else(|| {
            Fault::new(format!("instance group '{}' has no stemcell", blueprint.group))
                .help("pass --stemcell with an image, a warden stemcell's tarball, or 'host'")
        })?;
        if !self.stemcells.contains_key(&name) {
            let stemcell = self.site.engine.stemcell(&name, self.site.report)?;
            stemcell.check_has_monit()?;
            self.stemcells.insert(name.clone(), stemcell);
        }
        Ok(self.stemcells[&name].clone())
    }

    fn addresses(&self, blueprint: &Blueprint) -> Result<Vec<(IpAddr, Subnet)>> {
        let mut addresses = Vec::<(IpAddr, Subnet)>::new();
        for interface in &blueprint.interfaces {
            let range = interface.range.filter(|_| interface.ip.is_ipv4()).map(|range| range.trunc().to_string());
            match range.filter(|range| addresses.iter().all(|(_, subnet)| subnet.range != *range)) {
                Some(range) => addresses.push((interface.ip, Subnet { range, gateway: interface.gateway })),
                None => {
                    self.warn(blueprint, "has a VIP, an IPv6 address or a second one in a subnet, which is left out")
                }
            }
        }
        if addresses.is_empty() {
            let fault = Fault::new(format!("instance group '{}' has no IPv4 network", blueprint.group));
            return Err(fault.at(&blueprint.at).into());
        }
        Ok(addresses)
    }

    fn jobs(&self, blueprint: &Blueprint) -> Result<IndexMap<String, JobSpec>> {
        let (home, mut jobs) = (&self.site.home, IndexMap::new());
        let pack = |files: &[RenderedFile]| home.keep(&archive(files).or_cannot("pack", &blueprint.group)?);
        let keep = |sources: &Sources| home.keep(&serde_json::to_vec(sources).or_cannot("pack", &blueprint.group)?);
        for job in &blueprint.jobs {
            let (files, sources) = (pack(&job.files)?, keep(&Sources::of(job))?);
            let (fingerprint, is_errand) = (job.fingerprint().to_owned(), job.file("bin/run").is_some());
            jobs.insert(job.job().spec.name.to_string(), JobSpec { fingerprint, files, sources, is_errand });
        }
        let bpm = blueprint.jobs.iter().find(|job| job.job().spec.name == BPM);
        if blueprint.jobs.iter().any(bpm::is_used_by)
            && bpm.is_none_or(|bpm| bpm.job().templates.iter().all(|one| one.destination == "monit"))
        {
            if bpm.is_none() {
                self.warn(blueprint, "uses bpm and lacks the job 'bpm', which a director would need");
            }
            self.site.report.warn(
                Fault::warning("the bpm release was not given, so a stand-in runs the processes")
                    .note("it keeps bpm's user, environment and view of the file system, and not its limits"),
            );
            let (files, sources) = (pack(&bpm::files(&blueprint.jobs))?, keep(&Sources::default())?);
            jobs.insert(BPM.to_owned(), JobSpec { fingerprint: String::new(), files, sources, is_errand: false });
        }
        Ok(jobs)
    }
}

/// With the modes that the agent gives.
fn archive(files: &[RenderedFile]) -> std::io::Result<Vec<u8>> {
    let mut entries = BTreeMap::new();
    for file in files {
        let path = Path::new(&file.destination);
        entries.extend(path.ancestors().skip(1).filter(|folder| *folder != Path::new("")).map(|folder| (folder, None)));
        entries.insert(path, Some(file));
    }
    let mut builder = tar::Builder::new(Vec::new());
    for (path, file) in entries {
        let (mut header, content) = (tar::Header::new_gnu(), file.map_or(&[][..], |file| &file.content));
        header.set_entry_type(if file.is_some() { tar::EntryType::Regular } else { tar::EntryType::Directory });
        header.set_mode(file.map_or(0o750, |file| file.mode));
        header.set_size(content.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        builder.append_data(&mut header, path, content)?;
    }
    builder.into_inner()
}
