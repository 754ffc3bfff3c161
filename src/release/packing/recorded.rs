//! A version that a release folder has on record, whose archives are kept elsewhere.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::pack::PackedArtifact;
use crate::fault::{Fault, OrCannot, Result};
use crate::files;
use crate::job::Job;
use crate::release::model::{Artifact, ArtifactKind, ReleaseManifest, job_has_fingerprint};
use crate::release::storage::{
    Invocation, JobArchives, Revision, Workspace, in_parallel, is_release, jobs_budget, pack_job,
};

/// The deepest place of a manifest is `.boshpack/dev_releases/NAME/`.
const MOST_FOLDERS_UP: usize = 4;

pub struct RecordedRelease {
    pub manifest: ReleaseManifest,
    /// The release folder that holds the manifest.
    pub dir: PathBuf,
}

impl RecordedRelease {
    pub fn open(path: &Path) -> Result<Self> {
        let manifest = ReleaseManifest::read(path)?;
        let absolute = fs::canonicalize(path).or_cannot("read", path)?;
        let dir = absolute.ancestors().skip(1).take(MOST_FOLDERS_UP).find(|dir| is_release(dir)).ok_or_else(|| {
            Fault::new(format!("{} is in no release folder, so its jobs cannot be found", path.display()))
                .help("give it where its release keeps it, as releases/NAME/NAME-VERSION.yml")
        })?;
        Ok(Self { manifest, dir: dir.to_owned() })
    }

    /// Takes each job from the nearest place that has its fingerprint: the folder, the caches, the commit that the
    /// manifest names, and last the blobstore.
    pub fn job_archives(&self, workspace: &Workspace) -> Result<JobArchives> {
        let (mut found, mut lacking) = (Vec::new(), self.manifest.of_kind(ArtifactKind::Job).collect::<Vec<_>>());
        take_found(&mut lacking, &mut found, |job| self.packed_from(&self.dir, job));
        let at_hand = Workspace::open(Invocation { dir: &self.dir, offline: true, report: workspace.report })?;
        take_found(&mut lacking, &mut found, |job| stored_bytes(&at_hand, job).ok());
        let is_blobstore_nearer = workspace.config.has_local_blobstore() && !workspace.offline;
        if !lacking.is_empty()
            && !is_blobstore_nearer
            && let Ok(revision) = Revision::check_out(&self.dir, self.manifest.commit_hash.as_ref())
        {
            take_found(&mut lacking, &mut found, |job| self.packed_from(&revision.dir, job));
        }
        found.extend(in_parallel(&lacking, |job| Ok((*job, stored_bytes(workspace, job))))?);
        let held = jobs_budget();
        for (job, bytes) in &found {
            held.spend(bytes.as_ref().map_or(0, Vec::len) as u64, &job.to_string())?;
        }
        Ok(found.into_iter().map(|(job, bytes)| (job.name.clone(), (job.clone(), bytes))).collect())
    }

    /// The archive of the job in `dir`, if it is the recorded one.
    fn packed_from(&self, dir: &Path, job: &Artifact) -> Option<Vec<u8>> {
        let files = Job::read(dir, &job.name).ok()?.bundle(&self.manifest.name).ok()?.files;
        if job_has_fingerprint(&files, &job.fingerprint) { pack_job(&files).ok() } else { None }
    }
}

/// Moves each job whose archive `find` gives.
fn take_found<'a>(
    lacking: &mut Vec<&'a Artifact>,
    found: &mut Vec<(&'a Artifact, Result<Vec<u8>>)>,
    find: impl Fn(&Artifact) -> Option<Vec<u8>> + Sync,
) {
    let outcomes: Vec<_> = lacking.par_drain(..).map(|job| (job, find(job))).collect();
    for (job, bytes) in outcomes {
        match bytes {
            Some(bytes) => found.push((job, Ok(bytes))),
            None => lacking.push(job),
        }
    }
}

/// A damaged file is dropped from the cache by reading it, so that the next attempt goes to the blobstore.
fn stored_bytes(workspace: &Workspace, job: &Artifact) -> Result<Vec<u8>> {
    let archive = PackedArtifact::from_manifest(workspace, job)?.archive;
    files::read_limited(archive.open().or_cannot("read", &archive.path)?, &archive.path)
}
