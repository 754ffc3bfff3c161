//! The values that each property and link is tried with. Their number does not depend on any other's.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use serde_json::json;

use super::input::{Input, Part};
use super::versions::Versions;
use crate::check::lint::stand_ins::value_for;
use crate::check::test::suite::Test;
use crate::fault::Position;
use crate::job::{Job, Property};
use crate::template::handlebars::json;
use crate::yaml::{self, Node, Value, route};

/// How many values are taken from tests, and how many from a template's text.
const MOST_OF_ONE_SOURCE: usize = 8;

/// How many values differ from a map, or a list of maps, in one field.
const MOST_FIELD_CHANGES: usize = 24;

/// It shows where two templates quote or escape differently.
const AWKWARD_TEXT: &str = "It's \"a\" <b> & $c: d/é";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"\s]*)"|'([^'\s]*)'"#));
static COMPARED_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[<>=]=?|\(\w\w \(.*?\)) *(\d+)\b"));
/// `link.p("name")` or `link.if_p("name")` in ERB, and `properties.name` in Handlebars.
static LINK_PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\.(?:if_)?p\(\s*["']([\w.-]+)|\bproperties\.([\w.-]+)"#));

pub(super) struct Settings {
    pub part: Part,
    /// Groups of values of one type, each with its likeliest first. There are several only if the type is a guess.
    pub by_type: Vec<Vec<Node>>,
}

/// `providers` are the release's jobs, which say what a link exports.
pub(super) fn for_each_part(versions: &Versions, tests: &[&Test], providers: &[Job]) -> Vec<Settings> {
    let templates = versions.destinations.iter().flat_map(|destination| versions.templates(destination));
    let code =
        templates.map(|(_, template)| String::from_utf8_lossy(&template.source.content)).collect::<Vec<_>>().join("\n");
    let settings = |part: Part| {
        let mut tested = distinct(tests.iter().filter_map(|test| part.value_in(&test.inputs)).cloned());
        tested.truncate(MOST_OF_ONE_SOURCE);
        let by_type = match &part {
            Part::Property(name) => of_property(name, tested, versions, &code),
            Part::Link(name) => {
                let exported = tested.iter().find_map(|link| Some((link, route::as_written(link.get("properties")?))));
                let changed = exported.into_iter().flat_map(|(link, properties)| {
                    let instances = link.get("instances").map(route::as_written).unwrap_or_default();
                    let link =
                        move |properties| Value::map([("instances", instances.clone()), ("properties", properties)]);
                    with_one_field_changed(&properties).into_iter().map(link)
                });
                let made_up = nodes(links(name, versions, providers, &code).into_iter().chain(changed));
                vec![[tested, made_up].concat()]
            }
            Part::Instance => vec![[tested, nodes(instances())].concat()],
        };
        Settings { part, by_type }
    };
    versions.parts().into_iter().map(settings).collect()
}

fn of_property(name: &str, tested: Vec<Node>, versions: &Versions, code: &str) -> Vec<Vec<Node>> {
    let definitions: Vec<&Property> =
        versions.jobs.iter().rev().filter_map(|job| job.spec.properties.get(name)).collect();
    let defaults = definitions.iter().map(|property| property.default.clone()).filter(|default| !default.is_null());
    let listed = definitions.iter().filter_map(|property| property.schema.as_ref()?.get("enum")?.as_list()).flatten();
    let described = definitions.iter().filter(|property| property.schema.is_some()).map(|property| value_for(property));
    let stated: Vec<_> = defaults.chain(listed.map(route::as_written)).chain(described).collect();
    let known: Vec<_> = tested.iter().map(route::as_written).chain(stated.clone()).collect();

    let (label, in_code) = (name.replace(['.', '_'], "-"), literals_near(name, code, versions));
    let item = || Value::from(format!("{label}-item"));
    let mut typical: Vec<Vec<Value>> = Vec::new();
    let example = definitions.iter().find_map(|property| example_of(property));
    if known.is_empty() {
        let guesses = example.into_iter().chain([
            value_for(definitions[0]),
            Value::list([item()]),
            Value::map([("key", item())]),
        ]);
        typical.extend(guesses.map(|guess| vec![guess]));
    } else {
        typical.push(known.into_iter().chain(example).collect());
    }
    let part = Part::Property(name.to_owned());
    let group = |typical: Vec<Value>| {
        let mut types = BTreeSet::new();
        let one_of_each_type = typical.iter().filter(|value| types.insert(value.type_name()));
        let mut near: Vec<_> = one_of_each_type.flat_map(|value| neighbours(value, &label)).collect();
        let richest = typical.iter().rev().max_by_key(|value| value.texts().len());
        near.extend(richest.into_iter().flat_map(with_one_field_changed).take(MOST_FIELD_CHANGES));
        // `false` is what `if_p` and a test of truth disagree on.
        let made_up = nodes(typical.into_iter().chain(in_code.clone()).chain(near).chain([false.into()]));
        let allowed =
            made_up.into_iter().filter(|value| versions.allows(name, &Input::default().with(&part, Some(value))));
        // Leaving the property out gives it its default.
        let is_default = |value: &Node| definitions.iter().all(|property| property.default == route::as_written(value));
        distinct(tested.iter().cloned().chain(nodes(stated.clone())).chain(allowed).filter(|value| !is_default(value)))
    };
    typical.into_iter().map(group).collect()
}

/// Many examples are a piece of a manifest that leads down to the value, perhaps in a string.
fn example_of(property: &Property) -> Option<Value> {
    let written = property.definition.get("example")?;
    let snippet = written.as_str().filter(|text| text.contains('\n'));
    let parsed = snippet.and_then(|text| yaml::parse(text.as_bytes(), &written.at).ok());
    let example = route::as_written(parsed.as_ref().filter(|node| node.scalar().is_none()).unwrap_or(written));
    let root = example.get("properties").unwrap_or(&example);
    let mut endings = std::iter::successors(Some(&*property.name), |name| Some(name.split_once('.')?.1));
    Some(endings.find_map(|ending| root.lookup(ending)).unwrap_or(&example).clone())
}

/// Other values of the same type, with the empty one, which is true in Ruby and false in Handlebars.
fn neighbours(value: &Value, label: &str) -> Vec<Value> {
    let other = || Value::from(format!("{label}-other"));
    match value {
        Value::Bool(_) => vec![true.into(), false.into()],
        Value::Int(number) => vec![Value::Int(number.saturating_add(1)), Value::Int(0)],
        Value::Float(number) => vec![Value::Float(number + 0.5), Value::Int(0)],
        // A schema may want PEM, which this still is.
        Value::Text(text) if text.contains('\n') => vec![format!("{text}\n").into(), other(), "".into()],
        Value::Text(_) | Value::Symbol(_) => vec![other(), AWKWARD_TEXT.into(), "".into()],
        Value::List(items) => {
            let first = items.first().cloned().unwrap_or_else(|| format!("{label}-item").into());
            let second =
                first.map_scalars(&|scalar| scalar.as_str().map_or(scalar.clone(), |text| format!("0{text}").into()));
            // Out of order and with a repeat, so that sorting and removing repeats show.
            vec![Value::list([first.clone(), second, first.clone()]), Value::list([first]), Value::list([])]
        }
        Value::Map(entries) => {
            let first = entries.values().next().cloned().unwrap_or_else(other);
            let more = entries.iter().map(|(key, value)| (key.clone(), value.clone())).chain([("other".into(), first)]);
            vec![Value::map(more), Value::Map(Arc::default())]
        }
        Value::Null => Vec::new(),
    }
}

/// Copies in which one field, at any depth, is left out or has another value. Of a list, only the first item changes.
fn with_one_field_changed(value: &Value) -> Vec<Value> {
    match value {
        Value::List(items) if !items.is_empty() => {
            let with_first = |first| Value::list([first].into_iter().chain(items[1..].iter().cloned()));
            with_one_field_changed(&items[0]).into_iter().map(with_first).collect()
        }
        Value::Map(entries) => {
            let mut copies = Vec::new();
            for (key, field) in entries.iter().take(MOST_FIELD_CHANGES) {
                let mut others = with_one_field_changed(field);
                if others.is_empty() {
                    others.extend(neighbours(field, key).into_iter().find(|other| other != field));
                }
                for other in others.into_iter().map(Some).chain([None]) {
                    let mut copy = (**entries).clone();
                    match other {
                        Some(other) => copy.insert(key.clone(), other),
                        None => copy.shift_remove(key),
                    };
                    copies.push(Value::Map(Arc::new(copy)));
                }
            }
            copies.truncate(MOST_FIELD_CHANGES);
            copies
        }
        _ => Vec::new(),
    }
}

/// What the code may compare a property with: words and numbers on its lines, and on the `when` lines after those.
fn literals_near(name: &str, code: &str, versions: &Versions) -> Vec<Value> {
    let (mut found, mut is_in_case) = (Vec::new(), false);
    let has_word =
        |line: &str, wanted: &str| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == wanted);
    let quoted = [format!("\"{name}\""), format!("'{name}'")];
    for line in code.lines() {
        let names_it = quoted.iter().any(|name| line.contains(name));
        if has_word(line, "case") {
            is_in_case = names_it;
        }
        if !(names_it || is_in_case && has_word(line, "when")) {
            continue;
        }
        let words = captured(&QUOTED, line).filter(|word| !versions.jobs.iter().any(|job| job.spec.declares(word)));
        found.extend(words.map(Value::from));
        for number in captured(&COMPARED_NUMBER, line).filter_map(|digits| digits.parse::<i32>().ok()) {
            found.extend([-1, 0, 1].map(|step| Value::Int(i128::from(number) + step)));
        }
    }
    let mut seen = BTreeSet::new();
    found.into_iter().filter(|value| seen.insert(json(value))).take(MOST_OF_ONE_SOURCE).collect()
}

fn captured<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).flatten().filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

/// A link with all that it may export and three, one or no instances, and then without each property in turn.
fn links(name: &str, versions: &Versions, providers: &[Job], code: &str) -> Vec<Value> {
    let consumed = versions.jobs.iter().flat_map(|job| &job.spec.consumes).filter(|link| link.name == name);
    let types: Vec<_> = consumed.map(|link| &link.link_type).collect();
    let mut exported = indexmap::IndexMap::new();
    for Job { spec, .. } in providers {
        let provided = spec.provides.iter().filter(|link| types.contains(&&link.link_type));
        for property in provided.flat_map(|link| &link.properties).filter_map(|one| spec.properties.get(&one.name)) {
            let value = if property.default.is_null() { value_for(property) } else { property.default.clone() };
            exported.insert(&*property.name, value);
        }
    }
    if exported.is_empty() {
        exported.extend(captured(&LINK_PROPERTY, code).map(|read| (read, format!("{name}-{read}").into())));
    }
    let link = |count: usize, left_out: Option<&str>| {
        let mut properties = Value::Map(Arc::default());
        for (property, value) in exported.iter().filter(|(property, _)| Some(**property) != left_out) {
            // A name within a scalar is one that the code reads from some other link.
            let _ = properties.store(property, value.clone());
        }
        // Their ids and addresses are in other orders than their indexes.
        let instance = |index: usize| {
            Value::from(&json!({
                "name": name, "index": index, "bootstrap": index == 0, "az": format!("z{}", index % 2 + 1),
                "id": format!("id-{}", (index + 1) % 3), "address": format!("192.0.2.{}", 30 - index),
            }))
        };
        Value::map([("instances", Value::list((0..count).map(instance))), ("properties", properties)])
    };
    let lacking = exported.keys().map(|property| link(1, Some(property)));
    [3, 1, 0].map(|count| link(count, None)).into_iter().chain(lacking).collect()
}

/// The usual made-up instance has one name for its group and job, and one address and IP, which would hide a mix-up.
fn instances() -> Vec<Value> {
    let other = json!({
        "index": 2, "bootstrap": false, "az": "z2", "name": "group", "deployment": "other", "id": "id-0",
        "address": "id-0.group.default.other.bosh", "persistent_disk": 1024,
    });
    [other, json!({"bootstrap": false}), json!({"az": null})].iter().map(Value::from).collect()
}

fn nodes(values: impl IntoIterator<Item = Value>) -> Vec<Node> {
    values.into_iter().filter_map(|value| yaml::parse(json(&value).as_bytes(), &Position::default()).ok()).collect()
}

fn distinct(values: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut seen = BTreeSet::new();
    values.filter(|value| seen.insert(json(&route::as_written(value)))).collect()
}
