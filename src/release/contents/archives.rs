//! The archives of a release's packages, for whoever is to compile or install them.

use super::{Contents, PackedJobs, ReleaseForm};
use crate::archive::Budget;
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::release::model::{Artifact, ArtifactKind, digest};
use crate::release::packing::{
    PackageOptions, PackedArtifact, RecordedRelease, ReusePolicy, check_hooks_package, pack_or_reuse, plan_or_set_aside,
};
use crate::release::report::Reporter;
use crate::release::storage::{Cache, Invocation, ReadUntil, ReleaseTarball, RemoteRelease, Workspace, in_parallel};

impl Contents {
    /// As [`Self::fetch`], keeping the packages too.
    pub fn fetch_whole(remotes: &[&RemoteRelease], report: &dyn Reporter) -> Result<Vec<Result<Self>>> {
        let cache = Cache::open()?;
        in_parallel(remotes, |remote| Ok(remote.fetch_whole(&cache, report).and_then(|path| Self::open(&path))))
    }

    /// Packs, downloads or copies out the packages with these names, and no others.
    pub fn package_archives(&self, names: &[&str], report: &dyn Reporter) -> Result<Vec<PackedArtifact>> {
        let online = |dir| Invocation { dir, offline: false, report };
        let packed = match &self.form {
            ReleaseForm::Folder(dir) => Workspace::run(online(dir), |workspace| self.pack(workspace, names))?,
            ReleaseForm::Revision(revision) => Workspace::of_revision(revision, false, report)
                .and_then(|workspace| self.pack(&workspace, names))
                .map_err(|faults| self.labelled(faults))?,
            ReleaseForm::Release { jobs: PackedJobs::InTarball(tarball, _), .. } => {
                copy_out(tarball, |artifact| artifact.kind != ArtifactKind::Job && names.contains(&&*artifact.name))?
            }
            ReleaseForm::Release { manifest, .. } => {
                let dir = RecordedRelease::open(&self.origin)?.dir;
                let wanted: Vec<_> = manifest.packages().filter(|package| names.contains(&&*package.name)).collect();
                Workspace::run(Invocation { dir: &dir, offline: false, report }, |workspace| {
                    in_parallel(&wanted, |package| PackedArtifact::from_manifest(workspace, package))
                })?
            }
            ReleaseForm::Job(_) => Vec::new(),
        };
        let absent = names.iter().filter(|name| !packed.iter().any(|packed| packed.artifact.name == **name));
        let faults = absent.map(|name| Fault::new(format!("release '{}' has no package '{name}'", self.name)));
        faults.collect::<Faults>().or(packed)
    }

    fn pack(&self, workspace: &Workspace, names: &[&str]) -> Result<Vec<PackedArtifact>> {
        let mut unplanned = Vec::new();
        let mut plan = plan_or_set_aside(workspace, &self.name, &PackageOptions::default(), Some(&mut unplanned))?;
        unplanned.retain(|package| names.contains(&&*package.name));
        unplanned.into_iter().flat_map(|package| package.cause).collect::<Faults>().or(())?;
        plan.retain(|planned| planned.kind == ArtifactKind::Package && names.contains(&&*planned.name));
        check_hooks_package(&plan, &self.name)?;
        pack_or_reuse(workspace, plan, ReusePolicy { is_final: false, rebuild: false })
    }
}

/// Puts some of a tarball's archives in the cache, checking each against its digest.
pub(in crate::release) fn copy_out(
    tarball: &ReleaseTarball,
    is_wanted: impl Fn(&Artifact) -> bool,
) -> Result<Vec<PackedArtifact>> {
    let (cache, mut packed) = (Cache::open()?, Vec::new());
    tarball.each_archive(ReadUntil::End, &Budget::for_size(tarball.size), |artifact, entry| {
        if artifact.kind == ArtifactKind::License || !is_wanted(artifact) {
            return Ok(());
        }
        let (expected, origin) = (artifact.parsed_digest()?, tarball.origin(artifact));
        let mut new = cache.start(Some(&expected))?;
        digest::copy(entry, u64::MAX, &mut new).or_cannot("read", &origin)?;
        let (archive, found) = cache.keep(new)?;
        if found != expected {
            return Err(Fault::new(format!("{origin} does not have the digest that the release lists")).into());
        }
        packed.push(PackedArtifact { artifact: artifact.clone(), archive });
        Ok(())
    })?;
    Ok(packed)
}
