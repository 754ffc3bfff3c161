//! `release build`: from a folder, or from the manifest of a release that was built before.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use super::publish::{Finalizing, Naming};
use crate::fault::{Fault, Faults, Result};
use crate::release::model::ReleaseManifest;
use crate::release::packing::{
    PackageOptions, PackedArtifact, Pin, PlannedArtifact, ReusePolicy, TarballPath, check_hooks_package, pack_or_reuse,
    plan_release, write_tarball,
};
use crate::release::storage::{Checkout, History, Invocation, Workspace, in_parallel};

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub naming: Naming,
    pub timestamp_version: bool,
    pub tarball: Option<PathBuf>,
    pub is_final: bool,
    /// Make a final release of a checkout with uncommitted changes.
    pub force: bool,
    /// Read and pack every file again, and run `pre_packaging` again.
    pub rebuild: bool,
    pub packages: PackageOptions,
}

pub struct Built {
    pub manifest: ReleaseManifest,
    pub tarball: PathBuf,
}

pub fn build(invocation: Invocation, options: &BuildOptions) -> Result<Built> {
    Workspace::run(invocation, |workspace| {
        let name = workspace.release_name(options.naming.name.as_deref())?;
        workspace.state_folder()?;
        if options.rebuild {
            workspace.file_digests.forget_all();
        }
        let built = if options.is_final {
            final_release(workspace, name, options)
        } else {
            dev_release(workspace, name, options)
        }?;
        workspace.file_digests.forget_unused();
        Ok(built)
    })
}

fn packable_plan(workspace: &Workspace, name: &str, options: &BuildOptions) -> Result<Vec<PlannedArtifact>> {
    let plan = plan_release(workspace, name, &options.packages)?;
    check_hooks_package(&plan, name)?;
    Ok(plan)
}

fn manifest(
    workspace: &Workspace,
    name: String,
    checkout: &Checkout,
    artifacts: &[PackedArtifact],
) -> Result<ReleaseManifest> {
    Ok(ReleaseManifest {
        name,
        version: String::new(),
        commit_hash: checkout.commit.clone(),
        uncommitted_changes: !checkout.changes.is_empty(),
        no_compression: workspace.config.no_compression()?,
        is_compiled: false,
        artifacts: artifacts.iter().map(|packed| packed.artifact.clone()).collect(),
    })
}

fn dev_release(workspace: &Workspace, name: String, options: &BuildOptions) -> Result<Built> {
    let target = TarballPath(options.tarball.as_deref());
    let policy = ReusePolicy { is_final: false, rebuild: options.rebuild };
    let (checkout, artifacts) = thread::scope(|scope| -> Result<_> {
        // git looks at every file too, which takes as long as all the rest of a rebuild.
        let git = scope.spawn(|| Checkout::read(workspace.dir));
        let plan = packable_plan(workspace, &name, options)?;
        let wait_for_git = || git.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // A script may write to the folder, and git should not see that.
        if plan.iter().any(|planned| planned.pre_packaging.is_some()) {
            let checkout = wait_for_git();
            return Ok((checkout, pack_or_reuse(workspace, plan, policy)?));
        }
        let artifacts = pack_or_reuse(workspace, plan, policy)?;
        Ok((wait_for_git(), artifacts))
    })?;
    let mut checkout = checkout.unwrap_or_else(|faults| {
        workspace.report.warn(Fault::warning("the release will not record its commit").note(faults.to_string()));
        Checkout::outside_git()
    });
    // The last build's tarball is no change to the release.
    if checkout.changes.iter().all(|path| target.covers(path)) {
        checkout.changes.clear();
    }
    let mut manifest = manifest(workspace, name, &checkout, &artifacts)?;

    let _lock = workspace.lock()?;
    let history = History::read(workspace.dir, &manifest.name)?;
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
    let timestamp = if options.timestamp_version { Some(now()) } else { None };
    manifest.version = match &options.naming.version {
        Some(version) => version.to_string(),
        None => history.dev_version(&manifest, timestamp).to_string(),
    };
    if history.holds(&manifest) == Some(false) {
        let warning = Fault::warning(format!("version {} was built before with other contents", manifest.version));
        workspace.report.warn(warning.note("a director that has the earlier one will refuse this one"));
    }
    // The version is taken first: a tarball must never exist whose version may yet go to other contents.
    history.record_dev(&manifest)?;
    let tarball = target.path(workspace, &manifest.name, &manifest.version)?;
    write_tarball(workspace, &manifest, &artifacts, &tarball)?;
    Ok(Built { manifest, tarball })
}

fn final_release(workspace: &Workspace, name: String, options: &BuildOptions) -> Result<Built> {
    let target = TarballPath(options.tarball.as_deref());
    let finalizing = Finalizing::start(workspace, &name, options.naming.version.as_ref(), options.force, target)?;
    let plan = packable_plan(workspace, &name, options)?;
    blobs_are_uploaded(&plan)?;
    let artifacts = pack_or_reuse(workspace, plan, ReusePolicy { is_final: true, rebuild: options.rebuild })?;
    let manifest = manifest(workspace, name, &finalizing.checkout, &artifacts)?;
    let tarball = target.path(workspace, &manifest.name, &finalizing.version)?;
    let manifest = finalizing.finish(manifest, artifacts, Some(&tarball))?;
    Ok(Built { manifest, tarball })
}

/// Nobody else could build a final release's commit without them.
fn blobs_are_uploaded(plan: &[PlannedArtifact]) -> Result<()> {
    let pins = plan.iter().flat_map(|planned| &planned.sources).filter_map(|source| source.pin.as_deref());
    let mut faults = Faults::new();
    for pin in pins {
        if let Pin::Blob(blob) = pin
            && blob.object_id.is_none()
        {
            let fault = Fault::new(format!("blob '{}' has not been uploaded", blob.name)).at(&blob.at);
            faults.push(fault.help("run `boshpack blob upload`, and commit config/blobs.yml"));
        }
    }
    faults.or(())
}

/// Puts a recorded release's tarball together again from the indexes, the caches and the blobstore.
pub fn build_recorded(invocation: Invocation, manifest: &Path, tarball: Option<&Path>) -> Result<Built> {
    Workspace::run(invocation, |workspace| {
        let mut manifest = ReleaseManifest::read(manifest)?;
        let artifacts =
            in_parallel(&manifest.artifacts, |artifact| PackedArtifact::from_manifest(workspace, artifact))?;
        manifest.artifacts = artifacts.iter().map(|packed| packed.artifact.clone()).collect();
        let tarball = TarballPath(tarball).path(workspace, &manifest.name, &manifest.version)?;
        write_tarball(workspace, &manifest, &artifacts, &tarball)?;
        Ok(Built { manifest, tarball })
    })
}
