//! Every file behind each fingerprint of a release, from its folder or its tarball.

use std::path::Path;

use rayon::prelude::*;

use super::bundle::{JOB_MANIFEST, members, unpack};
use super::contents::Contents;
use super::fingerprint::{Member, job_members};
use super::plan::{self, PackageOptions};
use super::record::manifest::{Artifact, Kind};
use super::source::{Content, fetch_absent};
use super::tarball::Tarball;
use super::workspace::{Session, Workspace};
use crate::archive::Budget;
use crate::fault::{Faults, Result};

pub struct Item {
    pub artifact: Artifact,
    /// Unknown for a vendored package in a folder.
    pub files: Option<Vec<Member>>,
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
        let members = parcel.members(workspace)?;
        let held = |path: &str| match &parcel.sources.iter().find(|source| source.path == Path::new(path))?.content {
            Content::Held(held) => Some(held.bytes.to_vec()),
            _ => None,
        };
        let spec = SPECS.into_iter().filter(|_| parcel.kind == Kind::Job).find_map(held);
        Ok(Item { artifact: parcel.artifact(&members), files: parcel.locked.is_none().then_some(members), spec })
    });
    Faults::gather(items.collect::<Vec<_>>())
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
        list(session, Some(&Contents::open(session.dir)?.name), &PackageOptions::default()).map(Self::Folder)
    }

    pub fn artifacts(&self) -> Vec<Artifact> {
        match self {
            Self::Folder(items) => items.iter().map(|item| item.artifact.clone()).collect(),
            Self::Tarball(tarball) => tarball.manifest.artifacts.clone(),
        }
    }

    /// Only the `wanted` artifacts of a tarball are unpacked.
    pub fn into_items(self, wanted: impl Fn(&Artifact) -> bool) -> Result<Vec<Item>> {
        let tarball = match self {
            Self::Folder(items) => return Ok(items.into_iter().filter(|item| wanted(&item.artifact)).collect()),
            Self::Tarball(tarball) => tarball,
        };
        let (mut items, budget) = (Vec::new(), Budget::for_size(tarball.size));
        tarball.each(wanted, true, &budget, |artifact, entry| {
            let origin = tarball.origin(artifact);
            let (files, spec) = if artifact.kind == Kind::Job {
                let mut files = unpack(entry, &origin, &budget)?;
                (job_members(&files), SPECS.into_iter().find_map(|path| files.remove(path)).map(|file| file.content))
            } else {
                (members(entry, artifact.kind, &origin, &budget)?, None)
            };
            // A compiled package holds what its sources were turned into.
            let files = (artifact.kind != Kind::CompiledPackage).then_some(files);
            items.push(Item { artifact: artifact.clone(), files, spec });
            Ok(())
        })?;
        Ok(items)
    }
}
