//! A release tarball on disk, read as a stream each time it is needed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::archives::JOB_MANIFEST;
use crate::archive::{self, Budget, Entry, EntryKind};
use crate::fault::{Fault, Faults, Kind, OrCannot, Result};
use crate::files;
use crate::release::model::{Artifact, ArtifactKind, RELEASE_MANIFEST, ReleaseManifest};

/// A tarball that has this is no release, and too large to search for nothing.
const STEMCELL_MANIFEST: &str = "stemcell.MF";

#[derive(Clone)]
pub struct ReleaseTarball {
    path: PathBuf,
    pub size: u64,
    pub manifest: ReleaseManifest,
}

/// By name, each job of a release with its archive, or with why that cannot be had.
pub type JobArchives = BTreeMap<String, (Artifact, Result<Vec<u8>>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadUntil {
    End,
    /// Only the jobs are wanted, and they usually come first.
    LastJob,
}

/// Opens a file to be read as a tarball, and gives its size.
pub fn open_file(path: &Path) -> Result<(File, u64)> {
    let metadata = std::fs::metadata(path).or_cannot("read", path)?;
    if !metadata.is_file() {
        return Err(Fault::io("read", path, "it is not a tarball, nor any regular file").into());
    }
    Ok((File::open(path).or_cannot("read", path)?, metadata.len()))
}

impl ReleaseTarball {
    /// Reads as far as the manifest.
    pub fn open(path: &Path) -> Result<Self> {
        let fault = || Fault::new(format!("{} is one job's bundle, not a release", path.display()));
        Ok(Self::open_unless_job(path)?.ok_or_else(|| fault().kind(Kind::OtherTarball))?)
    }

    /// Nothing, if the tarball is a single job's.
    pub fn open_unless_job(path: &Path) -> Result<Option<Self>> {
        let (file, size) = open_file(path)?;
        let origin = path.display().to_string();
        let (mut manifest, mut is_job) = (None, false);
        archive::read(file, &origin, &Budget::for_size(size), |mut entry| {
            if entry.path == Path::new(RELEASE_MANIFEST) {
                let text = files::read_limited(&mut entry, &path.join(RELEASE_MANIFEST))?;
                manifest = Some(ReleaseManifest::parse(&text, &origin)?);
            } else if entry.path == Path::new(JOB_MANIFEST) {
                is_job = true;
            } else if entry.path != Path::new(STEMCELL_MANIFEST) {
                return Ok(ControlFlow::Continue(()));
            }
            Ok(ControlFlow::Break(()))
        })?;
        match manifest {
            Some(manifest) => Ok(Some(Self { path: path.to_owned(), size, manifest })),
            None if is_job => Ok(None),
            None => {
                let fault = Fault::new(format!("{origin} is not a release: it has no {RELEASE_MANIFEST}"));
                Err(fault.kind(Kind::OtherTarball).into())
            }
        }
    }

    /// What messages call the archive of one of its artifacts.
    pub fn origin(&self, artifact: &Artifact) -> String {
        format!("{}/{}", self.path.display(), artifact.archive_path())
    }

    /// Reads every job's archive into memory, at the cost of `held`.
    pub fn job_archives(&self, held: &Budget) -> Result<JobArchives> {
        let mut jobs = JobArchives::new();
        self.each_archive(ReadUntil::LastJob, &Budget::for_size(self.size), |artifact, mut entry| {
            held.spend(entry.size, &self.origin(artifact))?;
            let bytes = files::read_limited(&mut entry, Path::new(&self.origin(artifact)))?;
            jobs.insert(artifact.name.clone(), (artifact.clone(), Ok(bytes)));
            Ok(())
        })?;
        Ok(jobs)
    }

    /// Shows `visit` the archive of each artifact, as they come. Its faults are gathered, with one for each archive
    /// that is absent or comes twice.
    pub fn each_archive(
        &self,
        until: ReadUntil,
        budget: &Budget,
        mut visit: impl FnMut(&Artifact, Entry) -> Result<()>,
    ) -> Result<()> {
        let is_wanted = |artifact: &&Artifact| until == ReadUntil::End || artifact.kind == ArtifactKind::Job;
        let wanted: Vec<&Artifact> = self.manifest.artifacts.iter().filter(is_wanted).collect();
        let by_path: HashMap<PathBuf, &Artifact> =
            wanted.iter().map(|artifact| (artifact.archive_path().into(), *artifact)).collect();
        let origin = self.path.display().to_string();
        let twice = |entry: &Entry| Fault::new(format!("{origin} holds {} twice", entry.path.display()));

        let (mut faults, mut seen, mut has_manifest) = (Faults::new(), HashSet::new(), false);
        let (file, _) = open_file(&self.path)?;
        let read = archive::read(file, &origin, budget, |entry| {
            if entry.path == Path::new(RELEASE_MANIFEST) {
                if has_manifest {
                    return Err(twice(&entry).into());
                }
                has_manifest = true;
            } else if let Some(artifact) = by_path.get(&entry.path) {
                if !seen.insert(entry.path.clone()) {
                    faults.push(twice(&entry));
                } else if matches!(entry.kind, EntryKind::File { .. }) {
                    faults.keep(visit(artifact, entry));
                } else {
                    faults.push(Fault::new(format!("{} is a link, not a file", self.origin(artifact))));
                }
            }
            let is_done = until == ReadUntil::LastJob && seen.len() == by_path.len();
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        if faults.keep(read).is_some() {
            for artifact in wanted {
                let path = artifact.archive_path();
                if !seen.contains(Path::new(&path)) {
                    faults.push(Fault::new(format!("{origin} lists {artifact}, but holds no {path}")));
                }
            }
        }
        faults.or(())
    }
}
