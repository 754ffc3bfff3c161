//! Joins a configuration with its releases: each job of each group gets its properties and its links.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::config::{JobUse, VariableLink, in_group};
use super::documents::Configuration;
use super::links::{LinkResolver, Provider, ProvidingJob, ResolvedLinks, links_file};
use super::packages::package_clashes;
use super::plan::{Plan, PlannedGroup};
use super::properties;
use super::releases::{Catalogue, Finding, ReleasedJob, Releases};
use super::selection::Selection;
use crate::fault::{Fault, Faults, Rule};
use crate::job::{Properties, RenderedFile, Renderer};
use crate::yaml::Value;

/// How much of a deployment a command is about.
#[derive(Default)]
pub struct DeploymentScope {
    pub selection: Selection,
    /// Whether a job whose release was not given is passed over, rather than being an error.
    pub skips_missing_releases: bool,
}

pub struct Deployment<'a> {
    pub(super) own: ReleasedPlan<'a>,
    /// The other deployments, which are here for the links that they provide.
    pub(super) linked: Vec<ReleasedPlan<'a>>,
    /// For each of its own groups.
    pub(super) jobs: Vec<GroupJobs<'a>>,
    pub(super) selection: &'a Selection,
    /// A renderer of its own, if its jobs turn out to need one.
    pub(super) own_renderer: OnceLock<Renderer>,
}

/// A plan, with its jobs found in their releases.
pub(super) struct ReleasedPlan<'a> {
    pub plan: Plan<'a>,
    /// For each job of each group. There is none for a job that is skipped, or that cannot be read.
    pub released: Vec<Vec<Option<Arc<ReleasedJob>>>>,
}

pub(super) struct GroupJobs<'a> {
    /// For each of the group's jobs. There is one only for a job that was chosen and can be rendered.
    pub bound: Vec<Option<BoundJob<'a>>>,
    /// `spec.job`, which lists them all.
    pub listing: Value,
}

pub(super) struct BoundJob<'a> {
    pub usage: &'a JobUse,
    pub released: Arc<ReleasedJob>,
    pub properties: Properties,
    pub resolved: ResolvedLinks<'a>,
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
        scope: &'a DeploymentScope,
        earlier: Option<&Deployment>,
        faults: &mut Faults,
    ) -> Self {
        let Configuration { manifest, cloud, .. } = configuration;
        let mut assembly = Assembly { scope, releases, faults: Faults::new(), lacks_releases: false };
        let plan = configuration.plan(earlier.map(|earlier| &earlier.own.plan), &mut assembly.faults);
        let own = assembly.find_jobs(plan, true);
        let mut linked = Vec::<ReleasedPlan>::new();
        for other in configuration.linked.iter().filter(|other| !other.name.is(&manifest.name.text)) {
            let neighbours = linked.iter().chain([&own]).map(|neighbour| &neighbour.plan);
            let running = configuration.running.as_ref().and_then(|running| running.as_it_is(other, cloud.as_ref()));
            let plan = running.unwrap_or_else(|| Plan::beside(other, cloud.as_ref(), neighbours));
            linked.push(assembly.find_jobs(plan, false));
        }
        let jobs = assembly.bind(&own, &linked, &configuration.variable_links);
        faults.extend(configuration.without_echoes(assembly.faults));
        Self { own, linked, jobs, selection: &scope.selection, own_renderer: OnceLock::new() }
    }

    /// An error for each filter that picks nothing, here or in `other`.
    pub fn unmatched_filters(&self, other: Option<&Deployment>) -> Faults {
        self.selection.unmatched(&[&self.own.plan, &other.unwrap_or(self).own.plan])
    }
}

struct Assembly<'s> {
    scope: &'s DeploymentScope,
    releases: &'s Releases,
    faults: Faults,
    /// Whether any job comes from a release that was not given.
    lacks_releases: bool,
}

/// A job that the command is about.
struct ChosenJob<'a> {
    group: usize,
    /// Its place among the group's jobs.
    place: usize,
    job: ProvidingJob<'a>,
    links_file: RenderedFile,
}

impl Assembly<'_> {
    /// A job that was not chosen is only a provider, and its faults are not this command's.
    fn is_chosen(&self, group: &PlannedGroup, usage: &JobUse) -> bool {
        self.scope.selection.has_job(group.name(), &usage.name.text)
    }

    fn find_jobs<'a>(&mut self, plan: Plan<'a>, is_own: bool) -> ReleasedPlan<'a> {
        let catalogue = Catalogue::new(self.releases, plan.manifest);
        let mut released = Vec::new();
        for group in &plan.groups {
            let mut jobs = Vec::new();
            for usage in group.config.jobs.values() {
                let (job, faults) = self.settle(catalogue.find(usage));
                jobs.push(job);
                if is_own && self.is_chosen(group, usage) {
                    self.faults.extend(in_group(group.name(), faults));
                } else {
                    // A chosen job may still take a link from it.
                    self.faults.extend(faults.into_iter().filter(|fault| fault.rule == Some(Rule::OtherVersion)));
                }
            }
            if is_own && self.scope.selection.has_group(group.name()) {
                self.faults.extend(package_clashes(group, &jobs));
            }
            released.push(jobs);
        }
        ReleasedPlan { plan, released }
    }

    fn settle(&mut self, finding: Finding) -> (Option<Arc<ReleasedJob>>, Faults) {
        match finding {
            Finding::Job(released, warnings) => (Some(released), warnings),
            Finding::Faults(faults) => (None, faults),
            Finding::NoRelease(fault) => {
                self.lacks_releases = true;
                if !self.scope.skips_missing_releases {
                    return (None, fault.into());
                }
                let warning = Fault::warning(format!("{}, so its jobs and their links are left out", fault.message));
                (None, Fault { position: fault.position, ..warning }.into())
            }
        }
    }

    /// Gives each chosen job its properties and links.
    fn bind<'a>(
        &mut self,
        own: &ReleasedPlan<'a>,
        linked: &[ReleasedPlan<'a>],
        variable_links: &[VariableLink],
    ) -> Vec<GroupJobs<'a>> {
        let mut providers = Vec::new();
        let chosen = self.gather_providers(own, true, &mut providers);
        for other in linked {
            self.gather_providers(other, false, &mut providers);
        }
        let deployments = std::iter::once(own).chain(linked).map(|one| one.plan.manifest.name.as_ref());
        let mut resolver = LinkResolver::new(deployments.collect(), &providers);
        let is_certain = |fault: &Fault| !self.lacks_releases || fault.rule != Some(Rule::UnresolvedLink);
        let of_variables: Faults =
            variable_links.iter().flat_map(|link| resolver.check(link)).filter(is_certain).collect();
        self.faults.extend(of_variables);

        let groups = &own.plan.groups;
        let bind = |one: &ChosenJob| properties::bind(&groups[one.group], one.job.usage, &one.job.released.job);
        let properties: Vec<_> = chosen.par_iter().map(bind).collect();
        // Only with every job at hand is it known that none reads a name.
        if chosen.len() == own.released.iter().map(Vec::len).sum::<usize>() {
            self.faults.extend(properties::unread(chosen.iter().map(|one| (one.job.usage, &one.job.released.job))));
        }
        let mut jobs: Vec<_> =
            groups.iter().zip(&own.released).map(|(group, jobs)| GroupJobs::new(group, jobs)).collect();
        for (ChosenJob { group, place, job, links_file }, (properties, faults)) in chosen.into_iter().zip(properties) {
            self.faults.extend(faults);
            let (ProvidingJob { usage, released }, mut faults) = (job, Faults::new());
            let resolved = match own.plan.manifest.create_env {
                Some(_) => ResolvedLinks::default(),
                None => resolver.resolve(&groups[group], usage, &released.job, &mut faults),
            };
            let lacks_links = faults.has_errors();
            let faults = faults.map(|fault| self.allowing_for_absent_releases(fault));
            let is_left_out = lacks_links && !faults.has_errors();
            self.faults.extend(faults);
            if !is_left_out {
                let may_lack_links = self.lacks_releases && resolved.links.len() < released.job.spec.consumes.len();
                let bound = BoundJob { usage, released, properties, resolved, lacks_links, may_lack_links, links_file };
                jobs[group].bound[place] = Some(bound);
            }
        }
        jobs
    }

    /// Adds all that a deployment provides to `providers`, and gives its chosen jobs.
    fn gather_providers<'p, 'a>(
        &mut self,
        ReleasedPlan { plan, released }: &'p ReleasedPlan<'a>,
        is_own: bool,
        providers: &mut Vec<Provider<'p, 'a>>,
    ) -> Vec<ChosenJob<'a>> {
        let mut chosen = Vec::new();
        for (group_place, group) in plan.groups.iter().enumerate() {
            providers.extend(Provider::of_disks(group));
            for (place, usage) in group.config.jobs.values().enumerate() {
                let Some(released) = released[group_place][place].clone() else { continue };
                let (job, mut faults) = (ProvidingJob { usage, released }, Faults::new());
                let provided = match plan.manifest.create_env {
                    Some(_) => Vec::new(),
                    None => Provider::of_job(group, &job, &plan.az_ids, &mut faults),
                };
                if is_own && self.is_chosen(group, usage) {
                    self.faults.extend(in_group(group.name(), faults));
                    chosen.push(ChosenJob { group: group_place, place, job, links_file: links_file(&provided) });
                }
                providers.extend(provided);
            }
        }
        chosen
    }

    /// A link with no provider may have one in a release that was not given.
    fn allowing_for_absent_releases(&self, fault: Fault) -> Fault {
        if fault.rule != Some(Rule::UnresolvedLink) || !self.lacks_releases {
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

impl GroupJobs<'_> {
    /// The digests and blob ids of a director's database are made up from fingerprints.
    fn new(group: &PlannedGroup, released: &[Option<Arc<ReleasedJob>>]) -> Self {
        let names = group.config.jobs.keys().map(|name| Value::Text(name.clone()));
        let versions = released.iter().map(|job| Value::from(job.as_ref().map_or("0", |job| &job.fingerprint)));
        let jobs: Vec<_> = names.zip(versions).collect();
        let templates = jobs.iter().map(|(name, version)| {
            let ids = ["version", "sha1", "blobstore_id"].map(|key| (key, version.clone()));
            Value::map([("name", name.clone())].into_iter().chain(ids))
        });
        let (first_name, first_version) = jobs.first().cloned().unwrap_or_default();
        let listing = Value::map([
            ("name", group.name().into()),
            ("templates", Value::list(templates)),
            ("template", first_name),
            ("version", first_version),
        ]);
        Self { bound: released.iter().map(|_| None).collect(), listing }
    }
}
