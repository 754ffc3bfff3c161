//! Reading users' files within a size limit, and writing files so that a reader sees the old content or the new.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;

use crate::fault::{Fault, OrCannot, Result};
use crate::interrupt::RemovedOnInterrupt;

/// The largest spec, template, manifest or other document that is read into memory.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// How the name of a file that is still being written starts.
pub const TEMPORARY_PREFIX: &str = ".boshpack-tmp-";

/// Reads a document. The path `-` is standard input.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path == Path::new("-") {
        return read_limited(io::stdin().lock(), Path::new("standard input"));
    }
    read_limited(File::open(path).or_cannot("read", path)?, path)
}

/// Reads a document from `reader`, which messages call `name`.
pub fn read_limited(reader: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    reader.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes).or_cannot("read", name)?;
    if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
        return Err(Fault::io("read", name, format!("it is over the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20)).into());
    }
    Ok(bytes)
}

/// Whether `path` names something below the folder that it is joined to.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    let mut depth = 0usize;
    for component in path.as_ref().components() {
        match component {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            _ => return false,
        }
    }
    depth > 0
}

/// A file that appears under its name only once it is whole. Dropping it unfinished leaves nothing.
#[derive(Debug)]
pub struct AtomicFile {
    temporary: NamedTempFile,
    target: PathBuf,
    _interrupt: RemovedOnInterrupt,
}

impl AtomicFile {
    /// Starts a file with exactly `mode`, whatever the umask, making its folder if need be.
    pub fn create(target: &Path, mode: u32) -> Result<Self> {
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        let temporary =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder).or_cannot("write", target)?;
        let _interrupt = RemovedOnInterrupt::new(temporary.path());
        temporary.as_file().set_permissions(Permissions::from_mode(mode)).or_cannot("write", target)?;
        Ok(Self { temporary, target: target.to_owned(), _interrupt })
    }

    pub fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    /// Puts the file in place, replacing any other.
    pub fn finish(self) -> Result<()> {
        let target = self.target.clone();
        self.finish_as(&target)
    }

    /// Puts the file in place under a name that was not known at the start, on the same file system.
    pub fn finish_as(self, target: &Path) -> Result<()> {
        self.temporary.persist(target).map(drop).map_err(|failed| failed.error).or_cannot("write", target)
    }

    fn holding(target: &Path, content: &[u8], mode: u32) -> Result<Self> {
        let mut atomic = Self::create(target, mode)?;
        atomic.file().write_all(content).or_cannot("write", target)?;
        Ok(atomic)
    }
}

/// Writes a file that can be made again, such as a rendered template.
pub fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    AtomicFile::holding(path, content, mode)?.finish()
}

/// Writes a file that cannot be made again, such as an index or a vars store, so that it survives a power cut. A
/// symbolic link at `path` is followed, not replaced.
pub fn write_durably(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut atomic = AtomicFile::holding(&target, content, mode)?;
    atomic.file().sync_all().or_cannot("write", path)?;
    atomic.finish()
}

/// Writes a file unless something has that name already.
pub fn write_new(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let atomic = AtomicFile::holding(path, content, mode)?;
    atomic.temporary.persist_noclobber(path).map(drop).map_err(|failed| failed.error).or_cannot("create", path)
}
