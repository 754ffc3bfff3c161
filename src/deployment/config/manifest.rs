//! A deployment manifest.

use std::collections::HashMap;

use super::addon::{Addon, FilterSubject};
use super::fields::{ByName, Fields, Name, by_name, in_group, refused, unknown};
use super::group::Group;
use super::job::JobUse;
use super::update::Update;
use super::versions::{ReleaseUse, Stemcell};
use crate::deployment::dns;
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

const KEYS: &str = "name director_uuid? manifest_version? features releases release stemcells update instance_groups \
    addons properties variables tags azs? vm_types? disk_types? compilation? networks? disk_pools? \
    resource_pools? jobs?";

const CLOUD_KEYS: [&str; 7] =
    ["azs", "vm_types", "disk_types", "compilation", "networks", "disk_pools", "resource_pools"];

const MAX_INSTANCES: usize = 100_000;

/// Each instance has one address on each of its group's networks.
const MAX_ADDRESSES: usize = 1_000_000;

/// How many jobs all the groups may list between them, counting those of addons.
const MAX_JOBS: usize = 100_000;

#[derive(Default)]
pub struct Manifest {
    pub name: Name,
    pub features: Features,
    pub releases: ByName<ReleaseUse>,
    /// By alias.
    pub stemcells: ByName<Stemcell>,
    pub groups: Vec<Group>,
    /// The whole document, if it is for `bosh create-env`, to which every part of it matters.
    pub create_env: Option<Node>,
    /// The teams that own the deployment.
    pub(super) teams: Vec<String>,
    pub(super) job_count: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Features {
    pub dns_addresses: bool,
    pub short_dns_addresses: bool,
    pub link_dns_names: bool,
    pub tmpfs_config: Option<bool>,
    pub random_placement: bool,
}

impl Manifest {
    /// Reads a manifest, and gives its groups the jobs of its own addons.
    pub fn read(document: &Node, teams: &[String], faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(document, "the manifest", KEYS, faults)?;
        for key in CLOUD_KEYS {
            if fields.has(key) {
                fields.refuse(key, Fault::new(format!("'{key}' belongs in a cloud config, not in a manifest")));
            }
        }
        if fields.has("jobs") {
            fields.refuse("jobs", Fault::new("directors no longer accept 'jobs' here").help("use 'instance_groups'"));
        } else if document.get("instance_groups").is_none() {
            let fault = Fault::new("the manifest has no 'instance_groups', so deploying it would delete every VM");
            fields.refuse("instance_groups", fault.help("if that is meant, write 'instance_groups: []'"));
        }
        let properties = fields.map_or_empty("properties").into();
        let update = Update::read(&mut fields, None);
        let groups = fields.each("instance_groups", |group, faults| Group::read(group, &properties, update, faults));
        check_needed_keys(&mut fields, groups.iter().any(|group| !group.jobs.is_empty()));
        let groups = by_name(groups, "instance group", |group| &group.name, fields.faults);
        check_migrations(&groups, fields.faults);
        let groups = plannable(groups, fields.faults);
        let mut releases = fields.each("releases", ReleaseUse::read);
        releases.extend(document.get("release").and_then(|only| ReleaseUse::read(only, fields.faults)));
        let releases = by_name(releases, "release", |release| &release.name, fields.faults);
        let stemcells = fields.each("stemcells", Stemcell::read);
        let stemcells = by_name(stemcells, "stemcell", |stemcell| &stemcell.alias, fields.faults);
        let features = fields.map("features").and_then(|node| Features::read(node, fields.faults)).unwrap_or_default();
        let addons = fields.each("addons", |addon, faults| Addon::read(addon, false, faults));
        let name = fields.required_name("name").unwrap_or_default();
        if dns::has_outer_hyphen(&name.text) {
            faults.push(refused("the deployment's DNS name starts or ends with a hyphen", &name.at));
        }
        for group in &groups {
            if let Some(alias) = group.stemcell.as_ref().filter(|alias| !stemcells.contains_key(&alias.text)) {
                faults.extend(in_group(
                    &group.name.text,
                    unknown("the manifest", "stemcell", alias, stemcells.keys()).into(),
                ));
            }
        }
        let job_count = groups.iter().map(|group| group.jobs.len()).sum();
        let mut manifest =
            Self { name, features, releases, stemcells, groups, create_env: None, teams: teams.to_vec(), job_count };
        for addon in &addons {
            // A job that is added to a group is looked for in its release later.
            if !manifest.add_jobs_of(addon, faults) {
                faults.extend(addon.jobs.iter().filter_map(|job| manifest.refusal_of_release(job)));
            }
        }
        Some(manifest)
    }

    pub fn stemcell_of(&self, group: &Group) -> Option<&Stemcell> {
        self.stemcells.get(&group.stemcell.as_ref()?.text)
    }

    /// The fault of a job that the manifest itself lists, if it does not list the job's release.
    pub(super) fn refusal_of_release(&self, JobUse { release, .. }: &JobUse) -> Option<Fault> {
        let problem = || format!("the manifest does not list release '{release}'");
        (!self.releases.contains_key(&release.text)).then(|| refused(problem(), &release.at))
    }

    /// A group's stemcell must be one that its jobs' releases were compiled on, where the manifest says which.
    pub fn check_exports(&self, faults: &mut Faults) {
        for group in &self.groups {
            let Some(stemcell) = self.stemcell_of(group) else { continue };
            let releases = group.jobs.values().filter_map(|job| self.releases.get(&job.release.text));
            for ReleaseUse { name, exported_from, .. } in releases {
                if let Some(first) = exported_from.first()
                    && !exported_from.iter().any(|export| export.suits(stemcell))
                {
                    let problem = format!("release '{name}' is not exported from stemcell {}", stemcell.describe());
                    faults.push(refused(problem, &first.os.at).note(format!("in instance group '{}'", group.name)));
                }
            }
        }
    }

    /// Appends an addon's jobs to each group that it picks, and says whether it picked any.
    pub(super) fn add_jobs_of(&mut self, addon: &Addon, faults: &mut Faults) -> bool {
        if self.job_count > MAX_JOBS {
            return false;
        }
        let mut picked = Vec::new();
        for (place, group) in self.groups.iter().enumerate() {
            let stemcell = self.stemcell_of(group);
            let subject = FilterSubject { deployment: &self.name, teams: &self.teams, group, stemcell };
            faults.extend(addon.refusal_of(&subject));
            if addon.picks(&subject) {
                picked.push(place);
            }
        }
        self.job_count += picked.len() * addon.jobs.len();
        if self.job_count > MAX_JOBS {
            let message = format!("addon '{}' takes the deployment over the limit of {MAX_JOBS} jobs", addon.name);
            faults.push(Fault::new(message).at(&addon.name.at));
            self.groups.clear();
            return false;
        }
        for place in &picked {
            addon.add_to(&mut self.groups[*place], faults);
        }
        !picked.is_empty()
    }
}

fn check_needed_keys(fields: &mut Fields, has_jobs: bool) {
    let is_not_empty = |list: &Node| list.as_list().is_none_or(|items| !items.is_empty());
    fields.expect_value("name", "a string", |name| name.as_str().is_some() || name.as_bool().is_some());
    fields.expect(&["update"]);
    fields.expect(&["releases", "release"]);
    if fields.has("releases") {
        fields.expect_absent("release", "beside 'releases'");
    }
    if has_jobs {
        fields.expect_value("releases", "a list of the jobs' releases", is_not_empty);
    }
    // A group that names a stemcell has a fault of its own.
    if fields.node.list_at("instance_groups").is_ok_and(<[Node]>::is_empty) {
        fields.expect(&["stemcells"]);
        fields.expect_value("stemcells", "a list of one or more", is_not_empty);
    }
    fields.expect_map("tags");
}

/// A group's instances can go to only one other group, and only if it is gone itself.
fn check_migrations(groups: &ByName<Group>, faults: &mut Faults) {
    let mut heirs = HashMap::new();
    for Group { name: heir, migrated_from, .. } in groups.values() {
        for source in migrated_from.iter().map(|migration| &migration.group).filter(|source| !source.is(&heir.text)) {
            let first_heir = *heirs.entry(&source.text).or_insert(heir);
            if groups.contains_key(&source.text) {
                faults.push(refused(format!("'{source}' is migrated from, and is still in the manifest"), &source.at));
            } else if !first_heir.is(&heir.text) {
                faults.push(refused(format!("'{source}' migrates to both '{first_heir}' and '{heir}'"), &source.at));
            }
        }
    }
}

/// The groups that can be planned. There are none in a deployment that is over a limit.
fn plannable(groups: ByName<Group>, faults: &mut Faults) -> Vec<Group> {
    let (mut kept, mut labels) = (Vec::new(), HashMap::new());
    let (mut instances, mut addresses, mut jobs) = (0usize, 0usize, 0);
    for group in groups.into_values() {
        let name = &group.name;
        let mut refuse =
            |problem: &str| faults.push(Fault::new(format!("instance group '{name}' {problem}")).at(&name.at));
        instances = instances.saturating_add(group.instances);
        addresses = addresses.saturating_add(group.instances.saturating_mul(group.networks.len()));
        jobs += group.jobs.len();
        let totals = [
            (instances, MAX_INSTANCES, "instances"),
            (addresses, MAX_ADDRESSES, "addresses"),
            (jobs, MAX_JOBS, "jobs"),
        ];
        if let Some((_, limit, noun)) = totals.into_iter().find(|(total, limit, _)| total > limit) {
            refuse(&format!("takes the deployment over the limit of {limit} {noun}"));
            return Vec::new();
        }
        if name.text.contains(['/', '\0']) || matches!(&*name.text, "" | "." | "..") {
            refuse("cannot be the name of a folder");
        } else if dns::has_outer_hyphen(&name.text) {
            refuse("has a DNS name that starts or ends with a hyphen");
        } else if let Some(other) = labels.insert(dns::label(&name.text), name.text.clone()) {
            refuse(&format!("has the same DNS name as '{other}'"));
        } else {
            kept.push(group);
        }
    }
    kept
}

impl Features {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "use_dns_addresses use_short_dns_addresses use_link_dns_names use_tmpfs_config \
            randomize_az_placement converge_variables";
        let mut fields = Fields::of(node, "'features'", KEYS, faults)?;
        let link_dns_names = fields.flag("use_link_dns_names").unwrap_or_default();
        fields.expect_flag("converge_variables");
        let mut implied = |key: &str| {
            let is_on = fields.flag(key).unwrap_or(link_dns_names);
            if link_dns_names && !is_on {
                fields.refuse(key, Fault::new(format!("'use_link_dns_names' needs '{key}'")));
            }
            is_on
        };
        Some(Self {
            dns_addresses: implied("use_dns_addresses"),
            short_dns_addresses: implied("use_short_dns_addresses"),
            link_dns_names,
            tmpfs_config: fields.flag("use_tmpfs_config"),
            random_placement: fields.flag("randomize_az_placement").unwrap_or_default(),
        })
    }
}
