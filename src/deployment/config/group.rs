//! An instance group of a manifest.

use std::sync::Arc;

use super::addresses::AddressRanges;
use super::fields::{ByName, Fields, Name, by_name, in_group, refused};
use super::job::JobUse;
use super::states::InstanceStates;
use super::update::Update;
use crate::fault::{Fault, Faults, Position, Rule};
use crate::yaml::Node;

const GROUP_KEYS: &str = "name azs instances jobs vm_type vm_extensions vm_resources stemcell persistent_disk \
    persistent_disk_type persistent_disks networks update migrated_from lifecycle properties env tags state \
    instance_states persistent_disk_pool resource_pool template? templates?";

/// Keys of the first manifest format, and what took their place.
const RETIRED_KEYS: [(&str, &str); 4] = [
    ("persistent_disk_pool", "persistent_disk_type"),
    ("resource_pool", "vm_type"),
    ("template", "jobs"),
    ("templates", "jobs"),
];

/// What a network can be the default for. Each group needs one for the first two.
const DEFAULTS: [&str; 3] = ["dns", "gateway", "addressable"];

#[derive(Default)]
pub struct Group {
    pub name: Name,
    pub is_errand: bool,
    pub instances: usize,
    /// In written order.
    pub azs: ByName<Name>,
    /// At least one.
    pub networks: ByName<Attachment>,
    pub vm_type: Option<Name>,
    pub vm_resources: Node,
    pub vm_extensions: Vec<Name>,
    pub stemcell: Option<Name>,
    pub disks: Disks,
    pub env: Node,
    pub update: Update,
    pub states: InstanceStates,
    pub migrated_from: Vec<Migration>,
    /// The groups that an addon picks share its jobs.
    pub jobs: ByName<Arc<JobUse>>,
}

/// A group whose instances another takes over.
pub struct Migration {
    pub group: Name,
    /// The AZ that they are in.
    pub az: Option<Name>,
}

/// A group's use of a network.
pub struct Attachment {
    pub name: Name,
    /// One address for each instance, and where they are listed.
    pub static_ips: Option<(AddressRanges, Position)>,
    /// Sorted.
    pub default_for: Vec<&'static str>,
    /// The networks with one number share a network card.
    pub nic_group: Option<u64>,
}

pub enum Disks {
    Megabytes(usize),
    Type(Name),
    /// Disks that jobs reach through links: each one's name and type.
    Named(Vec<(Name, Name)>),
}

impl Group {
    pub(super) fn read(
        node: &Node,
        deployment_properties: &Arc<Node>,
        update: Update,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut found = Faults::new();
        let group = Self::read_fields(node, deployment_properties, update, &mut found);
        faults.extend(if let Some(group) = &group { in_group(&group.name.text, found) } else { found });
        group
    }

    fn read_fields(
        node: &Node,
        deployment_properties: &Arc<Node>,
        update: Update,
        faults: &mut Faults,
    ) -> Option<Self> {
        let mut fields = Fields::of(node, "an instance group", GROUP_KEYS, faults)?;
        for (retired, successor) in RETIRED_KEYS
            .into_iter()
            .filter(|(key, _)| node.get(key).is_some_and(|value| value.as_bool() != Some(false)))
        {
            let fault = Fault::new(format!("directors no longer accept '{retired}'"));
            fields.refuse(retired, fault.help(format!("use '{successor}'")));
        }
        fields.require("jobs");
        fields.require("instances");
        fields.expect(&["networks"]);
        fields.expect(&["stemcell"]);
        fields.expect(&["vm_type", "vm_resources"]);
        allow_one(&mut fields, &["vm_type", "vm_resources"]);
        allow_one(&mut fields, &["persistent_disk", "persistent_disk_type", "persistent_disks"]);
        let update = Update::read(&mut fields, Some(update));
        fields.expect_map("tags");
        let lifecycle = fields.name("lifecycle");
        if lifecycle.as_ref().is_some_and(|lifecycle| !lifecycle.is("service") && !lifecycle.is("errand")) {
            fields.refuse("lifecycle", Fault::new("'lifecycle' must be service or errand"));
        }
        let mut properties = deployment_properties.clone();
        if let Some(own) = fields.map("properties") {
            Arc::make_mut(&mut properties).deep_merge(own.clone());
        }
        let jobs = fields.each("jobs", |job, faults| JobUse::read(job, &properties, faults).map(Arc::new));
        let jobs = by_name(jobs, "job", |job| &job.name, fields.faults);
        let instances = read_instances(&mut fields);
        let azs: ByName<_> = fields.names("azs").into_iter().map(|az| (az.text.clone(), az)).collect();
        if node.get("azs").and_then(Node::as_list).is_some_and(<[Node]>::is_empty) {
            fields.refuse("azs", Fault::new("'azs' must not be empty"));
        }
        Some(Self {
            is_errand: lifecycle.is_some_and(|lifecycle| lifecycle.is("errand")),
            instances: instances.unwrap_or_default(),
            networks: read_networks(&mut fields, instances),
            vm_type: fields.name("vm_type"),
            vm_resources: read_vm_resources(&mut fields).cloned().unwrap_or_default(),
            vm_extensions: fields.names("vm_extensions"),
            stemcell: fields.name("stemcell"),
            disks: Disks::read(&mut fields),
            env: fields.map_or_empty("env"),
            update,
            states: InstanceStates::read(&mut fields),
            migrated_from: fields.each("migrated_from", |item, faults| Migration::read(item, &azs, faults)),
            azs,
            jobs,
            name: fields.required_name("name")?,
        })
    }

    pub fn lifecycle(&self) -> &'static str {
        if self.is_errand { "errand" } else { "service" }
    }

    pub fn has_static_ips(&self) -> bool {
        self.networks.values().any(|network| network.static_ips.is_some())
    }

    /// The network whose address stands for an instance.
    pub fn addressable_network(&self) -> usize {
        let default_for = |purpose| self.networks.values().position(|network| network.default_for.contains(&purpose));
        default_for("addressable").or_else(|| default_for("gateway")).unwrap_or_default()
    }
}

fn allow_one(fields: &mut Fields, keys: &[&str]) {
    if let [first, second, ..] = keys.iter().filter(|key| fields.node.get(key).is_some()).collect::<Vec<_>>()[..] {
        fields.refuse(second, Fault::new(format!("an instance group cannot have both '{first}' and '{second}'")));
    }
}

fn read_instances(fields: &mut Fields) -> Option<usize> {
    let Some(value) = fields.node.get("instances").filter(|value| value.as_int().is_some_and(i128::is_negative)) else {
        return fields.count("instances");
    };
    let fault = Fault::warning("a director takes a negative 'instances' for 0, and deletes every instance");
    fields.faults.push(fault.at(&value.at).rule(Rule::ChangedValue));
    Some(0)
}

pub(super) fn read_vm_resources<'n>(group: &mut Fields<'n, '_>) -> Option<&'n Node> {
    const KEYS: &str = "cpu ram ephemeral_disk_size";
    let mut fields = Fields::of(group.map("vm_resources")?, "'vm_resources'", KEYS, group.faults)?;
    for key in KEYS.split(' ') {
        fields.expect(&[key]);
        fields.expect_value(key, "a whole number", |value| value.as_int().is_some());
    }
    Some(fields.node)
}

fn read_networks(fields: &mut Fields, instances: Option<usize>) -> ByName<Attachment> {
    let networks = fields.each("networks", |network, faults| Attachment::read(network, instances, faults));
    if fields.node.get("networks").and_then(Node::as_list).is_some_and(<[Node]>::is_empty) {
        fields.refuse("networks", Fault::new("an instance group needs at least one network"));
    }
    settle_defaults(networks, fields)
}

/// A network that is alone is the default for everything. A group with none gets one, so that it can be planned.
pub(super) fn settle_defaults(networks: Vec<Attachment>, fields: &mut Fields) -> ByName<Attachment> {
    let is_alone = networks.len() <= 1;
    if !is_alone {
        check_defaults(&networks, fields);
    }
    let mut repeats = Faults::new();
    let mut networks = by_name(networks, "network", |network| &network.name, &mut repeats);
    // A director sets an address aside for each listing, and gives the VM one.
    fields.faults.extend(repeats.map(|fault| fault.into_warning().rule(Rule::IgnoredSetting)));
    if networks.is_empty() {
        let name = Name { text: "default".into(), at: fields.node.at.clone() };
        networks
            .insert(name.text.clone(), Attachment { name, static_ips: None, default_for: Vec::new(), nic_group: None });
    }
    if is_alone {
        networks[0].default_for = DEFAULTS[..2].to_vec();
    }
    for network in networks.values_mut() {
        network.default_for.sort_unstable();
        network.default_for.dedup();
    }
    networks
}

fn check_defaults(networks: &[Attachment], fields: &mut Fields) {
    for purpose in DEFAULTS {
        let count = networks.iter().filter(|network| network.default_for.contains(&purpose)).count();
        if count > 1 || (count == 0 && purpose != "addressable") {
            let fault = Fault::new(format!("{count} of the group's networks are the default for '{purpose}'"));
            fields.refuse("networks", fault.help("give exactly one of them 'default: [dns, gateway]'"));
        }
    }
}

impl Migration {
    fn read(node: &Node, azs: &ByName<Name>, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "an item of 'migrated_from'", "name az", faults)?;
        let az = fields.name("az");
        if let Some(az) = az.as_ref().filter(|az| !azs.contains_key(&az.text)) {
            fields.faults.push(refused(format!("AZ '{az}' is not among the group's 'azs'"), &az.at));
        }
        Some(Self { group: fields.required_name("name")?, az })
    }
}

impl Attachment {
    fn read(node: &Node, instances: Option<usize>, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(node, "a group's network", "name static_ips? default nic_group", faults)?;
        let default_for = Self::read_defaults(&mut fields, &DEFAULTS);
        let static_ips = node.get("static_ips").filter(|list| list.as_bool() != Some(false)).zip(instances).and_then(
            |(list, instances)| {
                let faults_before = fields.faults.len();
                let ranges = AddressRanges::read(Some(list), fields.faults);
                if ranges.count() == instances as u128 {
                    return Some((ranges, list.at.clone()));
                }
                if fields.faults.len() == faults_before {
                    let message = format!("'instances' is {instances}, but 'static_ips' lists {}", ranges.count());
                    fields.refuse("static_ips", Fault::new(message).help("list one address for each instance"));
                }
                None
            },
        );
        // Ruby takes text that is no number for 0.
        let nic_group = fields.name("nic_group").map(|group| group.text.parse().unwrap_or_default());
        Some(Self { name: fields.required_name("name")?, static_ips, default_for, nic_group })
    }

    pub(super) fn read_defaults(fields: &mut Fields, known: &[&'static str]) -> Vec<&'static str> {
        let mut default_for = Vec::new();
        for purpose in fields.names("default") {
            match known.iter().find(|known| purpose.is(known)) {
                Some(known) => default_for.push(*known),
                None => {
                    fields.faults.push(Fault::new(format!("a default must be {}", known.join(" or "))).at(&purpose.at))
                }
            }
        }
        default_for
    }
}

impl Default for Disks {
    fn default() -> Self {
        Self::Megabytes(0)
    }
}

impl Disks {
    fn read(fields: &mut Fields) -> Self {
        let named = fields.each("persistent_disks", |disk, faults| {
            let mut fields = Fields::of(disk, "a persistent disk", "name type", faults)?;
            fields.expect_value("name", "a name", |name| name.text().is_none_or(|text| !text.trim().is_empty()));
            fields.required_name("name").zip(fields.required_name("type"))
        });
        let named = by_name(named, "disk", |(name, _)| name, fields.faults);
        match fields.name("persistent_disk_type") {
            Some(kind) => Self::Type(kind),
            None if !named.is_empty() => Self::Named(named.into_values().collect()),
            None => Self::Megabytes(fields.count("persistent_disk").unwrap_or_default()),
        }
    }
}
