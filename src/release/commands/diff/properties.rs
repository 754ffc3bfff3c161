//! How a job's properties differ between two releases: in their defaults, and in the values that they accept.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::difference::{OldAndNew, pair_up};
use crate::fault::{Faults, Position, Result};
use crate::release::packing::ListedArtifact;
use crate::yaml::{self, Dialect, Node, Value, route};

/// The keys of a definition that change how a value is treated.
const RULE_KEYS: [&str; 6] = ["schema", "type", "required", "secret", "deprecated", "merge"];

#[derive(Debug)]
pub struct PropertyDifference {
    pub name: String,
    /// Null where the property has no default, and hidden where the spec calls it secret.
    pub default: OldAndNew<Value>,
    pub default_changed: bool,
    /// Of a property that both have, the keys besides its default that differ, such as `schema`.
    pub changed_keys: Vec<&'static str>,
}

struct Definition {
    default: Value,
    is_secret: bool,
    /// The value of each of [`RULE_KEYS`], where false is as good as none.
    rules: [Value; RULE_KEYS.len()],
    /// What the job's own `properties_schema.json` says of it.
    in_schema_file: Vec<Json>,
}

pub fn compare_properties(old: &ListedArtifact, new: &ListedArtifact) -> Result<Vec<PropertyDifference>> {
    let mut differences = Vec::new();
    for (name, definitions) in pair_up(definitions(old)?, definitions(new)?) {
        let mut default = definitions.map(|definition| definition.default.clone());
        let (default_changed, mut changed_keys) = (default.old != default.new, Vec::new());
        if let (Some(old), Some(new)) = (&definitions.old, &definitions.new) {
            for (place, key) in RULE_KEYS.into_iter().enumerate() {
                let differs_in_file = key == "schema" && old.in_schema_file != new.in_schema_file;
                if differs_in_file || old.rules[place] != new.rules[place] {
                    changed_keys.push(key);
                }
            }
        }
        if definitions.old.iter().chain(&definitions.new).any(|definition| definition.is_secret) {
            default = default.map(|value| if value.is_null() { Value::Null } else { Value::from("(secret)") });
        }
        if default_changed || !changed_keys.is_empty() {
            differences.push(PropertyDifference { name, default, default_changed, changed_keys });
        }
    }
    Ok(differences)
}

fn definitions(listed: &ListedArtifact) -> Result<Vec<(String, Definition)>> {
    let Some(spec) = &listed.declarations.spec else { return Ok(Vec::new()) };
    let spec = yaml::parse_as(spec, &Position::file(format!("the spec of {}", listed.artifact)), Dialect::Psych)?;
    // A file that is not JSON is still listed among the changed files.
    let schema = listed.declarations.schema.as_ref().and_then(|file| serde_json::from_slice(file).ok());
    let read = |(name, definition): (&Node, &Node)| {
        let value = |key| definition.get(key).map(|node| route::from_spec(node, "", &mut Faults::new()));
        let definition = Definition {
            default: value("default").or_else(|| value("computed")).unwrap_or_default(),
            is_secret: value("secret") == Some(Value::Bool(true)),
            rules: RULE_KEYS.map(|key| value(key).filter(|value| *value != Value::Bool(false)).unwrap_or_default()),
            in_schema_file: schema.as_ref().map(|schema| said_of(name.key_text(), schema)).unwrap_or_default(),
        };
        (name.key_text().to_owned(), definition)
    };
    Ok(spec.get("properties").and_then(Node::as_map).into_iter().flat_map(|map| map.iter()).map(read).collect())
}

/// The property's own schema, all that it refers to within the file, and its name if it is listed as required.
fn said_of(name: &str, root: &Json) -> Vec<Json> {
    let target = |schema: &Json| root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?);
    let (mut own, mut is_required) = (Some(root), false);
    for part in name.split('.') {
        let parent = own.map(|parent| target(parent).unwrap_or(parent));
        let required = parent.and_then(|parent| parent.get("required")?.as_array());
        is_required = required.is_some_and(|names| names.iter().any(|name| name == part));
        own = parent.and_then(|parent| parent.get("properties")?.get(part));
    }
    let (mut referred, mut pending) = (BTreeMap::new(), Vec::from_iter(own));
    while let Some(schema) = pending.pop() {
        if let Some(found) = target(schema)
            && referred.insert(schema["$ref"].as_str(), found).is_none()
        {
            pending.push(found);
        }
        pending.extend(schema.as_object().into_iter().flat_map(|fields| fields.values()));
        pending.extend(schema.as_array().into_iter().flatten());
    }
    let mut said: Vec<Json> = own.into_iter().chain(referred.into_values()).cloned().collect();
    for fields in said.iter_mut().filter_map(Json::as_object_mut) {
        fields.retain(|key, _| !["description", "title", "default", "examples"].contains(&key.as_str()));
    }
    if is_required {
        said.push(name.into());
    }
    said
}
