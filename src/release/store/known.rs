//! The digests of files that have been read before, so that a rebuild reads only what changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use flate2::Crc;
use foldhash::{HashMap, HashMapExt};

use crate::fault::Result;
use crate::files;
use crate::release::digest::{Digest, Sha256};
use crate::release::disk::Stamp;

/// A file's stamp, then the start of the digest that it was checked against, or zeros.
type Key = [u8; 56];
const RECORD_BYTES: usize = size_of::<Key>() + size_of::<Sha256>();

struct Known {
    sha256: Sha256,
    used: AtomicBool,
}

type Table = HashMap<Key, Known>;

/// On disk this is its records and then their CRC. A table that fails its CRC counts as empty.
pub(in crate::release) struct KnownDigests {
    path: PathBuf,
    /// Read on first use, by when a build has set git to work.
    table: OnceLock<RwLock<Table>>,
    changed: AtomicBool,
}

fn key(stamp: &Stamp, checked: Option<&Digest>) -> Key {
    let mut key = [0; size_of::<Key>()];
    key[..40].copy_from_slice(stamp.numbers().map(u64::to_le_bytes).as_flattened());
    checked.inspect(|digest| key[40..].copy_from_slice(&digest.bytes()[..16]));
    key
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

fn load(path: &Path) -> Table {
    let bytes = fs::read(path).unwrap_or_default();
    let sound = bytes.split_last_chunk().filter(|(records, crc)| checksum(records) == **crc);
    let records = sound.map_or(&[][..], |(records, _)| records).as_chunks::<RECORD_BYTES>().0;
    let mut table = Table::with_capacity(records.len());
    table.extend(records.iter().filter_map(|record| {
        Some((*record.first_chunk()?, Known { sha256: *record.last_chunk()?, used: AtomicBool::new(false) }))
    }));
    table
}

impl KnownDigests {
    pub fn at(path: PathBuf) -> Self {
        Self { path, table: OnceLock::new(), changed: AtomicBool::new(false) }
    }

    fn loaded(&self) -> &RwLock<Table> {
        self.table.get_or_init(|| load(&self.path).into())
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.loaded().read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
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
        let known = Known { sha256, used: AtomicBool::new(true) };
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
