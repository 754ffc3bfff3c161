//! Each job that a manifest uses, read once from its release.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::choice::Releases;
use super::given::GivenRelease;
use super::job::ReleasedJob;
use crate::deployment::config::{JobUse, Manifest, Name, ReleaseUse, unknown};
use crate::fault::{Fault, Faults, Kind, Result, Rule};

pub(in crate::deployment) struct Catalogue<'a> {
    manifest: &'a Manifest,
    given: &'a Releases,
    /// By the name in the manifest.
    chosen: HashMap<&'a str, Result<Chosen>>,
}

/// The release that stands for one of the manifest's.
struct Chosen {
    release: Arc<GivenRelease>,
    job_names: BTreeSet<String>,
    /// Those that it has and the manifest uses.
    jobs: HashMap<String, Result<Arc<ReleasedJob>>>,
}

pub(in crate::deployment) enum Finding {
    /// With anything amiss that does not stop it from rendering.
    Job(Arc<ReleasedJob>, Faults),
    Faults(Faults),
    NoRelease(Fault),
}

impl<'a> Catalogue<'a> {
    pub fn new(given: &'a Releases, manifest: &'a Manifest) -> Self {
        let mut wanted = HashMap::<&str, HashSet<&str>>::new();
        for job in manifest.groups.iter().flat_map(|group| group.jobs.values()) {
            wanted.entry(job.release.as_ref()).or_default().insert(job.name.as_ref());
        }
        let chosen = wanted.into_par_iter().filter_map(|(name, jobs)| {
            let listed = manifest.releases.get(name);
            let version = listed.and_then(ReleaseUse::pinned_version);
            Some((name, given.choose(name, listed)?.and_then(|release| Chosen::read(release, jobs, version))))
        });
        Self { manifest, given, chosen: chosen.collect() }
    }

    pub fn find(&self, usage: &JobUse) -> Finding {
        let (name, releases) = (&usage.release, &self.manifest.releases);
        let listed = releases.get(&name.text);
        if listed.is_none() && !releases.is_empty() {
            return Finding::Faults(unknown("the manifest", "release", name, releases.keys()).into());
        }
        let Chosen { release, job_names, jobs } = match self.chosen.get(name.as_ref()) {
            Some(Ok(chosen)) => chosen,
            Some(Err(faults)) => return Finding::Faults(faults.clone()),
            None => return Finding::NoRelease(self.not_given(listed.map_or(name, |listed| &listed.name), listed)),
        };
        let released = match jobs.get(usage.name.as_ref()) {
            Some(Ok(released)) => released.clone(),
            Some(Err(faults)) => return Finding::Faults(faults.clone()),
            None => {
                return Finding::Faults(unknown(&format!("release '{name}'"), "job", &usage.name, job_names).into());
            }
        };
        let mut faults = Faults::new();
        if let Some(listed) = listed
            && released.is_other_version
        {
            faults.push(other_version(listed, release));
        }
        if !release.is_folder {
            faults.extend(released.packages.iter().flat_map(|package| released.package(package).err()).flatten());
        }
        Finding::Job(released, faults)
    }

    fn not_given(&self, name: &Name, listed: Option<&ReleaseUse>) -> Fault {
        let message = format!("release '{name}' was not given");
        let fault = match listed.map(ReleaseUse::remote) {
            Some(Ok(_)) => Fault::new(message).kind(Kind::ReleaseNotFetched),
            Some(Err(why)) if self.given.fetched.is_some() => {
                Fault::new(format!("{message}, and cannot be fetched: {why}")).kind(Kind::ReleaseNotGiven)
            }
            _ => Fault::new(message).kind(Kind::ReleaseNotGiven),
        };
        let fault = fault.at(&name.at);
        let spare = self.given.named().find(|release| !self.manifest.releases.contains_key(&*release.name));
        match spare.map(|release| (release.path.display(), &release.name)) {
            Some((path, own)) => fault.note(format!("{path} is named '{own}'; given as {name}={path}, it is renamed")),
            None => fault,
        }
    }
}

impl Chosen {
    fn read(release: Arc<GivenRelease>, wanted: HashSet<&str>, version: Option<&Name>) -> Result<Self> {
        let job_names: BTreeSet<_> = release.contents.job_names()?.into_iter().collect();
        let present = wanted.into_par_iter().filter(|name| job_names.contains(*name));
        let jobs = present.map(|name| (name.to_owned(), ReleasedJob::read(&release, name, version).map(Arc::new)));
        Ok(Self { jobs: jobs.collect(), job_names, release })
    }
}

fn other_version(ReleaseUse { name, version: wanted, .. }: &ReleaseUse, given: &GivenRelease) -> Fault {
    let (path, version) = (given.path.display(), &given.contents.version);
    let given = if given.is_folder { format!("the newest in {path}") } else { path.to_string() };
    Fault::warning(format!("the manifest wants release '{name}' {wanted}, but {given} is {version}"))
        .at(&wanted.at)
        .rule(Rule::OtherVersion)
        .help("give that version, since its jobs may differ")
}
