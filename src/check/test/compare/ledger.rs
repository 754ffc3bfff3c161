//! What the trials have shown of each file: where the versions differ, and what no input has reached.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use indexmap::IndexMap;
use similar::{ChangeTag, TextDiff};

use super::JobComparison;
use super::coverage::Coverage;
use super::input::{Input, Part};
use super::versions::{Made, Trial, Versions};
use crate::check::test::assertion::beginning;
use crate::check::test::suite::Test;
use crate::fault::{Fault, Faults};

/// How many unlike differences are shown for one file.
const MOST_DIFFERENCES: usize = 3;

pub(super) struct Ledger<'a> {
    versions: &'a Versions<'a>,
    hasher: RandomState,
    inputs: HashSet<u64>,
    files: Vec<FileLedger>,
}

#[derive(Default)]
struct FileLedger {
    /// How many inputs the versions differ on.
    differing: usize,
    /// The first few of those, by a digest of how they differ.
    examples: IndexMap<u64, Example>,
    /// The inputs on which they agree, until those are traced.
    untraced: Vec<Input>,
    coverage: [Coverage; 2],
    is_ever_written: bool,
    first_failure: Option<Fault>,
    /// The parts that either version names.
    read: HashSet<Part>,
    /// The parts whose value has changed the result.
    effective: HashSet<Part>,
}

struct Example {
    input: Input,
    made: Arc<[Made; 2]>,
    /// The name of the test that it is from.
    test: Option<String>,
}

/// How the versions differ, in words that are the same for one mistake under other inputs, or none if they agree.
fn disagreement(made: &[Made; 2], is_generated: bool) -> Option<String> {
    match made {
        // The old version breaks on a value that makes no sense, so nobody has deployed one.
        [Made::Broke(_), _] if is_generated => None,
        [old, new] if old == new || (old.fault().is_some() && new.fault().is_some()) => None,
        [Made::Written(old), Made::Written(new)] => {
            let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
            let diff = TextDiff::from_lines(&*old, &*new);
            let first = diff.iter_all_changes().find(|change| change.tag() != ChangeTag::Equal);
            Some(first.and_then(|change| change.value().split_whitespace().next()).unwrap_or_default().to_owned())
        }
        _ => Some(format!("{:?}", made.each_ref().map(|one| one.fault().map(|fault| (&fault.position, &fault.kind))))),
    }
}

/// Whether the templates themselves decided this result.
fn is_meaningful(made: &[Made; 2]) -> bool {
    made.iter().all(|one| matches!(one, Made::Written(_) | Made::Stopped(_)))
}

impl<'a> Ledger<'a> {
    pub fn new(versions: &'a Versions<'a>) -> Self {
        let files = versions
            .destinations
            .iter()
            .map(|destination| FileLedger { read: versions.parts_read(destination), ..FileLedger::default() })
            .collect();
        Self { versions, hasher: RandomState::new(), inputs: HashSet::new(), files }
    }

    /// `test` is the one whose input this is, unless the input was generated.
    pub fn add(&mut self, trial: &Trial, test: Option<&Test>) {
        self.record(trial, test, &vec![true; self.files.len()]);
    }

    /// `may_be_new` says for each file whether the input could take a branch that others have not.
    fn record(&mut self, trial: &Trial, test: Option<&Test>, may_be_new: &[bool]) {
        if !self.inputs.insert(self.hasher.hash_one(trial.input.written())) {
            return;
        }
        for ((file, made), may_be_new) in self.files.iter_mut().zip(&trial.files).zip(may_be_new) {
            if let Some(how) = disagreement(made, test.is_none()) {
                file.differing += 1;
                if file.examples.len() < MOST_DIFFERENCES {
                    let test = test.map(|test| test.name.clone());
                    let example = || Example { input: trial.input.clone(), made: made.clone(), test };
                    file.examples.entry(self.hasher.hash_one(how)).or_insert_with(example);
                }
                continue;
            }
            if *may_be_new && is_meaningful(made) {
                file.untraced.push(trial.input.clone());
            }
            match made[0].fault() {
                None => file.is_ever_written = true,
                Some(fault) => drop(file.first_failure.get_or_insert_with(|| fault.clone())),
            }
        }
    }

    /// Adds a trial that is `base` with another value for `part`.
    pub fn add_varied(&mut self, trial: &Trial, part: &Part, base: &Trial) {
        let results = self.files.iter().zip(&trial.files).zip(&base.files);
        let may_be_new: Vec<_> =
            results.map(|((file, made), before)| made != before || file.read.contains(part)).collect();
        self.record(trial, None, &may_be_new);
        for ((file, made), before) in self.files.iter_mut().zip(&trial.files).zip(&base.files) {
            let is_written = |made: &[Made; 2]| made[0].fault().is_none();
            if made != before
                && is_meaningful(made)
                && is_meaningful(before)
                && (is_written(made) || is_written(before))
            {
                file.effective.insert(part.clone());
            }
        }
    }

    /// Notes the branches that the latest inputs took, in each file that may yet be the same.
    pub fn trace(&mut self) {
        for (destination, file) in self.versions.destinations.iter().zip(&mut self.files) {
            let inputs = std::mem::take(&mut file.untraced);
            if file.differing == 0 && self.versions.changed.contains(destination) {
                for (job, coverage) in self.versions.jobs.iter().zip(&mut file.coverage) {
                    coverage.add(&inputs, |input| self.versions.branches(job, input, destination));
                }
            }
        }
    }

    pub fn report(self, comparison: &mut JobComparison) {
        (comparison.inputs, comparison.files) = (self.inputs.len(), self.versions.destinations.clone());
        // A refusal of the whole job is the same for every file.
        let mut refusals = HashSet::new();
        for (place, (destination, file)) in self.versions.destinations.iter().zip(&self.files).enumerate() {
            let mut shown = HashSet::new();
            for example in file.examples.values() {
                let Example { input, made, test } = self.simplified(example, place);
                let refusal = made.iter().find(|one| matches!(one, Made::Refused(_)));
                if refusal.is_some_and(|refusal| !refusals.insert(refusal.clone())) || !shown.insert(input.written()) {
                    continue;
                }
                let mut fault = difference(destination, &made).note(match input.written() {
                    written if written.is_empty() => "with the spec's defaults".to_owned(),
                    written => format!("with:\n{written}"),
                });
                fault.notes.extend(test.map(|name| format!("that is from the test '{name}'")));
                if shown.len() == 1 {
                    fault = fault.note(format!(
                        "{} of {} inputs show a difference in this file",
                        file.differing,
                        self.inputs.len()
                    ));
                }
                let template = self.versions.templates(destination).last();
                comparison.differences.push(match template {
                    Some((_, template)) => fault.at(&template.source.file),
                    None => fault,
                });
            }
            if file.differing == 0 && self.versions.changed.contains(destination) {
                comparison.gaps.extend(self.gaps(destination, file));
            }
        }
        // Several files may include one partial.
        comparison.gaps = std::mem::take(&mut comparison.gaps).distinct();
    }

    /// The example without each part that it can lose and still show the same difference.
    fn simplified(&self, example: &Example, place: usize) -> Example {
        let how = |made: &[Made; 2]| disagreement(made, example.test.is_none());
        let (mut input, mut made) = (example.input.clone(), example.made.clone());
        // One part may be needed only while a later one is there.
        for part in example.input.0.keys().chain(example.input.0.keys()) {
            if input.0.contains_key(part)
                && let Ok(mut trial) = self.versions.try_input(input.with(part, None))
                && how(&trial.files[place]) == how(&example.made)
            {
                (input, made) = (trial.input, trial.files.swap_remove(place));
            }
        }
        Example { input, made, test: example.test.clone() }
    }

    fn gaps(&self, destination: &str, file: &FileLedger) -> Faults {
        let help = "add a test whose inputs get there";
        if !file.is_ever_written {
            let mut fault = Fault::warning(format!("no input rendered {destination} in both versions")).help(help);
            fault.notes.extend(file.first_failure.iter().map(|failure| format!("the first error: {failure}")));
            return fault.into();
        }
        let mut idle = BTreeSet::new();
        for (job, template) in self.versions.templates(destination).filter(|(_, one)| one.destination == destination) {
            for name in self.versions.properties_to_prove(job, template) {
                let mut parts = job.spec.overlapping(&name).map(|property| Part::Property(property.name.clone()));
                if job.spec.declares(&name) && !parts.any(|part| file.effective.contains(&part)) {
                    idle.insert(Part::Property(name.clone()));
                }
            }
            idle.extend(
                template.links_read().into_iter().map(Part::Link).filter(|link| !file.effective.contains(link)),
            );
        }
        let mut gaps = Faults::new();
        if !idle.is_empty() {
            let names: Vec<_> = idle.iter().map(Part::name).collect();
            gaps.push(
                Fault::warning(format!("no value of these changed {destination}: {}", names.join(", "))).help(help),
            );
        }
        gaps.extend(file.coverage.iter().flat_map(|coverage| coverage.gaps(destination, help)));
        gaps
    }
}

fn difference(destination: &str, made: &[Made; 2]) -> Fault {
    match made {
        [Made::Written(old), Made::Written(new)] => {
            let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
            let diff =
                TextDiff::from_lines(&*old, &*new).unified_diff().context_radius(1).header("old", "new").to_string();
            Fault::new(format!("{destination} differs")).note(beginning(&diff))
        }
        [Made::Absent, _] => Fault::new(format!("only the new version has {destination}")),
        [_, Made::Absent] => Fault::new(format!("only the old version has {destination}")),
        [old, new] => {
            let (renders, fails) = if old.fault().is_some() { ("new", "old") } else { ("old", "new") };
            let fault = Fault::new(format!("only the {renders} version renders {destination}"));
            old.fault()
                .or(new.fault())
                .into_iter()
                .fold(fault, |fault, cause| fault.note(format!("the {fails} one stops: {cause}")))
        }
    }
}
