//! The cache under `$XDG_CACHE_HOME/boshpack`. Any part of it may vanish or rot, and costs only time if it does.
//!
//! | Path | Holds |
//! |---|---|
//! | `archives/SHA256` | An artifact's archive, followed by its CRC and size |
//! | `names/GROUP/KEY` | A link to an archive: by what was packed into it, or by its SHA-1 |
//! | `names/=releases/DIGEST` | A link to the archive that holds the manifest and jobs of a fetched release |
//! | `downloads/DIGEST` | A file that `--embed-downloads` fetched |
//! | `digests/FOLDER` | The digests of one release folder's files |
//! | `staging/` | The folders that `pre_packaging` runs in |

use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};
use std::{env, mem};

use flate2::Crc;
use walkdir::WalkDir;

use super::cached_archive::CachedArchive;
use crate::fault::{Fault, OrCannot, Result};
use crate::files::{AtomicFile, TEMPORARY_PREFIX};
use crate::release::model::{Digest, Hashed, Hasher, Sha256, digest, sha256};

const LIMIT_VARIABLE: &str = "BOSHPACK_CACHE_LIMIT_MIB";
const DEFAULT_LIMIT_MIB: u64 = 10 << 10;
/// While other commands use the cache, a trim spares the files that were used this lately.
const MAY_BE_IN_USE: Duration = Duration::from_secs(24 * 3600);
const FOOTER_BYTES: u64 = 12;

/// The group of names that are digests of another kind. No package can be called this.
const BY_DIGEST: &str = "=digests";

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    limit: u64,
    grew: Arc<AtomicBool>,
    damage: Arc<AtomicBool>,
    /// A shared lock on the cache's folder, which tells other commands that this one holds archives.
    claim: Arc<OnceLock<Option<File>>>,
}

impl Cache {
    /// Creates nothing until there is something to keep.
    pub fn open() -> Result<Self> {
        let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let folder = chosen.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or_else(|| {
            Fault::new("there is nowhere to keep the cache").help("set HOME or XDG_CACHE_HOME to a folder")
        })?;
        let mebibytes = env::var(LIMIT_VARIABLE).map_or(Ok(DEFAULT_LIMIT_MIB), |text| text.parse());
        let mebibytes = mebibytes.map_err(|_| Fault::new(format!("{LIMIT_VARIABLE} must be a whole number")))?;
        let limit = mebibytes.saturating_mul(1 << 20);
        let root = folder.join("boshpack");
        Ok(Self { root, limit, grew: Arc::default(), damage: Arc::default(), claim: Arc::default() })
    }

    pub fn digests_path(&self, release_dir: &Path) -> PathBuf {
        let folder = fs::canonicalize(release_dir).unwrap_or_else(|_| release_dir.to_owned());
        self.root.join("digests").join(hex::encode(sha256(folder.as_os_str().as_bytes())))
    }

    pub fn download_path(&self, digest: &Digest) -> PathBuf {
        self.root.join("downloads").join(digest.hex())
    }

    pub fn staging_path(&self) -> PathBuf {
        self.root.join("staging")
    }

    /// Whether a read has met a damaged file. From then on, each archive is checked before it is handed out.
    pub fn found_damage(&self) -> bool {
        self.damage.load(Relaxed)
    }

    pub fn note_damage(&self) {
        self.damage.store(true, Relaxed);
    }

    pub fn find(&self, digest: &Digest) -> Option<CachedArchive> {
        match digest {
            Digest::Sha256(sha256) => self.archive(*sha256),
            other => self.named(BY_DIGEST, &other.hex()),
        }
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.root.join("names").join(group).exists()
    }

    pub fn named(&self, group: &str, key: &str) -> Option<CachedArchive> {
        let target = fs::read_link(self.root.join("names").join(group).join(key)).ok()?;
        self.archive(Digest::from_hex("sha256", target.file_name()?.to_str()?)?.as_sha256()?)
    }

    /// A name that cannot be saved means only that the archive will be made again.
    pub fn name(&self, group: &str, key: &str, archive: &CachedArchive) {
        let folder = self.root.join("names").join(group);
        let _ = fs::create_dir_all(&folder);
        let _ = fs::remove_file(folder.join(key));
        let _ = symlink(Path::new("../../archives").join(hex::encode(archive.sha256)), folder.join(key));
    }

    /// The cache's folder must exist by now.
    fn claim(&self) -> Option<&File> {
        self.claim.get_or_init(|| File::open(&self.root).ok().filter(|folder| folder.lock_shared().is_ok())).as_ref()
    }

    fn archive(&self, sha256: Sha256) -> Option<CachedArchive> {
        let path = self.root.join("archives").join(hex::encode(sha256));
        let file = File::open(&path).ok()?;
        self.claim();
        let metadata = file.metadata().ok()?;
        let size = metadata.len().checked_sub(FOOTER_BYTES)?;
        let mut footer = [0; FOOTER_BYTES as usize];
        file.read_exact_at(&mut footer, size).ok()?;
        let (crc, recorded_size) = footer.split_first_chunk()?;
        if recorded_size != size.to_le_bytes() {
            return None;
        }
        // The time of last use decides what is trimmed first.
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > Duration::from_secs(60)) {
            let _ = file.set_modified(SystemTime::now());
        }
        let archive = CachedArchive { sha256, size, path, crc: u32::from_le_bytes(*crc), damage: self.damage.clone() };
        if self.found_damage() {
            digest::copy(archive.open().ok()?, size, io::sink()).ok()?;
        }
        Some(archive)
    }

    /// Starts a new archive, to be checked against `expected` if there is such a digest.
    pub fn start(&self, expected: Option<&Digest>) -> Result<NewArchive> {
        self.note_growth();
        let folder = self.root.join("archives");
        let file = AtomicFile::create(&folder.join("new"), 0o600)
            .map_err(|faults| faults.map(|fault| fault.help("XDG_CACHE_HOME chooses where the cache is kept")))?;
        self.claim();
        Ok(NewArchive { file, folder, hasher: Hasher::checking(expected), crc: Crc::new(), size: 0 })
    }

    /// Keeps a finished archive, under the digest of what was really written.
    pub fn keep(&self, mut new: NewArchive) -> Result<(CachedArchive, Digest)> {
        let Hashed { sha256, digest } = mem::take(&mut new.hasher).finish();
        let path = new.folder.join(hex::encode(sha256));
        let footer = [&new.crc.sum().to_le_bytes()[..], &new.size.to_le_bytes()].concat();
        new.file.file().write_all(&footer).or_cannot("write", &path)?;
        new.file.finish_as(&path)?;
        let archive = CachedArchive { sha256, size: new.size, path, crc: new.crc.sum(), damage: self.damage.clone() };
        if digest.as_sha256().is_none() {
            self.name(BY_DIGEST, &digest.hex(), &archive);
        }
        Ok((archive, digest))
    }

    pub fn note_growth(&self) {
        self.grew.store(true, Relaxed);
    }

    /// If this command added anything, removes the files used longest ago until the rest fit the limit.
    pub fn trim(&self) {
        if !self.grew.swap(false, Relaxed) {
            return;
        }
        let is_shared = self.claim().is_some_and(|folder| folder.try_lock().is_err());
        let mut files = Vec::new();
        let mut removed = false;
        for entry in ["archives", "downloads", "digests"].into_iter().flat_map(|folder| self.entries_in(folder)) {
            let Ok(metadata) = entry.metadata() else { continue };
            let idle = metadata.modified().ok().and_then(|used| used.elapsed().ok()).unwrap_or_default();
            if !entry.file_name().as_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) {
                files.push((metadata.modified().ok(), idle, metadata.len(), entry.into_path()));
            } else if idle > Duration::from_secs(3600) {
                // A killed command left it.
                let _ = fs::remove_file(entry.path());
            }
        }
        files.sort();
        let mut room = self.limit;
        for (_, idle, size, path) in files.into_iter().rev() {
            if size <= room {
                room -= size;
            } else if !is_shared || idle > MAY_BE_IN_USE {
                removed |= fs::remove_file(path).is_ok();
            }
        }
        if removed {
            self.remove_dead_names();
        }
    }

    /// A link goes if its archive has gone, and then a folder if it is empty.
    fn remove_dead_names(&self) {
        for entry in self.entries_in("names") {
            let _ = if entry.path().exists() { fs::remove_dir(entry.path()) } else { fs::remove_file(entry.path()) };
        }
    }

    fn entries_in(&self, folder: &str) -> impl Iterator<Item = walkdir::DirEntry> {
        WalkDir::new(self.root.join(folder)).min_depth(1).contents_first(true).into_iter().flatten()
    }
}

pub struct NewArchive {
    file: AtomicFile,
    folder: PathBuf,
    hasher: Hasher,
    crc: Crc,
    size: u64,
}

impl Write for NewArchive {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        let written = self.file.file().write_vectored(slices).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write to the cache in {}: {error}", self.folder.display()))
        })?;
        let mut left = written;
        for slice in slices {
            let bytes = &slice[..left.min(slice.len())];
            self.hasher.update(bytes);
            self.crc.update(bytes);
            left -= bytes.len();
        }
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
