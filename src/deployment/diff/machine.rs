//! What differs about the VM under an instance, its networks and its disks.

use std::collections::BTreeSet;

use super::change::{Action, Aspect, Reason, Timing, changed_keys, changes_in, how};
use super::pair::{Pair, Side};
use crate::deployment::config::{InstanceState, Stemcell};
use crate::deployment::live::VmStatus;
use crate::deployment::plan::Machine;
use crate::yaml::{Value, route};

const ORPHANED: &str = "is orphaned, with its data";

pub(super) fn reasons(Pair { old, new }: Pair) -> Vec<Reason> {
    let mut reasons = Vec::new();
    reasons.extend(differing(Aspect::Vm, "", &cloud_properties(old), &cloud_properties(new)));
    reasons.extend(differing(Aspect::Env, "", &old.planned().machine.env, &new.planned().machine.env));
    reasons.extend(of_networks(old, new));
    let (before, after) = (&old.planned().machine, &new.planned().machine);
    reasons.extend(of_stemcell(before.stemcell, after.stemcell));
    reasons.extend(of_disks(before, after));
    reasons.extend(of_state(old, new));
    reasons.extend(of_lifecycle(new));
    reasons
}

/// `earlier` is the same instance in the old state, if both have it.
pub(super) fn timing(earlier: Option<Side>, side: Side) -> Timing {
    let state = side.instance.status.state;
    match earlier.map(|old| old.instance.status) {
        _ if !side.planned().has_vms => Timing::ErrandRun,
        Some(before) if before.is_ignored => Timing::Unignored,
        Some(before) if before.state == state && state != InstanceState::Started => Timing::NextStart,
        _ => Timing::Deploy,
    }
}

pub(super) fn of_deletion(machine: &Machine) -> Vec<Reason> {
    machine.disks.keys().map(|name| Reason::new(Aspect::Disk, name.unwrap_or_default(), ORPHANED)).collect()
}

fn differing(aspect: Aspect, name: &str, old: &Value, new: &Value) -> Option<Reason> {
    changes_in(changed_keys(old, new)).map(|change| Reason::new(aspect, name, change))
}

fn cloud_properties(side: Side) -> Value {
    route::as_written(&side.planned().machine.cloud_properties(side.instance.az.as_deref()))
}

fn of_networks(old: Side, new: Side) -> Vec<Reason> {
    let (before, after) = (&old.planned().config.networks, &new.planned().config.networks);
    let settings = |side: Side, place| Value::map(side.planned().network_settings(side.instance, place));
    let mut reasons = Vec::new();
    for (new_place, name) in after.keys().enumerate() {
        match before.get_index_of(name) {
            Some(old_place) => {
                reasons.extend(differing(Aspect::Network, name, &settings(old, old_place), &settings(new, new_place)));
            }
            None => reasons.push(Reason::new(Aspect::Network, name, "is added")),
        }
    }
    let removed = before.keys().filter(|name| !after.contains_key(*name));
    reasons.extend(removed.map(|name| Reason::new(Aspect::Network, name, "is removed")));
    reasons
}

fn of_stemcell(old: Option<&Stemcell>, new: Option<&Stemcell>) -> Option<Reason> {
    let describe = |used: Option<&Stemcell>| used.map_or("none".to_owned(), Stemcell::describe);
    let (before, after) = (describe(old), describe(new));
    match (old, new) {
        (None, None) => None,
        (Some(old), Some(new)) if old.is_same(new) => None,
        (Some(old), Some(new)) if old.is_same_line(new) && !(old.is_pinned() && new.is_pinned()) => {
            Some(Reason::unseen(Aspect::Stemcell, &before, format!("becomes {after}, which may be another")))
        }
        _ => Some(Reason::new(Aspect::Stemcell, &before, format!("becomes {after}"))),
    }
}

fn of_state(old: Side, new: Side) -> Option<Reason> {
    use InstanceState::{Detached, Recreate, Restart, Started, Stopped};
    if new.planned().config.states.names_ids() && !new.planned().is_live {
        return Some(Reason::unseen(Aspect::State, "", "may be set, since 'instance_states' names ids"));
    }
    let before = old.instance.status;
    let (action, change) = match (before.state, new.instance.status.state, new.instance.asked) {
        (Stopped, Stopped, _) | (Detached, Detached, _) => return None,
        (Detached, Stopped, _) => (Action::Stop, "becomes stopped, which makes a VM"),
        (_, Stopped, _) => (Action::Stop, "becomes stopped"),
        (_, Detached, _) => (Action::Stop, "becomes detached, which deletes the VM"),
        (Detached, _, _) => (Action::Recreate, "becomes started"),
        (_, _, Some(Recreate)) => (Action::Recreate, "is recreate"),
        _ if before.vm == VmStatus::Absent && new.planned().has_vms => (Action::Recreate, "is started, with no VM"),
        (_, _, Some(Restart)) => (Action::Restart, "is restart"),
        (Stopped, Started, _) => (Action::Restart, "becomes started"),
        _ if before.vm == VmStatus::NotRunning => (Action::Restart, "is started, with jobs that are not running"),
        _ => return None,
    };
    Some(Reason { action, ..Reason::new(Aspect::State, "", change) })
}

/// A director updates an errand's VMs on every deploy, whether or not anything differs.
fn of_lifecycle(new: Side) -> Option<Reason> {
    let is_kept_alive = new.planned().config.is_errand && new.planned().has_vms;
    is_kept_alive.then(|| Reason::new(Aspect::Group, new.planned().name(), "is an errand that keeps its VMs"))
}

fn of_disks(old: &Machine, new: &Machine) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for name in old.disks.keys().chain(new.disks.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.disks.get(name), new.disks.get(name));
        let change = match (before, after) {
            _ if before == after => continue,
            (Some(before), Some(after)) if before.megabytes != after.megabytes => {
                format!("goes from {} MB to {} MB", before.megabytes, after.megabytes)
            }
            (Some(_), None) => ORPHANED.to_owned(),
            _ => how(&before, &after).to_owned(),
        };
        reasons.push(Reason::new(Aspect::Disk, name.unwrap_or_default(), change));
    }
    reasons
}
