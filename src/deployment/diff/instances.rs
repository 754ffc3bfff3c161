//! Judges each instance, and gathers those that fare alike.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::change::{Action, Change, Difference, Reason, changed_keys};
use super::doubt::{self, Doubts};
use super::excerpt::Excerpts;
use super::jobs::{JobComparer, JobDifferences};
use super::mask::InstanceWords;
use super::pair::{Pair, Side, UnitFaults};
use super::secrets::Secrecy;
use super::{causes, machine};
use crate::deployment::assemble::Deployment;
use crate::deployment::tally::Tally;
use crate::fault::Faults;
use crate::job::Renderer;

/// What happens to one instance.
struct Verdict<'d> {
    side: Side<'d>,
    /// The same instance in the old state, if `side` is in the new.
    earlier: Option<Side<'d>>,
    /// None if nothing does.
    action: Option<Action>,
    reasons: Vec<Reason>,
    faults: UnitFaults<'d>,
}

/// What deploying `new` over `old` does. `new` must have been planned as an update of `old`. `for_all` are reasons for
/// every instance that both have.
pub(super) fn compare(
    old: &Deployment,
    new: &Deployment,
    for_all: &[Reason],
    renderer: &Renderer,
    secrecy: Secrecy,
    faults: &mut Faults,
) -> Difference {
    let in_a_row = old.prepare_ruby(renderer).max(new.prepare_ruby(renderer));
    let (mut alike, mut tally, mut unchanged) = (IndexMap::<_, (_, Vec<_>)>::new(), Tally::default(), 0);
    for Verdict { side, earlier, action, reasons, faults } in verdicts(old, new, for_all, renderer, in_a_row) {
        faults.into_iter().for_each(|(unit, faults)| tally.add(unit, faults));
        let Some(action) = action else {
            unchanged += 1;
            continue;
        };
        let key = (side.planned().name(), machine::timing(earlier, side), action, reasons);
        let sample = earlier.map(|old| Pair { old, new: side });
        alike.entry(key).or_insert((sample, Vec::new())).1.push(side.instance.index);
    }
    faults.extend(tally.finish());
    let changes = Vec::from_iter(alike).into_par_iter().with_min_len(in_a_row).map(
        |((group, timing, action, reasons), (sample, indexes))| {
            let reasons = match sample {
                Some(pair) => explained(reasons, pair, renderer, secrecy),
                None => reasons,
            };
            let own_names = sample.map(Pair::own_names).unwrap_or_default();
            Change { group: group.to_owned(), indexes, action, timing, reasons, own_names }
        },
    );
    Difference { changes: changes.collect(), unchanged }
}

/// One for each chosen instance of either state.
fn verdicts<'d>(
    old: &'d Deployment,
    new: &'d Deployment,
    for_all: &[Reason],
    renderer: &Renderer,
    in_a_row: usize,
) -> Vec<Verdict<'d>> {
    let by_identity: HashMap<_, _> = Side::all_of(old).map(|side| (side.identity(), side)).collect();
    let mut chosen = Vec::new();
    let (comparer, mut by_groups) = (JobComparer::new(old, new), HashMap::new());
    for side in Side::all_of(new).filter(Side::is_chosen) {
        let earlier = by_identity.get(&side.identity()).copied();
        if !side.has_chosen_job() && !earlier.is_some_and(|earlier| earlier.has_chosen_job()) {
            continue;
        }
        if let Some(old) = earlier {
            let pair = Pair { old, new: side };
            by_groups.entry((old.group, side.group)).or_insert_with(|| (comparer.compare(pair), Doubts::of(pair)));
        }
        chosen.push((side, earlier));
    }
    let judge = |(side, earlier): (Side<'d>, Option<Side<'d>>)| {
        // A job that is new to the instance has nothing to be compared with, but it must render.
        let mut faults = Vec::new();
        for unit in side.units().filter(|unit| earlier.and_then(|old| old.counterpart(*unit)).is_none()) {
            let found = doubt::sift_alone(unit, unit.render(renderer).1);
            if !found.is_empty() {
                faults.push((unit, found));
            }
        }
        let Some(old) = earlier else {
            return Verdict { side, earlier, action: Some(Action::Create), reasons: Vec::new(), faults };
        };
        let mut reasons = reasons(Pair { old, new: side }, &by_groups[&(old.group, side.group)], renderer, &mut faults);
        reasons.extend_from_slice(for_all);
        Verdict { side, earlier, action: Action::for_reasons(&reasons), reasons, faults }
    };
    let mut verdicts: Vec<_> = chosen.into_par_iter().with_min_len(in_a_row).map(judge).collect();

    let kept: HashSet<_> = Side::all_of(new).map(|side| side.identity()).collect();
    for side in Side::all_of(old).filter(|side| side.is_chosen() && side.has_chosen_job()) {
        if !kept.contains(&side.identity()) {
            let reasons = machine::of_deletion(&side.planned().machine);
            verdicts.push(Verdict { side, earlier: None, action: Some(Action::Delete), reasons, faults: Vec::new() });
        }
    }
    verdicts
}

fn reasons<'d>(
    pair: Pair<'d>,
    (of_jobs, doubts): &(JobDifferences, Doubts),
    renderer: &Renderer,
    faults: &mut UnitFaults<'d>,
) -> Vec<Reason> {
    let mut reasons = machine::reasons(pair);
    reasons.extend(of_jobs.reasons.iter().cloned());
    if !of_jobs.if_spec_differs.is_empty() && pair.old.spec() != pair.new.spec() {
        reasons.extend_from_slice(&of_jobs.if_spec_differs);
    }
    let rendered = pair.render(renderer, doubts);
    for job in &rendered.changed {
        reasons.extend(job.files.iter().map(|file| file.reason(job)));
    }
    reasons.extend(rendered.unseen);
    faults.extend(rendered.faults);
    reasons
}

/// Adds changed lines and their causes to `reasons`. Doing so for one instance of each change is enough.
fn explained(mut reasons: Vec<Reason>, pair: Pair, renderer: &Renderer, secrecy: Secrecy) -> Vec<Reason> {
    let (old_spec, new_spec) = (pair.old.spec(), pair.new.spec());
    let (spec_fields, instance_words) = (changed_keys(&old_spec, &new_spec), InstanceWords::of(pair));
    let mut lines_of = HashMap::new();
    for job in pair.render(renderer, &Doubts::of(pair)).changed {
        let mut excerpts = Excerpts::new(&job, &instance_words, secrecy, renderer);
        for file in &job.files {
            lines_of.insert(file.reason(&job), excerpts.of(file));
        }
        reasons.extend(causes::of(&job, &spec_fields, renderer));
    }
    for reason in &mut reasons {
        reason.lines = lines_of.remove(reason).unwrap_or_default();
    }
    reasons.sort_by(|a, b| (&a.job, a.aspect).cmp(&(&b.job, b.aspect)));
    reasons
}
