//! Reads a release folder into the parcels that it holds, finding every fault before anything is packed.

use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use super::digest::sha256;
use super::fingerprint::Mode;
use super::hooks;
use super::package::{self, BlobList, Downloads, PackageSpec};
use super::parcel::Parcel;
use super::record::manifest::Kind;
use super::source::{Content, Held, Source};
use super::workspace::{Session, Workspace};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::job::{self, Bundle, Job};

/// The choices that change what a release's packages hold.
#[derive(Clone, Debug, Default)]
pub struct PackageOptions {
    pub downloads: Downloads,
    pub hooks_binary: Option<PathBuf>,
}

/// Jobs, then packages, then the licence, as a manifest lists them.
pub(super) fn parcels(workspace: &Workspace, release_name: &str, options: &PackageOptions) -> Result<Vec<Parcel>> {
    let (specs, mut faults) = PackageSpec::read_all(workspace.dir);
    specs.iter().for_each(|spec| workspace.report.warn_of_all(spec.warnings.clone()));
    // A name that seems to be missing may be that of a spec which could not be read.
    let all_specs = faults.is_empty().then_some(&specs[..]);
    faults.extend(all_specs.map(PackageSpec::check_together).unwrap_or_default());
    let ((bundles, job_faults), packages) = rayon::join(
        || bundles(workspace, release_name, all_specs),
        || packages(workspace, &specs, &options.downloads).and_then(Faults::gather),
    );
    faults.extend(job_faults);
    let mut packages = faults.keep(packages).unwrap_or_default();

    if bundles.iter().any(|bundle| bundle.has_hooks) {
        packages.extend(faults.keep(hooks::parcel(release_name, options.hooks_binary.as_deref())));
        let hooks_package = job::hooks_package(release_name);
        if let Some(spec) = specs.iter().find(|spec| spec.name == hooks_package) {
            let fault = Fault::new(format!("the name '{hooks_package}' belongs to the package that holds jobs' hooks"));
            faults.push(fault.at(&spec.at).help("rename this package"));
        }
    }
    packages.sort_by(|left, right| left.name.cmp(&right.name));
    let license = faults.keep(license(workspace)).flatten();
    faults.or(())?;
    let jobs: Vec<_> = bundles.into_par_iter().map(Parcel::of_job).collect();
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
fn packages(workspace: &Workspace, specs: &[PackageSpec], downloads: &Downloads) -> Result<Vec<Result<Parcel>>> {
    let blobs = BlobList::read(workspace)?;
    Ok(specs.par_iter().map(|spec| package::list(workspace, spec, &blobs, downloads)).collect())
}

/// Every top-level file named `LICENSE*` or `NOTICE*`.
fn license(workspace: &Workspace) -> Result<Option<Parcel>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(workspace.dir).or_cannot("read", workspace.dir)? {
        let entry = entry.or_cannot("read", workspace.dir)?;
        let (name, path) = (entry.file_name(), entry.path());
        if !["LICENSE", "NOTICE"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            continue;
        }
        if path.is_file() {
            sources.push(Source::new(name, Content::Held(package::read_named_file(workspace, &path)?)));
        } else if let Ok(target) = fs::read_link(&path) {
            workspace.report.warn(Fault::warning("this link leads to no file, so it is packed empty").in_file(&path));
            let counts_as = (sha256(target.as_os_str().as_encoded_bytes()), Mode::Ignored);
            let held = Held { bytes: Vec::new().into(), executable: false, counts_as, is_linked: true };
            sources.push(Source::new(name, Content::Held(held)));
        }
    }
    Ok((!sources.is_empty()).then(|| Parcel::new(Kind::License, Kind::License.key(), Vec::new(), sources)))
}

/// For each of `specs` whose files a build could not list, the reasons. Warnings go to the session's report.
pub fn unlistable_packages(session: Session, specs: &[PackageSpec]) -> Result<Vec<Faults>> {
    let listed = packages(&Workspace::open(session)?, specs, &Downloads::default())?;
    Ok(listed.into_iter().filter_map(Result::err).collect())
}
