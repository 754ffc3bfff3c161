//! One file of a job, package or licence: where its bytes are, and what its digest is.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::SystemTime;

use super::digest::{self, Digest, Hasher, Sha256, Tap, sha256};
use super::disk::{DiskFile, finish_our_own};
use super::fingerprint::{Member, Mode};
use super::package::Download;
use super::record::blobs::Blob;
use super::report::Meter;
use super::store::{self, Attempt, Direction, Failure, Transfer, fetch_url};
use super::workspace::Workspace;
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::files::AtomicFile;

/// A file's SHA-256, or the digest that it has instead of its pinned one.
pub(super) type Hash = std::result::Result<Sha256, Digest>;

#[derive(Clone)]
pub(super) struct Source {
    /// Its path in the tarball.
    pub path: PathBuf,
    pub content: Content,
    pub pin: Option<Box<Pin>>,
}

#[derive(Clone)]
pub(super) enum Content {
    Disk(DiskFile),
    Link {
        target: PathBuf,
        /// One that lies behind a packed link only counts in the fingerprint.
        is_packed: bool,
    },
    Held(Held),
    /// Pinned, and not yet fetched.
    Absent,
}

/// A file in memory.
#[derive(Clone)]
pub(super) struct Held {
    pub bytes: Cow<'static, [u8]>,
    pub executable: bool,
    /// What stands for it in the fingerprint. That is nearly always its own digest and mode.
    pub counts_as: (Sha256, Mode),
    /// It was read through a link, whose text stands for it.
    pub is_linked: bool,
}

impl Held {
    pub fn new(bytes: Vec<u8>, executable: bool) -> Self {
        Self {
            counts_as: (sha256(&bytes), Mode::of_file(executable)),
            bytes: bytes.into(),
            executable,
            is_linked: false,
        }
    }

    pub fn ignoring_mode(self) -> Self {
        Self { counts_as: (self.counts_as.0, Mode::Ignored), ..self }
    }
}

/// The record of a file that lives outside git: what its digest must be, and where to get it.
#[derive(Clone)]
pub(super) enum Pin {
    Blob(Blob),
    Download(Download),
}

impl Pin {
    pub fn digest(&self) -> &Digest {
        match self {
            Self::Blob(blob) => &blob.digest,
            Self::Download(download) => &download.digest,
        }
    }

    pub fn location(&self, workspace: &Workspace) -> PathBuf {
        match self {
            Self::Blob(blob) => workspace.dir.join("blobs").join(&blob.path),
            Self::Download(download) => workspace.cache.download_path(&download.digest),
        }
    }

    /// Downloads the file to its location. `make_way` runs once the right bytes are here.
    pub fn fetch(&self, workspace: &Workspace, make_way: impl FnOnce() -> Result<()>) -> Result<DiskFile> {
        let location = self.location(workspace);
        let (atomic, sha256) = match self {
            Self::Blob(blob) => {
                let what = format!("blob '{}'", blob.name);
                let id = blob.object_id.as_deref().ok_or_else(|| never_uploaded(blob))?;
                workspace.may_fetch(&what)?;
                let blobstore = workspace.blobstore()?;
                self.download(workspace, &what, Some(blob.size), |transfer, out| blobstore.get(transfer, id, out))?
            }
            Self::Download(download) => {
                let what = format!("'{}' from {}", download.path.display(), download.shown_url());
                workspace.may_fetch(&what)?;
                workspace.cache.note_growth();
                let fetched =
                    self.download(workspace, &what, None, |transfer, out| fetch_url(transfer, &download.url, out));
                fetched.map_err(|faults| faults.map(|fault| fault.at(&download.at)))?
            }
        };
        make_way()?;
        let stamp = finish_our_own(atomic, &location)?;
        workspace.known.put(&stamp, Some(self.digest()), sha256);
        Ok(DiskFile { location, stamp, executable: false })
    }

    /// A file that is ready to be put in place, once `get` has given bytes with the right digest.
    fn download(
        &self,
        workspace: &Workspace,
        what: &str,
        size: Option<u64>,
        get: impl Fn(&Transfer, &mut dyn Write) -> Attempt<()>,
    ) -> Result<(AtomicFile, Sha256)> {
        Transfer::run(workspace.report, Direction::Download, what, size, |transfer| {
            let mut atomic = AtomicFile::create(&self.location(workspace), 0o644)?;
            let mut hasher = Hasher::checking(Some(self.digest()));
            let mut out = Tap(atomic.file(), |bytes: &[u8]| {
                hasher.update(bytes);
                (transfer.meter)(bytes.len() as u64);
            });
            get(transfer, &mut out)?;
            let hashed = hasher.finish();
            if hashed.digest != *self.digest() {
                return Err(Failure::wrong_bytes(&hashed.digest, self.digest()));
            }
            Ok((atomic, hashed.sha256))
        })
    }

    /// The fault of a file that has another digest than its record.
    pub fn mismatch(&self, workspace: &Workspace, found: &Digest) -> Faults {
        let location = self.location(workspace);
        let Self::Blob(blob) = self else {
            workspace.cache.note_damage();
            let _ = fs::remove_file(&location);
            return Fault::new(format!("{} is damaged", location.display())).into();
        };
        let keep = format!("to keep it, run `boshpack blob add {} {}`", location.display(), blob.name);
        let restore = blob.object_id.as_ref().map(|_| "; to get the recorded one, run `boshpack blob sync`");
        Fault::new(format!("blob '{}' has changed since it was recorded", blob.name))
            .at(&blob.at)
            .note(format!("its digest is {found}, not {}", blob.digest))
            .help(keep + restore.unwrap_or_default())
            .into()
    }
}

fn never_uploaded(blob: &Blob) -> Faults {
    Fault::new(format!("blob '{}' is not in blobs/, and was never uploaded", blob.name))
        .at(&blob.at)
        .help("whoever added it must run `boshpack blob upload`; or add the file again with `boshpack blob add`")
        .into()
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, content: Content) -> Self {
        Self { path: path.into(), content, pin: None }
    }

    pub fn pinned(workspace: &Workspace, pin: Pin) -> Result<Self> {
        let location = pin.location(workspace);
        let content = match (DiskFile::at(&location), &pin) {
            (Ok(file), _) => Content::Disk(file),
            (Err(error), _) if error.kind() != ErrorKind::NotFound => {
                return Err(Fault::io("read", &location, error).into());
            }
            (Err(_), Pin::Blob(blob)) if blob.object_id.is_none() => return Err(never_uploaded(blob)),
            (Err(_), _) => Content::Absent,
        };
        let (Pin::Blob(Blob { path, .. }) | Pin::Download(Download { path, .. })) = &pin;
        Ok(Self { path: path.clone(), content, pin: Some(Box::new(pin)) })
    }

    fn expected(&self) -> Option<&Digest> {
        self.pin.as_deref().map(Pin::digest)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.content, Content::Absent)
    }

    pub fn is_packed(&self) -> bool {
        !matches!(self.content, Content::Link { is_packed: false, .. })
    }

    /// Whether not even its part in the fingerprint can be had without fetching it.
    pub fn is_unknowable(&self) -> bool {
        self.is_absent() && self.expected().and_then(Digest::as_sha256).is_none()
    }

    pub fn size(&self) -> u64 {
        match &self.content {
            Content::Disk(file) => file.stamp.size,
            Content::Held(held) => held.bytes.len() as u64,
            Content::Link { .. } | Content::Absent => 0,
        }
    }

    /// Its digest for the fingerprint, if that takes no reading.
    pub fn known_digest(&self, workspace: &Workspace) -> Option<Sha256> {
        match &self.content {
            Content::Disk(file) => workspace.known.get(&file.stamp, self.expected()),
            Content::Link { target, .. } => Some(sha256(target.as_os_str().as_bytes())),
            Content::Held(held) => Some(held.counts_as.0),
            Content::Absent => self.expected()?.as_sha256(),
        }
    }

    pub fn member(&self, digest: Sha256) -> Member {
        let mode = match &self.content {
            Content::Disk(file) => Mode::of_file(file.executable),
            Content::Link { .. } => Mode::Symlink,
            Content::Held(held) => held.counts_as.1,
            Content::Absent => Mode::Plain,
        };
        Member { path: self.path.clone(), digest, mode }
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
    ) -> Result<Hash> {
        let known = self.known_digest(workspace);
        let started = SystemTime::now();
        let mut hasher = known.is_none().then(|| Hasher::checking(self.expected()));
        let mut reader = Tap(file.open().or_cannot("read", &file.location)?, |bytes: &[u8]| {
            hasher.iter_mut().for_each(|hasher| hasher.update(bytes));
            meter(bytes.len() as u64);
        });
        consume(&mut reader).map_err(failed)?;
        if let Some(known) = known {
            return Ok(Ok(known));
        }
        let hashed = hasher.unwrap_or_default().finish();
        if self.expected().is_some_and(|expected| *expected != hashed.digest) {
            return Ok(Err(hashed.digest));
        }
        if file.stamp.is_settled(started) {
            workspace.known.put(&file.stamp, self.expected(), hashed.sha256);
        }
        Ok(Ok(hashed.sha256))
    }

    /// Reads the file only if it must.
    pub fn hash(&self, workspace: &Workspace, meter: &Meter) -> Result<Hash> {
        match (self.known_digest(workspace), &self.content) {
            (Some(known), _) => Ok(Ok(known)),
            (None, Content::Disk(file)) => {
                let failed = |error| Fault::io("read", &file.location, error);
                self.read(file, workspace, meter, failed, |reader| {
                    digest::copy(reader, self.size(), io::sink()).map(drop)
                })
            }
            _ => Err(self.not_fetched()),
        }
    }

    /// Turns a digest that is not the pinned one into a fault.
    pub fn checked(&self, workspace: &Workspace, hashed: Hash) -> Result<Sha256> {
        hashed.map_err(|found| self.pin.iter().flat_map(|pin| pin.mismatch(workspace, &found)).collect())
    }

    pub fn not_fetched(&self) -> Faults {
        Fault::new(format!("'{}' has not been downloaded", self.path.display())).into()
    }
}

/// Fetches those of `sources` that are absent, each file once however many packages use it.
pub(super) fn fetch_absent<'a>(workspace: &Workspace, sources: impl Iterator<Item = &'a mut Source>) -> Result<()> {
    let mut absent: Vec<_> = sources.filter(|source| source.is_absent()).collect();
    let location = |source: &Source| source.pin.as_ref().map(|pin| pin.location(workspace));
    let mut pins: Vec<_> = absent.iter().filter_map(|source| Some((location(source)?, source.pin.clone()?))).collect();
    pins.sort_by(|left, right| left.0.cmp(&right.0));
    pins.dedup_by(|left, right| left.0 == right.0);
    let files = store::in_parallel(&pins, |(_, pin)| pin.fetch(workspace, || Ok(())))?;
    let files: HashMap<_, _> = files.iter().map(|file| (&file.location, file)).collect();
    for source in &mut absent {
        if let Some(file) = location(source).and_then(|location| files.get(&location)) {
            source.content = Content::Disk((*file).clone());
        }
    }
    Ok(())
}
