//! The `release` commands.

mod describe;
mod diff;
mod eject;
pub(super) mod progress;

use std::path::PathBuf;

use serde_json::json;

use crate::cli::output::counted;
use crate::cli::{Outcome, Output};
use crate::fault::{Fault, Faults, Result};
use crate::release::{self, ArtifactKind, BuildOptions, Built, Naming, PackageOptions, Version};
use crate::release::{DownloadOptions, Mirror};
pub(super) use describe::{artifact_json, artifact_table, created};
use progress::{FolderArg, ProgressBars};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Start a release in a folder, keeping whatever is there
    #[command(after_help = "Example:\n  boshpack release init --dir redis-release --git")]
    Init {
        #[command(flatten)]
        folder: FolderArg,
        /// The release's name [default: the folder's, less "-release"]
        #[arg(long)]
        name: Option<String>,
        /// Make the folder a git repository
        #[arg(long)]
        git: bool,
    },
    /// Build a release tarball, and print where it is
    #[command(
        after_help = "Example:\n  boshpack release build\n  boshpack release build --final --tarball /tmp/release.tgz"
    )]
    Build(BuildArgs),
    /// Make a final release of a tarball that was built earlier
    #[command(after_help = "Example:\n  boshpack release finalize tested.tgz --version 1.4.0")]
    Finalize {
        /// A release tarball, built by boshpack or by bosh
        tarball: PathBuf,
        #[command(flatten)]
        release: NamingArgs,
    },
    /// Write the release as an ordinary folder, which `bosh create-release` builds
    #[command(
        after_help = "Example:\n  boshpack release eject --out ../plain\n  boshpack release eject --out ../plain --check"
    )]
    Eject(eject::Arguments),
    /// List the jobs and packages of a release tarball
    #[command(after_help = "Example:\n  boshpack release inspect release.tgz")]
    Inspect {
        /// A source or compiled release
        tarball: PathBuf,
    },
    /// Check every digest, fingerprint and reference in a release tarball
    #[command(after_help = "Example:\n  boshpack release verify release.tgz")]
    Verify {
        /// A source or compiled release
        tarball: PathBuf,
    },
    /// Show which jobs, packages, files and properties differ between two releases
    #[command(after_help = "Example:\n  boshpack release diff release-1.tgz .")]
    Diff {
        /// A release's folder, tarball, DIR@REVISION or releases/NAME/NAME-N.yml
        old: PathBuf,
        /// Another
        new: PathBuf,
        /// Exit with 1 if they differ, or may for want of a package's sources
        #[arg(long)]
        exit_code: bool,
        /// Download no blob or archive, and compare what is at hand
        #[arg(long)]
        offline: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct NamingArgs {
    #[command(flatten)]
    folder: FolderArg,
    /// The release's name [default: the one that it has]
    #[arg(long)]
    name: Option<String>,
    /// The release's version [default: the next one]
    #[arg(long)]
    version: Option<Version>,
    /// Make a final release although the git checkout has uncommitted changes
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct BuildArgs {
    /// Put a recorded release together again, such as releases/NAME/NAME-1.yml
    #[arg(conflicts_with_all = [
        "name", "version", "timestamp_version", "is_final", "rebuild", "list", "embed_downloads", "download_mirror",
        "hooks_binary",
    ])]
    manifest: Option<PathBuf>,
    #[command(flatten)]
    release: NamingArgs,
    /// Number the dev version with the time
    #[arg(long, conflicts_with_all = ["version", "is_final"])]
    timestamp_version: bool,
    /// Where to write it; ((name)) and ((version)) are filled in [default: .boshpack/NAME-VERSION.tgz]
    #[arg(long, value_name = "PATH")]
    tarball: Option<PathBuf>,
    /// Upload what is new to the blobstore, and record a final version
    #[arg(long = "final")]
    is_final: bool,

    /// Read and pack every file again, and run pre_packaging scripts again
    #[arg(long)]
    rebuild: bool,
    /// Transfer nothing, and name all that is missing
    #[arg(long)]
    offline: bool,
    /// List the files behind each fingerprint instead of building
    #[arg(long, conflicts_with_all = ["is_final", "tarball"])]
    list: bool,
    /// Put packages' downloads in the release, for a director with no network
    #[arg(long)]
    embed_downloads: bool,
    #[command(flatten)]
    packages: PackageArgs,
    /// Accepted for scripts written for bosh: every digest is SHA-256
    #[arg(long, hide = true)]
    sha2: bool,
}

#[derive(clap::Args)]
struct PackageArgs {
    /// Download from URL instead of every host, or with HOST=URL instead of one (repeats)
    #[arg(long, value_name = "[HOST=]URL")]
    download_mirror: Vec<String>,
    /// The static Linux program for jobs' hooks [default: the one that boshpack carries]
    #[arg(long, value_name = "PATH")]
    hooks_binary: Option<PathBuf>,
}

impl PackageArgs {
    fn options(self, embed: bool) -> Result<PackageOptions> {
        // clap would quote a mirror that it could not parse, credentials and all.
        let mirrors =
            self.download_mirror.iter().map(|text| text.parse::<Mirror>().map_err(|why| Fault::new(why).into()));
        let downloads = DownloadOptions { embed, mirrors: Faults::gather(mirrors)? };
        Ok(PackageOptions { downloads, hooks_binary: self.hooks_binary })
    }
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    let progress = ProgressBars::new(output);
    match command {
        Command::Init { folder, name, git } => {
            let (name, made) = release::scaffold::init(&folder.dir, name.as_deref(), git, &progress)?;
            if made.is_empty() {
                output.status(format!("{} already holds the release '{name}'", folder.dir.display()));
            }
            created(output, &name, &made)?;
        }
        Command::Build(arguments) => build(arguments, output, &progress)?,
        Command::Finalize { tarball, release: NamingArgs { folder, name, version, force } } => {
            let invocation = progress.invocation(&folder.dir, false);
            let (manifest, path) = release::finalize(invocation, &tarball, &Naming { name, version }, force)?;
            output.status(format!("Finalized {}; {}", describe::summary(&manifest), describe::COMMIT_ADVICE));
            output
                .result(|| describe::manifest_json(&manifest, "manifest", &path), || format!("{}\n", path.display()))?;
        }
        Command::Eject(arguments) => return eject::run(arguments, output, &progress),
        Command::Inspect { tarball } => {
            let manifest = release::inspect(&tarball)?;
            output.result(
                || describe::manifest_json(&manifest, "tarball", &tarball),
                || describe::manifest_text(&manifest),
            )?;
        }
        Command::Verify { tarball } => {
            let manifest = release::verify(&tarball, &progress)?;
            let (jobs, packages) = (manifest.of_kind(ArtifactKind::Job).count(), manifest.packages().count());
            let checked = format!("{} and {}", counted(jobs, "job"), counted(packages, "package"));
            output.result(
                || json!({ "name": manifest.name, "version": manifest.version, "jobs": jobs, "packages": packages }),
                || format!("{} {} is sound: {checked}\n", manifest.name, manifest.version),
            )?;
        }
        Command::Diff { old, new, exit_code, offline } => {
            let comparison = release::diff(progress.invocation(&old, offline), progress.invocation(&new, offline))?;
            diff::print(&comparison, output)?;
            if exit_code && !comparison.is_same() {
                return Ok(Outcome::Findings);
            }
        }
    }
    Ok(Outcome::Success)
}

fn build(arguments: BuildArgs, output: &Output, progress: &ProgressBars) -> Result<()> {
    let BuildArgs { manifest, timestamp_version, tarball, is_final, rebuild, .. } = arguments;
    let NamingArgs { folder, name, version, force } = arguments.release;
    let invocation = progress.invocation(&folder.dir, arguments.offline);
    let packages = arguments.packages.options(arguments.embed_downloads)?;
    if arguments.list {
        let items = release::list(invocation, name.as_deref(), &packages)?;
        return output.result(|| describe::items_json(&items), || describe::items_text(&items));
    }
    let Built { manifest, tarball } = match manifest {
        Some(manifest) => release::build_recorded(invocation, &manifest, tarball.as_deref())?,
        None => {
            let naming = Naming { name, version };
            release::build(
                invocation,
                &BuildOptions { naming, timestamp_version, tarball, is_final, force, rebuild, packages },
            )?
        }
    };
    let advice = if is_final { format!("; {}", describe::COMMIT_ADVICE) } else { String::new() };
    output.status(format!("Built {}{advice}", describe::summary(&manifest)));
    output.result(|| describe::manifest_json(&manifest, "tarball", &tarball), || format!("{}\n", tarball.display()))
}
