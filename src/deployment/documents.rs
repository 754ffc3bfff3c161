//! From the files that an operator has to the configuration that a director would hold.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::config::{
    CloudConfig, MOST_LISTED, Manifest, RuntimeConfig, VariableLink, check_compilation, check_double_brackets,
    read_variables,
};
use super::interpolate::{Declared, Operations, StandIns, Variables};
use super::live::{Live, LiveInstance};
use super::plan::Plan;
use super::releases::Releases;
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::Node;

/// One state of a deployment: all that a director would be given.
#[derive(Clone)]
pub struct DeploymentState {
    pub documents: Documents,
    pub releases: Releases,
}

impl DeploymentState {
    /// Adds the files and releases of `later`, which win.
    pub fn overlaid(self, later: Self) -> Self {
        Self { documents: self.documents.overlaid(later.documents), releases: self.releases.overlaid(later.releases) }
    }
}

/// The parsed files of a state.
#[derive(Clone, Default)]
pub struct Documents {
    pub manifest: Option<Node>,
    pub operations: Operations,
    pub variables: Variables,
    pub cloud_configs: Vec<Node>,
    pub runtime_configs: Vec<Node>,
    /// The manifests of other deployments, whose shared links this one may consume.
    pub linked: Vec<Node>,
    /// The teams that own the deployment.
    pub teams: Vec<String>,
    /// What a director says, if one was asked.
    pub live: Option<Live>,
    /// The state that the director has, which this one is to update.
    pub deployed: Option<Box<Documents>>,
}

pub struct Configuration {
    /// With the jobs of every addon that applies.
    pub(super) manifest: Manifest,
    pub(super) cloud: Option<CloudConfig>,
    pub(super) linked: Vec<Manifest>,
    pub(super) variable_links: Vec<VariableLink>,
    /// For a state that is deployed, the instances that its director has.
    pub(super) instances: Option<Vec<LiveInstance>>,
    pub(super) deployed: Option<Box<Configuration>>,
    /// How many variables were added to the vars store.
    pub generated: usize,
    pub(super) stand_ins: StandIns,
    /// Where a variable has no value.
    gaps: HashSet<Position>,
}

impl Documents {
    /// Adds the files of `later`, whose manifest and variables win.
    pub fn overlaid(self, later: Self) -> Self {
        Self {
            manifest: later.manifest.or(self.manifest),
            operations: self.operations.followed_by(later.operations),
            variables: self.variables.overlaid(later.variables),
            cloud_configs: [self.cloud_configs, later.cloud_configs].concat(),
            runtime_configs: [self.runtime_configs, later.runtime_configs].concat(),
            linked: [self.linked, later.linked].concat(),
            teams: [self.teams, later.teams].concat(),
            live: later.live.or(self.live),
            deployed: later.deployed.or(self.deployed),
        }
    }

    /// The deployment's name, once ops files and variables have been applied.
    pub fn deployment_name(&self) -> Result<String> {
        let mut faults = Faults::new();
        let manifest = self.operations.apply(self.manifest.clone().unwrap_or_default(), &mut faults);
        let mut name = manifest.get("name").cloned().unwrap_or_else(|| Node::null(&manifest.at));
        let mut variables = self.variables.clone();
        let substitution = variables.substitute(&mut name, Declared::StandIn, &mut faults);
        faults.extend(substitution.unresolved(&variables));
        let name = faults.keep(name.want_text("the manifest's 'name'")).unwrap_or_default().to_owned();
        faults.or(name)
    }

    /// Applies ops files, variables and addons. There is no configuration only if the manifest is not a map.
    pub fn configure(mut self, mut declared: Declared, faults: &mut Faults) -> Option<Configuration> {
        let mut manifest = self.operations.apply(self.manifest.unwrap_or_default(), faults);
        // Secrets made for a manifest that is not the one meant would stay in the store.
        if faults.has_errors() && matches!(declared, Declared::Generate) {
            declared = Declared::StandIn;
        }
        let (mut generated, mut gaps, mut found) = (0, HashSet::new(), Faults::new());
        let converges = manifest.get("features").and_then(|features| features.get("converge_variables"));
        self.variables.renewal.converges = converges.is_some_and(|setting| setting.as_bool() != Some(false));
        let given: HashSet<_> = self.variables.iter().map(|(name, _)| name).collect();
        let mut variable_links = Vec::new();
        for document in std::iter::once(&manifest).chain(&self.runtime_configs) {
            variable_links.extend(read_variables(document, &given, faults));
        }
        // A director adds the variables of runtime configs to the deployment's.
        let declaring = self.runtime_configs.clone();
        let own = std::iter::once(&mut manifest).chain(&mut self.runtime_configs).chain(&mut self.cloud_configs);
        for (place, document) in own.enumerate() {
            let others = if place == 0 { &declaring[..] } else { &[] };
            let substitution = self.variables.substitute_with(document, others, declared, faults);
            check_double_brackets(document, false, faults);
            faults.extend(substitution.unresolved(&self.variables));
            gaps.extend(substitution.gaps().cloned());
            generated += substitution.generated;
        }
        let read_runtime_config = |document| RuntimeConfig::read(document, &mut found);
        let runtime_configs: Vec<_> = self.runtime_configs.iter().filter_map(read_runtime_config).collect();
        let cloud = (!self.cloud_configs.is_empty()).then(|| CloudConfig::read(&self.cloud_configs, &mut found));
        if let Some(cloud) = &cloud {
            check_compilation(&self.cloud_configs, cloud, &mut found);
        }
        RuntimeConfig::check_together(&self.runtime_configs, &mut found);
        let read = |document: &Node, teams: &[String], live: Option<&Live>, faults: &mut Faults| {
            let mut manifest = Manifest::read(document, teams, faults)?;
            if let Some(live) = live {
                manifest.pin_versions(live, faults);
            }
            runtime_configs.iter().for_each(|config| config.apply(&mut manifest, faults));
            manifest.check_exports(faults);
            Some(manifest)
        };
        let manifest = read(&manifest, &self.teams, self.live.as_ref(), &mut found);
        let for_linked = if matches!(declared, Declared::Generate) { Declared::Generate } else { Declared::StandIn };
        let mut linked = Vec::new();
        for document in &mut self.linked {
            // A variable belongs to one deployment, so this one's values are not the other's.
            let mut theirs = Faults::new();
            gaps.extend(Variables::default().substitute(document, for_linked, &mut theirs).gaps().cloned());
            linked.extend(read(document, &[], None, &mut theirs));
            found.extend(theirs.into_iter().filter(|fault| fault.is_error()));
        }
        faults.extend(without_gaps(found, &gaps));
        // The deployed state only says which instances there are, and its faults are past mending.
        let deployed = self.deployed.and_then(|deployed| deployed.configure(Declared::StandIn, &mut Faults::new()));
        Some(Configuration {
            manifest: manifest?,
            cloud,
            linked,
            variable_links,
            instances: self.live.and_then(|live| live.instances),
            deployed: deployed.map(Box::new),
            generated,
            stand_ins: self.variables.stand_ins,
            gaps,
        })
    }
}

impl Configuration {
    /// Plans an update of `earlier`, or else of what is deployed, or else a first deploy.
    pub(super) fn plan(&self, earlier: Option<&Plan>, faults: &mut Faults) -> Plan<'_> {
        if let Some(instances) = &self.instances {
            return Plan::of_live(&self.manifest, self.cloud.as_ref(), instances, faults);
        }
        let deployed = self.deployed.as_ref().map(|deployed| deployed.plan(None, &mut Faults::new()));
        Plan::new(&self.manifest, self.cloud.as_ref(), earlier.or(deployed.as_ref()), faults)
    }

    /// Drops the faults that only follow from a placeholder's being left in place, which has been reported.
    pub(super) fn without_echoes(&self, faults: Faults) -> Faults {
        without_gaps(faults, &self.gaps)
    }
}

/// Also joins faults that differ only in their notes, as an addon's do from one group to the next.
fn without_gaps(faults: Faults, gaps: &HashSet<Position>) -> Faults {
    let mut notes = IndexMap::<_, IndexSet<_>>::new();
    for mut fault in faults.into_iter().filter(|fault| !fault.position.as_ref().is_some_and(|at| gaps.contains(at))) {
        let own = std::mem::take(&mut fault.notes);
        notes.entry(fault).or_default().extend(own);
    }
    notes.into_iter().map(|(fault, notes)| Fault { notes: abridged(notes), ..fault }).collect()
}

/// The first few of `notes`, and how many are left out. A list that is abridged already, with a note before it and a
/// count after it, stays whole.
fn abridged(notes: IndexSet<String>) -> Vec<String> {
    let mut notes = Vec::from_iter(notes);
    if notes.len() > MOST_LISTED + 3 {
        let rest = notes.split_off(MOST_LISTED);
        notes.push(format!("and {} more", rest.len()));
    }
    notes
}
