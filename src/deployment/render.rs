//! Renders every job of every instance, on all threads and in bounded memory.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::assemble::{Deployment, DeploymentScope};
use super::documents::{Configuration, Documents};
use super::instance_check::{Examined, InstanceCheck};
use super::plan::Instance;
use super::tally::Tally;
use super::unit::Unit;
use crate::fault::{Faults, Result};
use crate::job::{RenderedFile, Renderer};

/// How many units each thread renders before their results are handed on, in order.
const BATCH: usize = 256;

/// So many templates take about as long to render as another Ruby takes to get going.
const TEMPLATES_PER_WORKER: usize = 300;

/// A manifest with so many releases has enough ERB for one Ruby.
const RELEASES_PER_WORKER: usize = 4;

impl Documents {
    /// For all of a large manifest, has Ruby start and load its usual libraries while variables and jobs are read.
    pub fn warm_up(&self, scope: &DeploymentScope, renderer: &Renderer) {
        let releases = self.manifest.as_ref().and_then(|manifest| manifest.list_at("releases").ok());
        if scope.selection.instances.is_empty() && scope.selection.jobs.is_empty() {
            let workers = releases.unwrap_or_default().len() / RELEASES_PER_WORKER;
            renderer.ruby.warm_up(workers.min(rayon::current_num_threads()));
        }
    }
}

impl Deployment<'_> {
    /// The job at `place` in a group, on one of its instances, unless that job is not to be rendered.
    pub(super) fn unit<'d>(&'d self, group_place: usize, instance: &'d Instance, place: usize) -> Option<Unit<'d>> {
        let (group, jobs) = (&self.own.plan.groups[group_place], &self.jobs[group_place]);
        Some(Unit {
            group,
            group_place,
            instance,
            bound: jobs.bound[place].as_ref()?,
            listing: &jobs.listing,
            own_renderer: self.own_renderer.get(),
        })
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

    fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        self.instances().flat_map(|(group, instance)| self.units_of(group, instance))
    }

    /// Gets Ruby ready for the chosen units. Tells how many of them one thread must take in a row: all, if a job may
    /// see what an earlier one left in Ruby.
    pub(super) fn prepare_ruby(&self, renderer: &Renderer) -> usize {
        if self.own.plan.manifest.create_env.is_some() {
            self.own_renderer.get_or_init(|| renderer.for_create_env());
            return usize::MAX;
        }
        let work: usize = self.units().map(|unit| renderer.ruby_work(unit.job())).sum();
        let jobs: IndexMap<_, _> = self.units().map(|unit| (std::ptr::from_ref(unit.job()), unit.job())).collect();
        if let Some(own) = renderer.for_shared_state(&Vec::from_iter(jobs.into_values())) {
            self.own_renderer.get_or_init(|| own);
            return usize::MAX;
        }
        renderer.ruby.start_early(work.div_ceil(TEMPLATES_PER_WORKER).min(rayon::current_num_threads()));
        1
    }

    /// Renders each chosen unit. `prepare` gets its files on any thread, and may add faults. `consume` then gets what
    /// that returned, in the manifest's order, and can stop the run.
    pub fn render<'d, T: Send>(
        &'d self,
        renderer: &Renderer,
        prepare: impl Fn(Unit<'d>, Vec<RenderedFile>, &mut Faults) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Faults {
        let in_a_row = self.prepare_ruby(renderer);
        let render = |(place, unit): (usize, Unit<'d>)| {
            let (files, mut faults) = unit.render(renderer);
            (place, unit, prepare(unit, files, &mut faults), faults)
        };
        let (mut units, mut tally) = (self.units().peekable(), Tally::default());
        while units.peek().is_some() {
            let mut batch: Vec<_> = units.by_ref().take(BATCH * rayon::current_num_threads()).enumerate().collect();
            if self.own_renderer.get().is_none() {
                // A job's instances then mostly go to one worker, which compiles its templates once.
                batch.sort_by_key(|(_, unit)| &unit.job().spec.name);
            }
            let mut rendered: Vec<_> = batch.into_par_iter().with_min_len(in_a_row).map(render).collect();
            rendered.sort_by_key(|(place, ..)| *place);
            for (_, unit, prepared, faults) in rendered {
                tally.add(unit, faults);
                if let Err(stop) = consume(prepared) {
                    return tally.finish().into_iter().chain(stop).collect();
                }
            }
        }
        tally.finish()
    }

    /// The faults of every template, of the files that they render, and of the certificates in `configuration`.
    pub fn check(&self, configuration: &Configuration, renderer: &Renderer) -> Faults {
        let mut instances = InstanceCheck::new(self, configuration.knows_addons);
        let examine = |unit, files: Vec<RenderedFile>, faults: &mut Faults| Examined::new(unit, &files, faults);
        let mut faults = self.render(renderer, examine, |examined| {
            instances.add(examined);
            Ok(())
        });
        faults.extend(instances.finish());
        faults.extend(self.check_certificates(&configuration.used_variables));
        faults.extend(renderer.ruby.notices());
        faults
    }
}
