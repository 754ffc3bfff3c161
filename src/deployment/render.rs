//! Renders every job of every instance, on all threads and in bounded memory.

use rayon::prelude::*;

use super::assemble::Deployment;
use super::instance_check::InstanceCheck;
use super::plan::Instance;
use super::tally::Tally;
use super::unit::Unit;
use crate::check::output;
use crate::fault::{Faults, Result};
use crate::job::{RenderedFile, Renderer};

/// How many units each thread renders before their results are handed on, in order.
const BATCH: usize = 64;

impl Deployment<'_> {
    /// The job at `place` in a group, on one of its instances, unless that job is not to be rendered.
    pub(super) fn unit<'d>(&'d self, group: usize, instance: &'d Instance, place: usize) -> Option<Unit<'d>> {
        let (group, jobs) = (&self.own.plan.groups[group], &self.jobs[group]);
        Some(Unit { group, instance, bound: jobs.bound[place].as_ref()?, listing: &jobs.listing })
    }

    pub(super) fn units_of<'d>(&'d self, group: usize, instance: &'d Instance) -> impl Iterator<Item = Unit<'d>> {
        (0..self.jobs[group].bound.len()).filter_map(move |place| self.unit(group, instance, place))
    }

    /// The chosen instances, each with the place of its group.
    fn instances(&self) -> impl Iterator<Item = (usize, &Instance<'_>)> {
        self.own.plan.groups.iter().enumerate().flat_map(|(place, group)| {
            let is_chosen = |instance: &&Instance| self.selection.has_instance(group.name(), instance.index);
            group.instances.iter().filter(is_chosen).map(move |instance| (place, instance))
        })
    }

    pub fn instance_count(&self) -> usize {
        self.instances().filter(|(group, instance)| self.units_of(*group, instance).next().is_some()).count()
    }

    /// Renders each chosen unit. `prepare` gets its files on any thread, and may add faults. `consume` then gets what
    /// that returned, in the manifest's order, and can stop the run.
    pub fn render<'d, T: Send>(
        &'d self,
        renderer: &Renderer,
        prepare: impl Fn(Unit<'d>, Vec<RenderedFile>, &mut Faults) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Faults {
        let render = |unit: &Unit<'d>| {
            let (files, mut faults) = unit.render(renderer);
            (prepare(*unit, files, &mut faults), faults)
        };
        let mut units = self.instances().flat_map(|(group, instance)| self.units_of(group, instance)).peekable();
        let mut tally = Tally::default();
        while units.peek().is_some() {
            let batch: Vec<_> = units.by_ref().take(BATCH * rayon::current_num_threads()).collect();
            for (unit, (prepared, faults)) in batch.iter().zip(batch.par_iter().map(render).collect::<Vec<_>>()) {
                tally.add(*unit, faults);
                if let Err(stop) = consume(prepared) {
                    return tally.finish().into_iter().chain(stop).collect();
                }
            }
        }
        tally.finish()
    }

    /// The faults of every template, and of the files that they render.
    pub fn check(&self, renderer: &Renderer) -> Faults {
        let mut instances = InstanceCheck::default();
        let prepare = |unit, files: Vec<RenderedFile>, faults: &mut Faults| {
            let mut services = output::services(Unit::job(&unit), &files);
            if faults.has_errors() {
                services.add_unknown();
            }
            faults.extend(output::check(Unit::job(&unit), &files));
            (unit, services)
        };
        let mut faults = self.render(renderer, prepare, |(unit, services)| {
            instances.add(unit, services);
            Ok(())
        });
        faults.extend(instances.finish());
        faults.extend(renderer.ruby.notices());
        faults
    }
}
