//! `release build`: from a folder, or from the manifest of a release that was built before.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use super::assemble::{Target, write_tarball};
use super::finalize::Finalizing;
use super::git::Checkout;
use super::history::History;
use super::hooks;
use super::make::{self, Part, Policy};
use super::parcel::Parcel;
use super::plan::{self, PackageOptions};
use super::record::manifest::Manifest;
use super::record::version::Version;
use super::source::Pin;
use super::store::in_parallel;
use super::workspace::{Session, Workspace};
use crate::fault::{Fault, Faults, Result};

/// The name and version that the user chose, where they chose any.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    pub name: Option<String>,
    pub version: Option<Version>,
}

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
    pub manifest: Manifest,
    pub tarball: PathBuf,
}

pub fn build(session: Session, options: &BuildOptions) -> Result<Built> {
    Workspace::run(session, |workspace| {
        let name = workspace.release_name(options.naming.name.as_deref())?;
        workspace.state_folder()?;
        if options.rebuild {
            workspace.known.forget_all();
        }
        let built = if options.is_final {
            final_release(workspace, name, options)
        } else {
            dev_release(workspace, name, options)
        }?;
        workspace.known.forget_unused();
        Ok(built)
    })
}

fn packable_parcels(workspace: &Workspace, name: &str, options: &BuildOptions) -> Result<Vec<Parcel>> {
    let parcels = plan::parcels(workspace, name, &options.packages)?;
    hooks::check_packable(&parcels, name).map(|()| parcels)
}

fn manifest(workspace: &Workspace, name: String, checkout: &Checkout, parts: &[Part]) -> Result<Manifest> {
    Ok(Manifest {
        name,
        version: String::new(),
        commit_hash: checkout.commit.clone(),
        uncommitted_changes: !checkout.changes.is_empty(),
        no_compression: workspace.config.no_compression()?,
        is_compiled: false,
        artifacts: parts.iter().map(|part| part.artifact.clone()).collect(),
    })
}

fn dev_release(workspace: &Workspace, name: String, options: &BuildOptions) -> Result<Built> {
    let target = Target(options.tarball.as_deref());
    let policy = Policy { is_final: false, rebuild: options.rebuild };
    let (checkout, parts) = thread::scope(|scope| -> Result<_> {
        // git looks at every file too, which takes as long as all the rest of a rebuild.
        let git = scope.spawn(|| Checkout::read(workspace.dir));
        let parcels = packable_parcels(workspace, &name, options)?;
        let finish = || git.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // A script may write to the folder, and git should not see that.
        if parcels.iter().any(|parcel| parcel.pre_packaging.is_some()) {
            return Ok((finish(), make::parts(workspace, parcels, policy)?));
        }
        make::parts(workspace, parcels, policy).map(|parts| (finish(), parts))
    })?;
    let mut checkout = checkout.unwrap_or_else(|faults| {
        workspace.report.warn(Fault::warning("the release will not record its commit").note(faults.to_string()));
        Checkout::outside_git()
    });
    // The last build's tarball is no change to the release.
    if checkout.changes.iter().all(|path| target.covers(path)) {
        checkout.changes.clear();
    }
    let mut manifest = manifest(workspace, name, &checkout, &parts)?;

    let _lock = workspace.lock()?;
    let history = History::read(workspace.dir, &manifest.name)?;
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
    let counted = || history.dev_version(&manifest, options.timestamp_version.then(now));
    manifest.version = options.naming.version.clone().unwrap_or_else(counted).to_string();
    if history.holds(&manifest) == Some(false) {
        let warning = Fault::warning(format!("version {} was built before with other contents", manifest.version));
        workspace.report.warn(warning.note("a director that has the earlier one will refuse this one"));
    }
    // The version is taken first: a tarball must never exist whose version may yet go to other contents.
    history.record_dev(&manifest)?;
    let tarball = target.path(workspace, &manifest.name, &manifest.version)?;
    write_tarball(workspace, &manifest, &parts, &tarball)?;
    Ok(Built { manifest, tarball })
}

fn final_release(workspace: &Workspace, name: String, options: &BuildOptions) -> Result<Built> {
    let target = Target(options.tarball.as_deref());
    let finalizing = Finalizing::start(workspace, &name, options.naming.version.as_ref(), options.force, target)?;
    let parcels = packable_parcels(workspace, &name, options)?;
    blobs_are_uploaded(&parcels)?;
    let parts = make::parts(workspace, parcels, Policy { is_final: true, rebuild: options.rebuild })?;
    let manifest = manifest(workspace, name, &finalizing.checkout, &parts)?;
    let tarball = target.path(workspace, &manifest.name, &finalizing.version)?;
    let manifest = finalizing.finish(manifest, parts, Some(&tarball))?;
    Ok(Built { manifest, tarball })
}

/// Nobody else could build a final release's commit without them.
fn blobs_are_uploaded(parcels: &[Parcel]) -> Result<()> {
    let pins = parcels.iter().flat_map(|parcel| &parcel.sources).filter_map(|source| source.pin.as_deref());
    let faults = pins.filter_map(|pin| match pin {
        Pin::Blob(blob) if blob.object_id.is_none() => Some(
            Fault::new(format!("blob '{}' has not been uploaded", blob.name))
                .at(&blob.at)
                .help("run `boshpack blob upload`, and commit config/blobs.yml"),
        ),
        _ => None,
    });
    faults.collect::<Faults>().or(())
}

/// Puts a recorded release's tarball together again from the indexes, the caches and the blobstore.
pub fn build_recorded(session: Session, manifest: &Path, tarball: Option<&Path>) -> Result<Built> {
    Workspace::run(session, |workspace| {
        let mut manifest = Manifest::read(manifest)?;
        let parts = in_parallel(&manifest.artifacts, |artifact| Part::listed(workspace, artifact))?;
        manifest.artifacts = parts.iter().map(|part| part.artifact.clone()).collect();
        let tarball = Target(tarball).path(workspace, &manifest.name, &manifest.version)?;
        write_tarball(workspace, &manifest, &parts, &tarball)?;
        Ok(Built { manifest, tarball })
    })
}
