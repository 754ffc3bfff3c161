//! Which groups, instances and jobs a command is about.

use super::config::{Group, Name, unknown};
use super::plan::Plan;
use crate::fault::{Fault, Faults};

/// Empty lists pick everything.
#[derive(Default)]
pub struct Selection {
    /// Each a group, and one index of it or all.
    pub instances: Vec<(String, Option<usize>)>,
    pub jobs: Vec<String>,
}

impl Selection {
    pub(super) fn has_group(&self, group: &str) -> bool {
        self.instances.is_empty() || self.instances.iter().any(|(name, _)| name == group)
    }

    pub(super) fn has_instance(&self, group: &str, index: usize) -> bool {
        let picks = |(name, only): &(String, Option<usize>)| name == group && only.is_none_or(|only| only == index);
        self.instances.is_empty() || self.instances.iter().any(picks)
    }

    /// Whether an instance of `group` can have anything that was chosen.
    pub(super) fn has_any_job_of(&self, group: &Group) -> bool {
        self.jobs.is_empty() || self.jobs.iter().any(|name| group.jobs.contains_key(name.as_str()))
    }

    pub(super) fn has_job(&self, group: &str, job: &str) -> bool {
        self.has_group(group) && (self.jobs.is_empty() || self.jobs.iter().any(|name| name == job))
    }

    /// An error for each name that picks nothing in any of `plans`.
    pub(super) fn unmatched(&self, plans: &[&Plan]) -> Faults {
        let groups = || plans.iter().flat_map(|plan| &plan.groups);
        let named = |text: &str| Name { text: text.into(), ..Name::default() };
        let mut faults = Faults::new();
        for (name, index) in &self.instances {
            let mut instances = groups().filter(|group| group.name() == name).flat_map(|group| &group.instances);
            if !groups().any(|group| group.name() == name) {
                faults.push(unknown(
                    "the manifest",
                    "instance group",
                    &named(name),
                    groups().map(|group| group.name()),
                ));
            } else if let Some(index) = index.filter(|index| !instances.any(|instance| instance.index == *index)) {
                faults.push(Fault::new(format!("there is no instance {name}/{index}")));
            }
        }
        let jobs =
            || groups().filter(|group| self.has_group(group.name())).flat_map(|group| group.config.jobs.values());
        for name in self.jobs.iter().filter(|name| !jobs().any(|job| job.name.is(name))) {
            let fault = Fault::new(format!("no chosen instance group has a job '{name}'"));
            faults.push(fault.suggesting(name, jobs().map(|job| &job.name)));
        }
        faults
    }
}
