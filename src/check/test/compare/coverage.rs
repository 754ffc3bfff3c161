//! The branches of one version of a template that inputs have taken so far.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::input::Input;
use crate::fault::{Fault, Faults, Position, Result};
use crate::template::Branch;

/// How many inputs are traced before looking whether any branch is left.
const TRACED_AT_ONCE: usize = 16;

#[derive(Default)]
pub(super) struct Coverage {
    /// None until an input has been traced.
    branches: Option<Vec<Branch>>,
    first_failure: Option<Fault>,
}

impl Coverage {
    pub fn add(&mut self, inputs: &[Input], trace: impl Fn(&Input) -> Result<Vec<Branch>> + Sync) {
        for inputs in inputs.chunks(TRACED_AT_ONCE) {
            if self.branches.as_ref().is_some_and(|known| known.iter().all(|branch| branch.is_taken)) {
                return;
            }
            for traced in inputs.par_iter().map(&trace).collect::<Vec<_>>() {
                match (traced, &mut self.branches) {
                    (Ok(now), Some(known)) => {
                        known.iter_mut().zip(now).for_each(|(known, now)| known.is_taken |= now.is_taken)
                    }
                    (Ok(now), None) => self.branches = Some(now),
                    (Err(faults), _) => self.first_failure = self.first_failure.take().or(faults.into_iter().next()),
                }
            }
        }
    }

    /// A warning for each source file with branches that no input took.
    pub fn gaps(&self, destination: &str, help: &str) -> Faults {
        let Some(branches) = &self.branches else {
            let mut unknown =
                Fault::warning(format!("it is not known whether the inputs reached all of {destination}"));
            unknown.notes.extend(self.first_failure.iter().map(|cause| cause.message.clone()));
            return unknown.into();
        };
        let mut by_source: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
        for Branch { at, .. } in branches.iter().filter(|branch| !branch.is_taken) {
            by_source.entry(&at.file).or_default().insert(at.line);
        }
        let gap = |(source, lines): (&str, BTreeSet<u32>)| {
            let noun = if lines.len() == 1 { "line" } else { "lines" };
            let at = Position::file(source).moved(lines.first().map_or(0, |first| *first as usize), 0);
            Fault::warning(format!("no input took a branch at {noun} {}", ranges(&lines))).at(&at).help(help)
        };
        by_source.into_iter().map(gap).collect()
    }
}

/// `3, 7-9`.
fn ranges(lines: &BTreeSet<u32>) -> String {
    let lines = Vec::from_iter(lines);
    let range = |run: &[&u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|line, next| **line + 1 == **next).map(range).collect::<Vec<_>>().join(", ")
}
