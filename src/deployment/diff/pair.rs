//! An instance in the old state and in the new.

use indexmap::IndexMap;

use super::change::{Aspect, Reason, how};
use super::doubt::{Doubts, Likeness};
use crate::deployment::assemble::Deployment;
use crate::deployment::plan::{Instance, PlannedGroup};
use crate::deployment::unit::Unit;
use crate::fault::Faults;
use crate::job::{RenderedFile, Renderer};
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
    /// Whether the files differ only by a stand-in, whose real value may make them the same.
    is_doubtful: bool,
}

/// What rendering an instance in both states shows.
#[derive(Default)]
pub(super) struct Rendered<'d> {
    pub changed: Vec<ChangedJob<'d>>,
    /// For jobs that render alike with stand-ins, and may not with the real values.
    pub unseen: Vec<Reason>,
    pub faults: UnitFaults<'d>,
}

/// One of its contents is absent if only one state has the file.
pub(super) struct ChangedFile {
    pub path: String,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

impl ChangedFile {
    pub fn reason(&self, job: &ChangedJob) -> Reason {
        let reason = if job.is_doubtful {
            Reason::unseen(Aspect::File, &self.path, "may change, depending on a variable that has no value")
        } else {
            Reason::new(Aspect::File, &self.path, how(&self.old, &self.new))
        };
        reason.in_job(&job.new.bound.usage.name)
    }
}

impl<'d> Pair<'d> {
    /// What tells the instance from others, in either state. One that may hold another comes first.
    pub fn own_names(self) -> Vec<String> {
        let specs = [self.old.spec(), self.new.spec()];
        let texts = |field| specs.iter().filter_map(move |spec| spec.get(field)?.as_str().map(str::to_owned));
        ["address", "id", "ip", "name"].into_iter().flat_map(texts).collect()
    }

    /// Renders each job that can be rendered in both states.
    pub fn render(self, renderer: &Renderer, doubts: &Doubts) -> Rendered<'d> {
        let mut rendered = Rendered::default();
        for new in self.new.units() {
            let Some(old) = self.old.counterpart(new) else { continue };
            let ((before, mut old_faults), (after, mut new_faults)) = (old.render(renderer), new.render(renderer));
            let (mut files, doubt) = (changed_files(before, after), doubts.about(self, new));
            if let Some(doubt) = doubt {
                let worked_before = !old_faults.has_errors();
                // A file that failed in one state is neither added nor removed.
                if !worked_before || new_faults.has_errors() {
                    files.retain(|file| file.old.is_some() && file.new.is_some());
                }
                old_faults = doubt.sift(old, old_faults, false);
                new_faults = doubt.sift(new, new_faults, worked_before);
                if files.is_empty() {
                    rendered.unseen.extend(doubt.reason(new));
                }
            }
            rendered
                .faults
                .extend([(old, old_faults), (new, new_faults)].into_iter().filter(|(_, all)| !all.is_empty()));
            if !files.is_empty() {
                let is_doubtful = doubt.is_some_and(|doubt| doubt.inputs == Likeness::Unknown);
                rendered.changed.push(ChangedJob { old, new, files, is_doubtful });
            }
        }
        rendered
    }
}

fn changed_files(before: Vec<RenderedFile>, after: Vec<RenderedFile>) -> Vec<ChangedFile> {
    let mut before: IndexMap<_, _> = before.into_iter().map(|file| (file.destination, file.content)).collect();
    let mut files = Vec::new();
    for RenderedFile { destination: path, content, .. } in after {
        files.push(ChangedFile { old: before.swap_remove(&path), new: Some(content), path });
    }
    before.sort_keys();
    files.extend(before.into_iter().map(|(path, content)| ChangedFile { path, old: Some(content), new: None }));
    files.retain(|file| file.old != file.new);
    files
}
