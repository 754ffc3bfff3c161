//! Writes the `job.MF` of a compiled job: its spec, without our additions and with what they generate.

use super::spec::Spec;
use crate::template::handlebars::{self, json_string};
use crate::yaml::{Data, Mapping, Node, psych};

/// The keys of a property that mean something only to the compiler.
const COMPILED_AWAY: [&str; 3] = ["schema", "computed", "merge"];

/// Writes a string so that it stays one.
type Quote = fn(&str) -> String;

/// `launchers` pairs each generated template with its destination.
pub(super) fn write(spec: &Spec, packages: &[String], launchers: &[(String, String)]) -> String {
    written(&entries(spec, packages, launchers, &COMPILED_AWAY), json_string)
}

/// A `job.MF` as the spec of an ejected job, for people to read. There the schema alone says what is required.
pub(super) fn write_as_spec(manifest: &Spec) -> String {
    let packages: Vec<_> = manifest.packages.iter().map(|package| package.name.clone()).collect();
    written(&entries(manifest, &packages, &[], &["required"]), |text| handlebars::yaml(&text.into()))
}

fn entries(spec: &Spec, packages: &[String], launchers: &[(String, String)], left_out: &[&str]) -> Mapping {
    let at = &spec.document.at;
    let text = |text: &str| Node::string(text, at);
    let mut manifest = spec.document.as_map().cloned().unwrap_or_default();
    manifest.remove("hooks");

    let listed = spec.templates.iter().map(|entry| (&entry.source, &entry.destination));
    let templates = listed.chain(launchers.iter().map(|(source, destination)| (source, destination)));
    manifest.insert(text("templates"), Node::map(templates.map(|(from, to)| (text(from), text(to))).collect(), at));
    manifest.insert(text("packages"), Node::list(packages.iter().map(|name| text(name)).collect(), at));
    if let Some(Node { data: Data::Map(properties), .. }) = manifest.get_mut("properties") {
        for definition in properties.values_mut() {
            if let Data::Map(keys) = &mut definition.data {
                left_out.iter().for_each(|key| drop(keys.remove(key)));
            }
        }
    }
    manifest
}

fn written(manifest: &Mapping, quote: Quote) -> String {
    let mut out = String::from("---");
    write_entries(manifest, 0, quote, &mut out);
    out + "\n"
}

fn write_entries(entries: &Mapping, depth: usize, quote: Quote, out: &mut String) {
    for (key, value) in entries.iter() {
        start_line(depth, out);
        write_node(key, depth, quote, out);
        out.push(':');
        write_child(value, depth, quote, out);
    }
}

fn start_line(depth: usize, out: &mut String) {
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
}

fn write_child(node: &Node, depth: usize, quote: Quote, out: &mut String) {
    let is_block =
        node.as_list().is_some_and(|items| !items.is_empty()) || node.as_map().is_some_and(|map| !map.is_empty());
    out.extend((!is_block).then_some(' '));
    write_node(node, depth + 1, quote, out);
}

/// The director must type each scalar as it would have typed the spec's, so only strings may gain quotes.
fn write_node(node: &Node, depth: usize, quote: Quote, out: &mut String) {
    match &node.data {
        Data::List(items) if items.is_empty() => out.push_str("[]"),
        Data::Map(entries) if entries.is_empty() => out.push_str("{}"),
        Data::Map(entries) => write_entries(entries, depth, quote, out),
        Data::List(items) => {
            for item in items {
                start_line(depth, out);
                out.push('-');
                write_child(item, depth, quote, out);
            }
        }
        Data::Scalar(scalar) => match psych::resolve(&scalar.text) {
            psych::Typed::Null if scalar.plain => out.push_str("null"),
            typed if scalar.plain && typed != psych::Typed::Text => out.push_str(&scalar.text),
            _ => out.push_str(&quote(&scalar.text)),
        },
    }
}
