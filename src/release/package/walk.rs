//! Finds the files below `src/` that a package's patterns name, looking only where they can match.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rayon::prelude::*;

use super::glob::Matcher;
use crate::fault::{Fault, OrCannot, Result};
use crate::release::disk::DiskFile;
use crate::release::source::{Content, Source};

/// Links that lead to folders full of more links can make a small tree endless.
const MAX_LINKED_ENTRIES: usize = 2_000_000;
const MAX_DEPTH: usize = 200;

/// What became of each pattern in `files`.
#[derive(Default)]
pub(super) struct Outcome {
    pub matched: AtomicBool,
    /// A linked folder behind which it found files that bosh does not pack.
    pub behind_link: std::sync::OnceLock<PathBuf>,
}

pub(super) struct Walk<'a> {
    pub root: &'a Path,
    pub outcomes: &'a [Outcome],
    pub linked_entries: AtomicUsize,
}

struct Folder<'a> {
    /// Relative to the root.
    path: PathBuf,
    wanted: Matcher<'a>,
    excluded: Option<Matcher<'a>>,
    depth: usize,
    /// The links followed to get here, each with the device and inode of its folder.
    links: Vec<(PathBuf, (u64, u64))>,
    /// One of those links is itself in the package, so nothing can be packed beneath it.
    link_is_packed: bool,
}

/// A name in a folder. One that comes from listing the folder has its type at no further cost.
enum Candidate {
    Listed(DirEntry),
    Named(Metadata),
}

impl Walk<'_> {
    pub fn run(&self, wanted: Matcher, excluded: Matcher) -> Result<Vec<Source>> {
        if !self.root.is_dir() {
            return Ok(Vec::new());
        }
        let (path, excluded) = (PathBuf::new(), Some(excluded));
        self.folder(Folder { path, wanted, excluded, depth: 0, links: Vec::new(), link_is_packed: false })
    }

    fn folder(&self, folder: Folder) -> Result<Vec<Source>> {
        let location = self.root.join(&folder.path);
        let mut candidates = match candidates(&location, &folder.wanted) {
            // Behind a link, an unreadable folder holds no file that would be packed.
            Err(_) if !folder.links.is_empty() => Vec::new(),
            candidates => candidates.or_cannot("read", &location)?,
        };
        let linked = if folder.links.is_empty() { 0 } else { candidates.len() };
        let too_linked = linked > 0 && self.linked_entries.fetch_add(linked, Ordering::Relaxed) > MAX_LINKED_ENTRIES;
        if too_linked || folder.depth > MAX_DEPTH {
            let limits = format!("{MAX_DEPTH} levels of folders or {MAX_LINKED_ENTRIES} files behind links");
            return Err(Fault::io("search", self.root, format!("it has over {limits}")).into());
        }
        // Sorting short names here leaves little to do when whole paths are sorted.
        candidates.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let (mut sources, mut below) = (Vec::with_capacity(candidates.len()), Vec::new());
        for (name, candidate) in candidates {
            let visited = self.visit(&folder, &location, &name, candidate, &mut sources, &mut below);
            visited.map_err(|error| Fault::io("read", &location.join(&name), error))?;
        }
        let below: Vec<_> = below.into_par_iter().map(|folder| self.folder(folder)).collect::<Result<_>>()?;
        sources.reserve_exact(below.iter().map(Vec::len).sum());
        below.into_iter().for_each(|found| sources.extend(found));
        Ok(sources)
    }

    fn visit<'a>(
        &self,
        folder: &Folder<'a>,
        location: &Path,
        name: &OsStr,
        candidate: Candidate,
        sources: &mut Vec<Source>,
        below: &mut Vec<Folder<'a>>,
    ) -> io::Result<()> {
        let text = name.to_string_lossy();
        let kind = match &candidate {
            Candidate::Listed(entry) => entry.file_type()?,
            Candidate::Named(metadata) => metadata.file_type(),
        };
        let inner = || {
            Some(Folder {
                wanted: folder.wanted.inside(&text)?,
                path: joined(&folder.path, name),
                excluded: folder.excluded.as_ref().and_then(|excluded| excluded.inside(&text)),
                depth: folder.depth + 1,
                links: folder.links.clone(),
                link_is_packed: folder.link_is_packed,
            })
        };
        if kind.is_dir() {
            below.extend(inner());
            return Ok(());
        }

        let target = kind.is_symlink().then(|| fs::metadata(location.join(name)));
        let dangling = matches!(target, Some(Err(_)));
        // bosh drops a regular file that it reaches through a linked folder, but keeps a link found there.
        let hidden_by = folder.links.first().filter(|_| !kind.is_symlink() || folder.link_is_packed);
        let mut packed = false;
        for outcome in folder.wanted.ending_at(&text, dangling).map(|id| &self.outcomes[id]) {
            match hidden_by {
                Some((link, _)) => drop(outcome.behind_link.get_or_init(|| link.clone())),
                None => {
                    outcome.matched.store(true, Ordering::Relaxed);
                    packed = true;
                }
            }
        }
        packed &= folder.excluded.as_ref().is_none_or(|excluded| excluded.ending_at(&text, dangling).next().is_none());
        if packed {
            let content = match candidate {
                _ if kind.is_symlink() => Content::Link(fs::read_link(location.join(name))?),
                Candidate::Listed(entry) => Content::Disk(DiskFile::new(joined(location, name), &entry.metadata()?)?),
                Candidate::Named(metadata) => Content::Disk(DiskFile::new(joined(location, name), &metadata)?),
            };
            sources.push(Source::new(joined(&folder.path, name), content));
        }

        if let Some(Ok(target)) = target
            && target.is_dir()
            && let identity = (target.dev(), target.ino())
            && folder.links.iter().all(|(_, followed)| *followed != identity)
            && let Some(mut inner) = inner()
        {
            inner.links.push((inner.path.clone(), identity));
            inner.link_is_packed |= packed;
            below.push(inner);
        }
        Ok(())
    }
}

/// `Path::join` allocates twice, and this runs for every file of a release.
fn joined(folder: &Path, name: &OsStr) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.extend([folder.as_os_str(), name]);
    path
}

fn candidates(location: &Path, wanted: &Matcher) -> io::Result<Vec<(OsString, Candidate)>> {
    let Some(names) = wanted.only_names() else {
        return fs::read_dir(location)?.map(|entry| entry.map(|e| (e.file_name(), Candidate::Listed(e)))).collect();
    };
    let look_up = |name: &str| match fs::symlink_metadata(location.join(name)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => None,
        found => Some(found.map(|metadata| (name.into(), Candidate::Named(metadata)))),
    };
    names.into_iter().filter_map(look_up).collect()
}
