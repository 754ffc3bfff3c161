//! One side of a comparison: a release folder or a tarball, and the files of its artifacts.

use crate::archive::Budget;
use crate::fault::{Position, Result};
use crate::release::model::{Artifact, ArtifactKind, job_members};
use crate::release::packing::{ListedArtifact, PackageOptions, SPECS, Unseen, list_folder};
use crate::release::storage::{
    Invocation, JOB_MANIFEST, ReadUntil, ReleaseTarball, Workspace, jobs_budget, members, name_of_folder, unpack,
};
use crate::yaml::{self, Dialect, Node};

/// A release whose artifacts are known, and whose files can be.
pub enum Inventory {
    Folder(Vec<ListedArtifact>),
    Tarball(ReleaseTarball),
}

impl Inventory {
    /// The invocation's `dir` is the folder or the tarball.
    pub fn open(invocation: Invocation) -> Result<Self> {
        if !invocation.dir.is_dir() {
            return ReleaseTarball::open(invocation.dir).map(Self::Tarball);
        }
        Workspace::run(invocation, |workspace| {
            let name = workspace.config.name()?.unwrap_or_else(|| name_of_folder(workspace.dir));
            list_folder(workspace, &name, &PackageOptions::default()).map(Self::Folder)
        })
    }

    pub fn is_compiled(&self) -> bool {
        matches!(self, Self::Tarball(tarball) if tarball.manifest.is_compiled)
    }

    pub fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Folder(listing) => listing.iter().map(|listed| &listed.artifact).collect(),
            Self::Tarball(tarball) => tarball.manifest.artifacts.iter().collect(),
        }
    }

    /// Of a tarball's packages and licence, only the `wanted` are unpacked, and the rest are given with no files.
    pub fn into_listing(self, wanted: impl Fn(&Artifact) -> bool) -> Result<Vec<ListedArtifact>> {
        let tarball = match self {
            Self::Folder(listing) => return Ok(listing),
            Self::Tarball(tarball) => tarball,
        };
        let (budget, jobs_budget) = (Budget::for_size(tarball.size), jobs_budget());
        let mut listing = Vec::new();
        tarball.each_archive(ReadUntil::End, &budget, |artifact, entry| {
            let origin = tarball.origin(artifact);
            let mut listed = ListedArtifact { artifact: artifact.clone(), files: Vec::new(), unseen: None, spec: None };
            match artifact.kind {
                ArtifactKind::Job => {
                    let mut files = unpack(entry, &origin, &jobs_budget)?;
                    listed.files = job_members(&files);
                    if let Some(spec) = files.get(JOB_MANIFEST) {
                        listed.artifact.needs = packages_of_job(&spec.content, &origin)?;
                    }
                    listed.spec = SPECS.into_iter().find_map(|path| files.remove(path)).map(|file| file.content);
                }
                ArtifactKind::CompiledPackage => listed.unseen = Some(Unseen::Compiled),
                _ if wanted(artifact) => listed.files = members(entry, artifact.kind, &origin, &budget)?,
                _ => {}
            }
            listing.push(listed);
            Ok(())
        })?;
        Ok(listing)
    }
}

/// A manifest lists none if a director exported it, or if bosh put the release together from its records.
fn packages_of_job(spec: &[u8], origin: &str) -> Result<Vec<String>> {
    let spec = yaml::parse_as(spec, &Position::file(format!("{origin}/{JOB_MANIFEST}")), Dialect::Psych)?;
    Ok(spec.list_at("packages")?.iter().filter_map(Node::text).map(str::to_owned).collect())
}
