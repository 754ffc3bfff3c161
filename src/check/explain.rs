//! Each property's final value, and where it came from.

use std::collections::HashSet;

use crate::fault::{Faults, Position};
use crate::job::{Inputs, Job, Origin, Property};
use crate::template::handlebars::Computed;
use crate::yaml::Value;

pub struct Explanation {
    pub name: String,
    pub value: Value,
    pub source: ValueSource,
    /// Where the value, the default or the computation is written.
    pub at: Position,
    /// For a computed value, the properties that it reads.
    pub reads: Vec<String>,
    /// Whether the value is secret, or holds or was made from anything that the user supplied.
    pub is_private: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueSource {
    Supplied,
    /// Supplied, and merged over the default.
    Merged,
    Default,
    Computed,
    Unset,
}

/// A computed default that fails is left null, and its fault recorded.
pub fn explain(job: &Job, inputs: &Inputs, faults: &mut Faults) -> Vec<Explanation> {
    let mut computed_value = Computed::values(&job.computed, inputs.context());
    let properties = job.spec.properties.values().zip(&inputs.properties.origins);
    let explanations = properties.map(|(property, origin)| {
        let name = &property.name;
        let written_at = |key| property.definition.get(key).map_or(&property.at, |node| &node.at);
        let (source, at) = match origin {
            Origin::Supplied(at) => (if property.merges { ValueSource::Merged } else { ValueSource::Supplied }, at),
            Origin::Default => (ValueSource::Default, written_at("default")),
            Origin::Unset if property.computed.is_some() => (ValueSource::Computed, written_at("computed")),
            Origin::Unset => (ValueSource::Unset, &property.at),
        };
        let computed = job.computed.get(name).filter(|_| source != ValueSource::Supplied);
        let value = match computed {
            Some(_) => faults.keep(computed_value(name)),
            None => inputs.properties.values.lookup(name).cloned(),
        };
        Explanation {
            name: name.clone(),
            value: value.unwrap_or_default(),
            source,
            at: at.clone(),
            reads: computed.into_iter().flat_map(|computed| &computed.reads.properties).cloned().collect(),
            is_private: is_private(property, job, inputs),
        }
    });
    explanations.collect()
}

fn is_private(property: &Property, job: &Job, inputs: &Inputs) -> bool {
    let is_supplied = |name: &str| {
        job.spec
            .properties
            .get_index_of(name)
            .is_some_and(|index| matches!(inputs.properties.origins[index], Origin::Supplied(_)))
    };
    let (mut pending, mut seen) = (vec![&*property.name], HashSet::new());
    while let Some(name) = pending.pop() {
        for part in job.spec.overlapping(name).filter(|part| seen.insert(&part.name)) {
            let reads = job.computed.get(&part.name).map(|computed| &computed.reads);
            if part.secret || is_supplied(&part.name) || reads.is_some_and(|reads| !reads.links.is_empty()) {
                return true;
            }
            pending.extend(reads.into_iter().flat_map(|reads| &reads.properties).map(String::as_str));
        }
    }
    false
}
