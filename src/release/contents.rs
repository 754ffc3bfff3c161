//! The jobs and packages of a release, wherever it is, or of one job's bundle, behind one interface.

mod archives;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::model::{Artifact, ArtifactKind, ReleaseManifest, Version, job_fingerprint};
use super::packing::{RecordedRelease, Survey, UnplannedPackage, survey_folder};
use super::report::{Reporter, Silent};
use super::storage::{
    Cache, FinalConfig, History, Invocation, JobArchives, Location, ReleaseTarball, RemoteRelease, Revision, Workspace,
    candidates_in, check_is_release, in_parallel, jobs_budget, name_of_folder, open_file, unpack,
};
use crate::archive::Budget;
use crate::fault::{Fault, Faults, Kind, Result};
use crate::job::{self, BundleFiles, Job};
pub(super) use archives::copy_out;

/// Once it is open, reading it builds nothing, writes nothing and uses no network.
pub struct Contents {
    /// A folder with no name in its settings goes by its own name, and a job's bundle by the job's.
    pub name: String,
    /// For a folder, the highest version built so far, or the one that a first build would get.
    pub version: String,
    /// False for a folder that has no build on record, whose version is only a guess.
    pub is_built: bool,
    /// Of what is written in a folder's `config/final.yml` and has no effect.
    pub warnings: Faults,
    /// What messages call it.
    pub origin: PathBuf,
    /// Two with the same are one copy: a real path, with a revision's commit, or the digest of a download.
    pub identity: PathBuf,
    form: ReleaseForm,
}

enum ReleaseForm {
    Folder(PathBuf),
    Revision(Revision),
    /// Each job's archive is unpacked only when the job is asked for.
    Release {
        manifest: ReleaseManifest,
        jobs: PackedJobs,
        budget: Budget,
    },
    Job(BundleFiles),
}

enum PackedJobs {
    Held(JobArchives),
    /// Read when first needed, since a folder of tarballs may hold many that no manifest uses.
    InTarball(ReleaseTarball, OnceLock<Result<JobArchives>>),
}

impl PackedJobs {
    fn get(&self, budget: &Budget) -> Result<&JobArchives> {
        match self {
            Self::Held(jobs) => Ok(jobs),
            Self::InTarball(tarball, jobs) => {
                jobs.get_or_init(|| tarball.job_archives(budget)).as_ref().map_err(Faults::clone)
            }
        }
    }
}

impl Contents {
    /// A folder, a release tarball or a job's bundle.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path, path);
        }
        if let Some(tarball) = ReleaseTarball::open_unless_job(path)? {
            let contents = Self::of_tarball(path, tarball);
            return contents.job_names().map(|_| contents);
        }
        let ((file, size), origin) = (open_file(path)?, path.display().to_string());
        let files = unpack(file, &origin, &Budget::for_size(size))?;
        let name = Job::from_bundle(&origin, files.clone())?.spec.name.to_string();
        Ok(Self::new(path, name, first_version(), ReleaseForm::Job(files)))
    }

    /// Any [`Location`], which is the invocation's `dir`. A blobstore that is a folder is read even when offline.
    pub fn locate(invocation: Invocation) -> Result<Self> {
        match Location::of(invocation.dir) {
            Location::Folder(path) | Location::Tarball(path) => Self::open(path),
            Location::Revision { dir, revision } => {
                let revision = Revision::check_out(dir, revision)?;
                invocation.report.warn_of_all(revision.warnings.clone());
                let folder = Self::of_folder(&revision.dir, dir).map_err(|faults| revision.relabelled(faults))?;
                let (origin, identity) = (revision.shown.clone(), folder.identity.join(&revision.commit));
                Ok(Self { origin, identity, form: ReleaseForm::Revision(revision), ..folder })
            }
            Location::Recorded(path) => {
                let recorded = RecordedRelease::open(path)?;
                let mut workspace = Workspace::open(Invocation { dir: &recorded.dir, ..invocation })?;
                workspace.offline &= !workspace.config.has_local_blobstore();
                let jobs = recorded.job_archives(&workspace)?;
                workspace.cache.trim();
                Ok(Self::of_release(path, recorded.manifest.clone(), PackedJobs::Held(jobs)))
            }
        }
    }

    /// Each release folder and release tarball directly in `dir`.
    pub fn all_in(dir: &Path) -> Result<Vec<Self>> {
        let open = |path: &PathBuf| {
            if path.is_dir() {
                return Some(Self::of_folder(path, path));
            }
            match ReleaseTarball::open(path) {
                Err(faults) if faults.iter().all(|fault| fault.kind == Kind::OtherTarball) => None,
                tarball => Some(tarball.map(|tarball| Self::of_tarball(path, tarball))),
            }
        };
        Faults::gather(candidates_in(dir)?.par_iter().filter_map(open).collect::<Vec<_>>())
    }

    /// Downloads those that the cache lacks, side by side. The results are in the same order.
    pub fn fetch(remotes: &[&RemoteRelease], report: &dyn Reporter) -> Result<Vec<Result<Self>>> {
        let cache = Cache::open()?;
        let fetch = |remote: &RemoteRelease| {
            let (manifest, jobs) = remote.fetch(&cache, report)?;
            let contents = Self::of_release(Path::new(&remote.origin()), manifest, PackedJobs::Held(jobs));
            Ok(Self { identity: remote.digest.to_string().into(), ..contents })
        };
        let fetched = in_parallel(remotes, |remote| Ok(fetch(remote)));
        cache.trim();
        fetched
    }

    fn new(path: &Path, name: String, version: String, form: ReleaseForm) -> Self {
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        Self { name, version, is_built: true, warnings: Faults::new(), origin: path.to_owned(), identity, form }
    }

    /// The files are in `dir`, and the user knows them as `home`.
    fn of_folder(dir: &Path, home: &Path) -> Result<Self> {
        check_is_release(dir)?;
        let mut warnings = Faults::new();
        let name = FinalConfig::read(dir, &mut warnings)?.name()?.unwrap_or_else(|| name_of_folder(home));
        // An index in the middle of a merge should not stop a job from rendering.
        let newest = History::read(dir, &name).ok().and_then(|history| history.newest());
        let is_built = newest.is_some();
        let version = newest.map_or_else(first_version, |(version, _)| version.to_string());
        Ok(Self { is_built, warnings, ..Self::new(home, name, version, ReleaseForm::Folder(dir.to_owned())) })
    }

    fn of_tarball(path: &Path, tarball: ReleaseTarball) -> Self {
        Self::of_release(path, tarball.manifest.clone(), PackedJobs::InTarball(tarball, OnceLock::new()))
    }

    fn of_release(path: &Path, manifest: ReleaseManifest, jobs: PackedJobs) -> Self {
        let (name, version) = (manifest.name.clone(), manifest.version.clone());
        Self::new(path, name, version, ReleaseForm::Release { manifest, jobs, budget: jobs_budget() })
    }

    /// Whether it is source files, which may have changed since any version was built of them.
    pub fn is_folder(&self) -> bool {
        matches!(self.form, ReleaseForm::Folder(_) | ReleaseForm::Revision(_))
    }

    /// In order.
    pub fn job_names(&self) -> Result<Vec<String>> {
        match &self.form {
            ReleaseForm::Folder(dir) | ReleaseForm::Revision(Revision { dir, .. }) => job::names(dir),
            ReleaseForm::Release { jobs, budget, .. } => Ok(jobs.get(budget)?.keys().cloned().collect()),
            ReleaseForm::Job(_) => Ok(vec![self.name.clone()]),
        }
    }

    /// One job, without reading the others.
    pub fn job(&self, name: &str) -> Result<Job> {
        match &self.form {
            ReleaseForm::Folder(dir) => Job::read(dir, name),
            ReleaseForm::Revision(revision) => {
                Job::read_as(&revision.dir, &revision.shown, name).map_err(|faults| revision.relabelled(faults))
            }
            _ => self.packed(name).and_then(|(origin, files)| Job::from_bundle(&origin, files)),
        }
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        Faults::gather(self.job_names()?.par_iter().map(|name| self.job(name)).collect::<Vec<_>>())
    }

    /// The files of a job's bundle: as a build would pack them, or as they were packed.
    pub fn bundle_files(&self, job: &Job) -> Result<BundleFiles> {
        if self.is_folder() { Ok(job.bundle(&self.name)?.files) } else { Ok(self.packed(&job.spec.name)?.1) }
    }

    /// The fingerprint by which a director knows one of these jobs.
    pub fn fingerprint(&self, job: &Job) -> Result<String> {
        if let ReleaseForm::Release { jobs, budget, .. } = &self.form
            && let Some((artifact, _)) = jobs.get(budget)?.get(&*job.spec.name)
        {
            return Ok(artifact.fingerprint.clone());
        }
        Ok(job_fingerprint(&self.bundle_files(job)?))
    }

    /// Source and compiled packages by name, or why one's fingerprint is not known. For a folder this reads every source
    /// file that no build has read yet, and the digests are empty.
    pub fn packages(&self) -> Result<HashMap<String, Result<Artifact>>> {
        let (artifacts, unplanned) = match &self.form {
            ReleaseForm::Folder(dir) => {
                self.survey(Workspace::open(Invocation { dir, offline: true, report: &Silent }))?
            }
            ReleaseForm::Revision(revision) => self.survey(Workspace::of_revision(revision, true, &Silent))?,
            ReleaseForm::Release { manifest, .. } => (manifest.packages().cloned().collect(), Vec::new()),
            ReleaseForm::Job(_) => Default::default(),
        };
        let known = artifacts.into_iter().map(|package| (package.name.clone(), Ok(package)));
        Ok(known
            .chain(unplanned.into_iter().map(|package| (package.name, Err(self.labelled(package.cause)))))
            .collect())
    }

    fn survey(&self, workspace: Result<Workspace>) -> Result<(Vec<Artifact>, Vec<UnplannedPackage>)> {
        let survey = workspace.and_then(|workspace| survey_folder(&workspace, &self.name));
        let Survey { listing, unplanned } = survey.map_err(|faults| self.labelled(faults))?;
        let artifacts = listing.into_iter().map(|listed| listed.artifact);
        Ok((artifacts.filter(|artifact| artifact.kind == ArtifactKind::Package).collect(), unplanned))
    }

    fn labelled(&self, faults: Faults) -> Faults {
        if let ReleaseForm::Revision(revision) = &self.form { revision.relabelled(faults) } else { faults }
    }

    /// What messages call a packed job, and its files.
    fn packed(&self, name: &str) -> Result<(String, BundleFiles)> {
        match &self.form {
            ReleaseForm::Job(files) if name == self.name => Ok((self.origin.display().to_string(), files.clone())),
            ReleaseForm::Release { jobs, budget, .. } if let Some((artifact, bytes)) = jobs.get(budget)?.get(name) => {
                let origin = format!("{}/{}", self.origin.display(), artifact.archive_path());
                let bytes = bytes.as_ref().map_err(|faults| faults.clone().map(|fault| fault.in_file(&self.origin)))?;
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

fn first_version() -> String {
    Version::next_dev(None, None).to_string()
}
