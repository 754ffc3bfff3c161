//! Reads a tarball, gzipped or plain, as a stream. It refuses entries that would leave the folder and runaway sizes.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::fault::{Fault, Faults, Result};

const BUFFER_BYTES: usize = 128 << 10;

/// Only its words tell this error of flate2's from a wrong checksum.
const NO_FURTHER_MEMBER: &str = "invalid gzip header";

/// The tar crate keeps an entry's long name and attributes in memory, so they are limited apart from contents.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_PATH_BYTES: usize = 4096;

/// Callers keep something of each entry in memory. The largest real packages have about 150,000 files.
const MAX_ENTRIES: usize = 500_000;
const MAX_NAMES_BYTES: usize = 64 << 20;

/// An entry and its name take far more time and memory than as many bytes of content, and so spend more of a budget.
const ENTRY_COST: u64 = 1024;
const NAME_BYTE_COST: u64 = 8;

/// How much a tarball and all the tarballs within it may expand to.
#[derive(Debug)]
pub struct Budget {
    limit: u64,
    spent: AtomicU64,
    /// What a limit that the user cannot raise is for.
    purpose: Option<&'static str>,
}

impl Budget {
    const VARIABLE: &str = "BOSHPACK_EXPANSION_LIMIT_MIB";

    /// 1 GiB, and 100 times the `size` of the outermost file. Source code expands 5 to 10 times.
    pub fn for_size(size: u64) -> Self {
        let chosen = std::env::var(Self::VARIABLE).ok().and_then(|mebibytes| mebibytes.parse::<u64>().ok());
        let limit = chosen.map_or(size.saturating_mul(100).saturating_add(1 << 30), |n| n.saturating_mul(1 << 20));
        Self { limit, spent: AtomicU64::new(0), purpose: None }
    }

    pub fn fixed(limit: u64, purpose: &'static str) -> Self {
        Self { limit, spent: AtomicU64::new(0), purpose: Some(purpose) }
    }

    pub fn spend(&self, bytes: u64, origin: &str) -> Result<()> {
        let within = |spent: u64| spent.checked_add(bytes).filter(|spent| *spent <= self.limit);
        if self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within).is_ok() {
            return Ok(());
        }
        let message = format!("{origin} expands past the limit of {} MiB", self.limit >> 20);
        let fault = match self.purpose {
            Some(purpose) => Fault::new(format!("{message} {purpose}")),
            None => Fault::new(message).help(format!("if you trust it, set {} to a higher limit", Self::VARIABLE)),
        };
        Err(fault.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File {
        executable: bool,
    },
    Symlink(PathBuf),
    /// Another name for an earlier entry.
    HardLink(PathBuf),
}

/// Anything in a tarball but a folder. Reading it gives a file's content.
pub struct Entry<'a> {
    /// Relative, with no `.` or `..`.
    pub path: PathBuf,
    pub kind: EntryKind,
    pub size: u64,
    content: &'a mut dyn Read,
}

impl Read for Entry<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer)
    }
}

/// Calls `visit` on each entry, until it breaks off. Messages call the tarball `origin`.
pub fn read(
    source: impl Read,
    origin: &str,
    budget: &Budget,
    mut visit: impl FnMut(Entry) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let damaged = |error: io::Error| -> Faults {
        // The tar crate quotes the bytes that it choked on, and the file may be anything.
        let cause: String = error.to_string().chars().take_while(|c| *c != ':' && !c.is_control()).collect();
        Fault::new(format!("{origin} is not a sound tarball: {cause}")).into()
    };
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let expanded: Box<dyn Read + '_> = match source.fill_buf().map_err(damaged)? {
        [] => return Err(damaged(io::Error::other("it is empty"))),
        [0x1f, 0x8b, ..] => Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(source))),
        _ => Box::new(source),
    };
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { source: expanded, allowance: &allowance });
    let mut seen = Seen::default();
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let size = entry.size();
        let header_bytes = MAX_HEADER_BYTES - allowance.replace(size);
        let upkeep = ENTRY_COST + NAME_BYTE_COST * entry.path_bytes().len() as u64;
        budget.spend(size.saturating_add(header_bytes + upkeep), origin)?;
        let described = seen.describe(&entry).map_err(|why| Fault::new(format!("{origin} is refused: {why}")))?;
        if let Some((path, kind)) = described
            && visit(Entry { path, kind, size, content: &mut entry })?.is_break()
        {
            return Ok(());
        }
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        if allowance.replace(MAX_HEADER_BYTES) > 0 {
            return Err(damaged(io::Error::other("it is cut short")));
        }
    }
    // gzip's checksum comes after tar's padding. What follows that, such as the zeros that bsdtar adds, is ignored.
    match io::copy(&mut archive.into_inner(), &mut io::sink()) {
        Err(error) if error.to_string() != NO_FURTHER_MEMBER => Err(damaged(error)),
        _ => Ok(()),
    }
}

/// What the entries so far mean for the next.
#[derive(Default)]
struct Seen {
    entries: usize,
    names_bytes: usize,
    /// A hash of each link's path. It is built up name by name, so that a deep path costs no more than its length.
    links: HashSet<u64, foldhash::fast::RandomState>,
    hashing: foldhash::quality::RandomState,
}

impl Seen {
    /// An entry's path and kind, nothing for one that holds no data, or the reason to refuse it.
    fn describe(&mut self, entry: &tar::Entry<impl Read>) -> std::result::Result<Option<(PathBuf, EntryKind)>, String> {
        let (name, target) = (entry.path_bytes(), entry.link_name_bytes().unwrap_or_default());
        self.entries += 1;
        self.names_bytes += name.len() + target.len();
        if name.len().max(target.len()) > MAX_PATH_BYTES {
            return Err(format!("an entry's name is over the limit of {MAX_PATH_BYTES} bytes"));
        }
        if self.entries > MAX_ENTRIES || self.names_bytes > MAX_NAMES_BYTES {
            return Err(format!("it has over {MAX_ENTRIES} entries or {} MiB of names", MAX_NAMES_BYTES >> 20));
        }
        let fault = |is: &str| format!("its entry {:?} {is}", String::from_utf8_lossy(&name));
        let leaves = || fault("would leave the folder");
        let (path, hash) = self.inside(&name).ok_or_else(leaves)?;
        let kind = match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => return Ok(None),
            EntryType::Regular | EntryType::Continuous => {
                EntryKind::File { executable: entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0) }
            }
            EntryType::Link => EntryKind::HardLink(self.inside(&target).ok_or_else(leaves)?.0),
            EntryType::Symlink => {
                self.links.insert(hash);
                EntryKind::Symlink(OsString::from_vec(target.into_owned()).into())
            }
            _ => return Err(fault("is not a file, a folder or a link")),
        };
        Ok(Some((path, kind)))
    }

    /// The path without its `.` parts, and its hash. Nothing, if it is absolute, goes up, or meets a link.
    fn inside(&self, written: &[u8]) -> Option<(PathBuf, u64)> {
        if written.starts_with(b"/") {
            return None;
        }
        let (mut path, mut hash) = (Vec::with_capacity(written.len()), 0);
        for name in written.split(|byte| *byte == b'/').filter(|name| !matches!(name, [] | [b'.'])) {
            hash = self.hashing.hash_one((hash, name));
            if name == b".." || self.links.contains(&hash) {
                return None;
            }
            if !path.is_empty() {
                path.push(b'/');
            }
            path.extend_from_slice(name);
        }
        Some((OsString::from_vec(path).into(), hash))
    }
}

/// Gives out no more than its allowance, which [`read`] renews before each header and each content.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(read as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header or its padding is over the limit of 1 MiB"))?);
        Ok(read)
    }
}
