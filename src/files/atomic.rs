//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD};
use tempfile::TempPath;

use crate::fault::{OrCannot, Result};
use crate::interrupt::RemovedOnInterrupt;

/// How the name of a file that is still being written starts.
pub const TEMPORARY_PREFIX: &str = ".boshpack-tmp-";

/// A file that appears under its name only once it is whole. Dropping it unfinished leaves nothing.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    /// On Linux the file has no name until it is finished, so that not even SIGKILL leaves one behind.
    name: Option<(TempPath, RemovedOnInterrupt)>,
    target: PathBuf,
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where Linux lists a process's open files. It is the only way to give a nameless one a name.
const OPEN_FILES: &str = "/proc/self/fd";

#[cfg(target_os = "linux")]
fn nameless_file(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    static CAN_BE_NAMED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| Path::new(OPEN_FILES).is_dir());
    let open = || rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR);
    CAN_BE_NAMED.then(open)?.ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_: &Path) -> Option<File> {
    None
}

impl AtomicFile {
    /// Starts a file with exactly `mode`, whatever the umask, making its folder if need be.
    pub fn create(target: &Path, mode: u32) -> Result<Self> {
        let folder = folder_of(target);
        let made = || fs::create_dir_all(folder).or_cannot("create", folder).map(|()| nameless_file(folder));
        let (file, name) = match nameless_file(folder).map_or_else(made, |file| Ok(Some(file)))? {
            Some(file) => (file, None),
            None => {
                let (file, name) = tempfile::Builder::new()
                    .prefix(TEMPORARY_PREFIX)
                    .tempfile_in(folder)
                    .or_cannot("write", target)?
                    .into_parts();
                let interrupt = RemovedOnInterrupt::new(&name);
                (file, Some((name, interrupt)))
            }
        };
        file.set_permissions(Permissions::from_mode(mode)).or_cannot("write", target)?;
        Ok(Self { file, name, target: target.to_owned() })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Puts the file in place, replacing any other.
    pub fn finish(self) -> Result<()> {
        let target = self.target.clone();
        self.finish_as(&target)
    }

    /// Puts the file in place under a name that was not known at the start, on the same file system.
    pub fn finish_as(self, target: &Path) -> Result<()> {
        self.place(target, true).or_cannot("write", target)
    }

    pub(super) fn place(self, target: &Path, replace: bool) -> io::Result<()> {
        let handle = format!("{OPEN_FILES}/{}", self.file.as_raw_fd());
        let link = |name: &Path| io::Result::Ok(rustix::fs::linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        match self.name {
            Some((name, _interrupt)) if replace => Ok(name.persist(target)?),
            Some((name, _interrupt)) => Ok(name.persist_noclobber(target)?),
            None => match link(target) {
                Err(error) if replace && error.kind() == ErrorKind::AlreadyExists => replace_by(link, target),
                linked => linked,
            },
        }
    }

    pub(super) fn holding(target: &Path, content: &[u8], mode: u32) -> Result<Self> {
        let mut atomic = Self::create(target, mode)?;
        atomic.file().write_all(content).or_cannot("write", target)?;
        Ok(atomic)
    }
}

/// A link cannot replace a file, so the new one has a second name for an instant. That name depends only on the
/// target, so if a kill leaves it behind, the next write of the target takes it away.
fn replace_by(link: impl Fn(&Path) -> io::Result<()>, target: &Path) -> io::Result<()> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(target.file_name());
    let passing = target.with_file_name(format!("{TEMPORARY_PREFIX}{hash:x}"));
    for _ in 0..100 {
        match link(&passing) {
            // If it is another writer's, it will be gone in a moment.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => thread::sleep(Duration::from_millis(2)),
            linked => {
                linked?;
                if exchange(&passing, target) {
                    return fs::remove_file(&passing);
                }
                return fs::rename(&passing, target).inspect_err(|_| drop(fs::remove_file(&passing)));
            }
        }
    }
    fs::remove_file(&passing).and_then(|()| link(&passing)).and_then(|()| fs::rename(&passing, target))
}

/// Swaps two files, if the system can. Renaming one over the other makes ext4 start writing it out there and then, which
/// takes as long as the rest of a rebuild.
#[cfg(target_os = "linux")]
fn exchange(new: &Path, old: &Path) -> bool {
    old.symlink_metadata().is_ok_and(|found| found.is_file())
        && rustix::fs::renameat_with(CWD, new, CWD, old, rustix::fs::RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}
