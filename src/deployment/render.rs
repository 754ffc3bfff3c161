//! Renders every job of every instance, on all threads and in bounded memory.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::assemble::{BoundJob, Deployment, GroupJobs};
use super::plan::{Instance, PlannedGroup};
use crate::check::output;
use crate::fault::{Fault, Faults, Result};
use crate::job::{Inputs, Job, RenderedFile, Renderer};
use crate::yaml::Value;

/// How many units each thread renders before their results are handed on, in order.
const BATCH: usize = 64;

/// How many instances a fault names.
const MOST_NAMED: usize = 3;

/// One job on one instance.
#[derive(Clone, Copy)]
pub struct Unit<'d> {
    pub(super) group: &'d PlannedGroup<'d>,
    pub(super) instance: &'d Instance<'d>,
    pub(super) bound: &'d BoundJob<'d>,
    pub(super) colocated: &'d GroupJobs<'d>,
}

impl<'d> Unit<'d> {
    pub fn group(&self) -> &'d str {
        self.group.name()
    }

    pub fn index(&self) -> usize {
        self.instance.index
    }

    pub fn job(&self) -> &'d Job {
        &self.bound.released.job
    }

    /// `GROUP/INDEX/JOB`.
    pub fn folder(&self) -> String {
        format!("{}/{}/{}", self.group(), self.index(), self.bound.usage.name)
    }

    pub(super) fn spec(&self) -> Value {
        let fields = self.group.spec(self.instance, &self.colocated.listing);
        Value::map(fields.into_iter().chain([("release", self.bound.released.release_field.clone())]))
    }

    /// The files that rendered, and the faults of those that did not.
    pub(super) fn render(&self, renderer: &Renderer) -> (Vec<RenderedFile>, Faults) {
        let BoundJob { properties, resolved, lacks_links, may_lack_links, links_file, .. } = self.bound;
        let inputs = Inputs { properties, links: &resolved.links, spec: &self.spec() };
        let (mut files, faults) = renderer.render_what_it_can(self.job(), &inputs);
        files.push(links_file.clone());
        let is_echo = |fault: &Fault| *lacks_links && matches!(fault.rule, Some("required-link" | "missing-link"));
        let doubt = "the job lacks an optional link, whose provider may be in a release that was not given";
        let noted = |fault: Fault| if *may_lack_links { fault.note(doubt) } else { fault };
        (files, faults.into_iter().filter(|fault| !is_echo(fault)).map(noted).collect())
    }
}

impl Deployment<'_> {
    pub(super) fn units_of<'d>(&'d self, group: usize, instance: &'d Instance) -> impl Iterator<Item = Unit<'d>> {
        let (group, colocated) = (&self.plan.groups[group], &self.jobs[group]);
        colocated.bound.iter().map(move |bound| Unit { group, instance, bound, colocated })
    }

    /// The chosen instances, each with the place of its group.
    pub(super) fn instances(&self) -> impl Iterator<Item = (usize, &Instance<'_>)> {
        self.plan.groups.iter().enumerate().flat_map(|(place, group)| {
            let is_chosen = |instance: &&Instance| self.selection.has_instance(group.name(), instance.index);
            group.instances.iter().filter(is_chosen).map(move |instance| (place, instance))
        })
    }

    pub fn instance_count(&self) -> usize {
        self.instances().filter(|(group, _)| !self.jobs[*group].bound.is_empty()).count()
    }

    /// Renders each chosen unit. `prepare` gets its files on any thread, and may add faults. `consume` then gets what
    /// that returned, in the manifest's order, and can stop the run.
    pub fn render<T: Send>(
        &self,
        renderer: &Renderer,
        prepare: impl Fn(Unit, Vec<RenderedFile>, &mut Faults) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Faults {
        let units: Vec<_> = self.instances().flat_map(|(group, instance)| self.units_of(group, instance)).collect();
        let mut tally = Tally::default();
        for batch in units.chunks(BATCH * rayon::current_num_threads()) {
            let render = |unit: &Unit| {
                let (files, mut faults) = unit.render(renderer);
                (prepare(*unit, files, &mut faults), faults)
            };
            for (unit, (prepared, faults)) in batch.iter().zip(batch.par_iter().map(render).collect::<Vec<_>>()) {
                tally.add(*unit, faults);
                if let Err(stop) = consume(prepared) {
                    return tally.finish().into_iter().chain(stop).collect();
                }
            }
        }
        tally.finish()
    }
}

impl Deployment<'_> {
    /// The faults of every template, and of the files that they render.
    pub fn check(&self, renderer: &Renderer) -> Faults {
        let faults = self.render(renderer, |unit, files, faults| faults.extend(output::check(unit.job(), &files)), Ok);
        faults.into_iter().chain(renderer.ruby.notices()).collect()
    }
}

/// Gathers the faults of many units, so that each is told once, with the instances that have it.
#[derive(Default)]
pub(super) struct Tally<'d>(IndexMap<Fault, (Fault, Vec<Unit<'d>>)>);

impl<'d> Tally<'d> {
    pub fn add(&mut self, unit: Unit<'d>, faults: Faults) {
        for fault in faults {
            // A message may quote the instance's own id, address or index, and still be the same fault.
            let own = [unit.instance.id.to_string(), unit.instance.addresses[0].ip.to_string()];
            let message = own.iter().fold(fault.message.clone(), |message, own| message.replace(own, ""));
            let index = unit.index().to_string();
            let message = message.split(|c: char| !c.is_alphanumeric()).filter(|word| *word != index).collect();
            let key = Fault { message, notes: Vec::new(), ..fault.clone() };
            self.0.entry(key).or_insert_with(|| (fault, Vec::new())).1.push(unit);
        }
    }

    pub fn finish(self) -> Faults {
        let noted = |(fault, units): (Fault, Vec<Unit>)| {
            units.chunk_by(|a, b| std::ptr::eq(a.bound, b.bound)).fold(fault, |fault, units| {
                let named = units.iter().take(MOST_NAMED).map(|unit| format!("{}/{}", unit.group(), unit.index()));
                let rest = units.len().checked_sub(MOST_NAMED).filter(|rest| *rest > 0);
                let rest = rest.map(|rest| format!(" and {rest} more")).unwrap_or_default();
                let job = &units[0].bound.usage.name;
                fault.note(format!("in job '{job}' on {}{rest} ({})", named.collect::<Vec<_>>().join(", "), job.at))
            })
        };
        let sorted = |(fault, mut units): (Fault, Vec<Unit<'d>>)| {
            units.sort_by_key(|unit| (&unit.bound.usage.name.at, unit.group()));
            (fault, units)
        };
        self.0.into_values().map(sorted).map(noted).collect()
    }
}
