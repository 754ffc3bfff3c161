//! The properties that no test sets.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::job::{Spec, ancestors};

pub struct Untested {
    pub names: Vec<String>,
    /// The same, with `tls.* (3)` for a parent of which no test sets any part.
    pub folded: Vec<String>,
    /// How many properties the job has.
    pub declared: usize,
}

impl Untested {
    /// `is_set` takes a property's place in the spec.
    pub(super) fn of(spec: &Spec, is_set: impl Fn(usize) -> bool) -> Self {
        let (mut names, mut tested_parents) = (Vec::new(), HashSet::new());
        for (place, name) in spec.properties.keys().enumerate() {
            if is_set(place) {
                tested_parents.extend(ancestors(name));
            } else {
                names.push(name.clone());
            }
        }
        let mut groups: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for name in &names {
            let outermost = ancestors(name).find(|parent| !tested_parents.contains(parent));
            groups.entry(outermost.unwrap_or(name)).or_default().push(name);
        }
        let fold = |(parent, members): (&str, Vec<&str>)| match members[..] {
            [only] => only.to_owned(),
            _ => format!("{parent}.* ({})", members.len()),
        };
        Self { folded: groups.into_iter().map(fold).collect(), names, declared: spec.properties.len() }
    }
}
