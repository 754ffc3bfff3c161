//! Checks what the jobs of one instance render together: the agent loads all their monit files into one monit, and each
//! sees the others' folders and packages.

use super::assemble::Deployment;
use super::tally::Tally;
use super::unit::Unit;
use crate::check::agreement::{Claims, Colocated, Disk, Machine};
use crate::check::output::{self, Services};
use crate::fault::Faults;
use crate::job::RenderedFile;

/// What must be kept of a unit's files.
pub(super) struct Examined<'d> {
    unit: Unit<'d>,
    services: Services,
    claims: Claims,
}

impl<'d> Examined<'d> {
    /// `faults` are those of rendering, and get those of each file by itself.
    pub fn new(unit: Unit<'d>, files: &[RenderedFile], faults: &mut Faults) -> Self {
        let mut services = output::services(unit.job(), files);
        if faults.has_errors() {
            services.add_unknown();
        }
        faults.extend(output::check(unit.job(), files));
        Self { unit, services, claims: Claims::of(unit.job(), files) }
    }
}

/// Takes units in the manifest's order, and holds only those of the instance that it has reached.
pub(super) struct InstanceCheck<'d> {
    deployment: &'d Deployment<'d>,
    knows_addons: bool,
    units: Vec<Unit<'d>>,
    claims: Vec<Claims>,
    services: Services,
    tally: Tally<'d>,
}

impl<'d> InstanceCheck<'d> {
    pub fn new(deployment: &'d Deployment, knows_addons: bool) -> Self {
        Self {
            deployment,
            knows_addons,
            units: Vec::new(),
            claims: Vec::new(),
            services: Services::default(),
            tally: Tally::default(),
        }
    }

    pub fn add(&mut self, Examined { unit, services, claims }: Examined<'d>) {
        if self.units.last().is_some_and(|last| !std::ptr::eq(last.instance, unit.instance)) {
            self.finish_instance();
        }
        self.units.push(unit);
        self.claims.push(claims);
        self.services.add(services);
    }

    pub fn finish(mut self) -> Faults {
        self.finish_instance();
        self.tally.finish()
    }

    fn finish_instance(&mut self) {
        let (units, claims) = (std::mem::take(&mut self.units), std::mem::take(&mut self.claims));
        let mut services = std::mem::take(&mut self.services);
        let Some(first) = units.first() else { return };
        // A job that was skipped or not chosen may have the service that another depends on.
        if units.len() < first.group.config.jobs.len() {
            services.add_unknown();
        }
        for fault in services.check_together() {
            let wrote_it = |unit: &&Unit| {
                let is_at = |file| fault.position.as_ref().is_some_and(|at| at.file == file);
                unit.job().templates.iter().any(|template| is_at(template.source.file.file.clone()))
            };
            let unit = *units.iter().find(wrote_it).unwrap_or(first);
            self.tally.add(unit, fault.into());
        }
        for (unit, faults) in units.iter().zip(machine(self.deployment, self.knows_addons, &units, &claims).check()) {
            self.tally.add(*unit, faults);
        }
    }
}

/// The instance of `units`, of which there is at least one.
fn machine<'a>(
    deployment: &'a Deployment,
    knows_addons: bool,
    units: &[Unit<'a>],
    claims: &'a [Claims],
) -> Machine<'a> {
    let Unit { group, group_place, .. } = units[0];
    let mut rendered = units.iter().zip(claims).peekable();
    let listed = group.config.jobs.values().zip(&deployment.own.released[group_place]);
    let jobs = listed.map(|(usage, released)| {
        let own = rendered.next_if(|(unit, _)| std::ptr::eq(unit.bound.usage, &**usage));
        Colocated {
            name: &usage.name.text,
            packages: released.as_ref().map(|released| &released.packages[..]),
            rendered: own.map(|(unit, claims)| (unit.job(), claims)),
        }
    });
    // A job may mount one of the named disks where the agent would mount its own.
    let disk = if group.machine.disks.is_empty() { Disk::Absent } else { Disk::Present };
    Machine {
        jobs: jobs.collect(),
        disk,
        is_whole: true,
        idle_packages: &[],
        knows_addons,
        is_started: !group.config.is_errand,
    }
}
