//! Chooses the inputs. Each part is varied alone, on a fixed number of bases, so they grow only as the spec does.
//!
//! One base has as little as will render, and one as much as will render together. The first reaches what an option
//! turns off, and the second what lies behind several options.

use std::collections::HashSet;

use rayon::prelude::*;

use super::input::{Input, Part};
use super::ledger::Ledger;
use super::settings::{self, Settings};
use super::versions::{Made, Trial, Versions};
use crate::check::test::suite::Test;
use crate::fault::Result;
use crate::job::Job;

/// How many times missing properties are filled in. Each round can open a branch that needs more.
const COMPLETION_ROUNDS: usize = 4;

/// How many of the tests that set a part are bases for it too.
const MOST_TEST_BASES: usize = 2;

/// How many parts are varied between two updates of the ledger, which bounds the renderings held at once.
const BATCH: usize = 16;

struct Search<'a> {
    versions: &'a Versions<'a>,
    settings: Vec<Settings>,
}

pub(super) fn run<'a>(versions: &'a Versions<'a>, tests: &[&Test], providers: &[Job]) -> Result<Ledger<'a>> {
    let search = Search { versions, settings: settings::for_each_part(versions, tests, providers) };
    let mut ledger = Ledger::new(versions);
    let least = search.completed(versions.try_input(search.with_required_links(Input::default()))?, None)?;
    ledger.add(&least, None);

    let mut seen = HashSet::new();
    let inputs = tests.iter().map(|test| (*test, Input::of_test(test, search.settings.iter().map(|one| &one.part))));
    let inputs: Vec<_> = inputs.filter(|(_, input)| seen.insert(input.written())).collect();
    let try_test = |(test, input)| {
        let as_written = versions.try_input(input)?;
        // A test about one file may leave out what the others need.
        let linked = search.with_required_links(as_written.input.clone());
        let is_linked = linked.0.len() == as_written.input.0.len();
        let whole = search.completed(if is_linked { as_written.clone() } else { versions.try_input(linked)? }, None)?;
        Ok((test, as_written, whole))
    };
    let mut tested = Vec::new();
    for (test, as_written, whole) in inputs.into_par_iter().map(try_test).collect::<Result<Vec<_>>>()? {
        ledger.add(&as_written, Some(test));
        ledger.add(&whole, None);
        tested.push(whole);
    }
    let most = search.fullest(least.clone())?;
    ledger.add(&most, None);

    for batch in search.settings.chunks(BATCH) {
        let mut work = Vec::new();
        for settings in batch {
            let setting_it = tested
                .iter()
                .filter(|trial| trial.input.0.contains_key(&settings.part) && trial.failures() <= least.failures());
            work.extend(
                [&least, &most].into_iter().chain(setting_it.take(MOST_TEST_BASES)).map(|base| (settings, base)),
            );
        }
        let varied: Vec<_> =
            work.par_iter().map(|(settings, base)| search.vary(settings, base)).collect::<Result<_>>()?;
        for ((settings, base), trials) in work.into_iter().zip(varied) {
            trials.iter().for_each(|trial| ledger.add_varied(trial, &settings.part, base));
        }
        ledger.trace();
    }
    Ok(ledger)
}

impl Trial {
    /// How many files the old version does not write. It says which inputs make sense.
    fn failures(&self) -> usize {
        self.files.iter().filter(|made| made[0].fault().is_some()).count()
    }

    fn breakages(&self) -> usize {
        self.files.iter().filter(|made| matches!(made[0], Made::Broke(_))).count()
    }

    fn lines(&self) -> usize {
        let lines =
            |made: &Made| if let Made::Written(text) = made { memchr::memchr_iter(b'\n', text).count() } else { 0 };
        self.files.iter().flat_map(|made| made.iter()).map(lines).sum()
    }
}

impl Search<'_> {
    fn with_required_links(&self, mut input: Input) -> Input {
        let required = self.versions.jobs.iter().flat_map(|job| &job.spec.consumes).filter(|link| !link.optional);
        let required: Vec<_> = required.map(|link| Part::Link(link.name.clone())).collect();
        for Settings { part, by_type } in self.settings.iter().filter(|settings| required.contains(&settings.part)) {
            input.0.entry(part.clone()).or_insert_with(|| by_type[0][0].clone());
        }
        input
    }

    /// The trial with a value for each property that it lacks, other than `left_out`.
    fn completed(&self, mut trial: Trial, left_out: Option<&Part>) -> Result<Trial> {
        for _ in 0..COMPLETION_ROUNDS {
            let is_missing = |Settings { part, .. }: &&Settings| {
                let Part::Property(name) = part else { return false };
                let is_needed =
                    |job: &&Job, missing: &String| job.spec.overlapping(missing).any(|one| one.name == *name);
                Some(part) != left_out
                    && !trial.input.0.contains_key(part)
                    && trial.missing.iter().any(|missing| self.versions.jobs.iter().any(|job| is_needed(job, missing)))
            };
            let missing: Vec<_> = self.settings.iter().filter(is_missing).collect();
            if missing.is_empty() {
                break;
            }
            for Settings { part, by_type } in missing {
                let mut best: Option<Trial> = None;
                for value in by_type.iter().flat_map(|values| values.iter().take(2)) {
                    let next = self.versions.try_input(trial.input.with(part, Some(value)))?;
                    let fits = next.breakages() <= trial.breakages() && next.failures() <= trial.failures();
                    if fits || best.is_none() {
                        best = Some(next);
                    }
                    if fits {
                        break;
                    }
                }
                trial = best.unwrap_or(trial);
            }
        }
        Ok(trial)
    }

    /// Sets each part in turn, and keeps the value if it changes the files and takes no lines away.
    fn fullest(&self, mut full: Trial) -> Result<Trial> {
        // A part may matter only once a later one is set, or only with another, so the last pass keeps idle values.
        for keeps_idle in [false, false, true] {
            for Settings { part, by_type } in &self.settings {
                if full.input.0.contains_key(part) {
                    continue;
                }
                let mut idle = None;
                for value in by_type.iter().flat_map(|values| values.iter().take(2)) {
                    let next = self.completed(self.versions.try_input(full.input.with(part, Some(value)))?, None)?;
                    if next.files == full.files {
                        // `false` would only shut a way that a later part may open.
                        idle = idle.or((value.as_bool() != Some(false)).then_some(next));
                    } else if next.failures() <= full.failures() && next.lines() >= full.lines() {
                        (full, idle) = (next, None);
                        break;
                    }
                }
                if keeps_idle && let Some(idle) = idle {
                    full = idle;
                }
            }
        }
        Ok(full)
    }

    /// The base without the part, and with each of its values.
    fn vary(&self, Settings { part, by_type }: &Settings, base: &Trial) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        let mut try_value = |value| {
            if base.input.0.get(part) == value {
                return Ok(true);
            }
            let trial = self.versions.try_input(base.input.with(part, value))?;
            let whole = self.completed(trial.clone(), Some(part))?;
            let fits = whole.breakages() <= base.breakages();
            trials.extend([trial, whole]);
            Result::Ok(fits)
        };
        try_value(None)?;
        for values in by_type {
            let Some((likeliest, others)) = values.split_first() else { continue };
            if try_value(Some(likeliest))? || by_type.len() == 1 {
                others.iter().try_for_each(|value| try_value(Some(value)).map(drop))?;
                break;
            }
        }
        Ok(trials)
    }
}
