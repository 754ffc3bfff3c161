//! Collects rendered files out of sight, so that a run which fails leaves the output folder as it was.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::fault::{OrCannot, Result};
use crate::files::TEMPORARY_PREFIX;
use crate::interrupt::RemovedOnInterrupt;
use crate::job::RenderedFile;

pub struct Staging {
    hidden: TempDir,
    target: PathBuf,
    /// Keeps other runs out of the target, so that any hidden folder found there is a dead run's.
    _lock: File,
    _interrupt: RemovedOnInterrupt,
}

impl Staging {
    pub fn new(target: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(target).and_then(|()| File::open(target)).or_cannot("create", target)?;
        let prefix = format!("{TEMPORARY_PREFIX}render-");
        if lock.lock().is_ok() {
            let entries = fs::read_dir(target).or_cannot("list", target)?.flatten();
            for stale in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)) {
                fs::remove_dir_all(stale.path()).or_cannot("remove", stale.path())?;
            }
        }
        let hidden = tempfile::Builder::new().prefix(&prefix).tempdir_in(target).or_cannot("write", target)?;
        let _interrupt = RemovedOnInterrupt::new(hidden.path());
        Ok(Self { hidden, target: target.to_owned(), _lock: lock, _interrupt })
    }

    /// Adds `files` under `folder`, a path below the target.
    pub fn add(&self, folder: &str, files: &[RenderedFile]) -> Result<()> {
        let mut made = Vec::new();
        for file in files {
            let path = self.hidden.path().join(folder).join(&file.destination);
            let mut write = || -> io::Result<()> {
                if let Some(parent) = path.parent().filter(|parent| !made.iter().any(|made| made == parent)) {
                    fs::create_dir_all(parent)?;
                    made.push(parent.to_owned());
                }
                let mut opened =
                    OpenOptions::new().write(true).create(true).truncate(true).mode(file.mode).open(&path)?;
                opened.set_permissions(Permissions::from_mode(file.mode))?;
                opened.write_all(&file.content)
            };
            write().or_cannot("write", self.target.join(folder).join(&file.destination))?;
        }
        Ok(())
    }

    /// Moves everything into place. Each file is replaced whole, and other files in the target stay.
    pub fn finish(self) -> Result<()> {
        move_into(self.hidden.path(), &self.target)
    }
}

fn move_into(source: &Path, target: &Path) -> Result<()> {
    let entries = fs::read_dir(source).and_then(Iterator::collect::<io::Result<Vec<_>>>).or_cannot("write", target)?;
    for entry in entries {
        let (from, to) = (entry.path(), target.join(entry.file_name()));
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && to.is_dir() {
            move_into(&from, &to)?;
        } else {
            fs::rename(&from, &to).or_cannot("write", &to)?;
        }
    }
    Ok(())
}
