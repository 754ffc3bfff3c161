//! The instance that a job is rendered with when there is no deployment.

use serde_json::json;

use super::definition::Job;
use crate::fault::{Fault, Faults};
use crate::template::SPEC_FIELDS;
use crate::yaml::{Node, Value, route};

/// From a range that is set aside for documentation.
const IP: &str = "192.0.2.10";

pub(super) const DEPLOYMENT: &str = "example";
pub(super) const NETWORK: &str = "default";
pub(super) const DOMAIN: &str = "bosh";

/// What follows the first label in the DNS names of a made-up instance group.
pub(super) fn dns_suffix(group: &str) -> String {
    format!("{}.{NETWORK}.{DEPLOYMENT}.{DOMAIN}", group.to_lowercase().replace('_', "-"))
}

/// A stable `spec` for the first instance of a group named after the job.
pub fn made_up_instance(job: &Job, release_name: &str, release_version: &str) -> Value {
    let name = &job.spec.name;
    let record = format!("0.{}", dns_suffix(name));
    Value::from(&json!({
        "deployment": DEPLOYMENT,
        "job": {"name": name, "templates": [{"name": name, "version": "0", "sha1": "0", "blobstore_id": "0"}], "template": name, "version": "0"},
        "index": 0,
        "bootstrap": true,
        "name": name,
        "id": "00000000-0000-4000-8000-000000000000",
        "az": "z1",
        "networks": {NETWORK: {
            "type": "manual", "ip": IP, "prefix": "32", "netmask": "255.255.255.0", "cloud_properties": {},
            "default": ["dns", "gateway"], "gateway": "192.0.2.1", "dns_record_name": record,
        }},
        "dns_domain_name": DOMAIN,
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
