//! The jobs and packages of a release folder, a release tarball or one job's bundle, behind one interface.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::model::{Artifact, ArtifactKind, Version, job_fingerprint};
use super::packing::{PackageOptions, list_folder};
use super::report::Silent;
use super::storage::{
    FinalConfig, History, Invocation, ReadUntil, ReleaseTarball, Workspace, check_is_release, jobs_budget,
    name_of_folder, open_file, unpack,
};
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
    /// False for a folder that has no build on record, whose version is only a guess.
    pub is_built: bool,
    /// Of what is written in a folder's `config/final.yml` and has no effect.
    pub warnings: Faults,
    form: ReleaseForm,
}

enum ReleaseForm {
    Folder(PathBuf),
    /// Each job's archive is unpacked only when the job is asked for.
    Release {
        tarball: ReleaseTarball,
        jobs: BTreeMap<String, (Artifact, Vec<u8>)>,
        budget: Budget,
    },
    Job {
        origin: String,
        files: BundleFiles,
    },
}

impl Contents {
    pub fn open(path: &Path) -> Result<Self> {
        let first_version = || Version::next_dev(None, None).to_string();
        if path.is_dir() {
            check_is_release(path)?;
            let mut warnings = Faults::new();
            let name = FinalConfig::read(path, &mut warnings)?.name()?.unwrap_or_else(|| name_of_folder(path));
            // An index in the middle of a merge should not stop a job from rendering.
            let newest = History::read(path, &name).ok().and_then(|history| history.newest());
            let is_built = newest.is_some();
            let version = newest.map_or_else(first_version, |(version, _)| version.to_string());
            return Ok(Self { name, version, is_built, warnings, form: ReleaseForm::Folder(path.to_owned()) });
        }
        let Some(tarball) = ReleaseTarball::open_unless_job(path)? else {
            let ((file, size), origin) = (open_file(path)?, path.display().to_string());
            let files = unpack(file, &origin, &Budget::for_size(size))?;
            let name = Job::from_bundle(&origin, files.clone())?.spec.name.to_string();
            return Ok(Self {
                name,
                version: first_version(),
                is_built: true,
                warnings: Faults::new(),
                form: ReleaseForm::Job { origin, files },
            });
        };
        let (mut jobs, budget) = (BTreeMap::new(), jobs_budget());
        tarball.each_archive(ReadUntil::LastJob, &Budget::for_size(tarball.size), |artifact, mut entry| {
            budget.spend(entry.size, &tarball.origin(artifact))?;
            let bytes = files::read_limited(&mut entry, Path::new(&tarball.origin(artifact)))?;
            jobs.insert(artifact.name.clone(), (artifact.clone(), bytes));
            Ok(())
        })?;
        let (name, version) = (tarball.manifest.name.clone(), tarball.manifest.version.clone());
        Ok(Self {
            name,
            version,
            is_built: true,
            warnings: Faults::new(),
            form: ReleaseForm::Release { tarball, jobs, budget },
        })
    }

    /// In order.
    pub fn job_names(&self) -> Result<Vec<String>> {
        match &self.form {
            ReleaseForm::Folder(dir) => job::names(dir),
            ReleaseForm::Release { jobs, .. } => Ok(jobs.keys().cloned().collect()),
            ReleaseForm::Job { .. } => Ok(vec![self.name.clone()]),
        }
    }

    /// One job, without reading the others.
    pub fn job(&self, name: &str) -> Result<Job> {
        match &self.form {
            ReleaseForm::Folder(dir) => Job::read(dir, name),
            _ => self.packed(name).and_then(|(origin, files)| Job::from_bundle(&origin, files)),
        }
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        Faults::gather(self.job_names()?.par_iter().map(|name| self.job(name)).collect::<Vec<_>>())
    }

    /// The files of a job's bundle: as a build would pack them, or as they were packed.
    pub fn bundle_files(&self, job: &Job) -> Result<BundleFiles> {
        match &self.form {
            ReleaseForm::Folder(_) => Ok(job.bundle(&self.name)?.files),
            _ => Ok(self.packed(&job.spec.name)?.1),
        }
    }

    /// The fingerprint by which a director knows one of these jobs.
    pub fn fingerprint(&self, job: &Job) -> Result<String> {
        match &self.form {
            ReleaseForm::Release { jobs, .. } if jobs.contains_key(&*job.spec.name) => {
                Ok(jobs[&*job.spec.name].0.fingerprint.clone())
            }
            _ => Ok(job_fingerprint(&self.bundle_files(job)?)),
        }
    }

    /// Source and compiled packages. For a folder this reads every source file that no build has read yet, and the
    /// digests are empty.
    pub fn packages(&self) -> Result<Vec<Artifact>> {
        let dir = match &self.form {
            ReleaseForm::Folder(dir) => dir,
            ReleaseForm::Release { tarball, .. } => return Ok(tarball.manifest.packages().cloned().collect()),
            ReleaseForm::Job { .. } => return Ok(Vec::new()),
        };
        let workspace = Workspace::open(Invocation { dir, offline: true, report: &Silent })?;
        let items = list_folder(&workspace, &self.name, &PackageOptions::default())?;
        Ok(items
            .into_iter()
            .map(|item| item.artifact)
            .filter(|artifact| artifact.kind == ArtifactKind::Package)
            .collect())
    }

    /// What messages call a packed job, and its files.
    fn packed(&self, name: &str) -> Result<(String, BundleFiles)> {
        match &self.form {
            ReleaseForm::Job { origin, files } if name == self.name => Ok((origin.clone(), files.clone())),
            ReleaseForm::Release { tarball, jobs, budget } if jobs.contains_key(name) => {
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
