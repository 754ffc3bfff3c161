//! From two states' files to their difference.

use std::collections::HashSet;

use super::change::{Aspect, Difference, Reason};
use super::instances;
use crate::deployment::assemble::{Deployment, DeploymentScope};
use crate::deployment::config::Manifest;
use crate::deployment::documents::{Configuration, DeploymentState};
use crate::deployment::interpolate::{Declared, StandIns};
use crate::deployment::plan::Plan;
use crate::fault::{Fault, Faults, Rule, Severity};
use crate::job::Renderer;

pub struct DiffOptions<'a> {
    pub scope: DeploymentScope,
    pub renderer: &'a Renderer,
    /// Whether supplied values are masked in changed lines.
    pub redacts: bool,
}

/// What deploying `new` over `old` does. It means nothing if `faults` gets an error.
pub fn compare(
    old: DeploymentState,
    new: DeploymentState,
    options: &DiffOptions,
    faults: &mut Faults,
) -> Option<Difference> {
    let mut old_faults = Faults::new();
    let difference = compare_apart(old, new, options, &mut old_faults, faults);
    faults.extend(options.renderer.ruby.notices());
    let old_faults = of_old_state(old_faults, faults);
    let as_deployed = |fault: Fault| match fault.rule {
        Some(Rule::RefusedSetting) => Fault { severity: Severity::Error, ..fault },
        _ => fault,
    };
    *faults = old_faults.into_iter().chain(std::mem::take(faults).map(as_deployed)).collect::<Faults>().distinct();
    difference
}

fn compare_apart(
    old: DeploymentState,
    new: DeploymentState,
    DiffOptions { scope, renderer, redacts }: &DiffOptions,
    old_faults: &mut Faults,
    faults: &mut Faults,
) -> Option<Difference> {
    let none = StandIns::default();
    let before = old.documents.configure(Declared::Compared(&none), old_faults);
    let earlier = before.as_ref().map_or(&none, |before| &before.stand_ins);
    let after = new.documents.configure(Declared::Compared(earlier), faults);
    let (mut before, mut after) = (before?, after?);

    // One cloud config cannot be compared with made-up networks and types, so both states do without.
    let mut for_all = Vec::new();
    if before.cloud.is_some() != after.cloud.is_some() {
        check_and_drop_cloud(&mut before, old_faults);
        check_and_drop_cloud(&mut after, faults);
        for_all.push(Reason::unseen(Aspect::Vm, "", "cannot be compared, since only one state has a cloud config"));
    }
    let old_deployment = Deployment::new(&before, &old.releases, scope, None, old_faults);
    let new_deployment = Deployment::new(&after, &new.releases, scope, Some(&old_deployment), faults);
    faults.extend(new_deployment.unmatched_filters(Some(&old_deployment)));
    faults.extend(of_manifests(&before.manifest, &after.manifest));
    Some(instances::compare(&old_deployment, &new_deployment, &for_all, renderer, *redacts, faults))
}

fn check_and_drop_cloud(configuration: &mut Configuration, faults: &mut Faults) {
    let (cloud, mut found) = (configuration.cloud.take(), Faults::new());
    Plan::new(&configuration.manifest, cloud.as_ref(), None, &mut found);
    faults.extend(configuration.without_echoes(found));
}

fn of_manifests(old: &Manifest, new: &Manifest) -> Faults {
    let mut faults = Faults::new();
    if !old.name.is(&new.name.text) {
        let fault = Fault::new("the two manifests name different deployments").at(&new.name.at);
        faults.push(fault.note("deploying one would not touch the other"));
    }
    for stemcell in new.stemcells.values().filter(|stemcell| !stemcell.is_pinned()) {
        let version = &stemcell.version;
        if old.stemcells.values().any(|earlier| earlier.os.is(&stemcell.os.text) && earlier.version.is(&version.text)) {
            let message = format!("stemcell {} '{version}' is taken to be the one that is deployed", stemcell.os);
            let fault = Fault::warning(message).at(&version.at).rule(Rule::UnpinnedStemcell);
            let fault = fault.note("if the director has a newer one, the deploy recreates every VM that uses it");
            faults.push(fault.help("write the version in each manifest"));
        }
    }
    faults
}

/// The faults that only the old state has. Most warnings about a state that is on its way out help nobody.
fn of_old_state(old: Faults, new: &Faults) -> Faults {
    let shared: HashSet<_> = new.iter().collect();
    let matters = |fault: &Fault| fault.is_error() || fault.rule == Some(Rule::OtherVersion);
    let own = old.into_iter().filter(|fault| matters(fault) && !shared.contains(fault));
    own.map(|fault| fault.note("in the old state")).collect()
}
