//! Makes a release final: uploads what the blobstore lacks, and then records it all in the indexes.
//!
//! Every file is replaced whole and only after what it refers to, so the folder is valid wherever the work stops.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::assemble::{Target, write_tarball};
use super::build::Naming;
use super::git::Checkout;
use super::make::Part;
use super::record::index::{self, FINAL_BUILDS, FINAL_RELEASES, Releases, Stage};
use super::record::manifest::{Kind, Manifest};
use super::record::version::Version;
use super::store::in_parallel;
use super::tarball::Tarball;
use super::verify;
use super::workspace::{Session, Workspace};
use crate::fault::{Fault, Result};
use crate::files;

/// Names the version being made final, from the first upload to the last index. A command that finds it knows that
/// the uncommitted index entries are from an attempt that was cut short.
const UNFINISHED: &str = "finalizing";

/// A final version that has passed its checks. The folder stays locked until it is recorded.
pub(super) struct Finalizing<'a> {
    workspace: &'a Workspace<'a>,
    releases: Releases,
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
        tarball: Target,
    ) -> Result<Self> {
        let _lock = workspace.lock()?;
        let unfinished = workspace.state_folder()?.join(UNFINISHED);
        let releases = Releases::new(workspace.dir, Stage::Final, name);
        let taken = releases.versions()?;
        let version = match chosen {
            Some(version) if taken.iter().any(|other| other.rank(version).is_eq()) => {
                let fault = Fault::new(format!("release '{name}' already has a final version {version}"));
                return Err(fault.help("choose another with --version, or leave that out for the next one").into());
            }
            Some(version) => version.to_string(),
            None => Version::next_final(Version::highest(taken).as_ref())?.to_string(),
        };

        let mut checkout = Checkout::read(workspace.dir)
            .or_else(|faults| if force { Ok(Checkout::outside_git()) } else { Err(faults) })?;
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
    pub fn finish(self, mut manifest: Manifest, parts: Vec<Part>, tarball: Option<&Path>) -> Result<Manifest> {
        let Self { workspace, releases, version, unfinished, .. } = &self;
        files::write(unfinished, format!("{} {version}", manifest.name).as_bytes(), 0o644)?;
        let published = Published::upload(workspace, &parts, tarball.is_some())?;
        let parts: Vec<Part> = published.iter().map(|published| published.part.clone()).collect();
        manifest.version.clone_from(version);
        manifest.artifacts = parts.iter().map(|part| part.artifact.clone()).collect();
        tarball.map(|path| write_tarball(workspace, &manifest, &parts, path)).transpose()?;
        Published::record(workspace, &published)?;
        releases.add(&manifest)?;
        // One left behind names a version that is taken, and so means nothing.
        let _ = fs::remove_file(unfinished);
        Ok(manifest)
    }
}

/// A part that the blobstore holds.
pub(super) struct Published {
    part: Part,
    /// Its object, if the final index has yet to list it.
    new_id: Option<String>,
}

impl Published {
    /// Uploads each part whose fingerprint the final index lacks. The others take the index's digest, and if
    /// `with_bytes`, its tarball.
    pub fn upload(workspace: &Workspace, parts: &[Part], with_bytes: bool) -> Result<Vec<Self>> {
        in_parallel(parts, |Part { artifact, archive }| {
            let mut part = Part { artifact: artifact.clone(), archive: archive.clone() };
            if let Some(build) = index::find_build(workspace.dir, Stage::Final, artifact)? {
                if with_bytes && build.digest != artifact.digest {
                    part = Part::recorded(workspace, artifact, &build)?;
                }
                part.artifact.digest = build.digest;
                return Ok(Self { part, new_id: None });
            }
            if workspace.offline {
                return Err(Fault::new(format!("{artifact} is new, and cannot be uploaded offline")).into());
            }
            let id =
                workspace.blobstore()?.put(workspace.report, &artifact.to_string(), archive.size, || archive.open())?;
            Ok(Self { part, new_id: Some(id) })
        })
    }

    pub fn record(workspace: &Workspace, published: &[Self]) -> Result<()> {
        let new: Vec<_> = published.iter().filter_map(|Self { part, new_id }| Some((part, new_id.as_ref()?))).collect();
        in_parallel(&new, |(part, id)| index::add_final_build(workspace.dir, &part.artifact, id)).map(drop)
    }
}

/// Makes a final release of a tarball that was built earlier, here or elsewhere. Gives the manifest and its path.
pub fn finalize(session: Session, tarball: &Path, naming: &Naming, force: bool) -> Result<(Manifest, PathBuf)> {
    Workspace::run(session, |workspace| {
        let release = Tarball::open(tarball)?;
        if release.manifest.of_kind(Kind::CompiledPackage).next().is_some() {
            let fault = Fault::new("a compiled release cannot be made final").in_file(tarball);
            return Err(fault.help("finalize the source release that it was compiled from").into());
        }
        let name = workspace.release_name(naming.name.as_deref().or(Some(&release.manifest.name)))?;
        let finalizing = Finalizing::start(workspace, &name, naming.version.as_ref(), force, Target(Some(tarball)))?;
        let parts = verify::into_cache(&release, workspace)?;
        let path = finalizing.releases.manifest_path(&finalizing.version);
        Ok((finalizing.finish(Manifest { name, ..release.manifest }, parts, None)?, path))
    })
}
