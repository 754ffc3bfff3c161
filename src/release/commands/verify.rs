//! Checks all that a director takes on trust in a release tarball: digests, fingerprints and references.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

use rayon::prelude::*;

use crate::archive::{self, Budget};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::job::{self, Job};
use crate::release::model::{
    Artifact, ArtifactKind, Digest, Hasher, ReleaseManifest, Tap, Version, digest, fingerprint, graph, job_fingerprint,
};
use crate::release::packing::PackedArtifact;
use crate::release::report::Reporter;
use crate::release::storage::{ReadUntil, ReleaseTarball, Workspace, members, unpack};

/// Reads the tarball once, and writes nothing.
pub fn verify(path: &Path, report: &dyn Reporter) -> Result<ReleaseManifest> {
    let tarball = ReleaseTarball::open(path)?;
    let checks = Checks::new(&tarball, report);
    let mut faults = references(&tarball.manifest);
    let meter = report.start(format!("Verifying {}", path.display()), Some(tarball.size));
    faults.keep(tarball.each_archive(ReadUntil::End, &checks.budget, |artifact, entry| {
        let expected = artifact.parsed_digest()?;
        let mut hasher = Hasher::checking(Some(&expected));
        let mut content = Tap(entry, |bytes: &[u8]| {
            hasher.update(bytes);
            meter(bytes.len() as u64);
        });
        let inside = match artifact.kind {
            ArtifactKind::Package => checks.package_fingerprint(artifact, &mut content),
            _ => checks.contents(artifact, &mut content),
        };
        io::copy(&mut content, &mut io::sink()).or_cannot("read", tarball.origin(artifact))?;
        checks.digest(artifact, &expected, &hasher.finish().digest).and(inside)
    }));
    faults.or(()).map(|()| tarball.manifest.clone())
}

/// Verifies a tarball and keeps its archives. Nothing is kept under a digest that it does not have. Packages are checked
/// by their digests alone, since unpacking them would take four times as long as all the rest.
pub fn verify_into_cache(tarball: &ReleaseTarball, workspace: &Workspace) -> Result<Vec<PackedArtifact>> {
    let checks = Checks::new(tarball, workspace.report);
    let mut faults = references(&tarball.manifest);
    let meter = workspace.report.start("Verifying the tarball".into(), Some(tarball.size));
    let mut artifacts = Vec::new();
    faults.keep(tarball.each_archive(ReadUntil::End, &checks.budget, |artifact, entry| {
        let (expected, size) = (artifact.parsed_digest()?, entry.size);
        let mut new = workspace.cache.start(Some(&expected))?;
        let content = Tap(entry, |bytes: &[u8]| meter(bytes.len() as u64));
        digest::copy(content, size, &mut new).or_cannot("copy", tarball.origin(artifact))?;
        let (archive, found) = workspace.cache.keep(new)?;
        checks.digest(artifact, &expected, &found)?;
        artifacts.push(PackedArtifact { artifact: artifact.clone(), archive });
        Ok(())
    }));
    let jobs = artifacts.par_iter().filter(|packed| packed.artifact.kind == ArtifactKind::Job);
    let each = jobs.map(|PackedArtifact { artifact, archive }| {
        checks.contents(artifact, archive.open().or_cannot("read", tarball.origin(artifact))?)
    });
    faults.keep(Faults::gather(each.collect::<Vec<_>>()));
    artifacts.sort_by(|left, right| left.artifact.cmp(&right.artifact));
    faults.or(artifacts)
}

fn references(manifest: &ReleaseManifest) -> Faults {
    let mut faults = Faults::new();
    faults.extend(manifest.version.parse::<Version>().err().map(Fault::new));
    let packages: BTreeMap<&str, Vec<&str>> = manifest
        .packages()
        .map(|package| (&*package.name, package.needs.iter().map(String::as_str).collect()))
        .collect();
    let mut seen = HashSet::new();
    for artifact in &manifest.artifacts {
        if !seen.insert((artifact.kind, &artifact.name)) {
            faults.push(Fault::new(format!("the manifest lists {artifact} twice")));
        }
        if artifact.kind == ArtifactKind::CompiledPackage
            && !artifact.stemcell.as_ref().is_some_and(|name| name.contains('/'))
        {
            faults.push(Fault::new(format!("{artifact} does not name its stemcell as OS/VERSION")));
        }
        let absent = artifact.needs.iter().filter(|need| !packages.contains_key(need.as_str()));
        faults.extend(absent.map(|need| absent_package(artifact, need)));
    }
    faults.extend(graph::cycles(&packages).iter().map(|cycle| graph::cycle_fault(cycle)));
    faults
}

fn absent_package(artifact: &Artifact, need: &str) -> Fault {
    Fault::new(format!("{artifact} needs package '{need}', which is not in the release"))
}

/// Only SHA-256 fingerprints are worked out again. Many older ones followed other recipes.
fn is_current(fingerprint: &str) -> bool {
    fingerprint.len() == 64
}

struct Checks<'a> {
    tarball: &'a ReleaseTarball,
    report: &'a dyn Reporter,
    budget: Budget,
    packages: HashSet<&'a str>,
}

impl<'a> Checks<'a> {
    fn new(tarball: &'a ReleaseTarball, report: &'a dyn Reporter) -> Self {
        let packages = tarball.manifest.packages().map(|package| package.name.as_str()).collect();
        Self { tarball, report, budget: Budget::for_size(tarball.size), packages }
    }

    fn digest(&self, artifact: &Artifact, expected: &Digest, found: &Digest) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        let fault = Fault::new(format!("{artifact} does not have the digest that the manifest gives it"));
        Err(fault.in_file(self.tarball.origin(artifact)).note(format!("its digest is {found}, not {expected}")).into())
    }

    fn contents(&self, artifact: &Artifact, content: impl Read) -> Result<()> {
        let origin = self.tarball.origin(artifact);
        if artifact.kind != ArtifactKind::Job {
            return archive::read(content, &origin, &self.budget, |_| Ok(ControlFlow::Continue(())));
        }
        let files = unpack(content, &origin, &self.budget)?;
        let mut faults = Faults::new();
        let fault = |message: String| Fault::new(message).in_file(&origin);
        let found = job_fingerprint(&files);
        if is_current(&artifact.fingerprint) && found != artifact.fingerprint {
            faults.push(
                fault(format!("{artifact} does not have the fingerprint that the manifest gives it"))
                    .note(format!("its files give {found}, not {}", artifact.fingerprint))
                    .note("a director that knows the latter would deploy its old copy"),
            );
        }
        if let Some(job) = faults.keep(Job::from_bundle(&origin, files)) {
            if job.spec.name != artifact.name {
                faults.push(fault(format!("{artifact} calls itself '{}' in job.MF", job.spec.name)));
            }
            // Those that the manifest lists too have been checked already.
            let listed: HashSet<&str> = artifact.needs.iter().map(String::as_str).collect();
            let needs = job.spec.packages.iter().map(|package| package.name.as_str());
            let absent = needs.filter(|need| !listed.contains(need) && !self.packages.contains(need));
            faults.extend(absent.map(|need| absent_package(artifact, need)));
            faults.extend(job.faults.iter().chain(job.spec.refusals.iter()).cloned().chain(job.missing_monit()));
        }
        faults.or(())
    }

    /// A package that went through `pre_packaging` does not hold the files of its fingerprint, and nothing shows
    /// which did. So a difference is only a warning.
    fn package_fingerprint(&self, artifact: &Artifact, content: impl Read) -> Result<()> {
        let origin = self.tarball.origin(artifact);
        let found = fingerprint(&members(content, artifact.kind, &origin, &self.budget)?, &artifact.needs);
        let counts_by_version = artifact.name == job::hooks_package(&self.tarball.manifest.name);
        if is_current(&artifact.fingerprint) && found != artifact.fingerprint && !counts_by_version {
            let warning =
                Fault::warning(format!("the files of {artifact} do not give its fingerprint")).in_file(origin);
            self.report.warn(warning.note(
                "that is as it should be only if the package has a pre_packaging script, or a linked folder with a \
                 link in it",
            ));
        }
        Ok(())
    }
}
