//! The releases that a state lacks and has URLs for. Downloading them is the caller's part.

use std::collections::{HashMap, HashSet};

use super::choice::Releases;
use super::given::GivenRelease;
use crate::deployment::config::{JobUse, Manifest, ReleaseUse};
use crate::deployment::documents::{DeploymentState, Documents};
use crate::fault::{Faults, Result};
use crate::interpolate::Declared;
use crate::release::{Contents, Digest, RemoteRelease, web_address};
use crate::yaml::first_variable;

/// A release to download.
pub struct WantedRelease {
    pub remote: RemoteRelease,
    /// What was given under its name, and is not that version.
    pub instead_of: Option<String>,
}

impl ReleaseUse {
    /// Where to download it, or why that cannot be done.
    pub(super) fn remote(&self) -> std::result::Result<RemoteRelease, String> {
        let written = self.url.as_ref().ok_or("it has no 'url'")?;
        if let Some(variable) = first_variable(&written.text) {
            return Err(format!("its 'url' needs variable '{variable}'"));
        }
        let url = web_address(&written.text).map_err(|why| format!("its 'url' {why}"))?;
        // A director would go on, but here the templates run with the user's own rights.
        let sha1 = self.sha1.as_ref().ok_or("it has no 'sha1' to check the download against")?;
        let digest =
            Digest::parse_strictly(&sha1.text).ok_or("its 'sha1' is neither SHA-1 hex nor 'sha256:' and hex")?;
        let version = self.pinned_version().map(ToString::to_string);
        Ok(RemoteRelease { name: self.name.to_string(), version, url, digest, at: written.at.clone() })
    }
}

impl DeploymentState {
    /// Only those with a job in the deployment count, and of a linked deployment only those that share a link.
    pub fn wanted_releases(&self) -> Vec<WantedRelease> {
        // The command's own pass reports the faults, and makes any secrets.
        let documents = Documents { variables: self.documents.variables.read_only(), ..self.documents.clone() };
        let Some(configuration) = documents.configure(Declared::Generate, &mut Faults::new()) else {
            return Vec::new();
        };
        let mut listed = releases_of(&configuration.manifest, |_| true);
        for other in configuration.linked.iter().filter(|other| !other.name.is(&configuration.manifest.name.text)) {
            listed.extend(releases_of(other, shares_a_link));
        }
        let wanted = |listed: &ReleaseUse| {
            let instead_of = match self.releases.best(&listed.name.text, Some(listed)) {
                Some((_, true)) => return None,
                best => best.map(|(given, _)| given.path.display().to_string()),
            };
            Some(WantedRelease { remote: listed.remote().ok()?, instead_of })
        };
        listed.into_iter().filter_map(wanted).collect()
    }
}

fn releases_of(manifest: &Manifest, counts: fn(&JobUse) -> bool) -> Vec<&ReleaseUse> {
    let jobs = manifest.groups.iter().flat_map(|group| group.jobs.values()).filter(|job| counts(job));
    let used: HashSet<_> = jobs.map(|job| &job.release.text).collect();
    manifest.releases.values().filter(|release| used.contains(&release.name.text)).collect()
}

fn shares_a_link(job: &JobUse) -> bool {
    job.provides.iter().any(|(_, link)| link.get("shared").is_some_and(|shared| shared.as_bool() != Some(false)))
}

impl Releases {
    /// Gives `states` all that they want, by one call of `download` with each tarball once.
    pub fn supply(
        states: &mut [&mut DeploymentState],
        wanted: &[WantedRelease],
        download: impl FnOnce(&[&RemoteRelease]) -> Result<Vec<Result<Contents>>>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let distinct: Vec<_> = wanted.iter().map(|one| &one.remote).filter(|one| seen.insert(&one.digest)).collect();
        let (mut fetched, mut faults) = (HashMap::new(), Faults::new());
        for (remote, contents) in distinct.iter().zip(download(&distinct)?) {
            if let Some(contents) = faults.keep(contents) {
                fetched.insert(remote.digest.clone(), GivenRelease::new(contents, None));
            }
        }
        for WantedRelease { remote, .. } in wanted {
            if let Some(release) = fetched.get(&remote.digest) {
                faults.keep(remote.check_is(&release.name, &release.contents.version));
            }
        }
        states.iter_mut().for_each(|state| state.releases.fetched = Some(fetched.clone()));
        faults.distinct().or(())
    }
}
