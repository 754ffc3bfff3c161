//! A file on disk as it was when listed, and reading it with a check that it still is.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::fault::{OrCannot, Result};
use crate::files::AtomicFile;

/// Everything that the file system changes when a file changes. No program can set `changed` back, so an edit that
/// keeps the size and the modification time still shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    device: u64,
    inode: u64,
    pub size: u64,
    modified: u64,
    changed: u64,
}

const NANOSECONDS: u64 = 1_000_000_000;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let time = |seconds: i64, nanos: i64| (seconds as u64).wrapping_mul(NANOSECONDS).wrapping_add(nanos as u64);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether an edit made from `now` on must get another stamp. File times move in ticks: up to 10 ms, or up to 2 s
    /// on a file system that keeps no fractions.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let tick = Duration::from_millis(if self.changed.is_multiple_of(NANOSECONDS) { 2020 } else { 20 });
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.changed) + tick < now
    }

    pub fn numbers(&self) -> [u64; 5] {
        [self.device, self.inode, self.size, self.modified, self.changed]
    }
}

/// Puts a file that we have written in place, and gives its stamp. Its time is set back by the least step, so that any
/// later write shows, even one within the same tick of the file system's clock.
pub fn finish_our_own(mut atomic: AtomicFile, path: &Path) -> Result<Stamp> {
    let file = atomic.file().try_clone().or_cannot("write", path)?;
    let earlier = file.metadata().and_then(|metadata| metadata.modified()).map(|time| time - Duration::from_nanos(1));
    earlier.and_then(|time| file.set_modified(time)).or_cannot("write", path)?;
    atomic.finish()?;
    file.metadata().map(|metadata| Stamp::of(&metadata)).or_cannot("write", path)
}

#[derive(Clone, Debug)]
pub struct DiskFile {
    pub location: PathBuf,
    pub stamp: Stamp,
    pub executable: bool,
}

impl DiskFile {
    pub fn new(location: PathBuf, metadata: &Metadata) -> io::Result<Self> {
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Self { location, stamp: Stamp::of(metadata), executable: metadata.mode() & 0o111 != 0 })
    }

    /// Follows a link.
    pub fn at(location: &Path) -> io::Result<Self> {
        Self::new(location.to_owned(), &fs::metadata(location)?)
    }

    /// The reader gives `stamp.size` bytes. It fails, holding back the last of them, if the file has changed.
    pub fn open(&self) -> io::Result<impl Read + Send + use<>> {
        Ok(Unchanged { file: File::open(&self.location)?, stamp: self.stamp, left: self.stamp.size })
    }
}

struct Unchanged {
    file: File,
    stamp: Stamp,
    left: u64,
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.read(&mut buffer[..wanted])?;
        self.left -= count as u64;
        if count == 0 || (self.left == 0 && Stamp::of(&self.file.metadata()?) != self.stamp) {
            return Err(io::Error::other("it changed while it was being read; run the command again"));
        }
        Ok(count)
    }
}
