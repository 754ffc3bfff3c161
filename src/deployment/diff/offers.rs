//! Which links may carry something else in the new state, for the sake of consumers that cannot be seen into.

use std::collections::{HashMap, HashSet};

use super::listed::{ListedJob, settings_differ, unseen_release};
use crate::deployment::assemble::Deployment;
use crate::deployment::config::JobUse;
use crate::deployment::plan::PlannedGroup;

#[derive(Default)]
pub(super) struct ChangedOffers<'d> {
    /// The types of link whose known providers differ in any way.
    types: HashSet<&'d str>,
    /// The release and name of each job that may differ and whose spec was not seen. It may provide anything.
    unseen_jobs: HashSet<(&'d str, &'d str)>,
}

impl<'d> ChangedOffers<'d> {
    pub fn between(old: &'d Deployment, new: &'d Deployment) -> Self {
        let key = |job: &ListedJob<'d>| (job.group.manifest.name.as_ref(), job.group.name(), job.usage.name.as_ref());
        let mut earlier: HashMap<(&str, &str, &str), _> = ListedJob::all_of(old).map(|job| (key(&job), job)).collect();
        let (mut changed, mut moved_groups) = (Self::default(), HashMap::new());
        for after in ListedJob::all_of(new) {
            let (deployment, group, _) = key(&after);
            let Some(before) = earlier.remove(&key(&after)) else {
                changed.add(after);
                continue;
            };
            if unseen_release(before, after).is_some() {
                changed.add_unseen(after.usage);
                continue;
            }
            let fingerprint = |job: ListedJob<'d>| job.released.map(|released| &released.fingerprint);
            if *moved_groups.entry((deployment, group)).or_insert_with(|| instances_differ(before.group, after.group))
                || fingerprint(before) != fingerprint(after)
                || settings_differ(before.usage, after.usage)
            {
                changed.add(before);
                changed.add(after);
            }
        }
        earlier.into_values().for_each(|removed| changed.add(removed));
        changed
    }

    fn add(&mut self, job: ListedJob<'d>) {
        match job.known() {
            Some(released) => {
                self.types.extend(released.job.spec.provides.iter().map(|link| link.link_type.as_str()));
                self.types.extend(job.usage.custom_providers.iter().filter_map(|link| link.get("type")?.text()));
            }
            None => self.add_unseen(job.usage),
        }
    }

    fn add_unseen(&mut self, usage: &'d JobUse) {
        self.unseen_jobs.insert((&usage.release.text, &usage.name.text));
    }

    /// Whether a link of this job may change in a way that rendering it does not show.
    pub fn may_reach(&self, old: ListedJob, new: ListedJob) -> bool {
        let has_unseen = !self.unseen_jobs.is_empty();
        let (Some(_), Some(released)) = (old.known(), new.known()) else {
            return has_unseen || !self.types.is_empty();
        };
        let (Some(before), Some(after)) = (old.bound, new.bound) else {
            return released.job.spec.consumes.iter().any(|link| has_unseen || self.types.contains(&*link.link_type));
        };
        let is_unseen = |usage: &JobUse| self.unseen_jobs.contains(&(&usage.release.text, &usage.name.text));
        (has_unseen && (before.may_lack_links || after.may_lack_links))
            || after.resolved.providers.values().any(|provider| is_unseen(provider.usage))
    }
}

/// Whether a link to the group would list other instances or addresses.
fn instances_differ(old: &PlannedGroup, new: &PlannedGroup) -> bool {
    let links = |group: &PlannedGroup| -> Vec<_> {
        let first = group.config.addressable_network();
        let to_network = |network| {
            let names = group.names(network, Some(""));
            (names.all(), group.link_instances(network, &names, group.manifest.features.dns_addresses))
        };
        std::iter::once(first)
            .chain((0..group.config.networks.len()).filter(|other| *other != first))
            .map(to_network)
            .collect()
    };
    links(old) != links(new)
}
