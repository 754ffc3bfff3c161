//! What an ejected folder is given and then shares: bosh may add to it there, so nothing of it is ever removed.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::super::scaffold::GITIGNORE;
use super::record::FileState;
use super::{EjectedChange, FileAction};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::files::{self, resolved};
use crate::release::packing::{FileContent, Pin, SourceFile};
use crate::release::storage::index::IndexAdditions;
use crate::release::storage::{DiskFile, FINAL_BUILDS, FINAL_FILE, FINAL_RELEASES, Workspace};

const GITATTRIBUTES: &str = "# Fingerprints cover every byte, so git must not change line endings.\n* -text\n";

/// The release's final builds and versions that the ejected folder lacks.
pub(super) struct FinalRecords<'a> {
    workspace: &'a Workspace<'a>,
    out: &'a Path,
    files: Vec<SourceFile>,
    indexes: Vec<(PathBuf, IndexAdditions)>,
}

impl<'a> FinalRecords<'a> {
    pub fn lacking(workspace: &'a Workspace<'a>, out: &'a Path) -> Result<Self> {
        let mut records = Self { workspace, out, files: Vec::new(), indexes: Vec::new() };
        let folders = [FINAL_BUILDS, FINAL_RELEASES].map(|name| workspace.dir.join(name));
        let walks = folders.iter().filter(|folder| folder.is_dir()).map(|folder| WalkDir::new(folder).min_depth(1));
        let mut faults = Faults::new();
        for entry in walks.flat_map(WalkDir::sort_by_file_name) {
            faults.keep(records.compare(&entry.or_cannot("read", workspace.dir)?));
        }
        faults.or(records)
    }

    fn compare(&mut self, entry: &walkdir::DirEntry) -> Result<()> {
        let own = entry.path();
        let is_record = entry.file_type().is_file() && own.extension().is_some_and(|extension| extension == "yml");
        // Some releases make `releases/NAME` a link to `.`.
        if !is_record && !entry.file_type().is_symlink() {
            return Ok(());
        }
        let path = own.strip_prefix(self.workspace.dir).unwrap_or(own);
        let ejected = self.out.join(path);
        if ejected.symlink_metadata().is_err() {
            let content = match fs::read_link(own) {
                Ok(target) => FileContent::Link { target, is_packed: true },
                Err(_) => FileContent::Disk(DiskFile::at(own).or_cannot("read", own)?),
            };
            self.files.push(SourceFile::new(path, content));
        } else if is_record && files::read(own)? != files::read(&ejected)? {
            if entry.file_name() == "index.yml" {
                self.indexes.extend(IndexAdditions::between(own, &ejected)?.map(|lacking| (path.into(), lacking)));
            } else {
                let fault = Fault::warning("the release has another final version of this number, which is not copied");
                self.workspace.report.warn(fault.in_file(&ejected).help("make final versions in only one of the two"));
            }
        }
        Ok(())
    }

    pub fn changes(&self) -> impl Iterator<Item = EjectedChange> {
        let added = self.files.iter().map(|file| EjectedChange { path: file.path.clone(), action: FileAction::Add });
        added.chain(
            self.indexes.iter().map(|(path, _)| EjectedChange { path: path.clone(), action: FileAction::Change }),
        )
    }

    pub fn add(&self) -> Result<()> {
        self.files.par_iter().try_for_each(|file| file.copy_to(self.workspace, &self.out.join(&file.path)))?;
        self.indexes.iter().try_for_each(|(path, additions)| additions.add_to(&self.out.join(path)))
    }
}

/// Copies the blobs that are at hand, which spares bosh downloading them. git ignores them, so no check counts them.
pub(super) fn add_blobs(workspace: &Workspace, blobs: &[SourceFile], out: &Path) -> Result<()> {
    let add = |source: &SourceFile| {
        if let Some(Pin::Blob(blob)) = source.pin.as_deref()
            && blob.object_id.is_none()
        {
            let message = format!("blob '{}' is not uploaded, so no clone of the ejected release has it", blob.name);
            workspace.report.warn(Fault::warning(message).at(&blob.at).help("run `boshpack blob upload`"));
        }
        let path = out.join("blobs").join(&source.path);
        let is_there = DiskFile::at(&path).is_ok_and(|file| {
            let [copy, own] =
                [&SourceFile::new(&path, FileContent::Disk(file)), source].map(|file| FileState::of(workspace, file));
            copy.is_ok_and(|copy| own.is_ok_and(|own| copy == own))
        });
        if is_there { Ok(()) } else { source.copy_to(workspace, &path) }
    };
    Faults::gather(blobs.par_iter().filter(|blob| !blob.is_absent()).map(add).collect::<Vec<_>>()).map(drop)
}

pub(super) fn add_git_settings(out: &Path) -> Result<()> {
    for (name, content) in [(".gitignore", GITIGNORE), (".gitattributes", GITATTRIBUTES)] {
        if out.join(name).symlink_metadata().is_err() {
            files::write_new(&out.join(name), content.as_bytes(), 0o644)?;
        }
    }
    Ok(())
}

/// A relative `blobstore_path` starts from the release's folder, and so may lead elsewhere from the ejected one.
pub(super) fn warn_of_lost_blobstore(workspace: &Workspace, out: &Path) -> Result<()> {
    let Some(path) = workspace.config.local_blobstore_path() else { return Ok(()) };
    let (own, seen) = (resolved(&workspace.dir.join(path))?, resolved(&out.join(path))?);
    if own != seen && own.is_dir() && !seen.is_dir() && !out.join("config/private.yml").exists() {
        let fault = Fault::warning(format!("from the ejected folder, the blobstore '{path}' is {}", seen.display()));
        let help = "copy the blobstore there, or set 'blobstore_path' in that folder's config/private.yml";
        workspace.report.warn(fault.in_file(workspace.dir.join(FINAL_FILE)).help(help));
    }
    Ok(())
}
