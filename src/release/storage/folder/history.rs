//! The versions that a release folder has had: final ones, bosh's dev ones, and our own dev ones.

use std::fs;
use std::path::{Path, PathBuf};

use super::index::{ReleaseIndex, Stage};
use super::layout::STATE_FOLDER;
use crate::fault::Result;
use crate::files;
use crate::release::model::{ReleaseManifest, Version};

/// How many dev versions keep their manifests and default tarballs.
const DEV_VERSIONS_KEPT: usize = 3;

pub struct History {
    state: PathBuf,
    name: String,
    /// Lowest first.
    ours: Vec<Version>,
    /// Each version that bosh knows, with its manifest.
    shared: Vec<(Version, Stage, PathBuf)>,
}

impl History {
    pub fn read(release_dir: &Path, name: &str) -> Result<Self> {
        let mut history =
            Self { state: release_dir.join(STATE_FOLDER), name: name.to_owned(), ours: Vec::new(), shared: Vec::new() };
        for stage in [Stage::Dev, Stage::Final] {
            let releases = ReleaseIndex::new(release_dir, stage, name);
            for version in releases.versions()? {
                let manifest = releases.manifest_path(&version.to_string());
                history.shared.push((version, stage, manifest));
            }
        }
        let files = fs::read_dir(history.folder()).into_iter().flatten().flatten();
        history.ours = files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".yml")?.parse().ok()).collect();
        history.ours.sort_by(Version::rank);
        Ok(history)
    }

    fn folder(&self) -> PathBuf {
        self.state.join("dev_releases").join(&self.name)
    }

    fn our_manifest(&self, version: &str) -> PathBuf {
        self.folder().join(format!("{version}.yml"))
    }

    /// The highest version of any kind, and its manifest.
    pub fn newest(&self) -> Option<(Version, PathBuf)> {
        let ours = self.ours.last().map(|version| (version.clone(), self.our_manifest(&version.to_string())));
        let shared = self.shared.iter().map(|(version, _, manifest)| (version.clone(), manifest.clone()));
        ours.into_iter().chain(shared).max_by(|(left, _), (right, _)| left.rank(right))
    }

    /// The version of our last dev build if `manifest` says the same, or else one above every other.
    pub fn dev_version(&self, manifest: &ReleaseManifest, timestamp: Option<i64>) -> Version {
        let is_free = |version: &Version| {
            self.shared.iter().all(|(other, stage, _)| match stage {
                Stage::Dev => other.rank(version).is_ne(),
                Stage::Final => other.rank(version).is_lt(),
            })
        };
        if timestamp.is_none()
            && let Some(last) = self.ours.last()
            && last.is_dev()
            && is_free(last)
            && self.holds(&ReleaseManifest { version: last.to_string(), ..manifest.clone() }) == Some(true)
        {
            return last.clone();
        }
        let newest = self.newest().map(|(version, _)| version);
        let [counted, stamped] = [None, timestamp].map(|timestamp| Version::next_dev(newest.as_ref(), timestamp));
        std::cmp::max_by(counted, stamped, Version::rank)
    }

    /// Whether our record of this version is this very manifest, if there is such a record.
    pub fn holds(&self, manifest: &ReleaseManifest) -> Option<bool> {
        Some(fs::read(self.our_manifest(&manifest.version)).ok()? == manifest.to_yaml().as_bytes())
    }

    pub fn record_dev(&self, manifest: &ReleaseManifest) -> Result<()> {
        if self.holds(manifest) == Some(true) {
            return Ok(());
        }
        files::write(&self.our_manifest(&manifest.version), manifest.to_yaml().as_bytes(), 0o644)?;
        let others =
            self.ours.iter().rev().filter(|version| version.is_dev() && version.to_string() != manifest.version);
        for old in others.skip(DEV_VERSIONS_KEPT - 1) {
            // Whatever stays is tried again after the next build.
            let _ = fs::remove_file(self.state.join(format!("{}-{old}.tgz", self.name)));
            let _ = fs::remove_file(self.our_manifest(&old.to_string()));
        }
        Ok(())
    }
}
