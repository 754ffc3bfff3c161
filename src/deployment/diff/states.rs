//! From two states' files to their difference.

use std::collections::HashSet;

use super::change::{Aspect, Difference, Reason};
use super::secrets::{Redaction, Secrecy};
use super::{assumptions, create_env, instances};
use crate::deployment::assemble::{Deployment, DeploymentScope};
use crate::deployment::config::Manifest;
use crate::deployment::documents::{Configuration, DeploymentState, Documents};
use crate::deployment::plan::Plan;
use crate::fault::{Fault, Faults, Rule, Severity};
use crate::interpolate::{Declared, StandIns};
use crate::job::Renderer;

pub struct DiffOptions<'a> {
    pub scope: DeploymentScope,
    pub renderer: &'a Renderer,
    pub redaction: Redaction,
}

/// What deploying `new` over `old` does. It means nothing if `faults` gets an error.
pub fn compare(
    old: DeploymentState,
    new: DeploymentState,
    options: &DiffOptions,
    faults: &mut Faults,
) -> Option<Difference> {
    new.documents.warm_up(&options.scope, options.renderer);
    let mut old_faults = Faults::new();
    let difference = compare_apart(old, new, options, &mut old_faults, faults);
    faults.extend(options.renderer.ruby.notices());
    let touches_an_instance = difference.as_ref().is_some_and(|difference| !difference.changes.is_empty());
    let lacked_before: HashSet<_> = old_faults.iter().map(|fault| fault.message.clone()).collect();
    let as_deployed = |fault: Fault| {
        let is_refused = match fault.rule {
            Some(Rule::RefusedSetting) => true,
            // If both states lack the key, they are parts of manifests and neither is what was deployed.
            Some(Rule::MissingKey) => !lacked_before.contains(&fault.message),
            Some(Rule::InvalidCount) => touches_an_instance,
            _ => false,
        };
        if is_refused { Fault { severity: Severity::Error, ..fault } } else { fault }
    };
    let old_faults = of_old_state(old_faults, faults);
    *faults = old_faults.into_iter().chain(std::mem::take(faults).map(as_deployed)).collect::<Faults>().distinct();
    difference
}

fn compare_apart(
    old: DeploymentState,
    new: DeploymentState,
    DiffOptions { scope, renderer, redaction }: &DiffOptions,
    old_faults: &mut Faults,
    faults: &mut Faults,
) -> Option<Difference> {
    let none = StandIns::default();
    let before = old.documents.configure(Declared::Compared(&none), old_faults);
    let after = configure_update(new.documents, before.as_ref(), faults);
    let (mut before, mut after) = (before?, after?);

    let mut for_all = Vec::from_iter(assumptions::of_last_deploy(&before));
    for_all.extend(create_env::of_manifests(&before.manifest, &after.manifest, faults));

    // One cloud config cannot be compared with made-up networks and types, so both states do without.
    if before.cloud.is_some() != after.cloud.is_some() {
        check_and_drop_cloud(&mut before, old_faults);
        check_and_drop_cloud(&mut after, faults);
        for_all.push(Reason::unseen(Aspect::Vm, "", "cannot be compared, since only one state has a cloud config"));
    }
    let old_deployment = Deployment::new(&before, &old.releases, scope, None, old_faults);
    let new_deployment = Deployment::new(&after, &new.releases, scope, Some(&old_deployment), faults);
    faults.extend(new_deployment.unmatched_filters(Some(&old_deployment)));
    if !before.manifest.name.is(&after.manifest.name.text) && after.manifest.create_env.is_none() {
        let fault = Fault::new("the two manifests name different deployments").at(&after.manifest.name.at);
        faults.push(fault.note("deploying one would not touch the other"));
    }
    faults.extend(assumptions::of_stemcells(&before.manifest, &after.manifest));
    faults.extend(assumptions::of_placement(&old_deployment.own.plan, &new_deployment.own.plan));
    let (filled, is_old_interpolated) = ([&before.filled, &after.filled], before.instances.is_some());
    let secrecy = Secrecy { redaction: *redaction, filled, is_old_interpolated };
    let difference = instances::compare(&old_deployment, &new_deployment, &for_all, renderer, secrecy, faults);
    Some(if after.manifest.create_env.is_some() { create_env::for_its_vm(difference) } else { difference })
}

/// Some variables are renewed only when every stemcell changes, which is known once the manifest has been read.
fn configure_update(
    mut documents: Documents,
    before: Option<&Configuration>,
    faults: &mut Faults,
) -> Option<Configuration> {
    let none = StandIns::default();
    let declared = Declared::Compared(before.map_or(&none, |before| &before.stand_ins));
    let mut found = Faults::new();
    let after = documents.clone().configure(declared, &mut found);
    if before
        .zip(after.as_ref())
        .is_some_and(|(before, after)| changes_every_stemcell(&before.manifest, &after.manifest))
    {
        documents.variables.renewal.changes_every_stemcell = true;
        return documents.configure(declared, faults);
    }
    faults.extend(found);
    after
}

fn changes_every_stemcell(old: &Manifest, new: &Manifest) -> bool {
    let is_kept = |stemcell| old.stemcells.values().any(|earlier| earlier.is_same(stemcell));
    !new.stemcells.is_empty() && !new.stemcells.values().any(is_kept)
}

fn check_and_drop_cloud(configuration: &mut Configuration, faults: &mut Faults) {
    let (cloud, mut found) = (configuration.cloud.take(), Faults::new());
    Plan::new(&configuration.manifest, cloud.as_ref(), None, &mut found);
    faults.extend(configuration.without_echoes(found));
}

/// The faults that only the old state has. Most warnings about a state that is on its way out help nobody.
fn of_old_state(old: Faults, new: &Faults) -> Faults {
    let shared: HashSet<_> = new.iter().collect();
    let matters = |fault: &Fault| fault.is_error() || fault.rule == Some(Rule::OtherVersion);
    let own = old.into_iter().filter(|fault| matters(fault) && !shared.contains(fault));
    own.map(|fault| fault.note("in the old state")).collect()
}
