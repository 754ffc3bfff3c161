//! `release finalize`: makes a final release of a tarball that was built earlier, here or elsewhere.

use std::path::{Path, PathBuf};

use super::publish::{Finalizing, Naming};
use super::verify::verify_into_cache;
use crate::fault::{Fault, Result};
use crate::release::model::{ArtifactKind, ReleaseManifest};
use crate::release::packing::TarballPath;
use crate::release::storage::{Invocation, ReleaseTarball, Workspace};

/// Gives the manifest and its path.
pub fn finalize(
    invocation: Invocation,
    tarball: &Path,
    naming: &Naming,
    force: bool,
) -> Result<(ReleaseManifest, PathBuf)> {
    Workspace::run(invocation, |workspace| {
        let release = ReleaseTarball::open(tarball)?;
        if release.manifest.of_kind(ArtifactKind::CompiledPackage).next().is_some() {
            let fault = Fault::new("a compiled release cannot be made final").in_file(tarball);
            return Err(fault.help("finalize the source release that it was compiled from").into());
        }
        let name = workspace.release_name(naming.name.as_deref().or(Some(&release.manifest.name)))?;
        let finalizing =
            Finalizing::start(workspace, &name, naming.version.as_ref(), force, TarballPath(Some(tarball)))?;
        let artifacts = verify_into_cache(&release, workspace)?;
        let path = finalizing.releases.manifest_path(&finalizing.version);
        Ok((finalizing.finish(ReleaseManifest { name, ..release.manifest }, artifacts, None)?, path))
    })
}
