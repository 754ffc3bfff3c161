//! Collects rendered files out of sight, so that a run which fails leaves the output folder as it was.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::fault::{OrCannot, Result};
use crate::files::TEMPORARY_PREFIX;
use crate::interrupt::RemovedOnInterrupt;
use crate::job::RenderedFile;

pub struct OutputFolder {
    hidden: TempDir,
    target: PathBuf,
    /// Keeps other runs out of the target, so that any hidden folder found there is a dead run's.
    _lock: File,
    _interrupt: RemovedOnInterrupt,
}

impl OutputFolder {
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
        let write = |file: &RenderedFile| {
            let path = Path::new(folder).join(&file.destination);
            self.write(&path, file).or_cannot("write", self.target.join(path))
        };
        files.iter().try_for_each(write)
    }

    fn write(&self, path: &Path, file: &RenderedFile) -> io::Result<()> {
        let create = || {
            OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(file.mode)
                .open(self.hidden.path().join(path))
        };
        let mut created = create().or_else(|_| self.make_folder_of(path).and_then(|()| create()))?;
        created.set_permissions(Permissions::from_mode(file.mode))?;
        created.write_all(&file.content)
    }

    /// Never makes the hidden folder itself, which an interrupt may just have removed.
    fn make_folder_of(&self, path: &Path) -> io::Result<()> {
        let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) else { return Ok(()) };
        let make = || match DirBuilder::new().mode(0o750).create(self.hidden.path().join(folder)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome,
        };
        make().or_else(|_| self.make_folder_of(folder).and_then(|()| make()))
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
