//! Runtime configs, whose addons reach into every deployment.

use super::addon::Addon;
use super::fields::{ByName, Fields, by_name, refused};
use super::manifest::Manifest;
use super::versions::ReleaseUse;
use crate::fault::{Fault, Faults};
use crate::yaml::Node;

pub struct RuntimeConfig {
    releases: ByName<ReleaseUse>,
    addons: Vec<Addon>,
}

impl RuntimeConfig {
    pub fn read_all(documents: &[Node], faults: &mut Faults) -> Vec<Self> {
        let repeats = documents.iter().filter_map(|document| document.get("tags")).skip(1);
        faults.extend(repeats.map(|tags| refused("two runtime configs have 'tags'", &tags.at)));
        documents.iter().filter_map(|document| Self::read(document, faults)).collect()
    }

    fn read(document: &Node, faults: &mut Faults) -> Option<Self> {
        let mut fields = Fields::of(document, "a runtime config", "releases addons tags variables", faults)?;
        fields.expect_map("tags");
        let addons = fields.each("addons", |addon, faults| Addon::read(addon, true, faults));
        let releases = fields.each("releases", ReleaseUse::read);
        for ReleaseUse { name, version, .. } in
            releases.iter().filter(|release| release.version.text.ends_with("latest"))
        {
            faults.push(refused(format!("a runtime config does not pin release '{name}'"), &version.at));
        }
        // A director takes a release that is listed twice.
        let releases = by_name(releases, "release", |release| &release.name, &mut Faults::new());
        for job in addons.iter().flat_map(|addon| &addon.jobs).filter(|job| !releases.contains_key(&job.release.text)) {
            faults
                .push(refused(format!("the runtime config does not list release '{}'", job.release), &job.release.at));
        }
        Some(Self { releases, addons })
    }

    /// Adds the jobs of each addon that applies, and their releases.
    pub fn apply(&self, manifest: &mut Manifest, faults: &mut Faults) {
        // The manifest's own jobs cannot take a release from here.
        if !manifest.releases.is_empty() {
            let own_jobs = manifest.groups.iter().flat_map(|group| group.jobs.values());
            let borrowers = own_jobs.filter(|job| self.releases.contains_key(&job.release.text));
            faults.extend(borrowers.filter_map(|job| manifest.refusal_of_release(job)));
        }
        for addon in &self.addons {
            if !manifest.add_jobs_of(addon, faults) {
                continue;
            }
            for release in addon.jobs.iter().filter_map(|job| self.releases.get(&job.release.text)) {
                let own = manifest.releases.entry(release.name.text.clone()).or_insert_with(|| release.clone());
                if own.url.is_none() && own.version.is(&release.version.text) {
                    (own.url, own.sha1) = (release.url.clone(), release.sha1.clone());
                }
                if let (Some(theirs), Some(ours)) = (release.pinned_version(), own.pinned_version())
                    && theirs.text != ours.text
                {
                    let message = format!("a runtime config and the manifest want two versions of '{}'", own.name);
                    faults.push(Fault::new(message).at(&theirs.at).note(format!("the other is at {}", ours.at)));
                }
            }
        }
    }
}
