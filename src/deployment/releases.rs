//! The releases that were given, and the jobs that a manifest takes from them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::config::{JobUse, Manifest, ReleaseUse, unknown};
use crate::fault::{Fault, Faults, Result};
use crate::job::Job;
use crate::release::{Artifact, Contents};
use crate::yaml::Value;

/// Of two with one name, a manifest gets the one with its version, or else the later.
#[derive(Clone, Default)]
pub struct Releases(Vec<Arc<Release>>);

struct Release {
    name: String,
    path: PathBuf,
    contents: Contents,
    packages: OnceLock<Result<HashMap<String, Artifact>>>,
}

impl Releases {
    /// Opens each folder or tarball. `NAME=PATH` gives a release another name than its own.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let open = |path: &PathBuf| match path.to_str().and_then(|text| text.split_once('=')) {
            Some((name, rest)) if !path.exists() => Release::open(Path::new(rest), Some(name)),
            _ => Release::open(path, None),
        };
        Faults::gather(paths.par_iter().map(open).collect::<Vec<_>>()).map(Self)
    }

    /// Each of `own` takes the place of any here that has its name.
    pub fn overlaid(mut self, own: Self) -> Self {
        self.0.retain(|release| !own.0.iter().any(|other| other.name == release.name));
        self.0.extend(own.0);
        self
    }

    /// Reads each job that `manifest` uses, once.
    pub(super) fn catalogue<'a>(&'a self, manifest: &'a Manifest) -> Catalogue<'a> {
        let uses = manifest.groups.iter().flat_map(|group| &group.jobs);
        let wanted: HashSet<_> = uses.map(|job| (job.release.as_ref(), job.name.as_ref())).collect();
        let names: HashSet<&str> = wanted.iter().map(|(release, _)| *release).collect();
        let chosen = names.into_par_iter().filter_map(|name| Some((name, self.choose(name, listed(manifest, name))?)));
        let chosen: HashMap<_, _> = chosen.collect();
        let jobs = wanted.into_par_iter().filter_map(|key @ (release, job)| {
            let version = listed(manifest, release).and_then(|listed| listed.version.as_ref()).map(AsRef::as_ref);
            Some((key, ReleasedJob::read(chosen.get(release)?.as_ref().ok()?, job, version)))
        });
        Catalogue { manifest, given: self, jobs: jobs.collect(), chosen }
    }

    /// A release that was not given is still found if the manifest has a `file://` URL for it.
    fn choose(&self, name: &str, listed: Option<&ReleaseUse>) -> Option<Result<Arc<Release>>> {
        let version = listed.and_then(|listed| listed.version.as_ref());
        let namesakes = self.0.iter().filter(|release| release.name == name);
        let given =
            namesakes.max_by_key(|release| version.is_some_and(|version| version.is(&release.contents.version)));
        given.cloned().map(Ok).or_else(|| {
            let path = Path::new(listed?.url.as_ref()?.text.strip_prefix("file://")?);
            path.exists().then(|| Release::open(path, Some(name)))
        })
    }
}

fn listed<'a>(manifest: &'a Manifest, name: &str) -> Option<&'a ReleaseUse> {
    manifest.releases.iter().find(|release| release.name.is(name))
}

impl Release {
    fn open(path: &Path, name: Option<&str>) -> Result<Arc<Self>> {
        let contents = Contents::open(path)?;
        let name = name.unwrap_or(&contents.name).to_owned();
        Ok(Arc::new(Self { name, path: path.to_owned(), contents, packages: OnceLock::new() }))
    }

    /// For a folder this reads the packages' sources, so it waits until something needs it.
    fn packages(&self) -> Result<&HashMap<String, Artifact>> {
        // Reading uses the thread pool, whose threads may come here too, so none may wait for another.
        let packages = self.packages.get().unwrap_or_else(|| {
            let list = self.contents.packages();
            let by_name = list.map(|list| list.into_iter().map(|package| (package.name.clone(), package)).collect());
            self.packages.get_or_init(|| by_name)
        });
        packages.as_ref().map_err(Faults::clone)
    }
}

pub(super) struct Catalogue<'a> {
    manifest: &'a Manifest,
    given: &'a Releases,
    chosen: HashMap<&'a str, Result<Arc<Release>>>,
    /// By release and job.
    jobs: HashMap<(&'a str, &'a str), Result<ReleasedJob>>,
}

pub(super) enum Found {
    /// With anything amiss that does not stop it from rendering.
    Job(ReleasedJob, Faults),
    Faults(Faults),
    NoRelease(Fault),
}

impl Catalogue<'_> {
    pub fn find(&self, usage: &JobUse) -> Found {
        let (name, listed) = (&usage.release, listed(self.manifest, &usage.release.text));
        if listed.is_none() && !self.manifest.releases.is_empty() {
            let known = self.manifest.releases.iter().map(|release| &release.name);
            return Found::Faults(unknown("the manifest", "release", name, known).into());
        }
        let release = match self.chosen.get(name.as_ref()) {
            Some(Ok(release)) => release,
            Some(Err(faults)) => return Found::Faults(faults.clone()),
            None => return Found::NoRelease(self.not_given(listed.map_or(name, |listed| &listed.name))),
        };
        let released = match &self.jobs[&(name.as_ref(), usage.name.as_ref())] {
            Ok(released) => released.clone(),
            Err(faults) => match release.contents.job_names() {
                Ok(jobs) if !jobs.iter().any(|job| usage.name.is(job)) => {
                    return Found::Faults(unknown(&format!("release '{name}'"), "job", &usage.name, jobs).into());
                }
                _ => return Found::Faults(faults.clone()),
            },
        };
        let mut faults = Faults::new();
        if !release.path.is_dir() {
            let (version, path) = (&release.contents.version, release.path.display());
            let wanted = listed.and_then(|listed| listed.version.as_ref()).filter(|wanted| !wanted.is(version));
            faults.extend(wanted.map(|wanted| {
                Fault::warning(format!("the manifest wants release '{name}' {wanted}, but {path} is {version}"))
                    .at(&wanted.at)
            }));
            faults.extend(released.packages.iter().flat_map(|package| released.package(package).err()).flatten());
        }
        Found::Job(released, faults)
    }

    fn not_given(&self, name: &super::config::Name) -> Fault {
        let fault = Fault::new(format!("release '{name}' was not given")).at(&name.at);
        let fault = fault.help("give its folder or tarball with --release, or use --skip-missing-releases");
        let mut spare = self.given.0.iter().filter(|release| listed(self.manifest, &release.name).is_none());
        match spare.next().map(|release| (release.path.display(), &release.name)) {
            Some((path, own)) => fault.note(format!("{path} is named '{own}'; --release {name}={path} renames it")),
            None => fault,
        }
    }
}

/// A job, and what a director knows of it from its release.
#[derive(Clone)]
pub(super) struct ReleasedJob {
    pub job: Arc<Job>,
    pub fingerprint: String,
    pub packages: Vec<String>,
    /// `spec.release`.
    pub release_field: Value,
    release: Arc<Release>,
}

impl ReleasedJob {
    fn read(release: &Arc<Release>, name: &str, wanted_version: Option<&str>) -> Result<Self> {
        let (contents, job) = (&release.contents, release.contents.job(name)?);
        // A job that cannot be built yet can still be rendered and compared.
        let fingerprint = contents.fingerprint(&job).unwrap_or_else(|_| {
            let sources = job.templates.iter().map(|template| &template.source).chain([&job.spec.source]);
            hex::encode(sources.fold(Sha256::new(), |digest, source| digest.chain_update(&source.content)).finalize())
        });
        let packages = job.spec.needed_packages(&contents.name);
        let version = wanted_version.filter(|_| release.path.is_dir()).unwrap_or(&contents.version);
        let release_field = Value::map([("name", release.name.as_str().into()), ("version", version.into())]);
        Ok(Self { job: Arc::new(job), fingerprint, packages, release_field, release: release.clone() })
    }

    pub fn is_from_same_release(&self, other: &Self) -> bool {
        self.release.path == other.release.path
    }

    fn artifact(&self, package: &str) -> Result<&Artifact> {
        let (release, job) = (&self.release.name, &self.job.spec.name);
        let absent = || Fault::new(format!("release '{release}' has no package '{package}', which job '{job}' needs"));
        Ok(self.release.packages()?.get(package).ok_or_else(absent)?)
    }

    /// What must agree between colocated packages of one name: the fingerprint, and the names of dependencies.
    pub fn package(&self, name: &str) -> Result<(&str, HashSet<&String>)> {
        self.artifact(name).map(|package| (package.fingerprint.as_str(), package.needs.iter().collect()))
    }

    /// The fingerprint of a package and of all that it is compiled with.
    fn compiled_from<'a>(&'a self, name: &'a str) -> Result<BTreeMap<&'a str, &'a str>> {
        let (mut fingerprints, mut pending) = (BTreeMap::new(), vec![name]);
        while let Some(name) = pending.pop() {
            let package = self.artifact(name)?;
            if fingerprints.insert(name, package.fingerprint.as_str()).is_none() {
                pending.extend(package.needs.iter().map(String::as_str));
            }
        }
        Ok(fingerprints)
    }

    /// The package whose change since `earlier` makes the director compile `name` again, which may be `name` itself.
    pub fn package_change(&self, earlier: &Self, name: &str) -> Result<Option<String>> {
        if self.is_from_same_release(earlier) {
            return Ok(None);
        }
        let (before, after) = (earlier.compiled_from(name)?, self.compiled_from(name)?);
        let mut candidates = std::iter::once(&name).chain(after.keys()).chain(before.keys());
        Ok(candidates.find(|package| before.get(*package) != after.get(*package)).map(|package| (*package).to_owned()))
    }
}
