//! From the files that an operator has to the configuration that a director would hold.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::config::{
    CloudConfig, MOST_LISTED, Manifest, RuntimeConfig, VariableLink, check_compilation, check_double_brackets,
    is_for_create_env, read_variables,
};
use super::live::{Live, LiveInstance};
use super::plan::{Plan, Running};
use super::releases::Releases;
use crate::fault::{Fault, Faults, Position, Result, Rule};
use crate::interpolate::{Declared, FilledTexts, Operations, StandIns, UsedVariable, Variables};
use crate::yaml::Node;

/// One state of a deployment: all that a director would be given.
#[derive(Clone)]
pub struct DeploymentState {
    pub documents: Documents,
    pub releases: Releases,
}

impl DeploymentState {
    /// Puts what a director has deployed in place of the manifest, its ops files and the configs.
    pub fn with_deployed(self, deployed: Documents) -> Self {
        let Documents { variables, linked, .. } = self.documents;
        Self { documents: Documents { variables, linked, ..deployed }, releases: self.releases }
    }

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
    /// What is on this machine, for a deployment that is to run on it.
    pub running: Option<Running>,
    /// How many variables were added to the vars store.
    pub generated: usize,
    pub(super) used_variables: Vec<UsedVariable>,
    /// Whether the addons of its director are known.
    pub(super) knows_addons: bool,
    pub(super) stand_ins: StandIns,
    pub(super) filled: FilledTexts,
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
        let mut manifest = self.operations.apply(self.manifest.take().unwrap_or_default(), faults);
        // Secrets made for a manifest that is not the one meant would stay in the store.
        if faults.has_errors() && matches!(declared, Declared::Generate) {
            declared = Declared::StandIn;
        }
        let Substituted { generated, variable_links, used_variables, mut gaps } =
            self.substitute(&mut manifest, declared, faults);
        let mut found = Faults::new();
        let knows_addons = !self.runtime_configs.is_empty() || self.live.is_some() || is_for_create_env(&manifest);
        let (manifest, cloud, linked) = if is_for_create_env(&manifest) {
            for config in self.cloud_configs.iter().chain(&self.runtime_configs) {
                found.push(Fault::warning("create-env reads no configs").at(&config.at).rule(Rule::IgnoredSetting));
            }
            (Manifest::read_for_create_env(&manifest, &mut found), None, Vec::new())
        } else {
            let runtime_configs = RuntimeConfig::read_all(&self.runtime_configs, &mut found);
            let cloud = read_cloud(&self.cloud_configs, &mut found);
            let manifest = read_manifest(&manifest, &self.teams, self.live.as_ref(), &runtime_configs, &mut found);
            (manifest, cloud, read_linked(self.linked, &runtime_configs, declared, &mut gaps, &mut found))
        };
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
            running: None,
            generated,
            used_variables,
            knows_addons,
            stand_ins: self.variables.stand_ins,
            filled: self.variables.filled,
            gaps,
        })
    }

    /// Fills the variables of the manifest and the configs.
    fn substitute(&mut self, manifest: &mut Node, declared: Declared, faults: &mut Faults) -> Substituted {
        let has_director = !is_for_create_env(manifest);
        let converges = manifest.get("features").and_then(|features| features.get("converge_variables"));
        self.variables.renewal.converges = converges.is_some_and(|setting| setting.as_bool() != Some(false));
        let mut outcome = Substituted::default();
        let given: HashSet<_> = self.variables.iter().map(|(name, _)| name).collect();
        for document in std::iter::once(&*manifest).chain(&self.runtime_configs).filter(|_| has_director) {
            outcome.variable_links.extend(read_variables(document, &given, faults));
        }
        // A director adds the variables of runtime configs to the deployment's.
        let declaring = self.runtime_configs.clone();
        let own = std::iter::once(manifest).chain(&mut self.runtime_configs).chain(&mut self.cloud_configs);
        for (place, document) in own.enumerate() {
            let others = if place == 0 { &declaring[..] } else { &[] };
            let declarations = document.list_at("variables").unwrap_or_default().to_vec();
            let substitution = self.variables.substitute_with(document, others, declared, faults);
            outcome.used_variables.extend(substitution.used(&self.variables, &declarations));
            if has_director {
                check_double_brackets(document, false, faults);
            }
            faults.extend(substitution.unresolved(&self.variables));
            outcome.gaps.extend(substitution.gaps().cloned());
            outcome.generated += substitution.generated;
        }
        outcome
    }
}

#[derive(Default)]
struct Substituted {
    generated: usize,
    variable_links: Vec<VariableLink>,
    used_variables: Vec<UsedVariable>,
    gaps: HashSet<Position>,
}

fn read_cloud(documents: &[Node], faults: &mut Faults) -> Option<CloudConfig> {
    let cloud = (!documents.is_empty()).then(|| CloudConfig::read(documents, faults))?;
    check_compilation(documents, &cloud, faults);
    Some(cloud)
}

fn read_manifest(
    document: &Node,
    teams: &[String],
    live: Option<&Live>,
    runtime_configs: &[RuntimeConfig],
    faults: &mut Faults,
) -> Option<Manifest> {
    let mut manifest = Manifest::read(document, teams, faults)?;
    if let Some(live) = live {
        manifest.pin_versions(live, faults);
    }
    runtime_configs.iter().for_each(|config| config.apply(&mut manifest, faults));
    manifest.check_exports(faults);
    Some(manifest)
}

/// Reads the manifests of other deployments, whose warnings are not this one's.
fn read_linked(
    documents: Vec<Node>,
    runtime_configs: &[RuntimeConfig],
    declared: Declared,
    gaps: &mut HashSet<Position>,
    faults: &mut Faults,
) -> Vec<Manifest> {
    let declared = if matches!(declared, Declared::Generate) { Declared::Generate } else { Declared::StandIn };
    let mut linked = Vec::new();
    for mut document in documents {
        // A variable belongs to one deployment, so this one's values are not the other's.
        let mut theirs = Faults::new();
        gaps.extend(Variables::default().substitute(&mut document, declared, &mut theirs).gaps().cloned());
        linked.extend(read_manifest(&document, &[], None, runtime_configs, &mut theirs));
        faults.extend(theirs.into_iter().filter(|fault| fault.is_error()));
    }
    linked
}

impl Configuration {
    /// Plans an update of `earlier`, or else of what is deployed, or else a first deploy.
    pub(super) fn plan(&self, earlier: Option<&Plan>, faults: &mut Faults) -> Plan<'_> {
        if let Some(running) = &self.running {
            return running.plan(&self.manifest, self.cloud.as_ref(), faults);
        }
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
