//! A cloud config's `compilation` block. Nothing is planned from it, but a director reads it on every deploy.

use super::cloud::{CloudConfig, ResourceKind};
use super::fields::{Fields, Name, refused, unknown};
use super::group::read_vm_resources;
use super::network::NetworkKind;
use crate::fault::{Fault, Faults, Rule};
use crate::yaml::Node;

const KEYS: &str =
    "workers network az vm_type vm_resources vm_extensions cloud_properties env reuse_compilation_vms orphan_workers";

/// `cloud` is what `documents` hold between them. Rendering needs none of the block, so each fault is a refused setting.
pub fn check_compilation(documents: &[Node], cloud: &CloudConfig, faults: &mut Faults) {
    let blocks: Vec<_> = documents.iter().filter_map(|document| document.get("compilation")).collect();
    let Some(block) = blocks.first() else {
        let fault = Fault::warning("no cloud config has 'compilation', so a director refuses every deploy");
        let fault = fault.rule(Rule::MissingKey).help("give every cloud config that the director has");
        faults.extend(documents.first().map(|document| fault.at(&document.at)));
        return;
    };
    for repeat in &blocks[1..] {
        faults.push(refused("two cloud configs have 'compilation'", &repeat.at).note(format!("also at {}", block.at)));
    }
    let mut found = Faults::new();
    if let Some(mut fields) = Fields::of(block, "'compilation'", KEYS, &mut found) {
        fields.expect(&["workers"]);
        fields.expect_value("workers", "1 or more", |workers| workers.as_int().is_some_and(|count| count >= 1));
        fields.expect_flag("reuse_compilation_vms");
        fields.expect_flag("orphan_workers");
        fields.expect_map("env");
        check_place(&mut fields, cloud);
        check_vm(&mut fields, cloud);
    }
    faults.extend(
        found.map(|fault| if fault.is_error() { fault.into_warning().rule(Rule::RefusedSetting) } else { fault }),
    );
}

fn check_place(fields: &mut Fields, cloud: &CloudConfig) {
    let az = fields.name("az").filter(|az| !az.is(""));
    if az.as_ref().is_some_and(|az| cloud.find(ResourceKind::Az, az, fields.faults).is_none()) {
        return;
    }
    let Some(name) = fields.required_name("network") else { return };
    let Some(network) = cloud.networks.get(&name.text) else {
        return fields.faults.push(unknown("the cloud config", "network", &name, cloud.networks.keys()));
    };
    match &az {
        _ if network.kind == NetworkKind::Vip => {}
        Some(az) if !network.has_subnet_in(az) => {
            fields.faults.push(Fault::new(format!("network '{name}' has no subnet in AZ '{az}'")).at(&az.at));
        }
        None if network.needs_az() => {
            fields
                .refuse("network", Fault::new(format!("'compilation' needs an 'az', since network '{name}' has them")));
        }
        _ => {}
    }
}

fn check_vm(fields: &mut Fields, cloud: &CloudConfig) {
    let has_entries = |map: Option<&Node>| map.and_then(Node::as_map).is_some_and(|entries| !entries.is_empty());
    let vm_type: Option<Name> = fields.name("vm_type");
    let resources = if vm_type.is_some() { fields.map("vm_resources") } else { read_vm_resources(fields) };
    let kinds = [vm_type.is_some(), has_entries(resources), has_entries(fields.map("cloud_properties"))];
    if kinds.into_iter().filter(|is_given| *is_given).count() > 1 {
        let problem = "'compilation' can have only one of 'vm_type', 'vm_resources' and 'cloud_properties'";
        fields.refuse("vm_type", Fault::new(problem));
    }
    if let Some(vm_type) = &vm_type {
        cloud.find(ResourceKind::VmType, vm_type, fields.faults);
    }
    let extensions = fields.names("vm_extensions");
    for extension in &extensions {
        cloud.find(ResourceKind::VmExtension, extension, fields.faults);
    }
    if !extensions.is_empty() && vm_type.is_none() && resources.is_none() {
        fields.refuse("vm_extensions", Fault::new("'vm_extensions' needs a 'vm_type' or 'vm_resources'"));
    }
}
