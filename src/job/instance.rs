//! The instance and the links that a job is rendered with when there is no deployment.

use std::sync::Arc;

use serde_json::json;

use super::Job;
use crate::fault::{Fault, Faults};
use crate::template::handlebars::Declarations;
use crate::template::{LINK_INSTANCE_FIELDS, Link, Links, SPEC_FIELDS};
use crate::yaml::{Node, Value, route};

/// From a range that is set aside for documentation.
const IP: &str = "192.0.2.10";

/// A stable `spec` for the first instance of a group named after the job.
pub fn made_up_instance(job: &Job, release_name: &str, release_version: &str) -> Value {
    let name = &job.spec.name;
    let record = format!("0.{}.default.example.bosh", name.to_lowercase().replace('_', "-"));
    Value::from(&json!({
        "deployment": "example",
        "job": {"name": name, "templates": [{"name": name, "version": "0", "sha1": "0", "blobstore_id": "0"}], "template": name, "version": "0"},
        "index": 0,
        "bootstrap": true,
        "name": name,
        "id": "00000000-0000-4000-8000-000000000000",
        "az": "z1",
        "networks": {"default": {
            "type": "manual", "ip": IP, "prefix": "32", "netmask": "255.255.255.0", "cloud_properties": {},
            "default": ["dns", "gateway"], "gateway": "192.0.2.1", "dns_record_name": record,
        }},
        "dns_domain_name": "bosh",
        "address": IP,
        "persistent_disk": 0,
        "ip": IP,
        "release": {"name": release_name, "version": release_version},
    }))
}

/// Applies the fields of `overrides`. `job` and `release` are overridden field by field, and the others whole.
pub fn override_instance(instance: &Value, overrides: &Node, faults: &mut Faults) -> Value {
    let mut instance = instance.clone();
    if overrides.is_null() || faults.keep(overrides.want_map("the instance")).is_none() {
        return instance;
    }
    faults.extend(overrides.unknown_keys("the instance", &SPEC_FIELDS).strict());
    for (field, value) in route::as_written(overrides).as_map().into_iter().flatten() {
        let changes = match value.as_map().filter(|_| matches!(&**field, "job" | "release")) {
            Some(parts) => parts.iter().map(|(part, value)| (format!("{field}.{part}"), value)).collect(),
            None => vec![(field.to_string(), value)],
        };
        if changes.into_iter().any(|(name, value)| instance.store(&name, value.clone()).is_err()) {
            faults.push(Fault::new(format!("the instance's '{field}' has no such part")).at(&overrides.at));
        }
    }
    instance
}

/// Reads `NAME: {instances: […], properties: {…}, address: …}`, as a manifest gives manual links.
pub fn links_from(described: &Node, job: &Job, faults: &mut Faults) -> Links {
    let entries = (!described.is_null()).then(|| faults.keep(described.want_map("the links"))).flatten();
    let mut links = Links::new();
    for (key, link) in entries.into_iter().flat_map(|entries| entries.iter()) {
        let name = key.key_text();
        if let Err(fault) = job.spec.check_link(name) {
            let ignored = Fault::warning(format!("{}, so it is ignored", fault.message)).at(&key.at);
            faults.push(ignored.suggesting(name, job.spec.consumes.iter().map(|link| &link.name)));
        } else if !link.is_null() {
            links.extend(read_link(name, link, faults).map(|link| (name.to_owned(), Arc::new(link))));
        }
    }
    links
}

fn read_link(name: &str, link: &Node, faults: &mut Faults) -> Option<Link> {
    let what = format!("link '{name}'");
    faults.keep(link.want_map(&what))?;
    faults.extend(link.unknown_keys(&what, &["instances", "properties", "address"]).strict());
    for instance in faults.keep(link.list_at("instances"))? {
        faults.keep(instance.want_map("a link's instance"))?;
        faults
            .extend(instance.unknown_keys("a link's instance", &[&LINK_INSTANCE_FIELDS[..], &["properties"]].concat()));
    }
    link.get("properties").map_or(Some(()), |node| faults.keep(node.want_map("a link's 'properties'")).map(drop))?;
    let value = route::from_manifest(link, &what, faults);
    let (instances, no_properties) = (value.get("instances").and_then(Value::as_list), Value::Map(Arc::default()));
    let (properties, address) = (value.get("properties").unwrap_or(&no_properties), value.get("address"));
    Some(Link::new(instances.unwrap_or_default(), properties, address.unwrap_or(&Value::Null)))
}
