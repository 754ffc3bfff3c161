//! Every file behind each fingerprint of a release folder, found without packing any.

use std::path::Path;

use rayon::prelude::*;

use super::plan::{PackageOptions, plan_release};
use super::planned::PlannedArtifact;
use super::source_file::{FileContent, fetch_absent};
use crate::fault::{Faults, Result};
use crate::release::model::{Artifact, ArtifactKind, FingerprintedFile};
use crate::release::storage::{JOB_MANIFEST, Workspace};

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

pub struct ListedArtifact {
    pub artifact: Artifact,
    /// Empty for a vendored or a compiled package.
    pub files: Vec<FingerprintedFile>,
    pub unseen: Option<Unseen>,
    /// A job's spec, as its author wrote it.
    pub spec: Option<Vec<u8>>,
}

/// A compiled bundle keeps the author's spec beside the one that it gives the director.
pub const SPECS: [&str; 2] = ["source/spec", JOB_MANIFEST];

pub fn list_folder(workspace: &Workspace, name: &str, options: &PackageOptions) -> Result<Vec<ListedArtifact>> {
    let mut plan = plan_release(workspace, name, options)?;
    let sources = plan.iter_mut().flat_map(|planned| &mut planned.sources);
    fetch_absent(workspace, sources.filter(|source| source.is_unknowable())).map_err(|faults| {
        faults.map(|fault| fault.note("no SHA-256 is recorded for it, so its package's fingerprint needs its bytes"))
    })?;
    let listing = plan.par_iter().map(|planned| {
        let files = planned.members(workspace)?;
        Ok(ListedArtifact {
            artifact: planned.artifact(&files),
            files,
            unseen: unseen_in(planned),
            spec: spec_of(planned),
        })
    });
    Faults::gather(listing.collect::<Vec<_>>())
}

fn unseen_in(planned: &PlannedArtifact) -> Option<Unseen> {
    if planned.locked.is_some() {
        Some(Unseen::Vendored)
    } else if planned.pre_packaging.is_some() {
        Some(Unseen::PrePackaging)
    } else if planned
        .sources
        .iter()
        .any(|source| matches!(&source.content, FileContent::Memory(in_memory) if in_memory.is_linked))
    {
        Some(Unseen::LinkedFile)
    } else {
        None
    }
}

fn spec_of(planned: &PlannedArtifact) -> Option<Vec<u8>> {
    if planned.kind != ArtifactKind::Job {
        return None;
    }
    let file =
        SPECS.into_iter().find_map(|path| planned.sources.iter().find(|source| source.path == Path::new(path)))?;
    if let FileContent::Memory(in_memory) = &file.content { Some(in_memory.bytes.to_vec()) } else { None }
}
