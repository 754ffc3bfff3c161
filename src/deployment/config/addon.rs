//! Addons, which add jobs to the instance groups that their filters pick.

use std::collections::HashSet;
use std::sync::Arc;

use super::fields::{Fields, Name, refused};
use super::group::Group;
use super::job::JobUse;
use super::versions::Stemcell;
use crate::fault::{Fault, Faults, Rule};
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
        let jobs = fields.each("jobs", |job, faults| JobUse::read_in_addon(job, &properties, faults));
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

    /// The fault of a director that asks a group with no AZs whether it is in one of a filter's.
    pub fn refusal_of(&self, subject: &FilterSubject) -> Option<Fault> {
        let is_included = self.include.verdict(subject) != Some(false);
        let fails = self.include.fails_on(subject.group) || (is_included && self.exclude.fails_on(subject.group));
        let problem = || format!("addon '{}' filters by AZ, and '{}' has no 'azs'", self.name, subject.group.name);
        fails.then(|| refused(problem(), &self.name.at))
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
        let deployments = filter_names(&mut fields, "deployments");
        if !in_runtime_config && !deployments.is_empty() {
            fields.refuse("deployments", Fault::new("only a runtime config's addons can filter by deployment"));
        }
        Some(Self {
            deployments,
            groups: filter_names(&mut fields, "instance_groups"),
            jobs: fields.each("jobs", |job, faults| {
                let mut fields = Fields::of(job, "a filter's job", "name release", faults)?;
                ["name", "release"].into_iter().for_each(|key| fields.expect_value(key, "a name", is_filled));
                fields.required_name("name").zip(fields.required_name("release"))
            }),
            systems: fields.each("stemcell", |stemcell, faults| {
                let mut fields = Fields::of(stemcell, "a filter's stemcell", "os", faults)?;
                fields.expect_value("os", "a name", is_filled);
                fields.required_name("os")
            }),
            networks: filter_names(&mut fields, "networks"),
            azs: filter_names(&mut fields, "azs"),
            teams: Some(filter_names(&mut fields, "teams")).filter(|_| in_runtime_config).unwrap_or_default(),
            lifecycle: fields.name("lifecycle").filter(|name| !name.is("")),
        })
    }

    fn fails_on(&self, group: &Group) -> bool {
        !self.azs.is_empty()
            && group.azs.is_empty()
            && self.lifecycle.as_ref().is_none_or(|name| name.is(group.lifecycle()))
    }

    /// Whether the group matches, or none if the filter is empty.
    fn verdict(&self, FilterSubject { deployment, teams, group, stemcell }: &FilterSubject) -> Option<bool> {
        fn any_in<S: AsRef<str>>(listed: &HashSet<Arc<str>>, own: impl IntoIterator<Item = S>) -> Option<bool> {
            (!listed.is_empty()).then(|| own.into_iter().any(|name| listed.contains(name.as_ref())))
        }
        fn any<T>(entries: &[T], matches: impl Fn(&T) -> bool) -> Option<bool> {
            (!entries.is_empty()).then(|| entries.iter().any(matches))
        }
        let verdicts = [
            any_in(&self.deployments, [deployment]),
            any_in(&self.groups, [&group.name]),
            any(&self.jobs, |(name, release)| {
                group.jobs.get(&name.text).is_some_and(|job| job.release.is(&release.text))
            }),
            any(&self.systems, |os| stemcell.is_some_and(|stemcell| stemcell.has_os(&os.text))),
            any_in(&self.networks, group.networks.keys()),
            any_in(&self.azs, group.azs.keys()),
            any_in(&self.teams, *teams),
            self.lifecycle.as_ref().map(|name| name.is(group.lifecycle())),
        ];
        verdicts.into_iter().flatten().reduce(|all, next| all && next)
    }
}

fn is_filled(value: &Node) -> bool {
    value.text() != Some("")
}

/// A director takes an item of any type, which then matches nothing.
fn filter_names(fields: &mut Fields, key: &str) -> HashSet<Arc<str>> {
    let mut names = HashSet::new();
    for item in fields.list(key) {
        if item.as_str().is_none() {
            let fault = Fault::warning(format!("this item of '{key}' is {}, so it matches nothing", item.type_name()));
            fields.faults.push(fault.at(&item.at).rule(Rule::IgnoredSetting));
        }
        names.insert(item.as_str().unwrap_or_default().into());
    }
    names
}
