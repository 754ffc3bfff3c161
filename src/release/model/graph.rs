//! Cycles among packages' dependencies.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use crate::fault::Fault;

/// One cycle from each knot of packages that need each other. A name that `needs` lacks is a dead end.
pub fn cycles<'a>(needs: &BTreeMap<&'a str, Vec<&'a str>>) -> Vec<Vec<&'a str>> {
    let mut cycles = Vec::new();
    let mut seen = HashSet::new();
    for (root, first) in needs {
        // Each package on the way down, with the dependencies still to follow. A loop, so that depth is no limit.
        let mut path = IndexMap::new();
        if seen.insert(*root) {
            path.insert(*root, first.iter());
        }
        while let Some((_, remaining)) = path.last_mut() {
            let Some(next) = remaining.next() else {
                path.pop();
                continue;
            };
            if let Some(start) = path.get_index_of(next) {
                cycles.push(path.drain(start..).map(|(name, _)| name).collect());
            } else if let Some(further) = needs.get(next)
                && seen.insert(*next)
            {
                path.insert(*next, further.iter());
            }
        }
    }
    cycles
}

pub fn cycle_fault(cycle: &[&str]) -> Fault {
    Fault::new(format!("packages depend on each other in a cycle: {} -> {}", cycle.join(" -> "), cycle[0]))
        .help("a director cannot compile these; remove one of the dependencies")
}
