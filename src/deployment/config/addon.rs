//! Addons, which add jobs to the instance groups that their filters pick.

use std::collections::HashSet;
use std::sync::Arc;

use super::fields::{Fields, Name};
use super::group::Group;
use super::job::JobUse;
use super::versions::Stemcell;
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

pub(super) struct Addon {
    pub name: Name,
    pub jobs: Vec<Arc<JobUse>>,
    include: Filter,
    exclude: Filter,
}

/// What a filter can ask about an instance group.
pub(super) struct FilterSubject<'a> {
    pub deployment: &'a Name,
    pub teams: &'a [String],
    pub group: &'a Group,
    pub stemcell: Option<&'a Stemcell>,
}

/// A group matches when it matches an entry of each list that has any.
#[derive(Default)]
struct Filter {
    deployments: HashSet<Arc<str>>,
    groups: HashSet<Arc<str>>,
    /// Each job's name and release.
    jobs: Vec<(Name, Name)>,
    systems: Vec<Name>,
    networks: HashSet<Arc<str>>,
    azs: HashSet<Arc<str>>,
    teams: HashSet<Arc<str>>,
    lifecycle: Option<Name>,
}

impl Addon {
    pub fn read(node: &Node, in_runtime_config: bool, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "an addon", "name jobs properties include exclude", faults)?;
        let properties = fields.map_or_empty("properties").into();
        let mut jobs = fields.each("jobs", |job, faults| JobUse::read(job, &properties, faults));
        for job in &mut jobs {
            if let Some(definition) = std::mem::take(&mut job.custom_providers).first() {
                let fault = Fault::warning("the director ignores 'custom_provider_definitions' in an addon");
                fields.faults.push(fault.at(&definition.at));
            }
        }
        let mut filter = |key| {
            node.get(key).and_then(|filter| Filter::read(filter, in_runtime_config, fields.faults)).unwrap_or_default()
        };
        let (include, exclude) = (filter("include"), filter("exclude"));
        let jobs = jobs.into_iter().map(Arc::new).collect();
        Some(Self { name: fields.required_name("name")?, jobs, include, exclude })
    }

    pub fn picks(&self, subject: &FilterSubject) -> bool {
        self.include.verdict(subject) != Some(false) && self.exclude.verdict(subject) != Some(true)
    }

    pub fn add_to(&self, group: &mut Group, faults: &mut Faults) {
        for job in &self.jobs {
            let Some(first) = group.jobs.get(&job.name.text) else {
                group.jobs.insert(job.name.text.clone(), job.clone());
                continue;
            };
            let (addon, name, group) = (&self.name, &job.name, &group.name);
            let message = format!("addon '{addon}' adds job '{name}' to instance group '{group}', which has it");
            let fault = Fault::new(message).at(&name.at).note(format!("the group's is at {}", first.name.at));
            faults.push(fault.help("remove one, or list the group under the addon's 'exclude'"));
        }
    }
}

impl Filter {
    fn read(node: &Node, in_runtime_config: bool, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "deployments instance_groups jobs stemcell networks azs teams lifecycle";
        let mut fields = Fields::of(node, "an addon's filter", KEYS, faults)?;
        let set = |names: Vec<Name>| names.into_iter().map(|name| name.text).collect::<HashSet<_>>();
        let deployments = set(fields.names("deployments"));
        if !in_runtime_config && !deployments.is_empty() {
            fields.refuse("deployments", Fault::new("only a runtime config's addons can filter by deployment"));
        }
        Some(Self {
            deployments,
            groups: set(fields.names("instance_groups")),
            jobs: fields.each("jobs", |job, faults| {
                let mut fields = Fields::of(job, "a filter's job", "name release", faults)?;
                fields.required_name("name").zip(fields.required_name("release"))
            }),
            systems: fields.each("stemcell", |stemcell, faults| {
                Fields::of(stemcell, "a filter's stemcell", "os", faults)?.required_name("os")
            }),
            networks: set(fields.names("networks")),
            azs: set(fields.names("azs")),
            teams: if in_runtime_config { set(fields.names("teams")) } else { HashSet::new() },
            lifecycle: fields.name("lifecycle"),
        })
    }

    /// Whether the group matches, or none if the filter is empty.
    fn verdict(&self, FilterSubject { deployment, teams, group, stemcell }: &FilterSubject) -> Option<bool> {
        fn any_in<S: AsRef<str>>(listed: &HashSet<Arc<str>>, own: impl IntoIterator<Item = S>) -> Option<bool> {
            (!listed.is_empty()).then(|| own.into_iter().any(|name| listed.contains(name.as_ref())))
        }
        fn any<T>(entries: &[T], matches: impl Fn(&T) -> bool) -> Option<bool> {
            (!entries.is_empty()).then(|| entries.iter().any(matches))
        }
        let os = stemcell.map_or("", |stemcell| &stemcell.os.text);
        let verdicts = [
            any_in(&self.deployments, [deployment]),
            any_in(&self.groups, [&group.name]),
            any(&self.jobs, |(name, release)| {
                group.jobs.get(&name.text).is_some_and(|job| job.release.is(&release.text))
            }),
            // A stemcell's full name is like bosh-aws-xen-hvm-ubuntu-jammy-go_agent.
            any(&self.systems, |name| name.is(os) || (os.starts_with("bosh-") && os.contains(&*name.text))),
            any_in(&self.networks, group.networks.keys()),
            any_in(&self.azs, group.azs.keys()),
            any_in(&self.teams, *teams),
            self.lifecycle.as_ref().map(|name| name.is(if group.is_errand { "errand" } else { "service" })),
        ];
        verdicts.into_iter().flatten().reduce(|all, next| all && next)
    }
}
