//! The tarball of one job, package or licence, in the cache.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Crc;

use crate::release::digest::{Digest, Sha256};

#[derive(Clone)]
pub(in crate::release) struct Archive {
    pub sha256: Sha256,
    pub size: u64,
    cached: Arc<CachedFile>,
}

/// It stays open, so that another process may trim or delete the cache meanwhile.
pub(super) struct CachedFile {
    pub file: File,
    pub path: PathBuf,
    pub crc: u32,
    /// Tells the cache that this file turned out to be damaged.
    pub damage: Arc<AtomicBool>,
}

impl Archive {
    pub(super) fn cached(sha256: Sha256, size: u64, file: CachedFile) -> Self {
        Self { sha256, size, cached: Arc::new(file) }
    }

    pub fn digest(&self) -> Digest {
        Digest::Sha256(self.sha256)
    }

    /// The reader fails, holding back the last bytes, if the cached file is not what was written.
    pub fn reader(&self) -> impl Read + Send + use<> {
        Checked { cached: self.cached.clone(), at: 0, size: self.size, crc: Crc::new() }
    }
}

struct Checked {
    cached: Arc<CachedFile>,
    at: u64,
    size: u64,
    crc: Crc,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.size - self.at).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.cached.file.read_at(&mut buffer[..wanted], self.at)?;
        self.crc.update(&buffer[..count]);
        self.at += count as u64;
        if count == 0 || (self.at == self.size && self.crc.sum() != self.cached.crc) {
            self.cached.damage.store(true, Ordering::Relaxed);
            // If it cannot be removed, the next attempt finds the damage again and replaces it.
            let _ = fs::remove_file(&self.cached.path);
            return Err(io::Error::new(ErrorKind::InvalidData, format!("{} is damaged", self.cached.path.display())));
        }
        Ok(count)
    }
}
