//! `release compile`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::release::progress::{FolderArg, ProgressBars};
use crate::cli::{Outcome, Output};
use crate::fault::Result;
use crate::local;
use crate::release::{self, BuildOptions, Built};

/// Compile a release's packages in containers, and write it as `bosh export-release` does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  boshpack release compile release.tgz --stemcell warden-stemcell.tgz")]
pub(in crate::cli) struct Arguments {
    /// A release's tarball or folder [default: a dev build of --dir]
    release: Option<PathBuf>,
    /// A stemcell's image, or a warden stemcell's tarball
    #[arg(long, value_name = "STEMCELL")]
    stemcell: String,
    /// Which stemcell that is, for an image that does not say
    #[arg(long = "as", value_name = "OS/VERSION", value_parser = label)]
    label: Option<String>,
    /// Where to write it [default: NAME-VERSION-OS-VERSION.tgz]
    #[arg(long, visible_alias = "out", value_name = "PATH")]
    tarball: Option<PathBuf>,
    #[command(flatten)]
    folder: FolderArg,
}

fn label(text: &str) -> std::result::Result<String, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [os, version] if !os.is_empty() && !version.is_empty() => Ok(text.to_owned()),
        _ => Err("expected OS/VERSION, such as ubuntu-noble/1.5"),
    }
}

pub(in crate::cli) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let (progress, given) = (ProgressBars::new(output), arguments.release.as_ref().unwrap_or(&arguments.folder.dir));
    let source = || match given.is_dir() {
        true => release::build(progress.invocation(given, false), &BuildOptions::default()).map(|built| built.tarball),
        false => Ok(given.clone()),
    };
    let (label, tarball) = (arguments.label.as_deref(), arguments.tarball.as_deref());
    let Built { manifest, tarball } = local::export(source, &arguments.stemcell, label, tarball, &progress)?;
    let as_json =
        || json!({ "name": manifest.name, "version": manifest.version, "tarball": tarball.to_string_lossy() });
    output.result(as_json, || format!("{}\n", tarball.display()))?;
    Ok(Outcome::Success)
}
