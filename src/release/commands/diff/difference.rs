//! How one artifact differs between two releases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::properties::{PropertyDifference, compare_properties};
use crate::fault::Result;
use crate::release::model::{ArtifactKind, FileMode, FingerprintedFile};
use crate::release::packing::{ListedArtifact, Unseen};

/// One thing in two releases. At least one side has it.
#[derive(Debug)]
pub struct OldAndNew<T> {
    pub old: Option<T>,
    pub new: Option<T>,
}

impl<T> OldAndNew<T> {
    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> OldAndNew<U> {
        OldAndNew { old: self.old.as_ref().map(&change), new: self.new.as_ref().map(&change) }
    }
}

#[derive(Debug)]
pub struct ArtifactDifference {
    pub kind: ArtifactKind,
    pub name: String,
    /// One is empty if it is not known.
    pub fingerprint: OldAndNew<String>,
    /// The rest is empty unless both releases have it.
    pub needs: Vec<(String, OldAndNew<()>)>,
    /// The old and the new, if it is compiled for different ones.
    pub stemcells: Option<(String, String)>,
    /// Or why the two sides' files cannot be set side by side.
    pub files: std::result::Result<Vec<FileDifference>, Unseen>,
    pub properties: Vec<PropertyDifference>,
}

#[derive(Debug)]
pub struct FileDifference {
    pub path: PathBuf,
    pub mode: OldAndNew<FileMode>,
    pub content_changed: bool,
}

pub fn pair_up<K: Ord, T>(
    old: impl IntoIterator<Item = (K, T)>,
    new: impl IntoIterator<Item = (K, T)>,
) -> BTreeMap<K, OldAndNew<T>> {
    let mut pairs: BTreeMap<_, _> =
        old.into_iter().map(|(key, old)| (key, OldAndNew { old: Some(old), new: None })).collect();
    for (key, new) in new {
        pairs.entry(key).or_insert(OldAndNew { old: None, new: None }).new = Some(new);
    }
    pairs
}

impl ArtifactDifference {
    pub fn is_real(&self) -> bool {
        let is_known = !matches!(self.files, Err(Unseen::SourcesAbsent));
        (is_known && self.fingerprint.old != self.fingerprint.new)
            || !self.needs.is_empty()
            || self.stemcells.is_some()
            || self.files.as_ref().is_ok_and(|files| !files.is_empty())
    }
}

/// The files of a tarball's package are known only if it `is_suspect`.
pub fn compare(
    kind: ArtifactKind,
    name: &str,
    listing: &OldAndNew<&ListedArtifact>,
    is_suspect: bool,
) -> Result<ArtifactDifference> {
    let mut difference = ArtifactDifference {
        kind,
        name: name.to_owned(),
        fingerprint: listing.map(|listed| listed.artifact.fingerprint.clone()),
        needs: Vec::new(),
        stemcells: None,
        files: Ok(Vec::new()),
        properties: Vec::new(),
    };
    let (Some(old), Some(new)) = (listing.old, listing.new) else { return Ok(difference) };

    let lacks = |what: Unseen| [old, new].iter().any(|listed| listed.unseen == Some(what));
    // Only its archive says for sure what a job needs.
    let is_job_absent = kind == ArtifactKind::Job && lacks(Unseen::ArchiveAbsent);
    if !is_job_absent {
        let needs = |listed: &ListedArtifact| listed.artifact.needs.clone().into_iter().map(|need| (need, ()));
        let pairs = pair_up(needs(old), needs(new));
        difference.needs = pairs.into_iter().filter(|(_, pair)| pair.old != pair.new).collect();
    }
    if lacks(Unseen::SourcesAbsent) {
        difference.files = Err(Unseen::SourcesAbsent);
    }
    difference.stemcells =
        old.artifact.stemcell.clone().zip(new.artifact.stemcell.clone()).filter(|(old, new)| old != new);
    if !is_suspect {
        return Ok(difference);
    }
    difference.files = match incomparable(old, new).or(incomparable(new, old)) {
        Some(reason) => Err(reason),
        None => Ok(compare_files(&old.files, &new.files)),
    };
    if !is_job_absent {
        difference.properties = compare_properties(old, new)?;
    }
    Ok(difference)
}

/// Why the files of `one` say nothing about those of `other`.
fn incomparable(one: &ListedArtifact, other: &ListedArtifact) -> Option<Unseen> {
    let other_is_packed = !other.artifact.digest.is_empty();
    match one.unseen? {
        reason @ (Unseen::Vendored | Unseen::Compiled | Unseen::ArchiveAbsent) => Some(reason),
        // A folder has a script's input, and a tarball its output.
        Unseen::PrePackaging if other_is_packed => Some(Unseen::PrePackaging),
        _ => None,
    }
}

fn compare_files(old: &[FingerprintedFile], new: &[FingerprintedFile]) -> Vec<FileDifference> {
    let pairs = pair_up(packed(old), packed(new));
    let differing = pairs.into_iter().filter(|(_, pair)| pair.old != pair.new).map(|(path, pair)| FileDifference {
        path: path.to_owned(),
        mode: pair.map(|file| file.mode),
        content_changed: pair.old.map(|file| file.digest) != pair.new.map(|file| file.digest),
    });
    differing.collect()
}

/// A folder's fingerprint also counts the links behind a linked folder, which no tarball holds.
fn packed(files: &[FingerprintedFile]) -> Vec<(&Path, &FingerprintedFile)> {
    let mut files: Vec<(&Path, &FingerprintedFile)> = files.iter().map(|file| (file.path.as_path(), file)).collect();
    // Folder by folder, a path sorts just before those beneath it.
    files.sort_by_key(|(path, _)| *path);
    files.dedup_by(|(path, _), (above, file)| file.mode == FileMode::Symlink && path.starts_with(above));
    files
}
