//! `local up`: plans from what is here, renders, compiles, and rolls the result out.

use std::collections::HashSet;

use super::bpm;
use super::compile::Compiler;
use super::engine::network::host_routes;
use super::engine::stemcell::HOST;
use super::home::all_records;
use super::prepare::{self, Preparation};
use super::record::{Goal, Instance, Record, Settings, Spec};
use super::rollout::{Pace, Touched, Wish};
use super::site::Site;
use crate::deployment::{Blueprint, Deployment, DeploymentScope, DeploymentState, InstanceState, Running};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::interpolate::Declared;
use crate::job::Renderer;

/// `faults` are the warnings of reading `state`. Variables are generated into its store, or else the deployment's own.
pub fn up(
    site: &Site,
    state: DeploymentState,
    scope: &DeploymentScope,
    settings: &Settings,
    pace: Pace,
    mut faults: Faults,
) -> Result<Vec<Touched>> {
    let DeploymentState { mut documents, mut releases } = state;
    if !documents.variables.has_store() {
        documents.variables.use_store(&site.home.vars_store(), &mut faults)?;
    }
    let Some(mut configuration) = documents.configure(Declared::Generate, &mut faults) else { return Err(faults) };
    releases.fall_back_on(bpm::release()?, &configuration);

    let addresses = site.home.lock_addresses()?;
    configuration.running = Some(running(site.name(), &all_records()?));
    let deployment = Deployment::new(&configuration, &releases, scope, None, &mut faults);
    let blueprints = deployment.blueprints(&Renderer::new(false), &mut faults);
    faults.extend(prepare::check(&blueprints, settings));
    faults.extend(unknown_ports(&blueprints, settings, &site.settings()));
    if faults.has_errors() {
        return Err(faults.distinct());
    }
    site.report.warn_of_all(faults.distinct());
    if settings.stemcell.as_deref() == Some(HOST) && site.settings().stemcell != settings.stemcell {
        site.report.status("Using this machine's files as the root. It is no stemcell, and has other programs.".into());
    }
    let was_up = site.is_up();
    site.note(|record| {
        record.reserved = blueprints.iter().flat_map(|one| &one.interfaces).map(|interface| interface.ip).collect();
    })?;
    drop(addresses);

    let specs = site.prepare(&blueprints, settings).inspect_err(|_| site.forget_if_empty())?;
    site.note(|record| (record.is_up, record.settings) = (true, settings.clone()))?;
    let wishes = specs.into_iter().zip(&blueprints).map(|(spec, blueprint)| Wish {
        spec,
        goal: match blueprint.state {
            _ if blueprint.is_errand => Goal::Detached,
            InstanceState::Stopped => Goal::Stopped,
            InstanceState::Detached => Goal::Detached,
            _ => Goal::Started,
        },
        restarts: blueprint.asked == Some(InstanceState::Restart),
        recreates: blueprint.asked == Some(InstanceState::Recreate),
    });
    site.deploy(wishes.collect(), deployment.hosts(&blueprints), !was_up, pace)
}

fn running(own: &str, records: &[Record]) -> Running {
    let mut running = Running { routes: host_routes(), ..Running::default() };
    for record in records {
        let services = record.instances.iter().filter(|instance| !instance.spec.is_errand);
        running.instances.insert(record.name.clone(), services.map(Instance::as_live).collect());
        let is_own = record.name == own;
        // Its own errands are planned anew, and would otherwise move on every deploy.
        let holders = record.instances.iter().filter(|one| !(is_own && one.spec.is_errand && one.container.is_none()));
        running.taken.extend(holders.flat_map(Instance::specs).flat_map(|spec| &spec.ips));
        if !is_own {
            running.taken.extend(&record.reserved);
        }
    }
    running
}

/// A port that is only remembered goes with its instance.
fn unknown_ports(blueprints: &[Blueprint], settings: &Settings, earlier: &Settings) -> Faults {
    let new = settings.ports.iter().filter(|port| !earlier.ports.contains(port));
    let unknown = new.filter(|port| !blueprints.iter().any(|one| one.group == port.group && one.index == port.index));
    unknown.map(|port| Fault::new(format!("there is no instance {}/{} to publish", port.group, port.index))).collect()
}

impl Site<'_> {
    /// Gives the specs, once the deployment's folder has every archive that they name.
    fn prepare(&self, blueprints: &[Blueprint], settings: &Settings) -> Result<Vec<Spec>> {
        let (mut preparation, mut specs) = (Preparation::new(self, settings), Vec::new());
        for (place, group) in blueprints.chunk_by(|left, right| left.group == right.group).enumerate() {
            for blueprint in group {
                specs.push(preparation.spec(place, blueprint)?);
            }
        }
        let keys: HashSet<_> = specs.iter().flat_map(|spec| spec.packages.values()).map(String::as_str).collect();
        let lacking: Vec<_> = keys.into_iter().filter(|key| !self.home.has(key)).collect();
        self.stop_compiling()?;
        if !lacking.is_empty() {
            self.note(|record| record.is_compiling = true)?;
            let archives = self.with_compiler(|compiler| compiler.compile(&preparation.packages, &lacking));
            self.note(|record| record.is_compiling = false)?;
            for (key, archive) in archives?.iter().filter(|(key, _)| lacking.contains(&key.as_str())) {
                self.home.keep_as(key, archive.open().or_cannot("read", &archive.path)?)?;
            }
        }
        Ok(specs)
    }

    fn with_compiler<T>(&self, work: impl FnOnce(&Compiler) -> T) -> T {
        let label = format!("boshpack={}", self.home.engine_name("compiling", ""));
        work(&Compiler { engine: &self.engine, report: self.report, label: &label })
    }

    /// Removes what a command that was killed left compiling.
    pub(super) fn stop_compiling(&self) -> Result<()> {
        if self.record().is_compiling {
            self.with_compiler(|compiler| compiler.clear())?;
            self.note(|record| record.is_compiling = false)?;
        }
        Ok(())
    }

    /// A first `up` that made nothing leaves no deployment behind.
    fn forget_if_empty(&self) {
        let record = self.record();
        if !record.is_up && record.disks.is_empty() {
            let _ = self.home.remove();
        }
    }
}
