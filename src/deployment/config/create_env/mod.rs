//! A manifest for `bosh create-env`, which makes one VM with no director. It holds its own networks, VM and disk, and
//! the bosh CLI reads it by rules of its own.

mod networks;
mod pools;

use std::fmt;
use std::sync::Arc;

use super::fields::{ByName, Fields, Name, by_name};
use super::group::{Group, settle_defaults};
use super::job::JobUse;
use super::manifest::Manifest;
use super::update::is_watch_time;
use super::versions::ReleaseUse;
use crate::fault::{Fault, Faults, Position, Rule};
use crate::yaml::Node;

const KEYS: &str = "name releases cloud_provider networks resource_pools disk_pools instance_groups jobs properties \
    update tags variables";

const GROUP_KEYS: &str = "name instances lifecycle jobs templates networks persistent_disk persistent_disk_pool \
    resource_pool properties";

/// The group that stands for the CPI's jobs, which run on the operator's machine.
const CPI_GROUP: &str = "cloud_provider";

pub fn is_for_create_env(document: &Node) -> bool {
    document.get("cloud_provider").is_some()
}

impl Manifest {
    /// The CPI's jobs are a group of their own, with no VM.
    pub fn read_for_create_env(document: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = open(document, "the manifest", KEYS, faults)?;
        let name = fields.required_name("name").unwrap_or_default();
        let releases = fields.each("releases", read_release);
        let releases = by_name(releases, "release", |release| &release.name, fields.faults);
        if releases.is_empty() {
            fields.faults.push(refused("the manifest has no 'releases'", &document.at));
        }
        if let Some(time) = fields.map("update").and_then(|update| update.get("update_watch_time"))
            && !(is_watch_time(time) && time.key_text().contains('-'))
        {
            fields.faults.push(refused("'update_watch_time' is not a rising range, such as 1000-30000", &time.at));
        }
        let tags = fields.map("tags").and_then(Node::as_map).into_iter().flat_map(|tags| tags.iter());
        let nested = tags.map(|(_, value)| value).filter(|value| value.scalar().is_none());
        fields.faults.extend(nested.map(|value| refused("this tag is not a string", &value.at)));
        let groups = [read_vm(&mut fields), read_cpi(&mut fields)].into_iter().flatten().collect();
        Some(Self { name, releases, groups, create_env: Some(document.clone()), ..Self::default() })
    }
}

/// The fault of something that create-env refuses, and that rendering can do without.
fn refused(problem: impl fmt::Display, at: &Position) -> Fault {
    Fault::warning(format!("{problem}, so create-env refuses it")).at(at).rule(Rule::RefusedSetting)
}

/// Opens a map and warns of each key that is not among the words of `known`.
fn open<'n, 'f>(node: &'n Node, what: &'static str, known: &str, faults: &'f mut Faults) -> Option<Fields<'n, 'f>> {
    let mut fields = Fields::any(node, what, faults)?;
    fields.warn_of_unknown_keys(known, "create-env ignores it");
    Some(fields)
}

/// Reads a name that create-env needs and rendering does not.
fn expected_name(fields: &mut Fields, key: &str) -> Option<Name> {
    if fields.node.get(key).is_none() {
        fields.faults.push(refused(format!("{} has no '{key}'", fields.what), &fields.node.at));
    }
    fields.name(key)
}

/// The `url` and `sha1` of a release or a stemcell.
fn read_source(fields: &mut Fields) -> (Option<Name>, Option<Name>) {
    let (url, sha1) = (expected_name(fields, "url"), fields.name("sha1"));
    if let Some(Name { text, at }) = &url {
        let is_remote = text.starts_with("http://") || text.starts_with("https://");
        if !is_remote && !text.starts_with("file://") {
            fields.faults.push(refused("this URL starts with none of file://, http:// and https://", at));
        } else if is_remote && sha1.is_none() {
            fields.faults.push(refused("this URL has no 'sha1'", at));
        }
    }
    (url, sha1)
}

fn read_release(node: &Node, faults: &mut Faults) -> Option<ReleaseUse> {
    let mut fields = open(node, "a release", "name version url sha1 stemcell exported_from", faults)?;
    let (url, sha1) = read_source(&mut fields);
    let version = fields.name("version").unwrap_or_default();
    Some(ReleaseUse { name: fields.required_name("name")?, version, url, sha1, exported_from: Vec::new() })
}

/// The list under whichever of two names for it has items.
fn either_list<'n>(fields: &mut Fields<'n, '_>, key: &str, older_key: &str) -> &'n [Node] {
    let (list, older) = (fields.list(key), fields.list(older_key));
    if !list.is_empty() && !older.is_empty() {
        fields.refuse(older_key, Fault::new(format!("create-env takes '{key}' or '{older_key}', and not both")));
    }
    if list.is_empty() { older } else { list }
}

fn read_jobs(jobs: &[Node], keys: &str, inherited: Node, faults: &mut Faults) -> ByName<Arc<JobUse>> {
    let inherited = Arc::new(inherited);
    let read = |job| JobUse::without_links(&mut open(job, "a job", keys, faults)?, &inherited).map(Arc::new);
    let jobs = jobs.iter().filter_map(read).collect();
    by_name(jobs, "job", |job| &job.name, faults)
}

fn read_vm(manifest: &mut Fields) -> Option<Group> {
    let networks = networks::read(manifest);
    let pools = pools::Pools::read(manifest, &networks);
    let mut properties = manifest.map_or_empty("properties");
    let [node] = either_list(manifest, "instance_groups", "jobs") else {
        manifest.refuse("instance_groups", Fault::new("create-env needs exactly one instance group"));
        return None;
    };
    let mut fields = open(node, "an instance group", GROUP_KEYS, manifest.faults)?;
    if fields.count("instances") != Some(1) {
        fields.faults.push(refused("'instances' is not 1", &node.get("instances").unwrap_or(node).at));
    }
    if let Some(lifecycle) = fields.name("lifecycle").filter(|lifecycle| !lifecycle.is("service")) {
        fields.faults.push(refused("'lifecycle' is not service", &lifecycle.at));
    }
    properties.deep_merge(fields.map_or_empty("properties"));
    let jobs =
        read_jobs(either_list(&mut fields, "jobs", "templates"), "name release properties", properties, fields.faults);
    let (env, disks) = (pools.env_of(&mut fields), pools.disk_of(&mut fields));
    let networks = networks::attachments(&mut fields, &networks);
    let name = fields.required_name("name")?;
    if name.text.contains(['/', '\0']) || matches!(name.as_ref(), "" | "." | ".." | CPI_GROUP) {
        fields.refuse("name", Fault::new(format!("instance group '{name}' cannot be the name of a folder")));
        return None;
    }
    Some(Group { name, instances: 1, jobs, networks, env, disks, ..Group::default() })
}

fn read_cpi(manifest: &mut Fields) -> Option<Group> {
    let node = manifest.node.get("cloud_provider")?;
    let mut fields =
        open(node, "'cloud_provider'", "template templates properties ssh_tunnel mbus cert", manifest.faults)?;
    expected_name(&mut fields, "mbus");
    let listed = fields.list("templates");
    let jobs = if listed.is_empty() { node.get("template").map_or(&[][..], std::slice::from_ref) } else { listed };
    if jobs.is_empty() {
        let fault = refused("'cloud_provider' has no 'template'", &node.at);
        fields.faults.push(fault.help("apply the ops file that adds your cloud's CPI"));
    }
    let properties = fields.map_or_empty("properties");
    let jobs = read_jobs(jobs, "name release", properties, fields.faults);
    let name = Name { text: CPI_GROUP.into(), at: node.at.clone() };
    let networks = settle_defaults(Vec::new(), &mut fields);
    Some(Group { networks, name, is_errand: true, instances: 1, jobs, ..Group::default() })
}
