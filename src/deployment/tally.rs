//! Gathers the faults of many units, so that each is told once, with the instances that have it.

use indexmap::IndexMap;

use super::unit::Unit;
use crate::fault::{Fault, Faults};

/// How many instances a fault names.
const MOST_NAMED: usize = 3;

/// Each fault as it was first found and the units that have it, under what all its occurrences share.
#[derive(Default)]
pub(super) struct Tally<'d>(IndexMap<Fault, (Fault, Vec<Unit<'d>>)>);

impl<'d> Tally<'d> {
    pub fn add(&mut self, unit: Unit<'d>, faults: Faults) {
        for fault in faults {
            // A message may quote the instance's own id, address or index, and still be the same fault.
            let own = [unit.instance.id.to_string(), unit.instance.addresses[0].ip.to_string()];
            let message = own.iter().fold(fault.message.clone(), |message, own| message.replace(own, ""));
            let index = unit.index().to_string();
            let message = message.split(|c: char| !c.is_alphanumeric()).filter(|word| *word != index).collect();
            let key = Fault { message, notes: Vec::new(), ..fault.clone() };
            self.0.entry(key).or_insert_with(|| (fault, Vec::new())).1.push(unit);
        }
    }

    pub fn finish(self) -> Faults {
        let mut faults = Faults::new();
        for (mut fault, mut units) in self.0.into_values() {
            units.sort_by_key(|unit| (&unit.bound.usage.name.at, unit.group()));
            fault.notes.extend(units.chunk_by(|a, b| std::ptr::eq(a.bound, b.bound)).map(whereabouts));
            faults.push(fault);
        }
        faults
    }
}

/// Names the units, which are one job on instances of one group.
fn whereabouts(units: &[Unit]) -> String {
    let named: Vec<_> =
        units.iter().take(MOST_NAMED).map(|unit| format!("{}/{}", unit.group(), unit.index())).collect();
    let mut instances = named.join(", ");
    if units.len() > MOST_NAMED {
        instances += &format!(" and {} more", units.len() - MOST_NAMED);
    }
    let job = &units[0].bound.usage.name;
    format!("in job '{job}' on {instances} ({})", job.at)
}
