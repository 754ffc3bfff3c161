//! Makes a release final: uploads what the blobstore lacks, and then records it all in the indexes.
//!
//! Every file is replaced whole and only after what it refers to, so the folder is valid wherever the work stops.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::fault::{Fault, Kind, Result};
use crate::files;
use crate::release::model::{Artifact, ReleaseManifest, Version};
use crate::release::packing::{PackedArtifact, TarballPath, write_tarball};
use crate::release::storage::{
    Checkout, FINAL_BUILDS, FINAL_RELEASES, ReleaseIndex, Stage, Workspace, in_parallel, index,
};

/// The name and version that the user chose, where they chose any.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    pub name: Option<String>,
    pub version: Option<Version>,
}

/// Names the version being made final, from the first upload to the last index. A command that finds it knows that
/// the uncommitted index entries are from an attempt that was cut short.
const UNFINISHED: &str = "finalizing";

/// A final version that has passed its checks. The folder stays locked until it is recorded.
pub struct Finalizing<'a> {
    workspace: &'a Workspace<'a>,
    pub releases: ReleaseIndex,
    pub version: String,
    pub checkout: Checkout,
    unfinished: PathBuf,
    _lock: File,
}

impl<'a> Finalizing<'a> {
    pub fn start(
        workspace: &'a Workspace<'a>,
        name: &str,
        chosen: Option<&Version>,
        force: bool,
        tarball: TarballPath,
    ) -> Result<Self> {
        let _lock = workspace.lock()?;
        let unfinished = workspace.state_folder()?.join(UNFINISHED);
        let releases = ReleaseIndex::new(workspace.dir, Stage::Final, name);
        let taken = releases.versions()?;
        let version = match chosen {
            Some(version) if taken.iter().any(|other| other.rank(version).is_eq()) => {
                let fault = Fault::new(format!("release '{name}' already has a final version {version}"));
                return Err(fault.kind(Kind::VersionTaken).into());
            }
            Some(version) => version.to_string(),
            None => Version::next_final(Version::highest(taken).as_ref())?.to_string(),
        };

        let mut checkout = match Checkout::read(workspace.dir) {
            Err(_) if force => Checkout::outside_git(),
            checkout => checkout?,
        };
        let mut written = Vec::new();
        if fs::read(&unfinished).is_ok_and(|text| text == format!("{name} {version}").as_bytes()) {
            let blobstore = workspace.blobstore().ok().and_then(|blobstore| blobstore.folder.clone());
            let folders = [FINAL_BUILDS, FINAL_RELEASES].map(|folder| workspace.dir.join(folder));
            written.extend(folders.into_iter().chain(blobstore).flat_map(fs::canonicalize));
        }
        checkout.changes.retain(|path| !written.iter().any(|folder| path.starts_with(folder)) && !tarball.covers(path));
        if !force {
            checkout.must_be_clean()?;
        }
        Ok(Self { workspace, releases, version, checkout, unfinished, _lock })
    }

    /// Gives `manifest` its final version and digests, and records it.
    pub fn finish(
        self,
        mut manifest: ReleaseManifest,
        artifacts: Vec<PackedArtifact>,
        tarball: Option<&Path>,
    ) -> Result<ReleaseManifest> {
        let Self { workspace, releases, version, unfinished, .. } = &self;
        files::write(unfinished, format!("{} {version}", manifest.name).as_bytes(), 0o644)?;
        let uploads = upload_missing(workspace, &artifacts, tarball.is_some())?;
        let artifacts: Vec<PackedArtifact> = uploads.iter().map(|(packed, _)| packed.clone()).collect();
        manifest.version.clone_from(version);
        manifest.artifacts = artifacts.iter().map(|packed| packed.artifact.clone()).collect();
        if let Some(path) = tarball {
            write_tarball(workspace, &manifest, &artifacts, path)?;
        }
        add_to_final_index(workspace, &uploads)?;
        releases.add(&manifest)?;
        // One left behind names a version that is taken, and so means nothing.
        let _ = fs::remove_file(unfinished);
        Ok(manifest)
    }
}

/// Uploads each artifact whose fingerprint the final index lacks, and gives it with its new object's id. The others take
/// the index's digest, and if `with_archives`, its archive.
pub fn upload_missing(
    workspace: &Workspace,
    artifacts: &[PackedArtifact],
    with_archives: bool,
) -> Result<Vec<(PackedArtifact, Option<String>)>> {
    in_parallel(artifacts, |packed| {
        let PackedArtifact { artifact, archive } = packed;
        match index::find_build(workspace.dir, Stage::Final, artifact)? {
            Some(build) if with_archives && build.digest != artifact.digest => {
                Ok((PackedArtifact::from_index(workspace, artifact, &build)?, None))
            }
            Some(build) => {
                let artifact = Artifact { digest: build.digest, ..artifact.clone() };
                Ok((PackedArtifact { artifact, archive: archive.clone() }, None))
            }
            None if workspace.offline => {
                Err(Fault::new(format!("{artifact} is new, and cannot be uploaded offline")).into())
            }
            None => {
                let what = artifact.to_string();
                let id = workspace.blobstore()?.put(workspace.report, &what, archive.size, || archive.open())?;
                Ok((packed.clone(), Some(id)))
            }
        }
    })
}

/// Records the new objects that [`upload_missing`] gave.
pub fn add_to_final_index(workspace: &Workspace, uploads: &[(PackedArtifact, Option<String>)]) -> Result<()> {
    in_parallel(uploads, |(packed, new_id)| match new_id {
        Some(id) => index::add_final_build(workspace.dir, &packed.artifact, id),
        None => Ok(()),
    })?;
    Ok(())
}
