//! A job, and what a director knows of it from its release.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::given::GivenRelease;
use crate::deployment::config::Name;
use crate::fault::{Fault, Faults, Result};
use crate::job::Job;
use crate::release::Artifact;
use crate::yaml::Value;

pub(in crate::deployment) struct ReleasedJob {
    pub job: Job,
    pub fingerprint: String,
    pub packages: Vec<String>,
    pub release: Arc<GivenRelease>,
    /// `spec.release`.
    pub release_field: Value,
    /// Whether the release that was given is another version than the one in the manifest.
    pub is_other_version: bool,
}

impl ReleasedJob {
    pub(super) fn read(release: &Arc<GivenRelease>, name: &str, wanted: Option<&Name>) -> Result<Self> {
        let (contents, job) = (&release.contents, release.contents.job(name)?);
        // A job that cannot be built yet can still be rendered and compared.
        let fingerprint = contents.fingerprint(&job).unwrap_or_else(|_| {
            let sources = job.templates.iter().map(|template| &template.source).chain([&job.spec.source]);
            hex::encode(sources.fold(Sha256::new(), |digest, source| digest.chain_update(&source.content)).finalize())
        });
        let version = match wanted {
            Some(wanted) if release.is_folder => wanted.as_ref(),
            _ => contents.version.as_str(),
        };
        Ok(Self {
            fingerprint,
            packages: job.spec.needed_packages(&contents.name),
            release: release.clone(),
            release_field: Value::map([("name", release.name.as_str().into()), ("version", version.into())]),
            is_other_version: release.is_other_version(wanted),
            job,
        })
    }

    fn artifact(&self, package: &str) -> Result<&Artifact> {
        let (release, job) = (&self.release.name, &self.job.spec.name);
        let absent = || Fault::new(format!("release '{release}' has no package '{package}', which job '{job}' needs"));
        self.release.packages()?.get(package).ok_or_else(absent)?.as_ref().map_err(Faults::clone)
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
        if self.release.is_same_copy(&earlier.release) {
            return Ok(None);
        }
        let (before, after) = (earlier.compiled_from(name)?, self.compiled_from(name)?);
        let mut candidates = std::iter::once(&name).chain(after.keys()).chain(before.keys());
        Ok(candidates.find(|package| before.get(*package) != after.get(*package)).map(|package| (*package).to_owned()))
    }
}
