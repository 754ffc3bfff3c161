//! Joins a configuration with its releases: each job of each group gets its properties and its links.

use rayon::prelude::*;

use super::config::{JobUse, in_group};
use super::documents::Configuration;
use super::links::{NO_PROVIDER, Provider, Resolved, Resolver, links_file};
use super::packages::package_clashes;
use super::plan::{Plan, PlannedGroup};
use super::properties;
use super::releases::{Found, ReleasedJob, Releases};
use super::selection::Selection;
use crate::fault::{Fault, Faults};
use crate::job::{Properties, RenderedFile};
use crate::yaml::Value;

/// How much of a deployment a command is about.
#[derive(Default)]
pub struct Scope {
    pub selection: Selection,
    /// Whether a job whose release was not given is passed over, rather than being an error.
    pub skips_missing_releases: bool,
}

pub struct Deployment<'a> {
    pub(super) plan: Plan<'a>,
    /// For each of the plan's groups.
    pub(super) jobs: Vec<GroupJobs<'a>>,
    pub(super) selection: &'a Selection,
}

pub(super) struct GroupJobs<'a> {
    /// Those that were chosen and can be rendered.
    pub bound: Vec<BoundJob<'a>>,
    /// `spec.job`, which lists them all.
    pub listing: Value,
}

pub(super) struct BoundJob<'a> {
    pub usage: &'a JobUse,
    pub released: ReleasedJob,
    pub properties: Properties,
    pub resolved: Resolved<'a>,
    /// Whether a fault about its links has been reported.
    pub lacks_links: bool,
    /// Whether it lacks an optional link that a release which was not given might provide.
    pub may_lack_links: bool,
    pub links_file: RenderedFile,
}

impl<'a> Deployment<'a> {
    /// Plans a first deploy, or an update of `earlier`.
    pub fn new(
        configuration: &'a Configuration,
        releases: &Releases,
        scope: &'a Scope,
        earlier: Option<&Deployment>,
        faults: &mut Faults,
    ) -> Self {
        let Configuration { manifest, cloud, linked, .. } = configuration;
        let mut found = Faults::new();
        let plan = Plan::new(manifest, cloud.as_ref(), earlier.map(|earlier| &earlier.plan), &mut found);
        let mut others = Vec::<Plan>::new();
        for other in linked.iter().filter(|other| !other.name.is(&manifest.name.text)) {
            others.push(Plan::beside(other, cloud.as_ref(), others.iter().chain([&plan])));
        }
        let jobs = Assembly { scope, releases, faults: &mut found, lacks_releases: false }.bind(&plan, &others);
        faults.extend(configuration.without_echoes(found));
        Self { plan, jobs, selection: &scope.selection }
    }

    /// An error for each filter that picks nothing, here or in `other`.
    pub fn unmatched_filters(&self, other: Option<&Deployment>) -> Faults {
        self.selection.unmatched(&[&self.plan, &other.unwrap_or(self).plan])
    }
}

struct Assembly<'s> {
    scope: &'s Scope,
    releases: &'s Releases,
    faults: &'s mut Faults,
    /// Whether any job comes from a release that was not given.
    lacks_releases: bool,
}

/// A job that its release has.
struct Located<'a> {
    group: usize,
    usage: &'a JobUse,
    released: ReleasedJob,
    links_file: RenderedFile,
}

impl Assembly<'_> {
    fn bind<'a>(mut self, plan: &Plan<'a>, others: &[Plan<'a>]) -> Vec<GroupJobs<'a>> {
        let (mut providers, mut chosen, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
        for (number, plan) in std::iter::once(plan).chain(others).enumerate() {
            let catalogue = self.releases.catalogue(plan.manifest);
            for (place, group) in plan.groups.iter().enumerate() {
                providers.extend(Provider::of_disks(group));
                let mut located = Vec::new();
                for usage in &group.config.jobs {
                    let is_chosen = number == 0 && self.scope.selection.has_job(group.name(), &usage.name.text);
                    // A job that was not chosen is only a provider, and its faults are not this command's.
                    let mut faults = Faults::new();
                    if let Some(released) = self.locate(catalogue.find(usage), &mut faults) {
                        let provided = Provider::of_job(group, usage, &released.job, &mut faults);
                        let links_file = links_file(&provided);
                        located.push((usage, released.clone()));
                        chosen.extend(is_chosen.then_some(Located { group: place, usage, released, links_file }));
                        providers.extend(provided);
                    }
                    self.faults.extend(in_group(group.name(), faults).into_iter().filter(|_| is_chosen));
                }
                if number == 0 {
                    jobs.push(GroupJobs { bound: Vec::new(), listing: listing(group, &located) });
                    let is_chosen = self.scope.selection.has_group(group.name());
                    self.faults.extend(is_chosen.then(|| package_clashes(group, &located)).into_iter().flatten());
                }
            }
        }
        let deployments = std::iter::once(plan).chain(others).map(|plan| plan.manifest.name.as_ref()).collect();
        let mut resolver = Resolver::new(deployments, &providers);
        let bind = |job: &Located| properties::bind(&plan.groups[job.group], job.usage, &job.released.job);
        let bound: Vec<_> = chosen.par_iter().map(bind).collect();
        // Only with every job at hand is it known that none reads a name.
        if chosen.len() == plan.groups.iter().map(|group| group.config.jobs.len()).sum::<usize>() {
            self.faults.extend(properties::unread(chosen.iter().map(|job| (job.usage, &*job.released.job))));
        }
        for (Located { group, usage, released, links_file }, (properties, faults)) in chosen.into_iter().zip(bound) {
            let name = plan.groups[group].name();
            self.faults.extend(in_group(name, faults));
            let mut faults = Faults::new();
            let resolved = resolver.resolve(&plan.groups[group], usage, &released.job, &mut faults);
            let lacks_links = faults.has_errors();
            let faults = faults.map(|fault| self.allowing_for_absent_releases(fault));
            if !lacks_links || faults.has_errors() {
                let may_lack_links = self.lacks_releases && resolved.links.len() < released.job.spec.consumes.len();
                let job = BoundJob { usage, released, properties, resolved, lacks_links, may_lack_links, links_file };
                jobs[group].bound.push(job);
            }
            self.faults.extend(in_group(name, faults));
        }
        jobs
    }

    fn locate(&mut self, found: Found, faults: &mut Faults) -> Option<ReleasedJob> {
        match found {
            Found::Job(released, warnings) => {
                faults.extend(warnings);
                return Some(released);
            }
            Found::Faults(found) => faults.extend(found),
            Found::NoRelease(fault) => {
                self.lacks_releases = true;
                let message = format!("{}, so its jobs and their links are left out", fault.message);
                let warning = Fault { position: fault.position.clone(), ..Fault::warning(message) };
                faults.push(if self.scope.skips_missing_releases { warning } else { fault });
            }
        }
        None
    }

    /// A link with no provider may have one in a release that was not given.
    fn allowing_for_absent_releases(&self, fault: Fault) -> Fault {
        if fault.rule != Some(NO_PROVIDER) || !self.lacks_releases {
            return fault;
        }
        let note = "its provider may be in a release that was not given";
        if self.scope.skips_missing_releases {
            let warning = Fault::warning(format!("{}, so the job is left out", fault.message));
            return Fault { position: fault.position, ..warning }.note(note);
        }
        fault.note(note)
    }
}

/// `spec.job`. The digests and blob ids of a director's database are made up from fingerprints.
fn listing(group: &PlannedGroup, located: &[(&JobUse, ReleasedJob)]) -> Value {
    let version = |usage: &JobUse| {
        let released = located.iter().find(|(other, _)| std::ptr::eq(*other, usage));
        Value::from(released.map_or("0", |(_, released)| &released.fingerprint))
    };
    let name = |usage: &JobUse| Value::Text(usage.name.text.clone());
    let templates = group.config.jobs.iter().map(|usage| {
        let ids = ["version", "sha1", "blobstore_id"].map(|key| (key, version(usage)));
        Value::map([("name", name(usage))].into_iter().chain(ids))
    });
    let first = group.config.jobs.first();
    Value::map([
        ("name", group.name().into()),
        ("templates", Value::list(templates)),
        ("template", first.map(name).into()),
        ("version", first.map(version).into()),
    ])
}
