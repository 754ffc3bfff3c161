//! One file of an artifact: where its bytes are, and what its digest is.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::pin::{Pin, never_uploaded};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::files::{self, AtomicFile};
use crate::release::model::{Blob, Digest, Download, FileMode, FingerprintedFile, Hasher, Sha256, Tap, digest, sha256};
use crate::release::report::Meter;
use crate::release::storage::{DiskFile, Workspace, in_parallel};

/// A file's SHA-256, or the digest that it has instead of its pinned one.
pub type HashOutcome = std::result::Result<Sha256, Digest>;

#[derive(Clone)]
pub struct SourceFile {
    /// Its path in the archive.
    pub path: PathBuf,
    pub content: FileContent,
    pub pin: Option<Box<Pin>>,
}

#[derive(Clone)]
pub enum FileContent {
    Disk(DiskFile),
    Link {
        target: PathBuf,
        /// One that lies behind a packed link only counts in the fingerprint.
        is_packed: bool,
    },
    Memory(MemoryFile),
    /// Pinned, and not yet fetched.
    Absent,
}

/// A file in memory.
#[derive(Clone)]
pub struct MemoryFile {
    pub bytes: Cow<'static, [u8]>,
    pub executable: bool,
    /// What stands for it in the fingerprint. That is nearly always its own digest and mode.
    pub counts_as: (Sha256, FileMode),
    /// It was read through a link, whose text stands for it.
    pub is_linked: bool,
}

impl MemoryFile {
    pub fn new(bytes: Vec<u8>, executable: bool) -> Self {
        Self {
            counts_as: (sha256(&bytes), FileMode::of_file(executable)),
            bytes: bytes.into(),
            executable,
            is_linked: false,
        }
    }

    pub fn ignoring_mode(self) -> Self {
        Self { counts_as: (self.counts_as.0, FileMode::Ignored), ..self }
    }
}

impl SourceFile {
    pub fn new(path: impl Into<PathBuf>, content: FileContent) -> Self {
        Self { path: path.into(), content, pin: None }
    }

    pub fn pinned(workspace: &Workspace, pin: Pin) -> Result<Self> {
        let location = pin.location(workspace);
        let content = match (DiskFile::at(&location), &pin) {
            (Ok(file), _) => FileContent::Disk(file),
            (Err(error), _) if error.kind() != ErrorKind::NotFound => {
                return Err(Fault::io("read", &location, error).into());
            }
            (Err(_), Pin::Blob(blob)) if blob.object_id.is_none() => return Err(never_uploaded(blob)),
            (Err(_), _) => FileContent::Absent,
        };
        let (Pin::Blob(Blob { path, .. }) | Pin::Download(Download { path, .. })) = &pin;
        Ok(Self { path: path.clone(), content, pin: Some(Box::new(pin)) })
    }

    fn expected(&self) -> Option<&Digest> {
        self.pin.as_deref().map(Pin::digest)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.content, FileContent::Absent)
    }

    pub fn is_packed(&self) -> bool {
        !matches!(self.content, FileContent::Link { is_packed: false, .. })
    }

    /// Whether not even its part in the fingerprint can be had without fetching it.
    pub fn is_unknowable(&self) -> bool {
        self.is_absent() && self.expected().and_then(Digest::as_sha256).is_none()
    }

    pub fn size(&self) -> u64 {
        match &self.content {
            FileContent::Disk(file) => file.stamp.size,
            FileContent::Memory(in_memory) => in_memory.bytes.len() as u64,
            FileContent::Link { .. } | FileContent::Absent => 0,
        }
    }

    /// Its digest for the fingerprint, if that takes no reading.
    pub fn known_digest(&self, workspace: &Workspace) -> Option<Sha256> {
        match &self.content {
            FileContent::Disk(file) => workspace.file_digests.get(&file.stamp, self.expected()),
            FileContent::Link { target, .. } => Some(sha256(target.as_os_str().as_bytes())),
            FileContent::Memory(in_memory) => Some(in_memory.counts_as.0),
            FileContent::Absent => self.expected()?.as_sha256(),
        }
    }

    pub fn member(&self, digest: Sha256) -> FingerprintedFile {
        let mode = match &self.content {
            FileContent::Disk(file) => FileMode::of_file(file.executable),
            FileContent::Link { .. } => FileMode::Symlink,
            FileContent::Memory(in_memory) => in_memory.counts_as.1,
            FileContent::Absent => FileMode::Plain,
        };
        FingerprintedFile { path: self.path.clone(), digest, mode }
    }

    /// Lets `consume` read all of `file`, which is this source's content. It is hashed only if its digest is
    /// not known.
    pub fn read(
        &self,
        file: &DiskFile,
        workspace: &Workspace,
        meter: &Meter,
        failed: impl FnOnce(io::Error) -> Fault,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<()>,
    ) -> Result<HashOutcome> {
        let known = self.known_digest(workspace);
        let started = SystemTime::now();
        let mut hasher = Hasher::checking(self.expected());
        let mut reader = Tap(file.open().or_cannot("read", &file.location)?, |bytes: &[u8]| {
            if known.is_none() {
                hasher.update(bytes);
            }
            meter(bytes.len() as u64);
        });
        consume(&mut reader).map_err(failed)?;
        if let Some(known) = known {
            return Ok(Ok(known));
        }
        let hashed = hasher.finish();
        if self.expected().is_some_and(|expected| *expected != hashed.digest) {
            return Ok(Err(hashed.digest));
        }
        if file.stamp.is_settled(started) {
            workspace.file_digests.put(&file.stamp, self.expected(), hashed.sha256);
        }
        Ok(Ok(hashed.sha256))
    }

    /// Reads the file only if it must.
    pub fn hash(&self, workspace: &Workspace, meter: &Meter) -> Result<HashOutcome> {
        match (self.known_digest(workspace), &self.content) {
            (Some(known), _) => Ok(Ok(known)),
            (None, FileContent::Disk(file)) => {
                let failed = |error| Fault::io("read", &file.location, error);
                self.read(file, workspace, meter, failed, |reader| {
                    digest::copy(reader, self.size(), io::sink()).map(drop)
                })
            }
            _ => Err(self.not_fetched()),
        }
    }

    /// Puts a copy in place of whatever has the name `path`, making its folder if need be.
    pub fn copy_to(&self, workspace: &Workspace, path: &Path) -> Result<()> {
        let mode = |executable| if executable { 0o755 } else { 0o644 };
        match &self.content {
            FileContent::Disk(file) => {
                let (mut copy, no_meter): (_, Meter) =
                    (AtomicFile::create(path, mode(file.executable))?, Box::new(|_| {}));
                let failed = |error| {
                    Fault::new(format!("cannot copy {} to {}: {error}", file.location.display(), path.display()))
                };
                let write = |reader: &mut dyn Read| digest::copy(reader, self.size(), copy.file()).map(drop);
                self.checked(workspace, self.read(file, workspace, &no_meter, failed, write)?)?;
                copy.finish()
            }
            FileContent::Link { target, .. } => {
                let _ = fs::remove_file(path);
                let made = path.parent().map_or(Ok(()), fs::create_dir_all);
                made.and_then(|()| std::os::unix::fs::symlink(target, path)).or_cannot("write", path)
            }
            FileContent::Memory(in_memory) => files::write(path, &in_memory.bytes, mode(in_memory.executable)),
            FileContent::Absent => Err(self.not_fetched()),
        }
    }

    /// Turns a digest that is not the pinned one into a fault.
    pub fn checked(&self, workspace: &Workspace, hashed: HashOutcome) -> Result<Sha256> {
        hashed.map_err(|found| self.pin.iter().flat_map(|pin| pin.mismatch(workspace, &found)).collect())
    }

    pub fn not_fetched(&self) -> Faults {
        Fault::new(format!("'{}' has not been downloaded", self.path.display())).into()
    }
}

/// Fetches those of `sources` that are absent, each file once however many packages use it.
pub fn fetch_absent<'a>(workspace: &Workspace, sources: impl Iterator<Item = &'a mut SourceFile>) -> Result<()> {
    let mut absent: Vec<_> = sources.filter(|source| source.is_absent()).collect();
    let mut pins = BTreeMap::new();
    for pin in absent.iter().filter_map(|source| source.pin.as_deref()) {
        pins.entry(pin.location(workspace)).or_insert(pin);
    }
    let outcomes = in_parallel(&Vec::from_iter(pins.into_values()), |pin| Ok(pin.fetch(workspace, || Ok(()))))?;
    let mut faults = Faults::new();
    let fetched: Vec<_> = outcomes.into_iter().filter_map(|outcome| faults.keep(outcome)).collect();
    let fetched: HashMap<&PathBuf, &DiskFile> = fetched.iter().map(|file| (&file.location, file)).collect();
    for source in &mut absent {
        if let Some(file) = source.pin.as_ref().and_then(|pin| fetched.get(&pin.location(workspace))) {
            source.content = FileContent::Disk(DiskFile::clone(file));
        }
    }
    faults.distinct().or(())
}
