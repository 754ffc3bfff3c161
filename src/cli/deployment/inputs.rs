//! The flags that `render`, `check` and `diff` share, and reading the files that they name.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::cli::Output;
use crate::cli::release::progress::ProgressBars;
use crate::cli::variables::VariableArgs;
use crate::deployment::{DeploymentScope, DeploymentState, Documents, Releases, Selection};
use crate::director;
use crate::fault::Faults;
use crate::interpolate::Operations;
use crate::interpolate::unknown::StandInRule;
use crate::release::Contents;
use crate::yaml::{self, Node};

/// The files that describe one state of a deployment, besides its manifest.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Inputs")]
pub(in crate::cli) struct StateArgs {
    /// A release's folder, tarball, DIR@REVISION or releases/NAME/NAME-N.yml; NAME=PATH renames it; repeats
    #[arg(long, value_name = "PATH")]
    pub release: Vec<PathBuf>,
    /// Every release tarball and release folder in a folder; repeats
    #[arg(long, value_name = "DIR")]
    pub releases: Vec<PathBuf>,
    /// Download each release that was not given from its 'url', and check it against its 'sha1'
    #[arg(long)]
    pub fetch: bool,
    /// Start from what is deployed, as your bosh CLI tells it: the manifest, configs and instances
    #[arg(long)]
    pub director: bool,
    /// Apply the operations in a YAML file to the manifest; repeats, in order
    #[arg(long, short = 'o', value_name = "PATH")]
    pub ops_file: Vec<PathBuf>,
    /// A cloud config; repeats [default: every AZ, network and type is taken to exist]
    #[arg(long, value_name = "PATH")]
    pub cloud_config: Vec<PathBuf>,
    /// A runtime config, whose addons apply; repeats
    #[arg(long, value_name = "PATH")]
    pub runtime_config: Vec<PathBuf>,
    /// The interpolated manifest of another deployment, whose shared links this one consumes; repeats
    #[arg(long, value_name = "PATH")]
    pub linked: Vec<PathBuf>,
    /// A team that owns the deployment, for the filters of addons; repeats
    #[arg(long, value_name = "NAME")]
    pub team: Vec<String>,
    /// Make up a value for a variable that only CredHub has; * ends a prefix; repeats
    #[arg(long, value_name = "NAME[=TYPE]")]
    pub stand_in: Vec<StandInRule>,
    #[command(flatten)]
    pub variables: VariableArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct ScopeArgs {
    /// Only this instance group; repeats
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// Only this instance; repeats
    #[arg(long, value_name = "GROUP/INDEX", value_parser = instance)]
    instance: Vec<(String, usize)>,
    /// Only this job; repeats
    #[arg(long, value_name = "NAME")]
    job: Vec<String>,
    /// Leave out the jobs of releases that were not given, and jobs that need their links
    #[arg(long)]
    skip_missing_releases: bool,
}

fn instance(text: &str) -> std::result::Result<(String, usize), &'static str> {
    let parts = text.rsplit_once('/').and_then(|(group, index)| Some((group.to_owned(), index.parse().ok()?)));
    parts.ok_or("expected GROUP/INDEX, such as web/0")
}

impl ScopeArgs {
    pub fn scope(&self) -> DeploymentScope {
        let groups = self.group.iter().map(|group| (group.clone(), None));
        let instances = self.instance.iter().map(|(group, index)| (group.clone(), Some(*index)));
        let selection = Selection { instances: groups.chain(instances).collect(), jobs: self.job.clone() };
        DeploymentScope { selection, skips_missing_releases: self.skip_missing_releases }
    }
}

impl StateArgs {
    /// Reads the one state of a command, and fetches its releases if asked to.
    pub fn load(&self, manifest: &Path, output: &Output, faults: &mut Faults) -> DeploymentState {
        let mut state = self.read(Some(manifest), output, faults);
        self.ask_director(&mut state, output, faults);
        self.fetch_for(&mut [&mut state], output, faults);
        state
    }

    /// Under `--director`, adds what is live. Files that could not be read leave the deployment's name unknown.
    pub fn ask_director(&self, state: &mut DeploymentState, output: &Output, faults: &mut Faults) {
        if self.director && !faults.has_errors() {
            output.status("Asking the director what is deployed");
            faults.keep(director::complete(&mut state.documents));
        }
    }

    /// Under `--fetch`, downloads what `states` lack. Files that could not be read would make that a wrong guess.
    pub fn fetch_for(&self, states: &mut [&mut DeploymentState], output: &Output, faults: &mut Faults) {
        if !self.fetch || faults.has_errors() {
            return;
        }
        let wanted: Vec<_> = states.par_iter().flat_map_iter(|state| state.wanted_releases()).collect();
        let notes = wanted.iter().filter_map(|wanted| {
            Some(format!("Using {} from its URL in place of {}", wanted.remote.label(), wanted.instead_of.as_ref()?))
        });
        notes.collect::<IndexSet<_>>().into_iter().for_each(|note| output.status(note));
        let progress = ProgressBars::new(output);
        faults.keep(Releases::supply(states, &wanted, |remotes| Contents::fetch(remotes, &progress)));
    }

    /// Reads every file. `faults` gets their errors and warnings.
    pub fn read(&self, manifest: Option<&Path>, output: &Output, faults: &mut Faults) -> DeploymentState {
        let mut variables = self.variables.load(faults);
        variables.stand_in_rules = self.stand_in.clone();
        let documents = Documents {
            manifest: manifest.and_then(|path| read_document(path, faults)),
            operations: Operations::read(&self.ops_file, faults),
            cloud_configs: read_documents(&self.cloud_config, faults),
            runtime_configs: read_documents(&self.runtime_config, faults),
            linked: read_documents(&self.linked, faults),
            variables,
            teams: self.team.clone(),
            ..Documents::default()
        };
        let releases = Releases::open(&self.release, &self.releases, !self.fetch, &ProgressBars::new(output));
        DeploymentState { documents, releases: faults.keep(releases).unwrap_or_default() }
    }
}

pub(super) fn read_document(path: &Path, faults: &mut Faults) -> Option<Node> {
    let document = yaml::read_authored(path, faults);
    faults.keep(document)
}

fn read_documents(paths: &[PathBuf], faults: &mut Faults) -> Vec<Node> {
    paths.iter().filter_map(|path| read_document(path, faults)).collect()
}
