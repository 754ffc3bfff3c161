//! `release eject`.

use std::path::PathBuf;

use serde_json::json;

use super::PackageArgs;
use super::progress::{FolderArg, ProgressBars};
use crate::cli::output::counted;
use crate::cli::{Outcome, Output};
use crate::fault::{Fault, Result};
use crate::release::{self, EjectOptions, EjectedChange, FileAction};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The folder to make or bring up to date
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    folder: FolderArg,
    /// Write nothing; list what would change, and exit with 1 if anything would
    #[arg(long)]
    check: bool,
    /// Replace or remove ejected files even if they have been edited there
    #[arg(long, conflicts_with = "check")]
    force: bool,
    #[command(flatten)]
    packages: PackageArgs,
}

pub(super) fn run(arguments: Arguments, output: &Output, progress: &ProgressBars) -> Result<Outcome> {
    let Arguments { out, folder, check, force, packages } = arguments;
    let options = EjectOptions { out, check, force, packages: packages.options(false)? };
    let changes = release::eject(progress.invocation(&folder.dir, true), &options)?;
    let (out, count) = (options.out.display(), counted(changes.len(), "file"));
    let as_json = |change: &EjectedChange| json!({ "path": change.path.to_string_lossy(), "action": verb(change) });
    let as_line = |change: &EjectedChange| format!("{:6} {}\n", verb(change), change.path.display());
    output.result(
        || json!({ "out": out.to_string(), "changes": changes.iter().map(as_json).collect::<Vec<_>>() }),
        || if check { changes.iter().map(as_line).collect() } else { String::new() },
    )?;
    if changes.is_empty() {
        output.status(format!("{out} is up to date"));
    } else if check {
        let fault = Fault::new(format!("{out} is out of date in {count}"));
        output.faults(&[fault.help("run the same command without --check")]);
        return Ok(Outcome::Findings);
    } else {
        changes.iter().for_each(|change| output.detail(as_line(change).trim_end()));
        output.status(format!("Ejected to {out}, changing {count}"));
    }
    Ok(Outcome::Success)
}

fn verb(change: &EjectedChange) -> &'static str {
    match change.action {
        FileAction::Add => "add",
        FileAction::Change => "change",
        FileAction::Remove => "remove",
    }
}
