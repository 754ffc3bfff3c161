//! Where a job keeps its files on the VM, and the next state that `pre-stop` hands to `drain`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::error::Result;

pub struct Job {
    folder: PathBuf,
    name: PathBuf,
    /// `/var/vcap` on a VM.
    root: PathBuf,
}

/// What the director will do once the job has stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NextState {
    /// The instance comes back, on this VM or a new one.
    Keep,
    DeleteInstance,
    DeleteDeployment,
}

impl Job {
    /// The job's folder is a link into `data/`, so the root comes from the path as written.
    pub fn at(folder: &Path) -> Result<Job> {
        let absolute = std::path::absolute(folder).unwrap_or_default();
        let (Some(name), Some(root)) = (absolute.file_name(), absolute.ancestors().nth(2)) else {
            return Err(format!("{} is not a job's folder, such as /var/vcap/jobs/web", folder.display()));
        };
        Ok(Job { name: name.into(), root: root.into(), folder: absolute })
    }

    pub fn plan_file(&self) -> PathBuf {
        self.folder.join("config/hooks.yml")
    }

    pub fn log_folder(&self) -> PathBuf {
        self.root.join("sys/log").join(&self.name)
    }

    /// Exists while post-deploy owes the steps of post-start.
    pub fn postponed_file(&self) -> PathBuf {
        self.root.join("sys/run").join(&self.name).join("postponed")
    }

    fn next_state_file(&self) -> PathBuf {
        self.root.join("sys/run").join(&self.name).join("next-state.json")
    }

    /// Only `pre-stop` is told the next state.
    pub fn record_next_state(&self) -> Result<()> {
        let deleting = |variable| env::var(variable).is_ok_and(|state| state == "delete");
        let next = if deleting("BOSH_DEPLOYMENT_NEXT_STATE") {
            NextState::DeleteDeployment
        } else if deleting("BOSH_INSTANCE_NEXT_STATE") {
            NextState::DeleteInstance
        } else {
            NextState::Keep
        };
        write_atomically(&self.next_state_file(), &serde_json::json!(next).to_string())
    }

    /// With no record, assumes the state in which nothing is deleted.
    pub fn next_state(&self) -> NextState {
        let record = fs::read(self.next_state_file()).ok();
        record.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or(NextState::Keep)
    }

    pub fn forget_next_state(&self) {
        // Usually there is none, and the next pre-stop replaces one that cannot be removed.
        let _ = fs::remove_file(self.next_state_file());
    }
}

pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_added_extension("new");
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(&draft, text))
        .and_then(|()| fs::rename(&draft, path))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Removes the file if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(format!("cannot remove {}: {error}", path.display())),
        _ => Ok(()),
    }
}
