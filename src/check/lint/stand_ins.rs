//! Made-up values for properties and links that have none, so that templates can be rendered and their output checked.

use std::sync::Arc;

use crate::check::STAND_IN;
use crate::job::{Job, Property};
use crate::template::{Link, Links};
use crate::yaml::{Node, Value, route};

/// A value of the kind that the property's example, schema or name suggests.
pub(in crate::check) fn value_for(property: &Property) -> Value {
    let example = property.definition.get("example").map(route::as_written);
    // Many examples are snippets of a manifest, in a string, rather than values.
    let example = example.filter(|example| !example.as_str().is_some_and(|text| text.contains('\n')));
    let leaf = property.name.rsplit(['.', '_', '-']).next().unwrap_or_default();
    example.or_else(|| property.schema.as_ref().map(from_schema)).unwrap_or_else(|| match leaf {
        "port" | "count" | "timeout" | "seconds" | "size" => Value::Int(8080),
        "path" | "file" | "dir" | "directory" => format!("/var/vcap/data/{STAND_IN}/{STAND_IN}").into(),
        "configuration" | "config" | "args" | "env" | "options" => Value::map([("key", STAND_IN.into())]),
        "enabled" | "enable" => Value::Bool(true),
        "tls" | "cert" | "ssl" if property.description().is_some_and(|text| text.contains("private")) => key_pair(),
        _ => STAND_IN.into(),
    })
}

fn key_pair() -> Value {
    Value::map(["ca", "certificate", "private_key"].map(|key| (key, STAND_IN.into())))
}

fn from_schema(schema: &Node) -> Value {
    let first_of = |keyword| schema.get(keyword).and_then(Node::as_list).and_then(<[Node]>::first);
    if let Some(chosen) = first_of("enum").or(schema.get("const")) {
        return route::as_written(chosen);
    }
    if let Some(item) = schema.as_list().and_then(<[Node]>::first).or(schema.get("items")) {
        return Value::list([from_schema(item)]);
    }
    if let Some(fields) = schema.get("properties").and_then(Node::as_map) {
        return Value::map(fields.iter().map(|(key, field)| (key.key_text(), from_schema(field))));
    }
    match first_of("anyOf").or(first_of("oneOf")).or(first_of("type")).or(schema.get("type")) {
        Some(inner) => from_schema(inner),
        None => match schema.text().unwrap_or_default() {
            "boolean" => Value::Bool(true),
            "integer" | "number" | "port" => Value::Int(8080),
            "list" | "array" => Value::list([]),
            "map" | "object" | "flags" => Value::Map(Arc::default()),
            "duration" => "30s".into(),
            "quantity" => "1Gi".into(),
            "ip" => "192.0.2.1".into(),
            "cidr" => "192.0.2.0/24".into(),
            "url" => format!("https://{STAND_IN}").into(),
            "certificate-with-key" => key_pair(),
            _ => STAND_IN.into(),
        },
    }
}

/// The links that `job` has in any deployment: those that it requires, and those that it provides to itself.
pub(super) fn usual_links(job: &Job, jobs: &[Job]) -> Links {
    let is_own = |link_type: &str| job.spec.provides.iter().any(|provided| provided.link_type == link_type);
    let mut links = all_links(job, jobs);
    for link in job.spec.consumes.iter().filter(|link| link.optional && !is_own(&link.link_type)) {
        links.shift_remove(&link.name);
    }
    links
}

/// Every link that `job` consumes, each with one instance and what a provider in the same release would export.
pub(super) fn all_links(job: &Job, jobs: &[Job]) -> Links {
    let links = job.spec.consumes.iter().map(|wanted| {
        let providers =
            [job].into_iter().chain(jobs).flat_map(|job| job.spec.provides.iter().map(move |provided| (job, provided)));
        let mut properties = Value::Map(Arc::default());
        for (provider, provided) in providers.filter(|(_, provided)| provided.link_type == wanted.link_type).take(1) {
            for property in
                provided.properties.iter().filter_map(|exported| provider.spec.properties.get(&exported.name))
            {
                let value = if property.default.is_null() { value_for(property) } else { property.default.clone() };
                // A name that lies within a scalar is the provider's own fault, and is reported there.
                let _ = properties.store(&property.name, value);
            }
        }
        let text = |key| (key, Value::from(STAND_IN));
        let instance = Value::map([
            text("name"),
            text("id"),
            text("az"),
            text("address"),
            ("index", 0.into()),
            ("bootstrap", true.into()),
        ]);
        (wanted.name.clone(), Arc::new(Link::new(&[instance], &properties, &STAND_IN.into())))
    });
    links.collect()
}
