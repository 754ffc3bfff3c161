//! Addons, which add jobs to the instance groups that their filters pick, and the runtime configs that hold them.

use super::fields::{Fields, Name};
use super::group::{Group, JobUse};
use super::manifest::{Manifest, ReleaseUse};
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

pub struct RuntimeConfig {
    pub releases: Vec<ReleaseUse>,
    pub addons: Vec<Addon>,
}

#[derive(Clone)]
pub struct Addon {
    name: Name,
    jobs: Vec<JobUse>,
    include: Filter,
    exclude: Filter,
}

/// A group matches when it matches an entry of each list that has any.
#[derive(Clone, Default)]
struct Filter {
    deployments: Vec<Name>,
    groups: Vec<Name>,
    /// Each job's name and release.
    jobs: Vec<(Name, Name)>,
    systems: Vec<Name>,
    networks: Vec<Name>,
    azs: Vec<Name>,
    teams: Vec<Name>,
    lifecycle: Option<Name>,
}

impl RuntimeConfig {
    pub fn read(document: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(document, "a runtime config", "releases addons tags variables", faults)?;
        let addons = fields.each("addons", |addon, faults| Addon::read(addon, true, faults));
        Some(Self { releases: fields.each("releases", ReleaseUse::read), addons })
    }

    /// Adds the jobs of each addon that applies, and their releases. `teams` are those that own the deployment.
    pub fn apply(&self, manifest: &mut Manifest, teams: &[String], faults: &mut Faults) {
        for addon in self.addons.iter().filter(|addon| addon.apply(manifest, teams, faults)).collect::<Vec<_>>() {
            let is_used = |release: &&ReleaseUse| addon.jobs.iter().any(|job| job.release.is(&release.name.text));
            for release in self.releases.iter().filter(is_used) {
                let Some(own) = manifest.releases.iter().find(|own| own.name.is(&release.name.text)) else {
                    manifest.releases.push(release.clone());
                    continue;
                };
                if let Some((theirs, ours)) = release.version.as_ref().zip(own.version.as_ref())
                    && theirs.text != ours.text
                {
                    let message = format!("a runtime config and the manifest want two versions of '{}'", own.name);
                    faults.push(Fault::new(message).at(&theirs.at).note(format!("the other is at {}", ours.at)));
                }
            }
        }
    }
}

impl Addon {
    pub(super) fn read(node: &Node, in_runtime_config: bool, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "an addon", "name jobs properties include exclude", faults)?;
        let properties = fields.map_or_empty("properties").into();
        let mut jobs = fields.each("jobs", |job, faults| JobUse::read(job, &properties, faults));
        for definition in jobs.iter_mut().flat_map(|job| job.custom_providers.drain(..).take(1)) {
            let fault = Fault::warning("the director ignores 'custom_provider_definitions' in an addon");
            fields.faults.push(fault.at(&definition.at));
        }
        let mut filter = |key| {
            node.get(key).and_then(|filter| Filter::read(filter, in_runtime_config, fields.faults)).unwrap_or_default()
        };
        let (include, exclude) = (filter("include"), filter("exclude"));
        Some(Self { name: fields.required_name("name")?, jobs, include, exclude })
    }

    /// Appends this addon's jobs to each group that it picks, and says whether it picked any.
    pub fn apply(&self, manifest: &mut Manifest, teams: &[String], faults: &mut Faults) -> bool {
        let picks = |group| {
            self.include.verdict(manifest, group, teams) != Some(false)
                && self.exclude.verdict(manifest, group, teams) != Some(true)
        };
        let picked: Vec<bool> = manifest.groups.iter().map(picks).collect();
        for (group, _) in manifest.groups.iter_mut().zip(&picked).filter(|(_, is_picked)| **is_picked) {
            for job in &self.jobs {
                let Some(first) = group.jobs.iter().find(|own| own.name.is(&job.name.text)) else {
                    group.jobs.push(job.clone());
                    continue;
                };
                let (addon, name, group) = (&self.name, &job.name, &group.name);
                let message = format!("addon '{addon}' adds job '{name}' to instance group '{group}', which has it");
                let fault = Fault::new(message).at(&name.at).note(format!("the group's is at {}", first.name.at));
                faults.push(fault.help("remove one, or list the group under the addon's 'exclude'"));
            }
        }
        picked.contains(&true)
    }
}

impl Filter {
    fn read(node: &Node, in_runtime_config: bool, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "deployments instance_groups jobs stemcell networks azs teams lifecycle";
        let mut fields = Fields::of(node, "an addon's filter", KEYS, faults)?;
        let deployments = fields.names("deployments");
        if !in_runtime_config && !deployments.is_empty() {
            fields.refuse("deployments", Fault::new("only a runtime config's addons can filter by deployment"));
        }
        Some(Self {
            deployments,
            groups: fields.names("instance_groups"),
            jobs: fields.each("jobs", |job, faults| {
                let mut fields = Fields::of(job, "a filter's job", "name release", faults)?;
                fields.required_name("name").zip(fields.required_name("release"))
            }),
            systems: fields.each("stemcell", |stemcell, faults| {
                Fields::of(stemcell, "a filter's stemcell", "os", faults)?.required_name("os")
            }),
            networks: fields.names("networks"),
            azs: fields.names("azs"),
            teams: if in_runtime_config { fields.names("teams") } else { Vec::new() },
            lifecycle: fields.name("lifecycle"),
        })
    }

    /// Whether the group matches, or none if the filter is empty.
    fn verdict(&self, manifest: &Manifest, group: &Group, teams: &[String]) -> Option<bool> {
        fn any<T>(entries: &[T], matches: impl Fn(&T) -> bool) -> Option<bool> {
            (!entries.is_empty()).then(|| entries.iter().any(matches))
        }
        let os = manifest.stemcell_of(group).map_or("", |stemcell| &stemcell.os.text);
        let verdicts = [
            any(&self.deployments, |name| name.is(&manifest.name.text)),
            any(&self.groups, |name| name.is(&group.name.text)),
            any(&self.jobs, |(name, release)| {
                group.jobs.iter().any(|job| job.name.is(&name.text) && job.release.is(&release.text))
            }),
            // A stemcell's full name is like bosh-aws-xen-hvm-ubuntu-jammy-go_agent.
            any(&self.systems, |name| name.is(os) || (os.starts_with("bosh-") && os.contains(&*name.text))),
            any(&self.networks, |name| group.networks.iter().any(|network| network.name.is(&name.text))),
            any(&self.azs, |name| group.azs.iter().any(|az| az.is(&name.text))),
            any(&self.teams, |name| teams.iter().any(|team| name.is(team))),
            self.lifecycle.as_ref().map(|name| name.is(if group.is_errand { "errand" } else { "service" })),
        ];
        verdicts.into_iter().flatten().reduce(|all, next| all && next)
    }
}
