//! A job in one state, whether or not it can be rendered there.

use super::change::{Aspect, Reason};
use crate::deployment::assemble::{BoundJob, Deployment, ReleasedPlan};
use crate::deployment::config::{JobUse, ReleaseUse};
use crate::deployment::plan::PlannedGroup;
use crate::deployment::releases::ReleasedJob;

#[derive(Clone, Copy)]
pub(super) struct ListedJob<'d> {
    pub group: &'d PlannedGroup<'d>,
    pub usage: &'d JobUse,
    /// None if its release was not given.
    pub released: Option<&'d ReleasedJob>,
    /// None if it is not rendered.
    pub bound: Option<&'d BoundJob<'d>>,
}

impl<'d> ListedJob<'d> {
    /// The job at `place` in one of a deployment's own groups.
    pub fn at(deployment: &'d Deployment, group: usize, place: usize) -> Self {
        Self { bound: deployment.jobs[group].bound[place].as_ref(), ..Self::unbound(&deployment.own, group, place) }
    }

    /// Every job of a deployment and of those that it takes links from, with none marked as rendered.
    pub fn all_of(deployment: &'d Deployment) -> impl Iterator<Item = Self> {
        std::iter::once(&deployment.own).chain(&deployment.linked).flat_map(|plan| {
            let groups = plan.released.iter().enumerate();
            groups.flat_map(move |(group, jobs)| (0..jobs.len()).map(move |place| Self::unbound(plan, group, place)))
        })
    }

    fn unbound(ReleasedPlan { plan, released }: &'d ReleasedPlan, group: usize, place: usize) -> Self {
        let (released, group) = (released[group][place].as_deref(), &plan.groups[group]);
        Self { group, usage: &group.config.jobs[place], released, bound: None }
    }

    /// The job as the manifest means it, if that version of its release was given.
    pub fn known(&self) -> Option<&'d ReleasedJob> {
        self.released.filter(|released| !released.is_other_version)
    }

    fn release(&self) -> Option<&'d ReleaseUse> {
        self.group.manifest.releases.get(&self.usage.release.text)
    }

    fn version(&self) -> &'d str {
        self.release().map_or("", |release| &release.version.text)
    }
}

/// Whether the manifest gives a job other properties or links.
pub(super) fn settings_differ(old: &JobUse, new: &JobUse) -> bool {
    old.properties != new.properties
        || old.consumes != new.consumes
        || old.provides != new.provides
        || old.custom_providers != new.custom_providers
}

/// Why the releases that were given cannot show whether a job itself changes.
pub(super) fn unseen_release(old: ListedJob, new: ListedJob) -> Option<Reason> {
    let is_same_name = old.usage.release.is(&new.usage.release.text);
    let is_same_listing = is_same_name && old.version() == new.version();
    let is_pinned = new.release().and_then(ReleaseUse::pinned_version).is_some();
    let obstacle = match (old.released, new.released) {
        (None, None) if is_same_listing && is_pinned => return None,
        (None, None) => "was not given".to_owned(),
        (None, Some(_)) => "was not given for the old state".to_owned(),
        (Some(_), None) => "was not given for the new state".to_owned(),
        (Some(_), Some(_)) if is_same_listing => return None,
        (Some(before), Some(after)) if before.release.is_same_copy(&after.release) => {
            "one copy stands for both".to_owned()
        }
        (Some(before), Some(after)) => {
            let release = &[before, after].into_iter().find(|released| released.is_other_version)?.release;
            format!("{} is {}", release.path.display(), release.version.as_ref()?)
        }
    };
    let change = if is_same_listing {
        format!("is '{}'", new.version())
    } else if is_same_name {
        format!("goes from {} to {}", old.version(), new.version())
    } else {
        format!("{} takes the place of {} {}", new.version(), old.usage.release, old.version())
    };
    Some(Reason::unseen(Aspect::Release, &new.usage.release.text, format!("{change}, but {obstacle}")))
}
