//! Reads a release folder into the parcels that it holds, finding every fault before anything is packed.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use super::digest::sha256;
use super::fingerprint::Mode;
use super::hooks;
use super::package::{self, Downloads, PackageSpec};
use super::parcel::Parcel;
use super::record::blobs;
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
    let ((bundles, mut faults), (specs, mut packages, package_faults)) =
        rayon::join(|| bundles(workspace, release_name), || packages(workspace, &options.downloads));
    faults.extend(package_faults);

    let hooks_package = job::hooks_package(release_name);
    if bundles.iter().any(|bundle| bundle.has_hooks) {
        packages.extend(faults.keep(hooks::parcel(release_name, options.hooks_binary.as_deref())));
        if let Some(spec) = specs.iter().flatten().find(|spec| spec.name == hooks_package) {
            let fault = Fault::new(format!("the name '{hooks_package}' belongs to the package that holds jobs' hooks"));
            faults.push(fault.at(&spec.at).help("rename this package"));
        }
    }
    if let Some(specs) = &specs {
        let names: HashSet<&str> = specs.iter().map(|spec| &*spec.name).collect();
        for bundle in &bundles {
            let exists =
                |name: &&String| names.contains(name.as_str()) || (bundle.has_hooks && **name == hooks_package);
            faults.extend(bundle.packages.iter().filter(|name| !exists(name)).map(|name| {
                Fault::new(format!("job '{}' needs package '{name}', which is not in the release", bundle.name))
                    .in_file(workspace.dir.join("jobs").join(&bundle.name).join("spec"))
                    .suggesting(name, specs.iter().map(|spec| &spec.name))
            }));
        }
    }
    packages.sort_by(|left, right| left.name.cmp(&right.name));
    let license = faults.keep(license(workspace)).flatten();
    faults.or(())?;
    let jobs: Vec<_> = bundles.into_par_iter().map(Parcel::of_job).collect();
    Ok(jobs.into_iter().chain(packages).chain(license).collect())
}

fn bundles(workspace: &Workspace, release_name: &str) -> (Vec<Bundle>, Faults) {
    let mut faults = Faults::new();
    let names = faults.keep(job::names(workspace.dir)).unwrap_or_default();
    let results: Vec<_> = names.par_iter().map(|name| Job::read(workspace.dir, name)?.bundle(release_name)).collect();
    let bundles: Vec<Bundle> = results.into_iter().filter_map(|bundle| faults.keep(bundle)).collect();
    bundles.iter().flat_map(|bundle| bundle.warnings.iter()).for_each(|warning| workspace.report.warn(warning.clone()));
    (bundles, faults)
}

/// The specs come back only if all could be read, since a name that is missing may be one of the others.
fn packages(workspace: &Workspace, downloads: &Downloads) -> (Option<Vec<PackageSpec>>, Vec<Parcel>, Faults) {
    let (specs, mut faults) = PackageSpec::read_all(workspace.dir);
    let complete = faults.is_empty();
    if complete {
        faults.extend(PackageSpec::check_together(&specs));
    }
    let Some(blobs) = faults.keep(blobs::read(workspace.dir)) else { return (None, Vec::new(), faults) };
    let results: Vec<_> = specs.par_iter().map(|spec| package::list(workspace, spec, &blobs, downloads)).collect();
    let parcels = results.into_iter().filter_map(|parcel| faults.keep(parcel)).collect();
    (complete.then_some(specs), parcels, faults)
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
            let held = Held { bytes: Vec::new().into(), executable: false, counts_as };
            sources.push(Source::new(name, Content::Held(held)));
        }
    }
    Ok((!sources.is_empty()).then(|| Parcel::new(Kind::License, Kind::License.key(), Vec::new(), sources)))
}

/// Every fault that a build would find before reading the packages' files. Warnings go to the session's report.
pub fn check(session: Session, release_name: &str) -> Result<()> {
    parcels(&Workspace::open(session)?, release_name, &PackageOptions::default()).map(drop)
}
