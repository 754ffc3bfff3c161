//! Jobs that read a variable whose value, and even whose type, only the config server knows.
//!
//! Such a job renders the same if all that it is given is the same. Otherwise a template may take another path with the
//! real value than with the stand-in, so equal files prove nothing, and neither does a failure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::change::{Aspect, Reason};
use super::pair::Pair;
use super::supplied::{PropertyName, by_name};
use crate::deployment::unit::Unit;
use crate::fault::{Fault, Faults, Kind};
use crate::interpolate::unknown::untyped_in;
use crate::yaml::{Data, Node};

/// By name, the jobs of a pair of groups that read such a variable in either state.
pub(super) struct Doubts<'d>(HashMap<&'d str, Doubt>);

#[derive(Clone, Copy)]
pub(super) struct Doubt {
    /// Of all that the job is given, apart from the instance's `spec`.
    pub inputs: Likeness,
    reads_the_same_variables: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Same,
    /// They differ only where one has a stand-in, whose real value may be what the other has.
    Unknown,
    Different,
}

impl<'d> Doubts<'d> {
    pub fn of(pair: Pair<'d>) -> Self {
        let doubt =
            |new: Unit<'d>| Some((&*new.bound.usage.name.text, Doubt::between(pair.old.counterpart(new)?, new)?));
        Self(pair.new.units().filter_map(doubt).collect())
    }

    /// The doubt about this job on the instance, whose `spec` counts too.
    pub fn about(&self, pair: Pair, unit: Unit) -> Option<Doubt> {
        let doubt = *self.0.get(&*unit.bound.usage.name.text)?;
        Some(if pair.old.spec() == pair.new.spec() { doubt } else { Doubt { inputs: Likeness::Different, ..doubt } })
    }
}

impl Doubt {
    fn between(old: Unit, new: Unit) -> Option<Self> {
        let (before, after) = (inputs(old), inputs(new));
        let (read_before, read_after) = (stand_ins(before.values().copied()), stand_ins(after.values().copied()));
        if read_before.is_empty() && read_after.is_empty() {
            return None;
        }
        let inputs = if before.keys().eq(after.keys()) && is_alike_otherwise(old, new) {
            weakest(before.values().zip(after.values()).map(|(old, new)| likeness(old, new)))
        } else {
            Likeness::Different
        };
        Some(Self { inputs, reads_the_same_variables: read_before == read_after })
    }

    /// What to say of a job in which no changed file was seen.
    pub fn reason(self, unit: Unit) -> Option<Reason> {
        let change = "gets other inputs, and reads a variable that has no value";
        (self.inputs != Likeness::Same).then(|| Reason::unseen(Aspect::Job, &unit.bound.usage.name.text, change))
    }

    /// The faults of one state's render, less those that the stand-in may be to blame for. What worked with the same
    /// stand-ins, and now lacks a property or a link, is broken whatever they stand for.
    pub fn sift(self, unit: Unit, faults: Faults, worked_before: bool) -> Faults {
        let is_proven = |fault: &Fault| worked_before && self.reads_the_same_variables && fault.kind != Kind::Other;
        let sift = |fault: Fault| match self.inputs {
            _ if !may_be_from_stand_in(unit, &fault) || is_proven(&fault) => Some(fault),
            Likeness::Same => None,
            _ => Some(excused(fault)),
        };
        faults.into_iter().filter_map(sift).collect()
    }
}

/// As [`Doubt::sift`], for a job that only the new state has.
pub(super) fn sift_alone(unit: Unit, faults: Faults) -> Faults {
    if !faults.has_errors() || stand_ins(inputs(unit).into_values()).is_empty() {
        return faults;
    }
    faults.map(|fault| if may_be_from_stand_in(unit, &fault) { excused(fault) } else { fault })
}

fn may_be_from_stand_in(unit: Unit, fault: &Fault) -> bool {
    let is_of_template = matches!(fault.kind, Kind::Other | Kind::MissingProperty(_) | Kind::MissingLink(_));
    let is_of_job = unit.job().faults.contains(fault) || unit.job().spec.refusals.contains(fault);
    fault.is_error() && is_of_template && !is_of_job
}

fn excused(fault: Fault) -> Fault {
    fault.into_warning().note("the job reads a variable that has no value, whose stand-in may be the cause")
}

/// A manual link counts as one property, of a link with no name.
fn inputs(unit: Unit<'_>) -> BTreeMap<PropertyName<'_>, &Node> {
    let mut inputs = by_name(unit);
    let manual = unit.bound.resolved.manual.iter().enumerate();
    inputs.extend(manual.map(|(place, link)| ((Some(""), place.to_string()), *link)));
    inputs
}

fn stand_ins<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> BTreeSet<&'n str> {
    let mut found = BTreeSet::new();
    nodes.into_iter().for_each(|node| node.each_text(&mut |text| found.extend(untyped_in(text))));
    found
}

/// Whether all is the same that no variable gives: the job, and its links' instances and providers.
fn is_alike_otherwise(old: Unit, new: Unit) -> bool {
    let (before, after) = (&old.bound.resolved, &new.bound.resolved);
    let is_same_link = |name: &String| match (before.providers.get(name), after.providers.get(name)) {
        (Some(one), Some(other)) => {
            let (old, new) = (&before.links[name], &after.links[name]);
            let has_same_defaults = one.released.fingerprint == other.released.fingerprint;
            let is_same_place = (&old.instances, &old.address, &old.dns) == (&new.instances, &new.address, &new.dns);
            is_same_place && (has_same_defaults || old.properties == new.properties)
        }
        (one, other) => one.is_none() && other.is_none(),
    };
    let (one, other) = (&old.bound.released, &new.bound.released);
    one.fingerprint == other.fingerprint
        && (one.release_field == other.release_field || !reads_release(new))
        && before.links.keys().eq(after.links.keys())
        && after.links.keys().all(is_same_link)
}

/// Few do, and every job of a release gets another `spec.release` with each version.
fn reads_release(unit: Unit) -> bool {
    let mut sources = unit.job().templates.iter().map(|template| &template.source).chain(unit.job().partials.values());
    sources.any(|source| String::from_utf8_lossy(&source.content).contains("spec.release"))
}

fn likeness(old: &Node, new: &Node) -> Likeness {
    match (&old.data, &new.data) {
        (Data::List(old), Data::List(new)) if old.len() == new.len() => {
            weakest(old.iter().zip(new).map(|(old, new)| likeness(old, new)))
        }
        (Data::Map(old), Data::Map(new)) if old.len() == new.len() => weakest(
            old.iter().map(|(key, old)| new.get(key.key_text()).map_or(Likeness::Different, |new| likeness(old, new))),
        ),
        _ if old == new => Likeness::Same,
        _ if (old.scalar().is_some() || new.scalar().is_some()) && stand_ins([old]) != stand_ins([new]) => {
            Likeness::Unknown
        }
        _ => Likeness::Different,
    }
}

fn weakest(parts: impl Iterator<Item = Likeness>) -> Likeness {
    parts.max().unwrap_or(Likeness::Same)
}
