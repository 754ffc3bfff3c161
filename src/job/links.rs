//! Links that are written out: in a manifest as manual links, or in the inputs of `job render` and `job test`.

use std::sync::Arc;

use super::definition::Job;
use super::instance::{DEPLOYMENT, DOMAIN, NETWORK, dns_suffix};
use crate::fault::{Fault, Faults, Kind};
use crate::template::handlebars::Declarations;
use crate::template::{LINK_INSTANCE_FIELDS, Link, LinkDns, Links};
use crate::yaml::{Node, Value, route};

/// Reads the `instances`, `properties` and `address` of a manual link, which faults call `what`. Other keys are the
/// caller's to judge.
pub fn manual_link(written: &Node, what: &str, faults: &mut Faults) -> Option<Link> {
    faults.keep(written.want_map(what))?;
    let mut found = Faults::new();
    for instance in found.keep(written.list_at("instances")).unwrap_or_default() {
        found.keep(instance.want_map("a link's instance"));
    }
    if let Some(properties) = written.get("properties") {
        found.keep(properties.want_map("a link's 'properties'"));
    }
    faults.keep(found.or(()))?;

    let link = route::from_manifest(written, what, faults);
    let instances = link.get("instances").and_then(Value::as_list).unwrap_or_default();
    let properties = link.get("properties").cloned().unwrap_or_else(|| Value::Map(Arc::default()));
    Some(Link::new(instances, &properties, link.get("address").unwrap_or(&Value::Null)))
}

/// Reads `NAME: {instances: […], properties: {…}, address: …}` for each link that `job` consumes.
pub fn links_from(described: &Node, job: &Job, faults: &mut Faults) -> Links {
    let mut links = Links::new();
    if described.is_null() {
        return links;
    }
    for (key, written) in faults.keep(described.want_map("the links")).into_iter().flat_map(|entries| entries.iter()) {
        let name = key.key_text();
        if let Err(fault) = job.spec.check_link(name) {
            let ignored = Fault::warning(format!("{}, so it is ignored", fault.message)).kind(Kind::IgnoredInput);
            faults.push(ignored.at(&key.at).suggesting(name, job.spec.consumes.iter().map(|link| &link.name)));
        } else if !written.is_null() {
            links.extend(described_link(name, written, faults).map(|link| (name.to_owned(), Arc::new(link))));
        }
    }
    links
}

fn described_link(name: &str, written: &Node, faults: &mut Faults) -> Option<Link> {
    let what = format!("link '{name}'");
    faults.extend(written.unknown_keys(&what, &["instances", "properties", "address"]).strict());
    let fields = [&LINK_INSTANCE_FIELDS[..], &["properties"]].concat();
    for instance in written.list_at("instances").unwrap_or_default() {
        faults.extend(instance.unknown_keys("a link's instance", &fields).map(|fault| fault.kind(Kind::IgnoredInput)));
    }
    let link = manual_link(written, &what, faults)?;
    let has_address = written.as_map()?.get("address").is_some();
    Some(if has_address { link } else { as_if_resolved(link, name) })
}

/// Gives a link the DNS address that a director would, if its instances were in the made-up deployment.
fn as_if_resolved(link: Link, name: &str) -> Link {
    let first_instance = link.instances.as_list().and_then(<[Value]>::first);
    let group = first_instance.and_then(|instance| instance.get("name")?.as_str()).unwrap_or(name).to_owned();
    let address = format!("q-s0.{}", dns_suffix(&group)).into();
    let dns = LinkDns {
        deployment: DEPLOYMENT.to_owned(),
        domain: DOMAIN,
        instance_group: group,
        network: NETWORK.to_owned(),
        group: name.to_owned(),
        uses_short_addresses: false,
        uses_link_names: false,
        az_ids: None,
    };
    Link { address, dns: Some(dns), ..link }
}
