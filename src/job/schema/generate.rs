//! Turns the `schema` and `required` keys of a spec into one JSON Schema that means the same on a director.

use serde_json::{Value as Json, json};

use super::keywords::{DRAFT, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, each_schema};
use super::short_names::{self, SHORT_NAMES};
use crate::fault::{Fault, Faults, Result};
use crate::yaml::{Data, Node, route};

/// The keywords of draft 2020-12 that hold no schema. A validator ignores any other, so a slip would check nothing.
const PLAIN_KEYWORDS: [&str; 35] = [
    "type",
    "enum",
    "const",
    "multipleOf",
    "maximum",
    "exclusiveMaximum",
    "minimum",
    "exclusiveMinimum",
    "maxLength",
    "minLength",
    "pattern",
    "maxItems",
    "minItems",
    "uniqueItems",
    "maxContains",
    "minContains",
    "maxProperties",
    "minProperties",
    "required",
    "dependentRequired",
    "format",
    "contentEncoding",
    "contentMediaType",
    "title",
    "description",
    "default",
    "deprecated",
    "examples",
    "readOnly",
    "writeOnly",
    "$ref",
    "$comment",
    "$anchor",
    "$dynamicRef",
    "$dynamicAnchor",
];

/// One property's schema, with its short names written out.
pub(super) fn expand(node: &Node) -> Result<Json> {
    match &node.data {
        Data::Scalar(_) => node.as_bool().map_or_else(|| short_name(node), |accepts| Ok(accepts.into())),
        Data::List(items) => match &items[..] {
            [item] => Ok(json!({"type": "array", "items": expand(item)?})),
            _ => Err(Fault::new("a list as a schema holds one type, that of its items")
                .at(&node.at)
                .help("for a choice of values, write {enum: […]}")
                .into()),
        },
        Data::Map(entries) => {
            let keywords = entries.iter().map(|(key, value)| Ok((key.key_text().to_owned(), keyword(key, value)?)));
            Ok(Json::Object(Faults::gather(keywords)?.into_iter().collect()))
        }
    }
}

fn short_name(node: &Node) -> Result<Json> {
    let (name, names) = (node.key_text(), SHORT_NAMES.map(|(name, _)| name));
    short_names::expand(name).ok_or_else(|| {
        let fault = Fault::new(format!("unknown type '{name}'")).at(&node.at);
        fault.help(format!("write a JSON Schema, or one of {}", names.join(", "))).suggesting(name, names).into()
    })
}

fn keyword(key: &Node, value: &Node) -> Result<Json> {
    match key.key_text() {
        name if HOLDS_ONE.contains(&name) => expand(value),
        name if HOLDS_LIST.contains(&name) => Ok(Faults::gather(value.want_list(name)?.iter().map(expand))?.into()),
        name if HOLDS_MAP.contains(&name) => {
            let named =
                value.want_map(name)?.iter().map(|(key, schema)| Ok((key.key_text().to_owned(), expand(schema)?)));
            Ok(Json::Object(Faults::gather(named)?.into_iter().collect()))
        }
        "pattern" => Ok(anchored_to_whole_text(value.want_text("'pattern'")?).into()),
        // YAML reads a bare `null` as no value, but here it is a type's name.
        "type" => Ok(match value.as_list() {
            Some(names) => names.iter().map(|name| name.text().unwrap_or("null")).collect(),
            None => value.text().unwrap_or("null").into(),
        }),
        name if PLAIN_KEYWORDS.contains(&name) || name.starts_with("x-") => {
            let mut faults = Faults::new();
            let value = route::from_spec(value, "a schema", &mut faults);
            faults.or(json!(value))
        }
        name => {
            let known = PLAIN_KEYWORDS.into_iter().chain(HOLDS_ONE).chain(HOLDS_LIST).chain(HOLDS_MAP);
            Err(Fault::new(format!("unknown schema keyword '{name}'")).at(&key.at).suggesting(name, known).into())
        }
    }
}

/// JSON Schema's `^` and `$` are the ends of the text, but a director's Ruby takes them for the ends of any line.
fn anchored_to_whole_text(pattern: &str) -> String {
    let (mut anchored, mut class_depth, mut chars) = (String::new(), 0usize, pattern.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => anchored.extend([c].into_iter().chain(chars.next())),
            '^' if class_depth == 0 => anchored.push_str(r"\A"),
            '$' if class_depth == 0 => anchored.push_str(r"\z"),
            _ => {
                class_depth = (class_depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
                anchored.push(c);
            }
        }
    }
    anchored
}

/// The schema of all of a job's properties. On a director an unset property is present, as null.
pub(super) fn whole<'a>(
    typed: impl Iterator<Item = (&'a str, &'a Json)>,
    required: &[String],
    hand_written: Option<&Json>,
) -> Option<Json> {
    let mut root = hand_written.cloned().unwrap_or_else(|| json!({"$schema": DRAFT}));
    let siblings = root["allOf"].as_array().map_or(0, Vec::len);
    let base = if hand_written.is_some() { format!("#/allOf/{siblings}") } else { "#".to_owned() };
    let mut ours = json!({});
    for (name, schema) in typed {
        let steps: String =
            name.split('.').map(|key| format!("/properties/{}", key.replace('~', "~0").replace('/', "~1"))).collect();
        let mut schema = schema.clone();
        each_schema(&mut schema, &mut |keywords| {
            let local = keywords.get("$ref").and_then(Json::as_str).and_then(|target| target.strip_prefix('#'));
            let moved = local
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))
                .map(|rest| format!("{base}{steps}/else{rest}"));
            keywords.extend(moved.map(|target| ("$ref".to_owned(), target.into())));
        });
        let place = place_of(&mut ours, name);
        (place["if"], place["else"]) = (json!({"type": "null"}), schema);
    }
    for name in required {
        let place = place_of(&mut ours, name);
        place["not"] = json!({"type": "null"});
        place[short_names::MESSAGE_KEY] = json!({"not": "property at %{formattedInstanceLocation} is required"});
    }
    match (ours.get("properties"), hand_written) {
        (None, None) => return None,
        (None, Some(_)) => {}
        (Some(properties), None) => root["properties"] = properties.clone(),
        (Some(_), Some(_)) => {
            root["allOf"] = root["allOf"].as_array().into_iter().flatten().cloned().chain([ours]).collect()
        }
    }
    Some(root)
}

fn place_of<'a>(root: &'a mut Json, name: &str) -> &'a mut Json {
    name.split('.').fold(root, |schema, key| &mut schema["properties"][key])
}

/// A schema in a few words, for a job's reference.
pub fn describe_schema(node: &Node) -> String {
    let each = |nodes: &Node, describe: fn(&Node) -> String| {
        nodes.as_list().unwrap_or_default().iter().map(describe).collect::<Vec<_>>()
    };
    let shown = |node: &Node| {
        format!("`{}`", node.text().map_or_else(|| json!(route::as_written(node)).to_string(), str::to_owned))
    };
    if let Some(item) = node.as_list().and_then(<[Node]>::first).or(node.get("items")) {
        return format!("list of {}", describe_schema(item));
    }
    if let Some(options) = node.get("enum") {
        let shown = options
            .as_list()
            .unwrap_or_default()
            .iter()
            .map(|option| if option.text() == Some("") { "`\"\"`".to_owned() } else { shown(option) });
        return format!("one of {}", shown.collect::<Vec<_>>().join(", "));
    }
    if let Some(options) = node.get("anyOf").or(node.get("oneOf")) {
        return each(options, describe_schema).join(" or ");
    }
    if let Some(item) = node.get("additionalProperties").filter(|item| item.as_bool().is_none()) {
        return format!("map of {}", describe_schema(item));
    }
    if let Some(fields) = node.get("properties").and_then(Node::as_map) {
        let fields: Vec<_> =
            fields.iter().map(|(key, field)| format!("{} ({})", shown(key), describe_schema(field))).collect();
        return format!("map with {}", fields.join(", "));
    }
    let types = node.get("type").map(|types| {
        types
            .text()
            .map_or_else(|| each(types, |name| name.text().unwrap_or("null").to_owned()).join(" or "), str::to_owned)
    });
    let limits = [("minimum", "at least"), ("maximum", "at most"), ("pattern", "matching"), ("const", "exactly")];
    let limits = limits.into_iter().filter_map(|(key, words)| Some(format!("{words} {}", shown(node.get(key)?))));
    let parts: Vec<_> = node.text().map(str::to_owned).or(types).into_iter().chain(limits).collect();
    if parts.is_empty() { "any".to_owned() } else { parts.join(", ") }
}
