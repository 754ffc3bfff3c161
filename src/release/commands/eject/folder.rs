//! Brings the ejected folder up to date, and loses nothing that somebody else put there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::contents::{Contents, hooks_path};
use super::record::{FileState, RECORD_FILE, Record};
use super::{EjectedChange, FileAction};
use crate::fault::{Fault, Faults, Kind, OrCannot, Result};
use crate::release::model::path_order;
use crate::release::packing::{FileContent, SourceFile};
use crate::release::storage::{DiskFile, Workspace};

/// The folders that are looked into. At the top, only single files are ejected.
const PARTS: [&str; 4] = ["jobs", "packages", "src", "config"];

const STRAYS_SHOWN: usize = 10;

pub(super) struct Folder<'a> {
    path: &'a Path,
    record: Option<Record>,
    /// All but folders, found without following a link, so that nothing outside is ever touched. Only a file or link
    /// that is wanted or on record is read, and has a state.
    found: HashMap<PathBuf, Option<FileState>>,
}

pub(super) struct Update<'a> {
    folder: &'a Folder<'a>,
    contents: &'a Contents,
    record: Record,
    to_write: Vec<&'a Path>,
    to_remove: BTreeSet<&'a Path>,
}

impl<'a> Folder<'a> {
    pub fn read(workspace: &Workspace, path: &'a Path, contents: &Contents) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { path, record: None, found: HashMap::default() });
        }
        fs::read_dir(path).or_cannot("eject into", path)?;
        let record = Record::read(path)?;
        let recorded: HashSet<_> =
            record.iter().flat_map(|record| &record.files).map(|(path, _)| Path::new(path)).collect();
        let is_looked_at = |entry: &walkdir::DirEntry| {
            let name = Path::new(entry.file_name());
            let is_known = || PARTS.map(Path::new).contains(&name) || contents.files.contains_key(name);
            entry.depth() > 1 || is_known() || (recorded.contains(name) && !entry.file_type().is_dir())
        };
        let entries = WalkDir::new(path).min_depth(1).into_iter().filter_entry(is_looked_at);
        let entries = entries.collect::<walkdir::Result<Vec<_>>>().or_cannot("read", path)?;
        let found = entries.into_par_iter().filter(|entry| !entry.file_type().is_dir()).map(|entry| {
            let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
            let matters = contents.files.contains_key(inner) || recorded.contains(inner);
            Ok((inner.to_owned(), if matters { state_of(workspace, &entry)? } else { None }))
        });
        let found = Faults::gather(found.collect::<Vec<_>>())?.into_iter().collect();
        Ok(Self { path, record, found })
    }

    pub fn is_new(&self) -> bool {
        self.record.is_none()
    }

    /// The state of what is at `path`, if that is still as it was ejected.
    fn ours(&self, path: &Path) -> Option<FileState> {
        let (record, state) = (self.record.as_ref()?, (*self.found.get(path)?)?);
        record.has(path, state).then_some(state)
    }

    /// bosh fingerprints the program's bytes, so one from another compiler would restart instances for nothing.
    pub fn keep_hooks_of_same_version(&self, contents: &mut Contents) {
        if contents.hooks_version.is_some()
            && self.record.as_ref().is_some_and(|record| record.hooks_version == contents.hooks_version)
            && let Some(state) = self.ours(&hooks_path())
            && let Some(program) = contents.files.get_mut(&hooks_path())
        {
            program.state = state;
        }
    }

    /// The warning of files that are not ours, where bosh looks for jobs, packages and sources.
    pub fn strays(&self, contents: &Contents) -> Option<Fault> {
        let is_stray = |(path, state): &(&PathBuf, &Option<FileState>)| {
            state.is_none() && !contents.files.contains_key(*path) && !path.starts_with("config")
        };
        let mut strays: Vec<_> =
            self.found.iter().filter(is_stray).map(|(path, _)| path.display().to_string()).collect();
        strays.sort();
        let (shown, rest) = strays.split_at(strays.len().min(STRAYS_SHOWN));
        let more = if rest.is_empty() { String::new() } else { format!("\nand {} more", rest.len()) };
        let message = format!("{} has files that were not ejected, and that bosh may build", self.path.display());
        (!strays.is_empty()).then(|| Fault::warning(message).note(shown.join("\n") + &more))
    }

    pub fn update_to(&'a self, contents: &'a Contents) -> Update<'a> {
        let differing = contents.files.iter().filter(|(path, file)| self.found.get(*path) != Some(&Some(file.state)));
        let stale = self.found.iter().filter(|(path, state)| state.is_some() && !contents.files.contains_key(*path));
        let files = contents.files.iter().map(|(path, file)| (path.into(), file.state)).collect();
        let mut to_write: Vec<_> = differing.map(|(path, _)| &**path).collect();
        to_write.sort_by(|left, right| path_order(left, right));
        Update {
            folder: self,
            contents,
            record: Record { hooks_version: contents.hooks_version, files },
            to_write,
            to_remove: stale.map(|(path, _)| &**path).collect(),
        }
    }
}

fn state_of(workspace: &Workspace, entry: &walkdir::DirEntry) -> Result<Option<FileState>> {
    let (path, kind) = (entry.path(), entry.file_type());
    let content = if kind.is_symlink() {
        FileContent::Link { target: fs::read_link(path).or_cannot("read", path)?, is_packed: true }
    } else if kind.is_file() {
        FileContent::Disk(DiskFile::at(path).or_cannot("read", path)?)
    } else {
        return Ok(None);
    };
    FileState::of(workspace, &SourceFile::new(path, content)).map(Some)
}

impl Update<'_> {
    fn changes_record(&self) -> bool {
        self.folder.record.as_ref() != Some(&self.record)
    }

    pub fn changes(&self) -> impl Iterator<Item = EjectedChange> {
        let change = |path: &Path, is_there| EjectedChange {
            path: path.to_owned(),
            action: if is_there { FileAction::Change } else { FileAction::Add },
        };
        let written = self.to_write.iter().map(move |path| change(path, self.folder.found.contains_key(*path)));
        let removed = self.to_remove.iter().map(|path| EjectedChange { path: path.into(), action: FileAction::Remove });
        let record = self.changes_record().then(|| change(Path::new(RECORD_FILE), !self.folder.is_new()));
        written.chain(removed).chain(record)
    }

    /// What the update would lose or cannot get past. With `force`, only the latter.
    pub fn conflicts(&self, force: bool) -> Faults {
        let Folder { path: folder, found, .. } = self.folder;
        let mut faults = Faults::new();
        for path in self.to_write.iter().chain(&self.to_remove).filter(|path| found.contains_key(**path)) {
            if !force && self.folder.ours(path).is_none() {
                let fault = Fault::new("ejecting would lose this file, which was edited or was never ejected");
                faults.push(fault.in_file(folder.join(path)).kind(Kind::NotEjected).help("move it away"));
            }
        }
        let is_wanted = |path: &Path| self.contents.files.contains_key(path);
        let in_place_of_folders =
            self.to_write.iter().flat_map(|path| path.ancestors().skip(1)).filter(|above| found.contains_key(*above));
        let in_place_of_files =
            found.keys().map(PathBuf::as_path).filter(|path| !is_wanted(path) && path.ancestors().any(is_wanted));
        let obstacles: BTreeSet<_> = in_place_of_folders.chain(in_place_of_files).collect();
        for obstacle in obstacles.difference(&self.to_remove) {
            let fault = Fault::new("this was not ejected, and is in the way of what must be");
            faults.push(fault.in_file(folder.join(obstacle)).help("move it away"));
        }
        faults
    }

    pub fn apply(&self, workspace: &Workspace) -> Result<()> {
        let folder = self.folder.path;
        if !self.to_write.is_empty() {
            // If this run is cut short, the next one knows both the old files and the new as ours.
            let mut both = self.folder.record.clone().unwrap_or_default();
            both.files.extend(self.to_write.iter().map(|path| (path.into(), self.contents.files[*path].state)));
            both.hooks_version.take_if(|version| Some(*version) != self.record.hooks_version);
            both.write(folder)?;
        }
        for path in &self.to_remove {
            fs::remove_file(folder.join(path)).or_cannot("remove", folder.join(path))?;
            // bosh takes even an empty folder for a job or a package.
            let mut above = path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
            let _ = above.try_for_each(|above| fs::remove_dir(folder.join(above)));
        }
        let write = |path: &&Path| self.contents.files[*path].source.copy_to(workspace, &folder.join(path));
        self.to_write.par_iter().try_for_each(write)?;
        if self.changes_record() || !self.to_write.is_empty() {
            self.record.write(folder)?;
        }
        Ok(())
    }
}
