//! The flags that `render`, `check` and `diff` share, and reading the files that they name.

use std::path::{Path, PathBuf};

use crate::cli::variables::VariableArgs;
use crate::deployment::interpolate::OpsFile;
use crate::deployment::{Documents, Releases, Scope, Selection};
use crate::fault::{Faults, Result};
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
    pub fn scope(&self) -> Scope {
        let groups = self.group.iter().map(|group| (group.clone(), None));
        let instances = self.instance.iter().map(|(group, index)| (group.clone(), Some(*index)));
        let selection = Selection { instances: groups.chain(instances).collect(), jobs: self.job.clone() };
        Scope { selection, skips_missing_releases: self.skip_missing_releases }
    }
}

impl StateArgs {
    /// Reads every file, and reports all that cannot be read.
    pub fn read(&self, manifest: Option<&Path>) -> Result<(Documents, Releases)> {
        let mut faults = Faults::new();
        let mut read_all = |paths: &[PathBuf]| -> Vec<Node> {
            paths.iter().filter_map(|path| faults.keep(yaml::read(path))).collect()
        };
        let documents = Documents {
            cloud_configs: read_all(&self.cloud_config),
            runtime_configs: read_all(&self.runtime_config),
            linked: read_all(&self.linked),
            manifest: manifest.and_then(|path| faults.keep(yaml::read(path))),
            ops_files: self.ops_file.iter().filter_map(|path| faults.keep(OpsFile::read(path))).collect(),
            variables: faults.keep(self.variables.load()).unwrap_or_default(),
            teams: self.team.clone(),
        };
        let releases = faults.keep(Releases::open(&self.release)).unwrap_or_default();
        faults.or((documents, releases))
    }
}
