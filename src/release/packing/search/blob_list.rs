//! Which of a release's blobs a package's patterns name.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use super::selection::PatternOutcome;
use crate::fault::Result;
use crate::release::model::{Blob, FilePattern, PackageSpec, matches_among};
use crate::release::storage::Workspace;

/// A release's blobs, arranged for matching against every package's patterns.
pub struct BlobList {
    /// In the order of `paths`.
    records: Vec<Blob>,
    paths: Vec<String>,
    folder: PathBuf,
    /// The files in `blobs/`, in order. Only the explaining of a fault needs them.
    on_disk: OnceLock<Vec<String>>,
}

impl BlobList {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let mut records = workspace.blobs()?;
        records.sort_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
        let paths = records.iter().map(|blob| blob.path.to_string_lossy().into_owned()).collect();
        Ok(Self { records, paths, folder: workspace.dir.join("blobs"), on_disk: OnceLock::new() })
    }

    /// Blobs are matched by their records, so that one which is not here cannot be passed over.
    pub fn chosen_by(&self, spec: &PackageSpec, outcomes: &[PatternOutcome]) -> Vec<&Blob> {
        let mut chosen = BTreeSet::new();
        for (pattern, outcome) in spec.files.iter().zip(outcomes) {
            let matched = matches_among(&pattern.glob, &self.paths);
            outcome.matched.fetch_or(!matched.is_empty(), Ordering::Relaxed);
            chosen.extend(matched);
        }
        if !chosen.is_empty() {
            for index in spec.excluded_files.iter().flat_map(|pattern| matches_among(&pattern.glob, &self.paths)) {
                chosen.remove(&index);
            }
        }
        chosen.into_iter().map(|index| &self.records[index]).collect()
    }

    pub fn file_matching(&self, pattern: &FilePattern) -> Option<&str> {
        let on_disk = self.on_disk.get_or_init(|| {
            let files = walkdir::WalkDir::new(&self.folder).into_iter().flatten().filter(|e| e.file_type().is_file());
            let name =
                |file: walkdir::DirEntry| Some(file.path().strip_prefix(&self.folder).ok()?.to_str()?.to_owned());
            let mut names: Vec<String> = files.filter_map(name).collect();
            names.sort();
            names
        });
        matches_among(&pattern.glob, on_disk).first().map(|index| on_disk[*index].as_str())
    }
}
