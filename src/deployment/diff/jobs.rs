//! What differs about a group's jobs, apart from their rendered files. It is the same for all its instances.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::change::{Aspect, Reason};
use super::listed::{ListedJob, settings_differ, unseen_release};
use super::offers::ChangedOffers;
use super::pair::Pair;
use crate::deployment::assemble::Deployment;
use crate::deployment::releases::ReleasedJob;
use crate::job::{Body, JobTemplate};
use crate::template::erb::MentionKind;

/// Compares the jobs of groups.
pub(super) struct JobComparer<'d> {
    old: &'d Deployment<'d>,
    new: &'d Deployment<'d>,
    offers: ChangedOffers<'d>,
}

#[derive(Default)]
pub(super) struct JobDifferences {
    pub reasons: IndexSet<Reason>,
    /// What to add for an instance whose `spec` differs: one reason for each job that could not be seen into.
    pub if_spec_differs: Vec<Reason>,
}

impl<'d> JobComparer<'d> {
    pub fn new(old: &'d Deployment, new: &'d Deployment) -> Self {
        Self { old, new, offers: ChangedOffers::between(old, new) }
    }

    /// Compares the groups of this instance.
    pub fn compare(&self, pair: Pair) -> JobDifferences {
        let (old, new) = (pair.old.planned(), pair.new.planned());
        let mut found = JobDifferences::default();
        if old.name() != new.name() {
            found.reasons.insert(Reason::new(Aspect::Group, old.name(), format!("becomes {}", new.name())));
        }
        for (group, other, change) in [(new, old, "is added"), (old, new, "is removed")] {
            let lone = group.config.jobs.keys().filter(|name| !other.config.jobs.contains_key(*name));
            found.reasons.extend(lone.map(|name| Reason::new(Aspect::Job, name, change)));
        }
        for (new_place, name) in new.config.jobs.keys().enumerate() {
            let Some(old_place) = old.config.jobs.get_index_of(name) else { continue };
            let before = ListedJob::at(self.old, pair.old.group, old_place);
            let after = ListedJob::at(self.new, pair.new.group, new_place);
            if let (Some(before), Some(after)) = (before.released, after.released) {
                found.reasons.extend(of_release(before, after));
            }
            self.add_unseen(before, after, &mut found);
        }
        found
    }

    /// Adds what may change the job's files without showing in those that were rendered.
    fn add_unseen(&self, old: ListedJob, new: ListedJob, found: &mut JobDifferences) {
        let job = &new.usage.name;
        found.reasons.extend(unseen_release(old, new));
        if self.offers.may_reach(old, new) {
            found.reasons.insert(Reason::unseen(
                Aspect::Job,
                &job.text,
                "may have a link whose change could not be seen",
            ));
        }
        if let Some(obstacle) = obstacle(old).or_else(|| obstacle(new)) {
            let unseen = |change: &str| Reason::unseen(Aspect::Job, &job.text, format!("{change}, but {obstacle}"));
            let version = |job: ListedJob| job.released.map(|released| released.release_field.clone());
            if settings_differ(old.usage, new.usage) {
                found.reasons.insert(unseen("gets other properties or links"));
            } else if old.released.is_some() && new.released.is_some() && version(old) != version(new) {
                found.reasons.insert(unseen("gets another spec.release"));
            }
            found.if_spec_differs.push(unseen("gets another spec"));
        }
        for template in new.released.iter().flat_map(|released| &released.job.templates) {
            if let Some(call) = varying_call(template) {
                let change = format!("may differ on every deploy, since its template calls {call}");
                found.reasons.insert(Reason::unseen(Aspect::File, &template.destination, change).in_job(job));
            }
        }
    }
}

/// Why what was rendered for a job may not be what a director renders.
fn obstacle(job: ListedJob) -> Option<&'static str> {
    match job.released {
        None => Some("its release was not given"),
        Some(released) if released.is_other_version => Some("another version of its release was given"),
        Some(_) if job.bound.is_none() => Some("it was left out"),
        Some(_) => None,
    }
}

/// What differs between two releases' copies of a job, and of the packages that both need.
fn of_release(old: &ReleasedJob, new: &ReleasedJob) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if old.fingerprint != new.fingerprint {
        reasons.push(Reason::new(Aspect::Job, &new.job.spec.name, "has a new fingerprint"));
    }
    let earlier: HashSet<_> = old.packages.iter().collect();
    for name in new.packages.iter().filter(|name| earlier.contains(name)) {
        reasons.push(match new.package_change(old, name) {
            Ok(None) => continue,
            Ok(Some(changed)) if changed == *name => Reason::new(Aspect::Package, name, "changes"),
            Ok(Some(changed)) => {
                Reason::new(Aspect::Package, name, format!("is compiled again, because {changed} changes"))
            }
            Err(faults) => {
                let cause = faults.first().map(ToString::to_string).unwrap_or_default();
                Reason::unseen(Aspect::Package, name, format!("cannot be compared: {cause}"))
            }
        });
    }
    reasons
}

/// The first call in an ERB template whose result may be the same twice in a row, and still differ between deploys.
fn varying_call(template: &JobTemplate) -> Option<String> {
    let Body::Erb(erb) = &template.body else { return None };
    erb.mentions().into_iter().find(|mention| mention.kind == MentionKind::Varies).map(|mention| mention.name)
}
