//! Reads a release folder into the artifacts that it holds, finding every fault before anything is packed.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use super::hooks::plan_hooks_package;
use super::package::{plan_package, read_named_file};
use super::planned::PlannedArtifact;
use super::search::BlobList;
use super::source_file::{FileContent, MemoryFile, SourceFile};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::job::{self, Bundle, Job};
use crate::release::model::{ArtifactKind, DownloadOptions, FileMode, PackageSpec, sha256};
use crate::release::storage::{Invocation, Workspace};

/// The choices that change what a release's packages hold.
#[derive(Clone, Debug, Default)]
pub struct PackageOptions {
    pub downloads: DownloadOptions,
    pub hooks_binary: Option<PathBuf>,
}

/// A package whose files cannot be listed.
pub struct UnplannedPackage {
    pub name: String,
    /// None if it has no spec, in a folder that has no packages at all.
    pub needs: Option<Vec<String>>,
    pub cause: Faults,
}

/// Jobs, then packages, then the licence, as a manifest lists them.
pub fn plan_release(
    workspace: &Workspace,
    release_name: &str,
    options: &PackageOptions,
) -> Result<Vec<PlannedArtifact>> {
    plan_or_set_aside(workspace, release_name, options, None)
}

/// As [`plan_release`]. Given `set_aside`, a package whose files are not at hand goes there, and is no fault.
pub fn plan_or_set_aside(
    workspace: &Workspace,
    release_name: &str,
    options: &PackageOptions,
    mut set_aside: Option<&mut Vec<UnplannedPackage>>,
) -> Result<Vec<PlannedArtifact>> {
    let (specs, mut faults) = PackageSpec::read_all(workspace.dir);
    specs.iter().for_each(|spec| workspace.report.warn_of_all(spec.warnings.clone()));
    let has_only_jobs = set_aside.is_some() && specs.is_empty();
    // A name that seems to be missing may be that of a spec which could not be read.
    let all_specs = if faults.is_empty() && !has_only_jobs { Some(&specs[..]) } else { None };
    if let Some(specs) = all_specs {
        faults.extend(PackageSpec::check_together(specs));
    }
    let ((bundles, job_faults), planned) =
        rayon::join(|| bundles(workspace, release_name, all_specs), || packages(workspace, &specs, &options.downloads));
    faults.extend(job_faults);
    let mut packages = Vec::new();
    for (spec, planned) in specs.iter().zip(faults.keep(planned).unwrap_or_default()) {
        match (planned, &mut set_aside) {
            (Err(cause), Some(set_aside)) => {
                set_aside.push(UnplannedPackage {
                    name: spec.name.clone(),
                    needs: Some(spec.dependency_names()),
                    cause,
                });
            }
            (planned, _) => packages.extend(faults.keep(planned)),
        }
    }
    if has_only_jobs && let Some(set_aside) = set_aside {
        let mut names: BTreeSet<_> = bundles.iter().flat_map(|bundle| bundle.packages.clone()).collect();
        names.remove(&job::hooks_package(release_name));
        let cause = Faults::from(Fault::new(format!("{} has no packages/", workspace.dir.display())));
        set_aside.extend(names.into_iter().map(|name| UnplannedPackage { name, needs: None, cause: cause.clone() }));
    }

    if bundles.iter().any(|bundle| bundle.has_hooks) {
        packages.extend(faults.keep(plan_hooks_package(release_name, options.hooks_binary.as_deref())));
        let hooks_package = job::hooks_package(release_name);
        if let Some(spec) = specs.iter().find(|spec| spec.name == hooks_package) {
            let fault = Fault::new(format!("the name '{hooks_package}' belongs to the package that holds jobs' hooks"));
            faults.push(fault.at(&spec.at).help("rename this package"));
        }
    }
    packages.sort_by(|left, right| left.name.cmp(&right.name));
    let license = faults.keep(license(workspace)).flatten();
    faults.or(())?;
    let jobs: Vec<_> = bundles.into_par_iter().map(PlannedArtifact::of_job).collect();
    Ok(jobs.into_iter().chain(packages).chain(license).collect())
}

fn bundles(workspace: &Workspace, release_name: &str, packages: Option<&[PackageSpec]>) -> (Vec<Bundle>, Faults) {
    let mut faults = Faults::new();
    let names = faults.keep(job::names(workspace.dir)).unwrap_or_default();
    let jobs: Vec<_> = names.par_iter().map(|name| Job::read(workspace.dir, name)).collect();
    let jobs: Vec<Job> = jobs.into_iter().filter_map(|job| faults.keep(job)).collect();
    let bundles: Vec<_> = jobs.par_iter().map(|job| job.bundle(release_name)).collect();
    let bundles: Vec<Bundle> = bundles.into_iter().filter_map(|bundle| faults.keep(bundle)).collect();
    if let Some(packages) = packages {
        faults.extend(PackageSpec::missing_for(jobs.iter().map(|job| &job.spec), packages));
    }
    bundles.iter().for_each(|bundle| workspace.report.warn_of_all(bundle.warnings.clone()));
    (bundles, faults)
}

/// The outer fault is that of the release's list of blobs.
fn packages(
    workspace: &Workspace,
    specs: &[PackageSpec],
    downloads: &DownloadOptions,
) -> Result<Vec<Result<PlannedArtifact>>> {
    let blobs = BlobList::read(workspace)?;
    Ok(specs.par_iter().map(|spec| plan_package(workspace, spec, &blobs, downloads)).collect())
}

/// Every top-level file named `LICENSE*` or `NOTICE*`.
fn license(workspace: &Workspace) -> Result<Option<PlannedArtifact>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(workspace.dir).or_cannot("read", workspace.dir)? {
        let entry = entry.or_cannot("read", workspace.dir)?;
        let (name, path) = (entry.file_name(), entry.path());
        if !["LICENSE", "NOTICE"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            continue;
        }
        if path.is_file() {
            sources.push(SourceFile::new(name, FileContent::Memory(read_named_file(workspace, &path)?)));
        } else if let Ok(target) = fs::read_link(&path) {
            workspace.report.warn(Fault::warning("this link leads to no file, so it is packed empty").in_file(&path));
            let counts_as = (sha256(target.as_os_str().as_encoded_bytes()), FileMode::Ignored);
            let in_memory = MemoryFile { bytes: Vec::new().into(), executable: false, counts_as, is_linked: true };
            sources.push(SourceFile::new(name, FileContent::Memory(in_memory)));
        }
    }
    if sources.is_empty() {
        return Ok(None);
    }
    Ok(Some(PlannedArtifact::new(ArtifactKind::License, ArtifactKind::License.key(), Vec::new(), sources)))
}

/// For each of `specs` whose files a build could not list, the reasons. Warnings go to the invocation's report.
pub fn unlistable_packages(invocation: Invocation, specs: &[PackageSpec]) -> Result<Vec<Faults>> {
    let listed = packages(&Workspace::open(invocation)?, specs, &DownloadOptions::default())?;
    Ok(listed.into_iter().filter_map(Result::err).collect())
}
