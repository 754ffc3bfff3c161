//! An instance in the old state and in the new.

use indexmap::IndexMap;

use super::change::{Aspect, Reason, how};
use crate::deployment::assemble::Deployment;
use crate::deployment::plan::{Instance, PlannedGroup};
use crate::deployment::unit::Unit;
use crate::fault::Faults;
use crate::job::Renderer;
use crate::yaml::Value;

/// The faults of each unit that has any.
pub(super) type UnitFaults<'d> = Vec<(Unit<'d>, Faults)>;

/// An instance in one state.
#[derive(Clone, Copy)]
pub(super) struct Side<'d> {
    pub deployment: &'d Deployment<'d>,
    /// The place of its group.
    pub group: usize,
    pub instance: &'d Instance<'d>,
}

impl<'d> Side<'d> {
    /// Every instance of a deployment, chosen or not.
    pub fn all_of(deployment: &'d Deployment) -> impl Iterator<Item = Self> {
        deployment.own.plan.groups.iter().enumerate().flat_map(move |(group, planned)| {
            planned.instances.iter().map(move |instance| Self { deployment, group, instance })
        })
    }

    pub fn is_chosen(&self) -> bool {
        self.deployment.selection.has_instance(self.planned().name(), self.instance.index)
    }

    pub fn has_chosen_job(&self) -> bool {
        self.deployment.selection.has_any_job_of(self.planned().config)
    }

    /// What makes it the same instance in both states. An errand that becomes a service gets its first VM, so it is not.
    pub fn identity(&self) -> (&'d str, bool) {
        (&self.instance.id, self.planned().has_vms)
    }

    pub fn planned(&self) -> &'d PlannedGroup<'d> {
        &self.deployment.own.plan.groups[self.group]
    }

    /// `spec`, less the field `release`, which differs from job to job.
    pub fn spec(&self) -> Value {
        Value::map(self.planned().spec(self.instance, &self.deployment.jobs[self.group].listing))
    }

    pub fn units(&self) -> impl Iterator<Item = Unit<'d>> + use<'d> {
        self.deployment.units_of(self.group, self.instance)
    }

    /// The job here that has the name of `other`.
    pub fn counterpart(&self, other: Unit) -> Option<Unit<'d>> {
        let place = self.planned().config.jobs.get_index_of(&other.bound.usage.name.text)?;
        self.deployment.unit(self.group, self.instance, place)
    }
}

/// An instance that both states have.
#[derive(Clone, Copy)]
pub(super) struct Pair<'d> {
    pub old: Side<'d>,
    pub new: Side<'d>,
}

/// A job that renders differently in the two states.
pub(super) struct ChangedJob<'d> {
    pub old: Unit<'d>,
    pub new: Unit<'d>,
    pub files: Vec<ChangedFile>,
}

/// One of its contents is absent if only one state has the file.
pub(super) struct ChangedFile {
    pub path: String,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

impl ChangedFile {
    pub fn reason(&self, job: &ChangedJob) -> Reason {
        Reason::new(Aspect::File, &self.path, how(&self.old, &self.new)).in_job(&job.new.bound.usage.name)
    }
}

impl<'d> Pair<'d> {
    /// Renders each job that can be rendered in both states.
    pub fn changed_jobs(&self, renderer: &Renderer, faults: &mut UnitFaults<'d>) -> Vec<ChangedJob<'d>> {
        let mut changed = Vec::new();
        for new in self.new.units() {
            let Some(old) = self.old.counterpart(new) else { continue };
            let (mut before, after) = (rendered(old, renderer, faults), rendered(new, renderer, faults));
            let mut files = Vec::new();
            for (path, content) in after {
                files.push(ChangedFile { old: before.swap_remove(&path), new: Some(content), path });
            }
            before.sort_keys();
            files.extend(before.into_iter().map(|(path, content)| ChangedFile { path, old: Some(content), new: None }));
            files.retain(|file| file.old != file.new);
            if !files.is_empty() {
                changed.push(ChangedJob { old, new, files });
            }
        }
        changed
    }
}

/// The content of each file of `unit`, by its path.
pub(super) fn rendered<'d>(
    unit: Unit<'d>,
    renderer: &Renderer,
    faults: &mut UnitFaults<'d>,
) -> IndexMap<String, Vec<u8>> {
    let (files, found) = unit.render(renderer);
    if !found.is_empty() {
        faults.push((unit, found));
    }
    files.into_iter().map(|file| (file.destination, file.content)).collect()
}
