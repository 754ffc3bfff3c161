//! The jobs and packages of a release folder, a release tarball or one job's bundle, behind one interface.

use std::collections::BTreeMap;
use std::fs;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::bundle::{jobs_budget, unpack};
use super::fingerprint::job_fingerprint;
use super::history::History;
use super::inventory::items_of_folder;
use super::plan::PackageOptions;
use super::record::config::Config;
use super::record::manifest::{Artifact, Kind};
use super::record::version::Version;
use super::report::Silent;
use super::tarball::{Tarball, open_file};
use super::workspace::{Session, Workspace, check_is_release};
use crate::archive::Budget;
use crate::fault::{Fault, Faults, Result};
use crate::files;
use crate::job::{self, BundleFiles, Job};

/// Reading these builds nothing, writes nothing and uses no network.
pub struct Contents {
    /// A folder with no name in its settings goes by its own name, and a job's bundle by the job's.
    pub name: String,
    /// For a folder, the highest version built so far, or the one that a first build would get.
    pub version: String,
    /// Of what is written in a folder's `config/final.yml` and has no effect.
    pub warnings: Faults,
    held: Held,
}

enum Held {
    Folder(PathBuf),
    /// Each job's tarball is unpacked only when the job is asked for.
    Release {
        tarball: Tarball,
        jobs: BTreeMap<String, (Artifact, Vec<u8>)>,
        budget: Budget,
    },
    Job {
        origin: String,
        files: BundleFiles,
    },
}

/// The name that `release init` gives the release in `dir`.
pub(super) fn name_of_folder(dir: &Path) -> String {
    let absolute = fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix("-release").unwrap_or(&name).to_owned()
}

impl Contents {
    pub fn open(path: &Path) -> Result<Self> {
        let first_version = || Version::next_dev(None, None).to_string();
        if path.is_dir() {
            check_is_release(path)?;
            let mut warnings = Faults::new();
            let name = Config::read(path, &mut warnings)?.name()?.unwrap_or_else(|| name_of_folder(path));
            // An index in the middle of a merge should not stop a job from rendering.
            let newest = History::read(path, &name).ok().and_then(|history| history.newest());
            let version = newest.map_or_else(first_version, |(version, _)| version.to_string());
            return Ok(Self { name, version, warnings, held: Held::Folder(path.to_owned()) });
        }
        let Some(tarball) = Tarball::open_unless_job(path)? else {
            let ((file, size), origin) = (open_file(path)?, path.display().to_string());
            let files = unpack(file, &origin, &Budget::for_size(size))?;
            let name = Job::from_bundle(&origin, files.clone())?.spec.name.to_string();
            return Ok(Self {
                name,
                version: first_version(),
                warnings: Faults::new(),
                held: Held::Job { origin, files },
            });
        };
        let (mut jobs, budget) = (BTreeMap::new(), jobs_budget());
        tarball.each(
            |artifact| artifact.kind == Kind::Job,
            false,
            &Budget::for_size(tarball.size),
            |artifact, mut entry| {
                budget.spend(entry.size, &tarball.origin(artifact))?;
                let bytes = files::read_limited(&mut entry, Path::new(&tarball.origin(artifact)))?;
                jobs.insert(artifact.name.clone(), (artifact.clone(), bytes));
                Ok(())
            },
        )?;
        let (name, version) = (tarball.manifest.name.clone(), tarball.manifest.version.clone());
        Ok(Self { name, version, warnings: Faults::new(), held: Held::Release { tarball, jobs, budget } })
    }

    /// In order.
    pub fn job_names(&self) -> Result<Vec<String>> {
        match &self.held {
            Held::Folder(dir) => job::names(dir),
            Held::Release { jobs, .. } => Ok(jobs.keys().cloned().collect()),
            Held::Job { .. } => Ok(vec![self.name.clone()]),
        }
    }

    /// One job, without reading the others.
    pub fn job(&self, name: &str) -> Result<Job> {
        match &self.held {
            Held::Folder(dir) => Job::read(dir, name),
            _ => self.packed(name).and_then(|(origin, files)| Job::from_bundle(&origin, files)),
        }
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        Faults::gather(self.job_names()?.par_iter().map(|name| self.job(name)).collect::<Vec<_>>())
    }

    /// The files of a job's bundle: as a build would pack them, or as they were packed.
    pub fn bundle_files(&self, job: &Job) -> Result<BundleFiles> {
        match &self.held {
            Held::Folder(_) => Ok(job.bundle(&self.name)?.files),
            _ => Ok(self.packed(&job.spec.name)?.1),
        }
    }

    /// The fingerprint by which a director knows one of these jobs.
    pub fn fingerprint(&self, job: &Job) -> Result<String> {
        match &self.held {
            Held::Release { jobs, .. } if jobs.contains_key(&*job.spec.name) => {
                Ok(jobs[&*job.spec.name].0.fingerprint.clone())
            }
            _ => Ok(job_fingerprint(&self.bundle_files(job)?)),
        }
    }

    /// Source and compiled packages. For a folder this reads every source file that no build has read yet, and the
    /// digests are empty.
    pub fn packages(&self) -> Result<Vec<Artifact>> {
        let dir = match &self.held {
            Held::Folder(dir) => dir,
            Held::Release { tarball, .. } => return Ok(tarball.manifest.packages().cloned().collect()),
            Held::Job { .. } => return Ok(Vec::new()),
        };
        let workspace = Workspace::open(Session { dir, offline: true, report: &Silent })?;
        let items = items_of_folder(&workspace, &self.name, &PackageOptions::default())?;
        Ok(items.into_iter().map(|item| item.artifact).filter(|artifact| artifact.kind == Kind::Package).collect())
    }

    /// What messages call a packed job, and its files.
    fn packed(&self, name: &str) -> Result<(String, BundleFiles)> {
        match &self.held {
            Held::Job { origin, files } if name == self.name => Ok((origin.clone(), files.clone())),
            Held::Release { tarball, jobs, budget } if jobs.contains_key(name) => {
                let (artifact, bytes) = &jobs[name];
                let origin = tarball.origin(artifact);
                Ok((origin.clone(), unpack(&bytes[..], &origin, budget)?))
            }
            _ => {
                let names = self.job_names()?;
                let fault = Fault::new(format!("'{}' has no job '{name}'", self.name));
                Err(fault.help(format!("its jobs are: {}", names.join(", "))).suggesting(name, &names).into())
            }
        }
    }
}
