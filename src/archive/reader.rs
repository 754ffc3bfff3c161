//! Reads a tarball, gzipped or plain, as a stream. It refuses entries that would leave the folder and runaway sizes.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::fault::{Fault, Faults, Result};
use crate::paths;

const BUFFER_BYTES: usize = 128 << 10;

/// The tar crate keeps an entry's long name and attributes in memory, so they are limited apart from contents.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_PATH_BYTES: usize = 4096;

/// How much a tarball and all the tarballs within it may expand to.
#[derive(Debug)]
pub struct Budget {
    limit: u64,
    spent: AtomicU64,
}

impl Budget {
    const VARIABLE: &str = "BOSHPACK_EXPANSION_LIMIT_MIB";

    /// 1 GiB, and 100 times the `size` of the outermost file. Source code expands 5 to 10 times.
    pub fn for_size(size: u64) -> Self {
        let chosen = std::env::var(Self::VARIABLE).ok().and_then(|mebibytes| mebibytes.parse::<u64>().ok());
        let limit = chosen.map_or(size.saturating_mul(100).saturating_add(1 << 30), |n| n.saturating_mul(1 << 20));
        Self { limit, spent: AtomicU64::new(0) }
    }

    fn spend(&self, bytes: u64, origin: &str) -> Result<()> {
        let within = |spent: u64| spent.checked_add(bytes).filter(|spent| *spent <= self.limit);
        self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within).map(drop).map_err(|_| {
            Fault::new(format!("{origin} expands past the limit of {} MiB", self.limit >> 20))
                .help(format!("if you trust it, set {} to a higher limit", Self::VARIABLE))
                .into()
        })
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
    let mut links = HashSet::new();
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let size = entry.size();
        budget.spend(size.saturating_add(MAX_HEADER_BYTES - allowance.replace(size)), origin)?;
        let described =
            describe(&entry, &mut links).map_err(|why| Fault::new(format!("{origin} is refused: {why}")))?;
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
        Err(error) if error.to_string() != "invalid gzip header" => Err(damaged(error)),
        _ => Ok(()),
    }
}

/// An entry's path and kind, nothing for one that holds no data, or the reason to refuse it.
fn describe(
    entry: &tar::Entry<impl Read>,
    links: &mut HashSet<PathBuf>,
) -> std::result::Result<Option<(PathBuf, EntryKind)>, String> {
    let written = entry.path().map_err(|error| error.to_string())?;
    if written.as_os_str().len() > MAX_PATH_BYTES {
        return Err(format!("an entry's name is over the limit of {MAX_PATH_BYTES} bytes"));
    }
    let inside = |path: &Path, links: &HashSet<PathBuf>| {
        let avoids_links = |path: &PathBuf| links.is_empty() || !path.ancestors().any(|folder| links.contains(folder));
        let path = paths::descending(path).filter(avoids_links);
        path.ok_or_else(|| format!("its entry {written:?} would leave the folder"))
    };
    let path = inside(&written, links)?;
    let target = || entry.link_name().ok().flatten().unwrap_or_default().into_owned();
    let kind = match entry.header().entry_type() {
        EntryType::Directory | EntryType::XGlobalHeader => return Ok(None),
        EntryType::Regular | EntryType::Continuous => {
            EntryKind::File { executable: entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0) }
        }
        EntryType::Link => EntryKind::HardLink(inside(&target(), links)?),
        EntryType::Symlink => {
            links.insert(path.clone());
            EntryKind::Symlink(target())
        }
        _ => return Err(format!("its entry {written:?} is not a file, a folder or a link")),
    };
    Ok(Some((path, kind)))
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
