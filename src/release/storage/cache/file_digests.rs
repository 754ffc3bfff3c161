//! The digests of files that have been read before, so that a rebuild reads only what changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use flate2::Crc;
use foldhash::{HashMap, HashMapExt};

use crate::fault::Result;
use crate::files;
use crate::release::model::{Digest, Sha256};
use crate::release::storage::stamp::Stamp;

/// A file's stamp, then the start of the digest that it was checked against, or zeros.
type StampKey = [u8; 56];
const RECORD_BYTES: usize = size_of::<StampKey>() + size_of::<Sha256>();

struct KnownDigest {
    sha256: Sha256,
    used: AtomicBool,
}

type DigestTable = HashMap<StampKey, KnownDigest>;

/// On disk this is its records and then their CRC. A table that fails its CRC counts as empty.
pub struct FileDigests {
    path: PathBuf,
    /// Read on first use, by when a build has set git to work.
    table: OnceLock<RwLock<DigestTable>>,
    changed: AtomicBool,
}

fn key(stamp: &Stamp, checked: Option<&Digest>) -> StampKey {
    let mut key = [0; size_of::<StampKey>()];
    key[..40].copy_from_slice(stamp.numbers().map(u64::to_le_bytes).as_flattened());
    if let Some(digest) = checked {
        key[40..].copy_from_slice(&digest.bytes()[..16]);
    }
    key
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

fn load(path: &Path) -> DigestTable {
    let bytes = fs::read(path).unwrap_or_default();
    let records = match bytes.split_last_chunk() {
        Some((records, crc)) if checksum(records) == *crc => records.as_chunks::<RECORD_BYTES>().0,
        _ => &[],
    };
    let mut table = DigestTable::with_capacity(records.len());
    table.extend(records.iter().filter_map(|record| {
        Some((*record.first_chunk()?, KnownDigest { sha256: *record.last_chunk()?, used: AtomicBool::new(false) }))
    }));
    table
}

impl FileDigests {
    pub fn at(path: PathBuf) -> Self {
        Self { path, table: OnceLock::new(), changed: AtomicBool::new(false) }
    }

    fn loaded(&self) -> &RwLock<DigestTable> {
        self.table.get_or_init(|| load(&self.path).into())
    }

    fn table(&self) -> RwLockReadGuard<'_, DigestTable> {
        self.loaded().read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, DigestTable> {
        self.loaded().write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The SHA-256 of the file with this stamp, if it was read before and then matched `checked`.
    pub fn get(&self, stamp: &Stamp, checked: Option<&Digest>) -> Option<Sha256> {
        let table = self.table();
        let known = table.get(&key(stamp, checked))?;
        known.used.store(true, Relaxed);
        Some(known.sha256)
    }

    /// Only for a stamp that any further edit will change.
    pub fn put(&self, stamp: &Stamp, checked: Option<&Digest>, sha256: Sha256) {
        let known = KnownDigest { sha256, used: AtomicBool::new(true) };
        self.table_mut().insert(key(stamp, checked), known);
        self.changed.store(true, Relaxed);
    }

    pub fn forget_all(&self) {
        self.table_mut().clear();
    }

    /// For after a command that has looked at every file that matters. A few spares save rewriting the table.
    pub fn forget_unused(&self) {
        let mut table = self.table_mut();
        let unused = table.values().filter(|known| !known.used.load(Relaxed)).count();
        if unused > 100 + table.len() / 4 {
            table.retain(|_, known| known.used.load(Relaxed));
            self.changed.store(true, Relaxed);
        }
    }

    pub fn save(&self) -> Result<()> {
        if !self.changed.swap(false, Relaxed) {
            return Ok(());
        }
        let table = self.table();
        let mut bytes = Vec::with_capacity(table.len() * RECORD_BYTES + 4);
        for (key, known) in table.iter() {
            bytes.extend_from_slice(key);
            bytes.extend_from_slice(&known.sha256);
        }
        bytes.extend(checksum(&bytes));
        files::write(&self.path, &bytes, 0o600)
    }
}
