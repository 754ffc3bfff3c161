//! Every file behind each fingerprint of a release, from its folder or its tarball.

use std::path::Path;

use rayon::prelude::*;

use super::bundle::{JOB_MANIFEST, jobs_budget, members, unpack};
use super::contents::name_of_folder;
use super::fingerprint::{Member, job_members};
use super::parcel::Parcel;
use super::plan::{self, PackageOptions};
use super::record::manifest::{Artifact, Kind};
use super::source::{Content, fetch_absent};
use super::tarball::Tarball;
use super::workspace::{Session, Workspace};
use crate::archive::Budget;
use crate::fault::{Faults, Position, Result};
use crate::yaml::{self, Dialect, Node};

/// Why the files behind a fingerprint do not show all that a VM would get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    /// A folder has only the fingerprint.
    Vendored,
    /// The tarball holds what the sources were turned into.
    Compiled,
    /// A folder has only what goes into the script.
    PrePackaging,
    /// The fingerprint covers a link's text, and not the script or licence behind it.
    LinkedFile,
    /// A compiled release leaves out the licence, and packages that no job needs.
    NotExported,
}

pub struct Item {
    pub artifact: Artifact,
    /// Empty for a vendored or a compiled package.
    pub files: Vec<Member>,
    pub unseen: Option<Unseen>,
    /// A job's spec, as its author wrote it.
    pub(super) spec: Option<Vec<u8>>,
}

/// A compiled bundle keeps the author's spec beside the one that it gives the director.
const SPECS: [&str; 2] = ["source/spec", JOB_MANIFEST];

/// What a build of the session's folder would pack. It packs nothing.
pub fn list(session: Session, name: Option<&str>, options: &PackageOptions) -> Result<Vec<Item>> {
    Workspace::run(session, |workspace| items_of_folder(workspace, &workspace.release_name(name)?, options))
}

pub(super) fn items_of_folder(workspace: &Workspace, name: &str, options: &PackageOptions) -> Result<Vec<Item>> {
    let mut parcels = plan::parcels(workspace, name, options)?;
    let sources = parcels.iter_mut().flat_map(|parcel| &mut parcel.sources);
    fetch_absent(workspace, sources.filter(|source| source.is_unknowable())).map_err(|faults| {
        faults.map(|fault| fault.note("no SHA-256 is recorded for it, so its package's fingerprint needs its bytes"))
    })?;
    let items = parcels.par_iter().map(|parcel| {
        let files = parcel.members(workspace)?;
        Ok(Item { artifact: parcel.artifact(&files), files, unseen: unseen_in(parcel), spec: spec_of(parcel) })
    });
    Faults::gather(items.collect::<Vec<_>>())
}

fn unseen_in(parcel: &Parcel) -> Option<Unseen> {
    if parcel.locked.is_some() {
        Some(Unseen::Vendored)
    } else if parcel.pre_packaging.is_some() {
        Some(Unseen::PrePackaging)
    } else if parcel.sources.iter().any(|source| matches!(&source.content, Content::Held(held) if held.is_linked)) {
        Some(Unseen::LinkedFile)
    } else {
        None
    }
}

fn spec_of(parcel: &Parcel) -> Option<Vec<u8>> {
    if parcel.kind != Kind::Job {
        return None;
    }
    let file =
        SPECS.into_iter().find_map(|path| parcel.sources.iter().find(|source| source.path == Path::new(path)))?;
    if let Content::Held(held) = &file.content { Some(held.bytes.to_vec()) } else { None }
}

/// A release whose artifacts are known, and whose files can be.
pub(super) enum Inventory {
    Folder(Vec<Item>),
    Tarball(Tarball),
}

impl Inventory {
    /// The session's `dir` is the folder or the tarball.
    pub fn open(session: Session) -> Result<Self> {
        if !session.dir.is_dir() {
            return Tarball::open(session.dir).map(Self::Tarball);
        }
        Workspace::run(session, |workspace| {
            let name = workspace.config.name()?.unwrap_or_else(|| name_of_folder(workspace.dir));
            items_of_folder(workspace, &name, &PackageOptions::default()).map(Self::Folder)
        })
    }

    pub fn is_compiled(&self) -> bool {
        matches!(self, Self::Tarball(tarball) if tarball.manifest.is_compiled)
    }

    pub fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Folder(items) => items.iter().map(|item| &item.artifact).collect(),
            Self::Tarball(tarball) => tarball.manifest.artifacts.iter().collect(),
        }
    }

    /// Of a tarball's packages and licence, only the `wanted` are unpacked, and the rest are given with no files.
    pub fn into_items(self, wanted: impl Fn(&Artifact) -> bool) -> Result<Vec<Item>> {
        let tarball = match self {
            Self::Folder(items) => return Ok(items),
            Self::Tarball(tarball) => tarball,
        };
        let (budget, jobs_budget) = (Budget::for_size(tarball.size), jobs_budget());
        let mut items = Vec::new();
        tarball.each(
            |_| true,
            true,
            &budget,
            |artifact, entry| {
                let origin = tarball.origin(artifact);
                let mut item = Item { artifact: artifact.clone(), files: Vec::new(), unseen: None, spec: None };
                match artifact.kind {
                    Kind::Job => {
                        let mut files = unpack(entry, &origin, &jobs_budget)?;
                        item.files = job_members(&files);
                        if let Some(spec) = files.get(JOB_MANIFEST) {
                            item.artifact.needs = packages_of_job(&spec.content, &origin)?;
                        }
                        item.spec = SPECS.into_iter().find_map(|path| files.remove(path)).map(|file| file.content);
                    }
                    Kind::CompiledPackage => item.unseen = Some(Unseen::Compiled),
                    _ if wanted(artifact) => item.files = members(entry, artifact.kind, &origin, &budget)?,
                    _ => {}
                }
                items.push(item);
                Ok(())
            },
        )?;
        Ok(items)
    }
}

/// A manifest lists none if a director exported it, or if bosh put the release together from its records.
fn packages_of_job(spec: &[u8], origin: &str) -> Result<Vec<String>> {
    let spec = yaml::parse_as(spec, &Position::file(format!("{origin}/{JOB_MANIFEST}")), Dialect::Psych)?;
    Ok(spec.list_at("packages")?.iter().filter_map(Node::text).map(str::to_owned).collect())
}
