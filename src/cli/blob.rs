//! The `blob` commands.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::cli::output::{counted, table};
use crate::cli::release::progress::{FolderArg, ProgressBars};
use crate::cli::{Outcome, Output};
use crate::fault::Result;
use crate::release::{Blob, blob};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Copy a file into blobs/ and record it in config/blobs.yml
    #[command(after_help = "Example:\n  boshpack blob add ~/Downloads/redis-8.0.tar.gz redis/redis-8.0.tar.gz")]
    Add {
        /// The file to copy
        file: PathBuf,
        /// Its path within blobs/, which packages' patterns match
        path: String,
        #[command(flatten)]
        folder: FolderArg,
    },
    /// List the recorded blobs
    #[command(after_help = "Example:\n  boshpack blob list")]
    List {
        #[command(flatten)]
        folder: FolderArg,
    },
    /// Forget a blob and delete its file, leaving the blobstore alone
    #[command(after_help = "Example:\n  boshpack blob remove redis/redis-7.4.tar.gz")]
    Remove {
        /// Its path within blobs/
        path: String,
        #[command(flatten)]
        folder: FolderArg,
    },
    /// Download the blobs that are missing from blobs/
    #[command(after_help = "Example:\n  boshpack blob sync")]
    Sync {
        #[command(flatten)]
        folder: FolderArg,
        /// Download nothing, and name all that is missing
        #[arg(long)]
        offline: bool,
    },
    /// Upload the blobs that the blobstore does not have yet
    #[command(after_help = "Example:\n  boshpack blob upload")]
    Upload {
        #[command(flatten)]
        folder: FolderArg,
    },
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    let progress = ProgressBars::new(output);
    let (status, blobs) = match command {
        Command::List { folder } => {
            let blobs = blob::list(progress.invocation(&folder.dir, true))?;
            output.result(|| blobs_json(&blobs), || blobs_table(&blobs))?;
            return Ok(Outcome::Success);
        }
        Command::Add { file, path, folder } => {
            ("added", vec![blob::add(progress.invocation(&folder.dir, false), &file, &path)?])
        }
        Command::Remove { path, folder } => {
            ("removed", Vec::from_iter(blob::remove(progress.invocation(&folder.dir, false), &path)?))
        }
        Command::Sync { folder, offline } => ("downloaded", blob::sync(progress.invocation(&folder.dir, offline))?),
        Command::Upload { folder } => ("uploaded", blob::upload(progress.invocation(&folder.dir, false))?),
    };
    output.status(format!("{} {status}", counted(blobs.len(), "blob")));
    output.result(|| blobs_json(&blobs), String::new)?;
    Ok(Outcome::Success)
}

fn blobs_json(blobs: &[Blob]) -> Json {
    let each = blobs.iter().map(|blob| {
        json!({ "path": blob.name, "size": blob.size, "object_id": blob.object_id, "digest": blob.digest.to_string() })
    });
    each.collect()
}

fn blobs_table(blobs: &[Blob]) -> String {
    let rows = blobs.iter().map(|blob| {
        let object = blob.object_id.clone().unwrap_or_else(|| "(local)".into());
        [blob.name.clone(), indicatif::HumanBytes(blob.size).to_string(), object, blob.digest.to_string()]
    });
    table(["PATH", "SIZE", "OBJECT", "DIGEST"], rows)
}
