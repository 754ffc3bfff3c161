//! The `package` commands.

use std::path::PathBuf;

use crate::cli::release::progress::{FolderArg, ProgressBars};
use crate::cli::release::{artifact_json, artifact_table, created};
use crate::cli::{Outcome, Output};
use crate::fault::Result;
use crate::release::{self, ArtifactKind};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Start a package with an empty spec and packaging script
    #[command(after_help = "Example:\n  boshpack package new redis")]
    New {
        /// The package's name
        name: String,
        #[command(flatten)]
        folder: FolderArg,
    },
    /// Take a package, and those it depends on, from the newest release built in another folder
    #[command(after_help = "Example:\n  boshpack package vendor golang-1.25-linux ../bosh-package-golang-release")]
    Vendor {
        /// The package's name in the other release
        package: String,
        /// The other release's folder
        source: PathBuf,
        /// Name each package PREFIX-NAME here
        #[arg(long)]
        prefix: Option<String>,
        #[command(flatten)]
        folder: FolderArg,
    },
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    match command {
        Command::New { name, folder } => created(output, &name, &release::scaffold::new_package(&folder.dir, &name)?)?,
        Command::Vendor { package, source, prefix, folder } => {
            let progress = ProgressBars::new(output);
            let prefix = prefix.as_deref().filter(|prefix| !prefix.is_empty());
            let packages = release::vendor(progress.invocation(&folder.dir, false), &package, &source, prefix)?;
            output.result(
                || packages.iter().map(artifact_json).collect(),
                || artifact_table(ArtifactKind::Package, &packages),
            )?;
        }
    }
    Ok(Outcome::Success)
}
