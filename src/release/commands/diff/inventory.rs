//! One side of a comparison: a release, wherever it is, and the files of its artifacts.

use std::io::Read;

use crate::archive::Budget;
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::release::model::{Artifact, ArtifactKind, ReleaseManifest, job_members};
use crate::release::packing::{
    Declarations, ListedArtifact, PackedArtifact, RecordedRelease, Survey, Unseen, survey_folder,
};
use crate::release::report::{Reporter, Silent};
use crate::release::storage::{
    Invocation, JOB_MANIFEST, Location, ReadUntil, ReleaseTarball, Revision, Workspace, in_parallel, jobs_budget,
    members, name_of_folder, unpack,
};
use crate::yaml::{self, Dialect, Node};

/// A release whose artifacts are known, and whose files can be.
pub enum Inventory<'a> {
    Folder {
        listing: Vec<ListedArtifact>,
        /// It has jobs that need packages, and not one package's spec.
        lacks_packages: bool,
    },
    Tarball(ReleaseTarball),
    Recorded(RecordedRelease, Invocation<'a>),
}

impl<'a> Inventory<'a> {
    /// The invocation's `dir` is any [`Location`].
    pub fn open(invocation: Invocation<'a>) -> Result<Self> {
        let survey = |workspace: &Workspace, home| {
            survey_folder(workspace, &workspace.config.name()?.unwrap_or_else(|| name_of_folder(home)))
        };
        match Location::of(invocation.dir) {
            Location::Tarball(path) => ReleaseTarball::open(path).map(Self::Tarball),
            Location::Recorded(path) => Ok(Self::Recorded(RecordedRelease::open(path)?, invocation)),
            Location::Folder(dir) => {
                Ok(Self::of_folder(Workspace::run(invocation, |workspace| survey(workspace, dir))?, invocation))
            }
            Location::Revision { dir, revision } => {
                let revision = Revision::check_out(dir, revision)?;
                invocation.report.warn_of_all(revision.warnings.clone());
                // What a build would warn of cannot be mended in a past commit.
                let workspace = Workspace::of_revision(&revision, invocation.offline, &Silent);
                let survey = workspace.and_then(|workspace| survey(&workspace, dir));
                let mut survey = survey.map_err(|faults| revision.relabelled(faults))?;
                for package in &mut survey.unplanned {
                    package.cause = revision.relabelled(std::mem::take(&mut package.cause));
                }
                Ok(Self::of_folder(survey, invocation))
            }
        }
    }

    /// A package whose sources are absent is listed with no fingerprint.
    fn of_folder(Survey { mut listing, unplanned }: Survey, invocation: Invocation) -> Self {
        let lacks_packages = unplanned.iter().any(|package| package.needs.is_none());
        let causes = unplanned.iter().flat_map(|package| package.cause.iter().cloned()).collect();
        explain_absence(
            format!("{} lacks the sources of some packages", invocation.dir.display()),
            causes,
            invocation.report,
        );
        for package in unplanned {
            let needs = package.needs.unwrap_or_default();
            let artifact = Artifact::new(ArtifactKind::Package, &package.name, String::new(), needs);
            listing.push(without_files(&artifact, Some(Unseen::SourcesAbsent)));
        }
        Self::Folder { listing, lacks_packages }
    }

    fn manifest(&self) -> Option<&ReleaseManifest> {
        match self {
            Self::Folder { .. } => None,
            Self::Tarball(ReleaseTarball { manifest, .. }) | Self::Recorded(RecordedRelease { manifest, .. }, _) => {
                Some(manifest)
            }
        }
    }

    pub fn is_compiled(&self) -> bool {
        self.manifest().is_some_and(|manifest| manifest.is_compiled)
    }

    pub fn lacks_packages(&self) -> bool {
        matches!(self, Self::Folder { lacks_packages: true, .. })
    }

    pub fn artifacts(&self) -> Vec<&Artifact> {
        match self {
            Self::Folder { listing, .. } => listing.iter().map(|listed| &listed.artifact).collect(),
            _ => self.manifest().into_iter().flat_map(|manifest| &manifest.artifacts).collect(),
        }
    }

    /// Of packed packages and licences, only the `wanted` are unpacked, and the rest are given with no files.
    pub fn into_listing(self, wanted: impl Fn(&Artifact) -> bool + Sync) -> Result<Vec<ListedArtifact>> {
        match self {
            Self::Folder { listing, .. } => Ok(listing),
            Self::Tarball(tarball) => list_tarball(&tarball, wanted),
            Self::Recorded(recorded, invocation) => {
                let invocation = Invocation { dir: &recorded.dir, ..invocation };
                Workspace::run(invocation, |workspace| list_recorded(&recorded, workspace, &wanted))
            }
        }
    }
}

/// One cause is enough to show what is wrong, and `--verbose` gives the rest.
fn explain_absence(message: String, causes: Faults, report: &dyn Reporter) {
    let causes = causes.distinct();
    let Some((first, rest)) = causes.split_first() else { return };
    report.warn(Fault { help: first.help.clone(), ..Fault::warning(message).note(first.to_string()) });
    rest.iter().for_each(|cause| report.detail(cause.to_string()));
}

fn without_files(artifact: &Artifact, unseen: Option<Unseen>) -> ListedArtifact {
    ListedArtifact { artifact: artifact.clone(), files: Vec::new(), unseen, declarations: Declarations::default() }
}

fn list_tarball(tarball: &ReleaseTarball, wanted: impl Fn(&Artifact) -> bool) -> Result<Vec<ListedArtifact>> {
    let (budget, jobs_budget) = (Budget::for_size(tarball.size), jobs_budget());
    let mut listing = Vec::new();
    tarball.each_archive(ReadUntil::End, &budget, |artifact, entry| {
        let origin = tarball.origin(artifact);
        listing.push(match artifact.kind {
            ArtifactKind::Job => list_job(artifact, entry, &origin, &jobs_budget)?,
            ArtifactKind::CompiledPackage => without_files(artifact, Some(Unseen::Compiled)),
            _ if wanted(artifact) => list_other(artifact, entry, &origin, &budget)?,
            _ => without_files(artifact, None),
        });
        Ok(())
    })?;
    Ok(listing)
}

fn list_recorded(
    recorded: &RecordedRelease,
    workspace: &Workspace,
    wanted: &(impl Fn(&Artifact) -> bool + Sync),
) -> Result<Vec<ListedArtifact>> {
    let ReleaseManifest { name, version, artifacts, .. } = &recorded.manifest;
    let (jobs, jobs_budget) = (recorded.job_archives(workspace)?, jobs_budget());
    // The inner faults are of an archive that cannot be had.
    let list = |artifact: &Artifact| {
        let origin = format!("{name}-{version}/{}", artifact.archive_path());
        if artifact.kind == ArtifactKind::Job {
            return match &jobs[&artifact.name] {
                (_, Ok(bytes)) => list_job(artifact, &bytes[..], &origin, &jobs_budget).map(Ok),
                (_, Err(why)) => Ok(Err(why.clone())),
            };
        }
        if !wanted(artifact) {
            return Ok(Ok(without_files(artifact, None)));
        }
        match PackedArtifact::from_manifest(workspace, artifact) {
            Ok(PackedArtifact { archive, .. }) => {
                let content = archive.open().or_cannot("read", &origin)?;
                list_other(artifact, content, &origin, &Budget::for_size(archive.size)).map(Ok)
            }
            Err(why) => Ok(Err(why)),
        }
    };
    let (mut listing, mut causes) = (Vec::new(), Faults::new());
    for (artifact, listed) in artifacts.iter().zip(in_parallel(artifacts, list)?) {
        listing.push(causes.keep(listed).unwrap_or_else(|| without_files(artifact, Some(Unseen::ArchiveAbsent))));
    }
    explain_absence(format!("some archives of {name} {version} are not at hand"), causes, workspace.report);
    Ok(listing)
}

fn list_job(job: &Artifact, packed: impl Read, origin: &str, budget: &Budget) -> Result<ListedArtifact> {
    let (mut files, mut artifact) = (unpack(packed, origin, budget)?, job.clone());
    if let Some(spec) = files.get(JOB_MANIFEST) {
        artifact.needs = packages_of_job(&spec.content, origin)?;
    }
    let members = job_members(&files);
    let declarations = Declarations::in_bundle(|path| files.remove(path).map(|file| file.content));
    Ok(ListedArtifact { artifact, files: members, unseen: None, declarations })
}

fn list_other(artifact: &Artifact, packed: impl Read, origin: &str, budget: &Budget) -> Result<ListedArtifact> {
    Ok(ListedArtifact { files: members(packed, artifact.kind, origin, budget)?, ..without_files(artifact, None) })
}

/// A manifest lists none if a director exported it, or if bosh put the release together from its records.
fn packages_of_job(spec: &[u8], origin: &str) -> Result<Vec<String>> {
    let spec = yaml::parse_as(spec, &Position::file(format!("{origin}/{JOB_MANIFEST}")), Dialect::Psych)?;
    Ok(spec.list_at("packages")?.iter().filter_map(Node::text).map(str::to_owned).collect())
}
