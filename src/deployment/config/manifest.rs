//! A deployment manifest.

use std::collections::HashMap;

use super::addon::Addon;
use super::fields::{Fields, Name, drop_repeats, unknown};
use super::group::{Group, MAX_INSTANCES, in_group};
use crate::deployment::dns::label;
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

const KEYS: &str = "name director_uuid manifest_version features releases release stemcells update instance_groups \
    addons properties variables tags azs vm_types disk_types compilation networks disk_pools resource_pools jobs";

const CLOUD_KEYS: [&str; 7] =
    ["azs", "vm_types", "disk_types", "compilation", "networks", "disk_pools", "resource_pools"];

pub struct Manifest {
    pub name: Name,
    pub features: Features,
    pub releases: Vec<ReleaseUse>,
    pub stemcells: Vec<Stemcell>,
    pub groups: Vec<Group>,
    pub addons: Vec<Addon>,
}

#[derive(Clone, Copy, Default)]
pub struct Features {
    pub dns_addresses: bool,
    pub short_dns_addresses: bool,
    pub link_dns_names: bool,
    pub tmpfs_config: Option<bool>,
}

#[derive(Clone)]
pub struct ReleaseUse {
    pub name: Name,
    /// None for `latest` and `create`.
    pub version: Option<Name>,
    pub url: Option<Name>,
}

pub struct Stemcell {
    pub alias: Name,
    /// The operating system, or else the stemcell's full name, which holds it.
    pub os: Name,
    pub version: Name,
}

impl Manifest {
    pub fn read(document: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(document, "the manifest", KEYS, faults)?;
        for key in CLOUD_KEYS.into_iter().filter(|key| document.get(key).is_some()) {
            fields.refuse(key, Fault::new(format!("'{key}' belongs in a cloud config, not in a manifest")));
        }
        if fields.has("jobs") {
            fields.refuse("jobs", Fault::new("directors no longer accept 'jobs' here").help("use 'instance_groups'"));
        } else if document.get("instance_groups").is_none() {
            let fault = Fault::new("the manifest has no 'instance_groups', so deploying it would delete every VM");
            fields.refuse("instance_groups", fault.help("if that is meant, write 'instance_groups: []'"));
        }
        let properties = fields.map_or_empty("properties").into();
        let mut groups = fields.each("instance_groups", |group, faults| Group::read(group, &properties, faults));
        if !groups.is_empty() {
            fields.expect(&["update"]);
            fields.expect(&["releases", "release"]);
        }
        check_update(&mut fields);
        check_groups(&mut groups, fields.faults);
        let mut releases = fields.each("releases", ReleaseUse::read);
        releases.extend(document.get("release").and_then(|only| ReleaseUse::read(only, fields.faults)));
        drop_repeats(&mut releases, "release", |release| &release.name, fields.faults);
        let mut stemcells = fields.each("stemcells", Stemcell::read);
        drop_repeats(&mut stemcells, "stemcell", |stemcell| &stemcell.alias, fields.faults);
        let manifest = Self {
            features: fields.map("features").and_then(|node| Features::read(node, fields.faults)).unwrap_or_default(),
            releases,
            stemcells,
            groups,
            addons: fields.each("addons", |addon, faults| Addon::read(addon, false, faults)),
            name: fields.required_name("name").unwrap_or_default(),
        };
        for group in manifest.groups.iter().filter(|group| manifest.stemcell_of(group).is_none()) {
            let aliases = manifest.stemcells.iter().map(|stemcell| &stemcell.alias);
            let fault = group.stemcell.as_ref().map(|alias| unknown("the manifest", "stemcell", alias, aliases));
            faults.extend(in_group(&group.name.text, fault.into_iter().collect()));
        }
        Some(manifest)
    }

    pub fn stemcell_of(&self, group: &Group) -> Option<&Stemcell> {
        self.stemcells.iter().find(|stemcell| group.stemcell.as_ref().is_some_and(|used| used.is(&stemcell.alias.text)))
    }
}

/// Checks the keys of a document's `variables`. Interpolation takes entries out of that list, so this comes first.
pub fn check_variables(document: &Node, faults: &mut Faults) {
    let variables = document.list_at("variables").unwrap_or_default();
    for variable in variables.iter().filter(|variable| variable.as_map().is_some()) {
        Fields::of(variable, "a variable", "name type options update_mode update consumes", faults);
    }
}

/// Checks the `update` of a manifest or a group, which changes no file.
pub(super) fn check_update(parent: &mut Fields) {
    const KEYS: &str = "canaries max_in_flight canary_watch_time update_watch_time serial vm_strategy \
        initial_deploy_az_update_strategy";
    if let Some(update) = parent.node.get("update") {
        Fields::of(update, "'update'", KEYS, parent.faults);
    }
}

/// Drops the groups that cannot be planned.
fn check_groups(groups: &mut Vec<Group>, faults: &mut Faults) {
    drop_repeats(groups, "instance group", |group| &group.name, faults);
    let (mut labels, mut instances) = (HashMap::new(), 0usize);
    groups.retain(|Group { name, instances: count, .. }| {
        let label = label(&name.text);
        instances = instances.saturating_add(*count);
        let problem = if name.text.contains(['/', '\0']) || matches!(&*name.text, "" | "." | "..") {
            "cannot be the name of a folder".to_owned()
        } else if label.starts_with('-') || label.ends_with('-') {
            "has a DNS name that starts or ends with a hyphen".to_owned()
        } else if let Some(other) = labels.insert(label, name.text.clone()) {
            format!("has the same DNS name as '{other}'")
        } else if instances > MAX_INSTANCES {
            instances = 0;
            format!("takes the deployment over the limit of {MAX_INSTANCES} instances")
        } else {
            return true;
        };
        faults.push(Fault::new(format!("instance group '{name}' {problem}")).at(&name.at));
        false
    });
}

impl Features {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        const KEYS: &str = "use_dns_addresses use_short_dns_addresses use_link_dns_names use_tmpfs_config \
            randomize_az_placement converge_variables";
        let mut fields = Fields::of(node, "'features'", KEYS, faults)?;
        let link_dns_names = fields.flag("use_link_dns_names").unwrap_or_default();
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
        })
    }
}

impl ReleaseUse {
    pub(super) fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a release", "name version url sha1 stemcell exported_from", faults)?;
        fields.expect(&["version"]);
        let version =
            fields.name("version").filter(|version| !version.is("create") && !version.text.ends_with("latest"));
        Some(Self { version, url: fields.name("url"), name: fields.required_name("name")? })
    }
}

impl Stemcell {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a stemcell", "alias os name version url sha1", faults)?;
        fields.expect(&["os", "name"]);
        fields.expect(&["version"]);
        let os = fields.name("os").or_else(|| fields.name("name")).unwrap_or_default();
        Some(Self { os, version: fields.name("version").unwrap_or_default(), alias: fields.required_name("alias")? })
    }
}
