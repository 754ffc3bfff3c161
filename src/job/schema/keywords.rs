//! Where a JSON Schema holds others.

use serde_json::Value as Json;

pub(super) const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

/// The keywords whose value is one schema, a list of schemas, or a map of them.
pub(super) const HOLDS_ONE: [&str; 11] = [
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "not",
    "if",
    "then",
    "else",
    "contentSchema",
];
pub(super) const HOLDS_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
pub(super) const HOLDS_MAP: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Calls `change` on a schema and on every schema within it.
pub(super) fn each_schema(schema: &mut Json, change: &mut impl FnMut(&mut serde_json::Map<String, Json>)) {
    let Json::Object(keywords) = schema else { return };
    change(keywords);
    for (keyword, value) in keywords {
        match value {
            Json::Array(items) if HOLDS_LIST.contains(&&**keyword) => {
                items.iter_mut().for_each(|item| each_schema(item, change))
            }
            Json::Object(named) if HOLDS_MAP.contains(&&**keyword) => {
                named.values_mut().for_each(|item| each_schema(item, change))
            }
            _ if HOLDS_ONE.contains(&&**keyword) => each_schema(value, change),
            _ => {}
        }
    }
}
