//! A manifest's releases and stemcells, held against those that a director has.

use super::fields::Name;
use super::manifest::Manifest;
use crate::deployment::live::{Live, UploadedStemcell};
use crate::fault::{Fault, Faults, Rule};
use crate::release::Version;

impl Manifest {
    /// Gives `latest` the version that it stands for. What the director lacks is a fault, unless bosh would upload it.
    pub fn pin_versions(&mut self, live: &Live, faults: &mut Faults) {
        for stemcell in self.stemcells.values_mut() {
            let is_of_line = |one: &&UploadedStemcell| stemcell.label.is(&one.name) || stemcell.label.is(&one.os);
            let versions: Vec<_> = live.stemcells.iter().filter(is_of_line).map(|one| one.version.as_str()).collect();
            if !pin(&mut stemcell.version, &versions) && stemcell.url.is_none() {
                faults.push(not_uploaded(format!("stemcell {}", stemcell.describe()), &stemcell.version));
            }
        }
        for release in self.releases.values_mut() {
            let namesakes = live.releases.iter().filter(|one| release.name.is(&one.name));
            let versions: Vec<_> = namesakes.map(|one| one.version.as_str()).collect();
            // A URL may hold a newer release than any that the director has.
            let will_upload = release.url.is_some() && live.instances.is_none();
            if !will_upload && !pin(&mut release.version, &versions) {
                faults.push(not_uploaded(format!("release '{}' {}", release.name, release.version), &release.version));
            }
        }
    }
}

/// Says whether `version` is, or stands for, one of `uploaded`.
fn pin(version: &mut Name, uploaded: &[&str]) -> bool {
    let Some(prefix) = version.text.strip_suffix("latest").or(version.is("create").then_some("")) else {
        return uploaded.iter().any(|one| version.is(one));
    };
    let candidates = uploaded.iter().filter(|one| format!("{one}.").starts_with(prefix));
    let versions = candidates.filter_map(|text| Some((text.parse::<Version>().ok()?, *text)));
    let Some((_, newest)) = versions.max_by(|(a, _), (b, _)| a.rank(b)) else { return false };
    version.text = newest.into();
    true
}

fn not_uploaded(what: String, version: &Name) -> Fault {
    let fault = Fault::warning(format!("the director has no {what}")).at(&version.at).rule(Rule::NotUploaded);
    fault.help("upload it before the deploy")
}
