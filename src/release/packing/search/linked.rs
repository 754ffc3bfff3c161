//! Searches the folders that `src/` reaches through symbolic links.
//!
//! bosh follows such links for as long as the system lets it, round and round if they form a loop. It drops each
//! regular file that it finds there, and keeps each link. A link behind a link that is itself packed cannot be packed,
//! but still counts in the fingerprint.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::selection::{FileSelection, PatternOutcome};
use crate::fault::{Fault, Result};
use crate::release::packing::source_file::{FileContent, SourceFile};
use crate::release::report::Reporter;

/// Links that lead to folders full of more links can make a small tree endless.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_LINKS_KEPT: usize = 50_000;
const MAX_PATH_BYTES: usize = 4096;
pub const MAX_DEPTH: usize = 200;

/// Linux follows this many links in one path.
const MAX_HOPS: usize = 40;

/// A link to a folder, which is not itself behind a link.
pub struct LinkedFolder<'a> {
    /// Relative to `src/`.
    pub path: PathBuf,
    /// The patterns as they stand within it.
    pub selection: FileSelection<'a>,
    pub is_packed: bool,
}

pub fn past_limits(root: &Path) -> Fault {
    let limits =
        format!("{MAX_DEPTH} levels of folders, or {MAX_ENTRIES} files or {MAX_LINKS_KEPT} links behind links");
    Fault::io("search", root, format!("it has over {limits}"))
}

/// The links behind `folders` that the patterns select.
pub fn links_behind(
    root: &Path,
    folders: &[LinkedFolder],
    outcomes: &[PatternOutcome],
    report: &dyn Reporter,
) -> Result<Vec<SourceFile>> {
    if folders.is_empty() {
        return Ok(Vec::new());
    }
    let real_root = fs::canonicalize(root).map_err(|error| Fault::io("read", root, error))?;
    if let Ok(links) = Search::run(&real_root, folders, outcomes, Reach::AsBosh) {
        return Ok(links);
    }
    // bosh cannot build such a tree, so there is no fingerprint to agree with.
    let links = Search::run(&real_root, folders, outcomes, Reach::WhatCanBePacked).map_err(|_| past_limits(root))?;
    report.detail(format!("The links in {} form too many paths to follow as bosh would", root.display()));
    Ok(links)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    AsBosh,
    /// Behind no link that is packed, and round no loop twice.
    WhatCanBePacked,
}

struct PastLimits;

/// Where a link leads.
struct LinkTarget {
    /// With no link in it.
    location: PathBuf,
    hops: usize,
    is_folder: bool,
}

enum NameKind {
    File,
    Folder(PathBuf),
    Link(PathBuf, Option<LinkTarget>),
}

struct ListedName {
    name: OsString,
    text: String,
    kind: NameKind,
}

/// How a folder was reached.
#[derive(Clone, Copy)]
struct Route<'a> {
    first_link: &'a Path,
    depth: usize,
    hops: usize,
    is_behind_packed_link: bool,
}

struct Search<'a> {
    outcomes: &'a [PatternOutcome],
    reach: Reach,
    /// Each real folder is read once, however many paths lead to it.
    listings: HashMap<OsString, Rc<[ListedName]>>,
    /// The path that is being looked at, and the real folders of the links in it.
    path: PathBuf,
    followed: Vec<OsString>,
    entries_seen: usize,
    found: Vec<SourceFile>,
}

impl<'a> Search<'a> {
    fn run(
        real_root: &Path,
        folders: &[LinkedFolder],
        outcomes: &'a [PatternOutcome],
        reach: Reach,
    ) -> std::result::Result<Vec<SourceFile>, PastLimits> {
        let (listings, path) = (HashMap::new(), PathBuf::new());
        let mut search =
            Self { outcomes, reach, listings, path, followed: Vec::new(), entries_seen: 0, found: Vec::new() };
        for LinkedFolder { path, selection, is_packed } in folders {
            let Some(target) = resolve(real_root, path, MAX_HOPS) else { continue };
            let depth = path.components().count();
            search.path.clone_from(path);
            let route = Route { first_link: path, depth, hops: 0, is_behind_packed_link: *is_packed };
            search.follow(&target, selection, route)?;
        }
        Ok(search.found)
    }

    fn follow(
        &mut self,
        target: &LinkTarget,
        selection: &FileSelection,
        route: Route,
    ) -> std::result::Result<(), PastLimits> {
        let location = target.location.as_os_str();
        if self.reach == Reach::WhatCanBePacked
            && (route.is_behind_packed_link || self.followed.iter().any(|followed| followed == location))
        {
            return Ok(());
        }
        self.followed.push(location.to_owned());
        self.folder(&target.location, selection, Route { hops: route.hops + target.hops, ..route })?;
        self.followed.pop();
        Ok(())
    }

    fn folder(
        &mut self,
        location: &Path,
        selection: &FileSelection,
        route: Route,
    ) -> std::result::Result<(), PastLimits> {
        let entries = self.listing(location);
        self.entries_seen += entries.len();
        if self.entries_seen > MAX_ENTRIES
            || self.found.len() > MAX_LINKS_KEPT
            || route.depth > MAX_DEPTH
            || self.path.as_os_str().len() > MAX_PATH_BYTES
        {
            return Err(PastLimits);
        }
        let below = Route { depth: route.depth + 1, ..route };
        for ListedName { name, text, kind } in entries.iter() {
            match kind {
                NameKind::File => selection.note_hidden(text, route.first_link, self.outcomes),
                NameKind::Folder(location) => {
                    let Some(inside) = selection.inside(text) else { continue };
                    self.path.push(name);
                    self.folder(location, &inside, below)?;
                    self.path.pop();
                }
                NameKind::Link(link_text, target) => {
                    let target = target.as_ref().filter(|target| route.hops + target.hops <= MAX_HOPS);
                    let is_kept = selection.takes(text, target.is_none(), self.outcomes);
                    self.path.push(name);
                    if is_kept {
                        let link =
                            FileContent::Link { target: link_text.clone(), is_packed: !route.is_behind_packed_link };
                        self.found.push(SourceFile::new(self.path.clone(), link));
                    }
                    if let Some(target) = target.filter(|target| target.is_folder)
                        && let Some(inside) = selection.inside(text)
                    {
                        let is_behind_packed_link = route.is_behind_packed_link || is_kept;
                        self.follow(target, &inside, Route { is_behind_packed_link, ..below })?;
                    }
                    self.path.pop();
                }
            }
        }
        Ok(())
    }

    /// An unreadable folder holds no file that would be packed.
    fn listing(&mut self, location: &Path) -> Rc<[ListedName]> {
        if let Some(entries) = self.listings.get(location.as_os_str()) {
            return entries.clone();
        }
        let describe = |entry: fs::DirEntry| {
            let (name, file_type) = (entry.file_name(), entry.file_type().ok()?);
            let kind = if file_type.is_symlink() {
                NameKind::Link(fs::read_link(entry.path()).ok()?, resolve(location, Path::new(&name), MAX_HOPS))
            } else if file_type.is_dir() {
                NameKind::Folder(entry.path())
            } else {
                NameKind::File
            };
            Some(ListedName { text: name.to_string_lossy().into_owned(), name, kind })
        };
        let entries: Rc<[ListedName]> =
            fs::read_dir(location).into_iter().flatten().flatten().filter_map(describe).collect();
        self.listings.insert(location.as_os_str().to_owned(), entries.clone());
        entries
    }
}

/// Follows `path` from the real `folder` as the system would, counting the links on the way.
fn resolve(folder: &Path, path: &Path, most_hops: usize) -> Option<LinkTarget> {
    let mut reached = LinkTarget { location: folder.to_owned(), hops: 0, is_folder: true };
    for component in path.components() {
        if !reached.is_folder {
            return None;
        }
        match component {
            Component::CurDir | Component::Prefix(_) => {}
            Component::RootDir => reached.location = PathBuf::from("/"),
            Component::ParentDir => drop(reached.location.pop()),
            Component::Normal(name) => {
                let location = reached.location.join(name);
                let metadata = fs::symlink_metadata(&location).ok()?;
                reached = if metadata.is_symlink() {
                    let hops_left = most_hops.checked_sub(reached.hops + 1)?;
                    let target = resolve(&reached.location, &fs::read_link(&location).ok()?, hops_left)?;
                    LinkTarget { hops: reached.hops + 1 + target.hops, ..target }
                } else {
                    LinkTarget { location, hops: reached.hops, is_folder: metadata.is_dir() }
                };
            }
        }
    }
    Some(reached)
}
