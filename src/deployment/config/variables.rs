//! What a director makes of the variables that the bosh CLI leaves to it.

use std::collections::HashSet;

use super::fields::{Fields, Name, refused};
use crate::fault::{Fault, Faults, Rule};
use crate::yaml::{Data, Mapping, Node};

/// A link from which a certificate takes a name.
pub struct VariableLink {
    pub variable: Name,
    pub from: Name,
    pub link_type: String,
}

/// Checks a document's `variables`, and gives their links. Interpolation takes entries out of that list, so this comes
/// first. A director never sees those that are `given`.
pub fn read_variables(document: &Node, given: &HashSet<&str>, faults: &mut Faults) -> Vec<VariableLink> {
    const KEYS: &str = "name? type? options? update_mode? update? consumes";
    let mut links = Vec::new();
    let variables = document.list_at("variables").unwrap_or_default();
    for variable in variables.iter().filter(|variable| variable.as_map().is_some()) {
        let Some(mut fields) = Fields::of(variable, "a variable", KEYS, faults) else { continue };
        let Some(name) = variable.get("name").filter(|name| name.text().is_some_and(|text| !given.contains(text)))
        else {
            continue;
        };
        fields.expect_value("name", "made of letters, digits, '_', '-' and inner '/'", is_declarable);
        fields.expect(&["type"]);
        fields.expect_value("update_mode", "a string", |mode| mode.as_str().is_some());
        fields.expect_map("update");
        let name = Name { text: name.key_text().into(), at: name.at.clone() };
        links.extend(read_links(&name, &mut fields));
    }
    links
}

fn is_declarable(name: &Node) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-/".contains(c);
    let is_valid = |text: &str| text.chars().all(is_allowed) && !text.ends_with('/') && !text.contains("//");
    name.as_str().is_some_and(|text| !text.is_empty() && is_valid(text))
}

fn read_links(variable: &Name, fields: &mut Fields) -> Vec<VariableLink> {
    fields.expect_map("consumes");
    let mut links = Vec::new();
    for (key, entry) in fields.node.get("consumes").and_then(Node::as_map).into_iter().flat_map(Mapping::iter) {
        let is_certificate = fields.node.get("type").and_then(Node::text) == Some("certificate");
        if !is_certificate || !matches!(key.key_text(), "alternative_name" | "common_name") {
            let problem = "this is not a certificate's 'alternative_name' or 'common_name'";
            fields.faults.push(refused(problem, &key.at));
        } else if entry.as_map().is_none() {
            fields.faults.push(refused("a variable's link is not a map", &entry.at));
        } else if let Some(mut link) =
            Fields::of(entry, "a variable's link", "from? link_type? properties?", fields.faults)
        {
            link.expect_map("properties");
            let from = link.name("from").unwrap_or_else(|| Name { text: key.key_text().into(), at: key.at.clone() });
            let link_type = link.name("link_type").map_or("address".to_owned(), |name| name.to_string());
            links.push(VariableLink { variable: variable.clone(), from, link_type });
        }
    }
    links
}

/// Warns of text such as `$((i + 1))` under any key `properties`. A director with a config server takes all that is
/// in double brackets for a variable.
pub fn check_double_brackets(node: &Node, is_in_properties: bool, faults: &mut Faults) {
    match &node.data {
        Data::List(items) => items.iter().for_each(|item| check_double_brackets(item, is_in_properties, faults)),
        Data::Map(entries) => {
            for (key, value) in entries.iter() {
                check_double_brackets(value, is_in_properties || key.key_text() == "properties", faults);
            }
        }
        Data::Scalar(scalar) if is_in_properties && scalar.text.lines().any(has_invalid_name) => {
            let fault = Fault::warning(
                "a director with a config server takes '((…))' here for a variable, and refuses its name",
            );
            faults.push(fault.at(&node.at).rule(Rule::InvalidVariable).help("write the text without double brackets"));
        }
        Data::Scalar(_) => {}
    }
}

fn has_invalid_name(mut line: &str) -> bool {
    while let Some((name, rest)) = line.split_once("((").and_then(|(_, opened)| opened.split_once("))")) {
        if name.is_empty() || name.contains(|c: char| !c.is_ascii_alphanumeric() && !"_-.!/".contains(c)) {
            return true;
        }
        line = rest;
    }
    false
}
