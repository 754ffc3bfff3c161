//! Every file behind each fingerprint of a release folder, found without packing any.

use std::path::Path;

use rayon::prelude::*;

use super::plan::{PackageOptions, UnplannedPackage, plan_or_set_aside, plan_release};
use super::planned::PlannedArtifact;
use super::source_file::{FileContent, SourceFile, fetch_absent};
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
    /// A folder lacks files of the package, so that not even its fingerprint is known.
    SourcesAbsent,
    /// A recorded version's archive is in no cache, and could not be downloaded.
    ArchiveAbsent,
}

pub struct ListedArtifact {
    pub artifact: Artifact,
    /// Empty for a vendored or a compiled package.
    pub files: Vec<FingerprintedFile>,
    pub unseen: Option<Unseen>,
    pub declarations: Declarations,
}

/// What a job's author wrote of its properties.
#[derive(Default)]
pub struct Declarations {
    pub spec: Option<Vec<u8>>,
    pub schema: Option<Vec<u8>>,
}

impl Declarations {
    /// A compiled bundle keeps the author's files beside those that it gives the director.
    pub fn in_bundle(mut file: impl FnMut(&str) -> Option<Vec<u8>>) -> Self {
        match file("source/spec") {
            Some(spec) => Self { spec: Some(spec), schema: file("source/properties_schema.json") },
            None => Self { spec: file(JOB_MANIFEST), schema: file("properties_schema.json") },
        }
    }
}

/// What is known of a folder that may lack the files of some packages.
pub struct Survey {
    pub listing: Vec<ListedArtifact>,
    pub unplanned: Vec<UnplannedPackage>,
}

pub fn list_folder(workspace: &Workspace, name: &str, options: &PackageOptions) -> Result<Vec<ListedArtifact>> {
    let mut plan = plan_release(workspace, name, options)?;
    fetch_unknowable(workspace, &mut plan)?;
    list(workspace, &plan)
}

/// As [`list_folder`], passing over each package whose sources or blobs cannot be had.
pub fn survey_folder(workspace: &Workspace, name: &str) -> Result<Survey> {
    let (options, mut unplanned) = (PackageOptions::default(), Vec::new());
    let mut plan = plan_or_set_aside(workspace, name, &options, Some(&mut unplanned))?;
    if let Err(cause) = fetch_unknowable(workspace, &mut plan) {
        let lacks_blob = |planned: &mut PlannedArtifact| planned.sources.iter().any(SourceFile::is_unknowable);
        for PlannedArtifact { name, needs, .. } in plan.extract_if(.., lacks_blob) {
            unplanned.push(UnplannedPackage { name, needs: Some(needs), cause: cause.clone() });
        }
    }
    Ok(Survey { listing: list(workspace, &plan)?, unplanned })
}

fn fetch_unknowable(workspace: &Workspace, plan: &mut [PlannedArtifact]) -> Result<()> {
    let sources = plan.iter_mut().flat_map(|planned| &mut planned.sources);
    fetch_absent(workspace, sources.filter(|source| source.is_unknowable())).map_err(|faults| {
        faults.map(|fault| fault.note("no SHA-256 is recorded for it, so its package's fingerprint needs its bytes"))
    })
}

fn list(workspace: &Workspace, plan: &[PlannedArtifact]) -> Result<Vec<ListedArtifact>> {
    let listing = plan.par_iter().map(|planned| {
        let files = planned.members(workspace)?;
        Ok(ListedArtifact {
            artifact: planned.artifact(&files),
            files,
            unseen: unseen_in(planned),
            declarations: declarations_of(planned),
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

fn declarations_of(planned: &PlannedArtifact) -> Declarations {
    if planned.kind != ArtifactKind::Job {
        return Declarations::default();
    }
    Declarations::in_bundle(|path| {
        let file = planned.sources.iter().find(|source| source.path == Path::new(path))?;
        if let FileContent::Memory(in_memory) = &file.content { Some(in_memory.bytes.to_vec()) } else { None }
    })
}
