//! What a director makes of the variables that the bosh CLI leaves to it.

use super::fields::Fields;
use crate::fault::{Fault, Faults, Rule};
use crate::yaml::{Data, Node};

/// Checks the keys of a document's `variables`. Interpolation takes entries out of that list, so this comes first.
pub fn check_variables(document: &Node, faults: &mut Faults) {
    let variables = document.list_at("variables").unwrap_or_default();
    for variable in variables.iter().filter(|variable| variable.as_map().is_some()) {
        Fields::of(variable, "a variable", "name type options update_mode update consumes", faults);
    }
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
