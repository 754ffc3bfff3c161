//! Gives a group its instances: those that it keeps, and new ones.

use std::collections::HashSet;

use super::allocator::Allocator;
use super::group::{Existing, Instance, PlannedGroup};
use super::{placement, static_ips};
use crate::deployment::config::InstanceState;
use crate::deployment::dns;
use crate::deployment::live::{Status, VmStatus};
use crate::fault::Faults;

/// A plan that is no update stands for a deployment that has settled, so its instances are in the states it asks for.
pub(super) fn plan<'a>(
    group: &mut PlannedGroup<'a>,
    existing: &[Existing],
    is_update: bool,
    allocator: &mut Allocator<'a>,
    faults: &mut Faults,
) {
    let mut placements = match static_ips::placements(group, existing, faults) {
        Some(placements) => placements,
        None => placement::balanced(group, existing),
    };
    // Instances that are kept take their indexes and addresses first.
    placements.sort_by_key(|placed| placed.existing.is_none());
    static_ips::add_vips(group, &mut placements);
    group.has_vms |= placements.iter().filter_map(|placed| placed.existing).any(|old| old.group.has_vms);

    let name = group.name();
    let is_own = |old: &Existing| old.group.name() == name;
    let taken: HashSet<_> = existing.iter().filter(|old| is_own(old)).map(|old| old.instance.index).collect();
    let mut free_indexes = (0..).filter(|index| !taken.contains(index));
    let (mut instances, states) = (Vec::new(), &group.config.states);
    for placed in placements {
        let index = match placed.existing {
            Some(old) if is_own(&old) => old.instance.index,
            _ => free_indexes.next().unwrap_or_default(),
        };
        let before = placed.existing.map(|old| old.instance);
        let id = before
            .map_or_else(|| dns::instance_id(&group.manifest.name.text, name, index).into(), |old| old.id.clone());
        let asked = match before {
            Some(old) => states.of(&old.id, old.index),
            None if is_update => None,
            None => states.of(&id, index),
        };
        instances.push(Instance {
            index,
            id,
            bootstrap: before.is_some_and(|old| old.bootstrap),
            addresses: allocator.addresses(group, &placed, asked, faults),
            az: placed.az,
            status: status_after(group, before, asked),
            asked,
        });
    }
    instances.sort_by_key(|instance| instance.index);
    if instances.iter().filter(|instance| instance.bootstrap).count() != 1 {
        instances.iter_mut().enumerate().for_each(|(place, instance)| instance.bootstrap = place == 0);
    }
    group.instances = instances;
}

fn status_after(group: &PlannedGroup, before: Option<&Instance>, asked: Option<InstanceState>) -> Status {
    let state = match asked.or(before.map(|old| old.status.state)) {
        Some(resting @ (InstanceState::Stopped | InstanceState::Detached)) => resting,
        _ => InstanceState::Started,
    };
    let vm = match state {
        _ if !group.has_vms => VmStatus::Absent,
        InstanceState::Detached => VmStatus::Absent,
        InstanceState::Stopped => VmStatus::NotRunning,
        _ => VmStatus::Running,
    };
    let has_disk = group.has_vms && !group.machine.disks.is_empty();
    Status { state, vm, has_disk, is_ignored: before.is_some_and(|old| old.status.is_ignored) }
}
