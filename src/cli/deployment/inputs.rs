//! The flags that `render`, `check` and `diff` share, and reading the files that they name.

use std::path::{Path, PathBuf};

use crate::cli::variables::VariableArgs;
use crate::deployment::interpolate::Operations;
use crate::deployment::{DeploymentScope, DeploymentState, Documents, Releases, Selection};
use crate::fault::Faults;
use crate::yaml::{self, Node};

/// The files that describe one state of a deployment, besides its manifest.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Inputs")]
pub(super) struct StateArgs {
    /// A release's folder or tarball, or NAME=PATH to rename it; repeats
    #[arg(long, value_name = "PATH")]
    pub release: Vec<PathBuf>,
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
    /// Reads every file. `faults` gets their errors and warnings.
    pub fn read(&self, manifest: Option<&Path>, faults: &mut Faults) -> DeploymentState {
        let documents = Documents {
            manifest: manifest.and_then(|path| read_document(path, faults)),
            operations: Operations::read(&self.ops_file, faults),
            cloud_configs: read_documents(&self.cloud_config, faults),
            runtime_configs: read_documents(&self.runtime_config, faults),
            linked: read_documents(&self.linked, faults),
            variables: self.variables.load(faults),
            teams: self.team.clone(),
            ..Documents::default()
        };
        DeploymentState { documents, releases: faults.keep(Releases::open(&self.release)).unwrap_or_default() }
    }
}

pub(super) fn read_document(path: &Path, faults: &mut Faults) -> Option<Node> {
    let document = yaml::read_authored(path, faults);
    faults.keep(document)
}

fn read_documents(paths: &[PathBuf], faults: &mut Faults) -> Vec<Node> {
    paths.iter().filter_map(|path| read_document(path, faults)).collect()
}
