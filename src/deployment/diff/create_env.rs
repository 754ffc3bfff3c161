//! `bosh create-env` updates nothing in place: if anything differs, it deletes its VM and makes another.

use super::change::{Action, Aspect, Difference, Reason, Timing, changed_keys, changes_in};
use crate::deployment::config::Manifest;
use crate::fault::{Fault, Faults};
use crate::yaml::route;

/// create-env compares a digest of the whole manifest, once ops files and variables have been applied.
pub(super) fn of_manifests(old: &Manifest, new: &Manifest, faults: &mut Faults) -> Option<Reason> {
    if old.create_env.is_some() != new.create_env.is_some() {
        faults.push(Fault::new("one manifest is for create-env, and the other for a director").at(&new.name.at));
    }
    let [before, after] = [old.create_env.as_ref()?, new.create_env.as_ref()?].map(route::as_written);
    let change = changes_in(changed_keys(&before, &after))?;
    Some(Reason::new(Aspect::Vm, "", format!("is made anew, since the manifest {change}")))
}

/// Leaves only the VM in `difference`. The CPI's jobs are on none, and a change to their release replaces it too.
pub(super) fn for_its_vm(difference: Difference) -> Difference {
    let (of_cpi, mut changes): (Vec<_>, Vec<_>) =
        difference.changes.into_iter().partition(|change| change.timing == Timing::ErrandRun);
    match changes.first_mut() {
        Some(of_vm) => of_vm
            .reasons
            .extend(of_cpi.into_iter().flat_map(|change| change.reasons).filter(|reason| reason.job.is_some())),
        None => changes = of_cpi,
    }
    for change in &mut changes {
        change.timing = Timing::Deploy;
        if change.action == Action::Restart {
            change.action = Action::Recreate;
        }
    }
    Difference { unchanged: usize::from(changes.is_empty()), changes }
}
