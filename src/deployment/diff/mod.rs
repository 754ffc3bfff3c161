//! Compares two states of a deployment: what happens to each instance, and why.

mod causes;
mod lines;
mod mask;
mod reasons;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use super::assemble::Deployment;
use super::plan::Instance;
use super::render::{Tally, Unit};
use crate::fault::Faults;
use crate::job::{RenderedFile, Renderer};
use mask::Mask;
pub use reasons::{Kind, Reason};

/// What a deploy does to an instance, from the mildest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Restart,
    Recreate,
    Create,
    Delete,
}

/// Instances of one group that a deploy treats alike, for the same reasons.
#[derive(Serialize)]
pub struct Change {
    pub group: String,
    /// The first is the one whose changed lines the reasons hold.
    pub indexes: Vec<usize>,
    pub action: Action,
    /// An errand's instances exist only while it runs, so a deploy does nothing to them.
    pub errand: bool,
    pub reasons: Vec<Reason>,
}

#[derive(Serialize)]
pub struct Difference {
    pub changes: Vec<Change>,
    /// How many instances are left as they are.
    pub unchanged: usize,
}

/// An instance in one state.
#[derive(Clone, Copy)]
struct Side<'d> {
    deployment: &'d Deployment<'d>,
    group: usize,
    instance: &'d Instance<'d>,
}

impl<'d> Side<'d> {
    /// What makes it the same instance in both states. One that becomes an errand loses its VM, so it is not.
    fn identity(&self) -> (&'d str, bool) {
        (&self.instance.id, self.planned().config.is_errand)
    }

    fn planned(&self) -> &'d super::plan::PlannedGroup<'d> {
        &self.deployment.plan.groups[self.group]
    }

    fn units(&self) -> impl Iterator<Item = Unit<'d>> + use<'d> {
        self.deployment.units_of(self.group, self.instance)
    }
}

/// An instance that both states have.
#[derive(Clone, Copy)]
struct Pair<'d> {
    old: Side<'d>,
    new: Side<'d>,
}

/// A file that differs. One of its contents is absent if only one state has it.
struct ChangedFile<'d> {
    units: (Unit<'d>, Unit<'d>),
    path: String,
    contents: (Option<Vec<u8>>, Option<Vec<u8>>),
}

impl<'d> Pair<'d> {
    /// The jobs that both states have.
    fn units(&self) -> impl Iterator<Item = (Unit<'d>, Unit<'d>)> + use<'d> {
        let old = self.old;
        let earlier = move |new: &Unit| old.units().find(|old| old.bound.usage.name.is(&new.bound.usage.name.text));
        self.new.units().filter_map(move |new| Some((earlier(&new)?, new)))
    }

    fn changed_files(&self, renderer: &Renderer, faults: &mut Vec<(Unit<'d>, Faults)>) -> Vec<ChangedFile<'d>> {
        let mut changed = Vec::new();
        for units @ (old, new) in self.units() {
            let mut render = |unit: Unit<'d>| {
                let (files, found) = unit.render(renderer);
                faults.extend((!found.is_empty()).then_some((unit, found)));
                let entry = |RenderedFile { destination, content, .. }| (destination, content);
                files.into_iter().map(entry).collect::<IndexMap<_, _>>()
            };
            let (mut before, after) = (render(old), render(new));
            let after: Vec<_> =
                after.into_iter().map(|(path, new)| (before.swap_remove(&path), Some(new), path)).collect();
            before.sort_keys();
            let files = after.into_iter().chain(before.into_iter().map(|(path, old)| (Some(old), None, path)));
            let differing = files.filter(|(old, new, _)| old != new);
            changed.extend(differing.map(|(old, new, path)| ChangedFile { units, path, contents: (old, new) }));
        }
        changed
    }

    /// Adds changed lines and their causes to `reasons`. Doing so for one instance of each change is enough.
    fn explain(&self, reasons: &mut Vec<Reason>, renderer: &Renderer, redacts: bool) {
        let files = self.changed_files(renderer, &mut Vec::new());
        let mut causes = Vec::new();
        for files in files.chunk_by(|a, b| std::ptr::eq(a.units.1.bound, b.units.1.bound)) {
            let (old, new) = files[0].units;
            let mask = redacts.then(|| Mask::new([old, new]));
            for file in files {
                let own = Reason::of_file(file);
                if let Some(reason) = reasons.iter_mut().find(|reason| **reason == own) {
                    reason.lines =
                        lines::changed(file.contents.0.as_deref(), file.contents.1.as_deref(), mask.as_ref());
                }
            }
            causes.extend(causes::of(old, new, renderer));
        }
        reasons.extend(causes);
        reasons.sort_by(|a, b| (&a.job, a.kind).cmp(&(&b.job, b.kind)));
    }
}

/// Every instance of a deployment, chosen or not.
fn all_sides<'d>(deployment: &'d Deployment) -> impl Iterator<Item = Side<'d>> {
    let groups = deployment.plan.groups.iter().enumerate();
    groups.flat_map(move |(group, one)| one.instances.iter().map(move |instance| Side { deployment, group, instance }))
}

fn chosen_sides<'d>(deployment: &'d Deployment) -> impl Iterator<Item = Side<'d>> {
    deployment.instances().map(move |(group, instance)| Side { deployment, group, instance })
}

/// What happens to one instance.
struct Verdict<'d> {
    side: Side<'d>,
    /// None if nothing does.
    action: Option<Action>,
    reasons: Vec<Reason>,
    pair: Option<Pair<'d>>,
    faults: Vec<(Unit<'d>, Faults)>,
}

impl<'d> Verdict<'d> {
    fn of(new: Side<'d>, old: Option<Side<'d>>, renderer: &Renderer) -> Self {
        let pair = old.map(|old| Pair { old, new });
        // A job that is new to the instance has nothing to be compared with, but it must render.
        let is_kept =
            |unit: &Unit| pair.iter().flat_map(Pair::units).any(|(_, kept)| std::ptr::eq(kept.bound, unit.bound));
        let added = new.units().filter(|unit| !is_kept(unit)).map(|unit| (unit, unit.render(renderer).1));
        let mut faults: Vec<_> = added.filter(|(_, faults)| !faults.is_empty()).collect();
        let Some(kept) = pair else {
            return Self { side: new, action: Some(Action::Create), reasons: Vec::new(), pair, faults };
        };
        let mut reasons = reasons::other_than_files(kept);
        reasons.extend(kept.changed_files(renderer, &mut faults).iter().map(Reason::of_file));
        Self { side: new, action: reasons.iter().map(|reason| reason.kind.action()).max(), reasons, pair, faults }
    }

    fn of_deleted(side: Side<'d>) -> Self {
        let reasons = reasons::of_deletion(side.planned());
        Self { side, action: Some(Action::Delete), reasons, pair: None, faults: Vec::new() }
    }
}

/// What deploying `new` over `old` does. `new` must have been planned as an update of `old`.
pub fn compare(
    old: &Deployment,
    new: &Deployment,
    renderer: &Renderer,
    redacts: bool,
    faults: &mut Faults,
) -> Difference {
    faults.extend(reasons::blind_spots(old, new));
    let earlier: HashMap<_, _> = all_sides(old).map(|side| (side.identity(), side)).collect();
    let kept: HashSet<_> = all_sides(new).map(|side| side.identity()).collect();
    let judge = |side| Verdict::of(side, earlier.get(&Side::identity(&side)).copied(), renderer);
    let mut verdicts: Vec<_> = Vec::from_iter(chosen_sides(new)).into_par_iter().map(judge).collect();
    verdicts.extend(chosen_sides(old).filter(|side| !kept.contains(&side.identity())).map(Verdict::of_deleted));

    let (mut alike, mut tally, mut unchanged) = (IndexMap::<_, (_, Vec<_>)>::new(), Tally::default(), 0);
    for Verdict { side, action, reasons, pair, faults } in verdicts {
        faults.into_iter().for_each(|(unit, faults)| tally.add(unit, faults));
        let Some(action) = action else {
            unchanged += 1;
            continue;
        };
        let key = (side.planned().name(), side.planned().config.is_errand, action, reasons);
        alike.entry(key).or_insert((pair, Vec::new())).1.push(side.instance.index);
    }
    faults.extend(tally.finish());
    let changes =
        Vec::from_iter(alike).into_par_iter().map(|((group, errand, action, mut reasons), (pair, indexes))| {
            pair.inspect(|pair| pair.explain(&mut reasons, renderer, redacts));
            Change { group: group.to_owned(), indexes, action, errand, reasons }
        });
    Difference { changes: changes.collect(), unchanged }
}
