//! Checks what the jobs of one instance render together. The agent loads all their monit files into one monit.

use super::tally::Tally;
use super::unit::Unit;
use crate::check::output::Services;
use crate::fault::Faults;

/// Takes units in the manifest's order, and holds only those of the instance that it has reached.
#[derive(Default)]
pub(super) struct InstanceCheck<'d> {
    units: Vec<Unit<'d>>,
    services: Services,
    tally: Tally<'d>,
}

impl<'d> InstanceCheck<'d> {
    pub fn add(&mut self, unit: Unit<'d>, services: Services) {
        if self.units.last().is_some_and(|last| !std::ptr::eq(last.instance, unit.instance)) {
            self.finish_instance();
        }
        self.units.push(unit);
        self.services.add(services);
    }

    pub fn finish(mut self) -> Faults {
        self.finish_instance();
        self.tally.finish()
    }

    fn finish_instance(&mut self) {
        let (units, mut services) = (std::mem::take(&mut self.units), std::mem::take(&mut self.services));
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
    }
}
