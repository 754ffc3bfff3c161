//! `((placeholders))` in a test file: the values that it has generated, and the columns of a table of cases.

use std::collections::HashSet;

use fancy_regex::{NoExpand, Regex, escape};

use crate::fault::{Fault, Faults, Result};
use crate::interpolate::Variables;
use crate::template::handlebars::json;
use crate::yaml::{self, Data, Node, route};

/// Shorter generated text, such as a password of four letters, may be in a file by chance.
const SHORTEST_RECOGNISED: usize = 8;

/// Real values for the file's `variables`, which are declared as in a manifest.
pub(super) fn generate(document: &Node) -> Result<Variables> {
    let mut declarations = document.list_at("variables")?.to_vec();
    for declaration in &mut declarations {
        declaration.unknown_keys("a variable", &["name", "type", "options"]).strict().or(())?;
        if declaration.text_at("type", "a variable")? == "certificate" {
            // bosh's usual 3072 bits take several times as long to make.
            let mut quicker = yaml::parse(b"options: {key_length: 2048}", &declaration.at)?;
            quicker.deep_merge(std::mem::take(declaration));
            *declaration = quicker;
        }
    }
    Variables::throwaway(&declarations)
}

/// `text` with each generated value, which is new in every run, turned back into its placeholder.
pub(super) fn with_placeholders(text: &str, generated: &Variables) -> String {
    let mut text = text.to_owned();
    for (name, value) in generated.iter() {
        let references = match value.as_map() {
            Some(parts) => parts.iter().map(|(key, part)| (format!("(({name}.{}))", key.key_text()), part)).collect(),
            None => vec![(format!("(({name}))"), value)],
        };
        // A certificate comes before a `ca` that is the same text.
        for (placeholder, part) in references.into_iter().rev() {
            let Some(written) = part.text().filter(|written| written.len() >= SHORTEST_RECOGNISED) else { continue };
            // Its lines may have been indented, or joined as in JSON.
            let lines: Vec<_> = written.lines().map(escape).collect();
            if let Ok(pattern) = Regex::new(&lines.join(r"(?:\s|\\n)+")) {
                text = pattern.replace_all(&text, NoExpand(&placeholder)).into_owned();
            }
        }
    }
    text
}

/// One row of a test's `cases`.
pub(super) struct Case {
    /// The file's, and the row's columns.
    pub variables: Variables,
    /// The columns as text, for the test's name.
    pub labels: Variables,
}

impl Case {
    /// `users` are the parts of the test, each column being for at least one of them.
    pub fn read(row: &Node, generated: &Variables, users: &[&Node]) -> Result<Self> {
        let mut used = HashSet::new();
        for user in users {
            user.each_text(&mut |text| {
                used.extend(yaml::placeholders(text).filter_map(|found| found.reference.split('.').next()));
            });
        }
        let (mut case, mut faults) =
            (Self { variables: generated.clone(), labels: Variables::default() }, Faults::new());
        for (key, value) in row.want_map("a case")?.iter() {
            let name = key.key_text();
            if !used.contains(name) {
                let fault = Fault::new(format!("the test does not use (({name}))")).at(&key.at);
                faults.push(fault.suggesting(name, std::collections::BTreeSet::from_iter(&used)));
            }
            let label = value.text().map_or_else(|| json(&route::as_written(value)), str::to_owned);
            case.labels.set(name, Node::string(label, &value.at))?;
            let mut value = value.clone();
            generated.fill(&mut value, &mut faults);
            case.variables.set(name, value)?;
        }
        faults.or(case)
    }
}

/// Where placeholders are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    /// A director fills in each one, so no template ever sees it as text.
    Inputs,
    /// Here `$((name))` is a script's arithmetic.
    Expectations,
}

pub(super) fn refuse_placeholders(node: &Node, within: Within, faults: &mut Faults) {
    match &node.data {
        Data::List(items) => items.iter().for_each(|item| refuse_placeholders(item, within, faults)),
        Data::Map(entries) => {
            for (key, value) in entries.iter() {
                refuse_placeholders(key, within, faults);
                refuse_placeholders(value, within, faults);
            }
        }
        Data::Scalar(scalar) => {
            let whole = 0..scalar.text.len();
            for variable in yaml::placeholders(&scalar.text).filter(|found| !found.spaced || found.span == whole) {
                if within == Within::Expectations && scalar.text[..variable.span.start].ends_with('$') {
                    continue;
                }
                let fault = Fault::new(format!("the variable '{}' has no value in a test", variable.reference));
                let help = "write a value in its place or under 'props', or name it under 'variables' or in each case";
                faults.push(fault.at(&node.at).help(help));
            }
        }
    }
}
