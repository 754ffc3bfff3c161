//! Says where a comparison rests on something that only a director knows.

use std::collections::HashMap;

use super::change::{Aspect, Reason};
use crate::deployment::config::{Manifest, NetworkKind};
use crate::deployment::documents::Configuration;
use crate::deployment::plan::{Plan, PlannedGroup};
use crate::fault::{Fault, Faults, Kind, Rule};

pub(super) fn of_stemcells(old: &Manifest, new: &Manifest) -> Faults {
    let mut faults = Faults::new();
    for stemcell in new.stemcells.values().filter(|stemcell| !stemcell.is_pinned()) {
        if old.stemcells.values().any(|earlier| earlier.is_same(stemcell)) {
            let (label, version) = (&stemcell.label, &stemcell.version);
            let message = format!("stemcell {label} '{version}' is taken to be the one that is deployed");
            let fault =
                Fault::warning(message).at(&version.at).rule(Rule::UnpinnedStemcell).kind(Kind::KnownToDirector);
            let fault = fault.note("if the director has a newer one, the deploy recreates every VM that uses it");
            faults.push(fault.help("write the version in each manifest"));
        }
    }
    faults
}

/// Warns where the outcome turns on the addresses or AZs that were made up for the old state.
pub(super) fn of_placement(old: &Plan, new: &Plan) -> Faults {
    let mut faults = Faults::new();
    if old.is_live {
        return faults;
    }
    let earlier: HashMap<_, _> = old.groups.iter().map(|group| (group.name(), group)).collect();
    for after in new.groups.iter().filter(|group| group.has_vms) {
        let Some(before) = earlier.get(after.name()) else { continue };
        let (name, was_random) = (&after.config.name, old.manifest.features.random_placement);
        let loses_places =
            after.instances.len() < before.instances.len() || !before.config.azs.keys().eq(after.config.azs.keys());
        if was_random && loses_places && before.config.azs.len() > 1 && !before.config.has_static_ips() {
            let message = format!("the instances of '{name}' are in random AZs, so others may be deleted");
            faults.push(Fault::warning(message).at(&name.at));
        }
        faults.extend(of_subnets(before, after));
    }
    faults.map(|fault| fault.rule(Rule::AssumedPlacement).kind(Kind::KnownToDirector))
}

fn of_subnets(before: &PlannedGroup, after: &PlannedGroup) -> Faults {
    let mut faults = Faults::new();
    for (name, _) in after.config.networks.iter().filter(|(_, used)| used.static_ips.is_none()) {
        let Some(old_place) = before.config.networks.get_index_of(name) else { continue };
        let Some(network) = after.network(name).filter(|network| network.kind == NetworkKind::Manual) else { continue };
        for address in before.instances.iter().map(|instance| instance.addresses[old_place]) {
            let (old, Some(new)) = (address.subnet, network.subnet_with_range(address.ip)) else { continue };
            if old.reserved.ranges() != new.reserved.ranges() || old.statics.ranges() != new.statics.ranges() {
                let message =
                    format!("a subnet of '{name}' sets other addresses aside, and a VM that has one is recreated");
                let fault = Fault::warning(message).at(&new.at);
                faults.push(fault.note("instances are taken to have the lowest addresses that were free"));
            }
        }
    }
    faults.distinct()
}

/// A director keeps the manifest of its last whole deploy, and one that failed since may have changed any instance.
pub(super) fn of_last_deploy(deployed: &Configuration) -> Option<Reason> {
    let mut counts = HashMap::<&str, usize>::new();
    for instance in deployed.instances.as_ref()? {
        *counts.entry(&instance.group).or_default() += 1;
    }
    let groups = deployed.manifest.groups.iter().filter(|group| group.instances > 0);
    let listed: HashMap<_, _> = groups.map(|group| (group.name.as_ref(), group.instances)).collect();
    let change = "may be left from a deploy that failed, since the director's instances are not its manifest's";
    (counts != listed).then(|| Reason::unseen(Aspect::State, "", change))
}
