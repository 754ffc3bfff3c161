//! Finds the files below `src/` that a package's patterns name, looking only where they can match.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::linked::{self, LinkedFolder, MAX_DEPTH};
use super::selection::{FileSelection, PatternOutcome};
use crate::fault::{Fault, OrCannot, Result};
use crate::release::model::Matcher;
use crate::release::packing::source_file::{FileContent, SourceFile};
use crate::release::report::Reporter;
use crate::release::storage::DiskFile;

struct Walk<'a> {
    root: &'a Path,
    outcomes: &'a [PatternOutcome],
}

struct FolderToSearch<'a> {
    /// Relative to the root.
    path: PathBuf,
    selection: FileSelection<'a>,
    depth: usize,
}

#[derive(Default)]
struct FoundBelow<'a> {
    sources: Vec<SourceFile>,
    linked_folders: Vec<LinkedFolder<'a>>,
}

/// A name in a folder. One that comes from listing the folder has its type at no further cost.
enum Candidate {
    Listed(DirEntry),
    Named(Metadata),
}

/// What became of each wanted pattern is noted in `outcomes`.
pub fn files_below(
    root: &Path,
    selection: FileSelection,
    outcomes: &[PatternOutcome],
    report: &dyn Reporter,
) -> Result<Vec<SourceFile>> {
    if !root.is_dir() {
        return Ok(Vec::new());
    }
    let mut found = Walk { root, outcomes }.folder(FolderToSearch { path: PathBuf::new(), selection, depth: 0 })?;
    found.sources.extend(linked::links_behind(root, &found.linked_folders, outcomes, report)?);
    Ok(found.sources)
}

impl Walk<'_> {
    fn folder<'a>(&self, folder: FolderToSearch<'a>) -> Result<FoundBelow<'a>> {
        if folder.depth > MAX_DEPTH {
            return Err(linked::past_limits(self.root).into());
        }
        let location = self.root.join(&folder.path);
        let mut candidates = candidates(&location, &folder.selection.wanted).or_cannot("read", &location)?;
        // Sorting short names here leaves little to do when whole paths are sorted.
        candidates.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let mut found = FoundBelow { sources: Vec::with_capacity(candidates.len()), ..FoundBelow::default() };
        let mut subfolders = Vec::new();
        for (name, candidate) in candidates {
            let visited = self.visit(&folder, &location, &name, candidate, &mut found);
            subfolders.extend(visited.map_err(|error| Fault::io("read", &location.join(&name), error))?);
        }
        let below: Vec<FoundBelow> =
            subfolders.into_par_iter().map(|folder| self.folder(folder)).collect::<Result<_>>()?;
        found.sources.reserve_exact(below.iter().map(|more| more.sources.len()).sum());
        for more in below {
            found.sources.extend(more.sources);
            found.linked_folders.extend(more.linked_folders);
        }
        Ok(found)
    }

    /// Gives the subfolder to search, if `name` is one.
    fn visit<'a>(
        &self,
        folder: &FolderToSearch<'a>,
        location: &Path,
        name: &OsStr,
        candidate: Candidate,
        found: &mut FoundBelow<'a>,
    ) -> io::Result<Option<FolderToSearch<'a>>> {
        let text = name.to_string_lossy();
        let path = || joined(&folder.path, name);
        let file_type = match &candidate {
            Candidate::Listed(entry) => entry.file_type()?,
            Candidate::Named(metadata) => metadata.file_type(),
        };
        if file_type.is_dir() {
            let inside = folder.selection.inside(&text);
            return Ok(inside.map(|selection| FolderToSearch { path: path(), selection, depth: folder.depth + 1 }));
        }
        if file_type.is_symlink() {
            let target = fs::metadata(location.join(name));
            let is_packed = folder.selection.takes(&text, target.is_err(), self.outcomes);
            if is_packed {
                let link = FileContent::Link { target: fs::read_link(location.join(name))?, is_packed };
                found.sources.push(SourceFile::new(path(), link));
            }
            if target.is_ok_and(|target| target.is_dir())
                && let Some(selection) = folder.selection.inside(&text)
            {
                found.linked_folders.push(LinkedFolder { path: path(), selection, is_packed });
            }
        } else if folder.selection.takes(&text, false, self.outcomes) {
            let metadata = match candidate {
                Candidate::Listed(entry) => entry.metadata()?,
                Candidate::Named(metadata) => metadata,
            };
            found
                .sources
                .push(SourceFile::new(path(), FileContent::Disk(DiskFile::new(joined(location, name), &metadata)?)));
        }
        Ok(None)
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
