//! An artifact's archive, in the cache.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Crc;

use crate::release::model::{Digest, Sha256};

/// Its file is open only while it is read, since a release may have more of these than a process may have open.
#[derive(Clone)]
pub struct CachedArchive {
    pub sha256: Sha256,
    pub size: u64,
    pub path: PathBuf,
    pub crc: u32,
    /// Tells the cache that this file turned out to be damaged or gone.
    pub damage: Arc<AtomicBool>,
}

impl CachedArchive {
    pub fn digest(&self) -> Digest {
        Digest::Sha256(self.sha256)
    }

    /// The reader fails, holding back the last bytes, if the cached file is not what was written.
    pub fn open(&self) -> io::Result<impl Read + Send + use<>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(self.damaged()),
            file => Ok(CheckedReader { archive: self.clone(), file: file?, left: self.size, crc: Crc::new() }),
        }
    }

    fn damaged(&self) -> io::Error {
        self.damage.store(true, Ordering::Relaxed);
        // If it cannot be removed, the next attempt finds the damage again and replaces it.
        let _ = fs::remove_file(&self.path);
        io::Error::new(ErrorKind::InvalidData, format!("{} is damaged", self.path.display()))
    }
}

struct CheckedReader {
    archive: CachedArchive,
    file: File,
    left: u64,
    crc: Crc,
}

impl Read for CheckedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.read(&mut buffer[..wanted])?;
        self.crc.update(&buffer[..count]);
        self.left -= count as u64;
        if count == 0 || (self.left == 0 && self.crc.sum() != self.archive.crc) {
            return Err(self.archive.damaged());
        }
        Ok(count)
    }
}
