//! `release diff`: which jobs and packages differ between two releases, and what made them differ.

use std::collections::{HashMap, HashSet};

use super::difference::{ArtifactDifference, OldAndNew, compare, pair_up};
use super::inventory::Inventory;
use crate::fault::{Faults, Result};
use crate::release::model::{Artifact, ArtifactKind};
use crate::release::packing::{ListedArtifact, Unseen};
use crate::release::storage::Invocation;

#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<ArtifactDifference>,
    /// What may differ although nothing shows it.
    pub uncompared: Vec<Uncompared>,
}

impl Comparison {
    /// Whether a director is known to take the two for the same. What has one fingerprint in both is the same to it.
    pub fn is_same(&self) -> bool {
        self.differences.is_empty() && self.uncompared.iter().all(|one| one.reason != Unseen::SourcesAbsent)
    }
}

#[derive(Debug)]
pub struct Uncompared {
    pub kind: ArtifactKind,
    pub name: String,
    pub reason: Unseen,
}

type ArtifactKey = (ArtifactKind, String);

fn by_key(listing: &[ListedArtifact]) -> impl Iterator<Item = (ArtifactKey, &ListedArtifact)> {
    listing.iter().map(|listed| (key(&listed.artifact), listed))
}

/// A package is the same thing whether or not it is compiled.
fn key(artifact: &Artifact) -> ArtifactKey {
    let kind = match artifact.kind {
        ArtifactKind::CompiledPackage => ArtifactKind::Package,
        kind => kind,
    };
    (kind, artifact.name.clone())
}

/// Each invocation's `dir` is a release folder, a revision of one, a recorded version or a tarball.
pub fn diff(old: Invocation, new: Invocation) -> Result<Comparison> {
    let (old, new) = both(rayon::join(|| Inventory::open(old), || Inventory::open(new)))?;
    let (old_is_compiled, new_is_compiled) = (old.is_compiled(), new.is_compiled());
    let lacks_packages = old.lacks_packages() || new.lacks_packages();
    let suspects = suspects(&old, &new);
    let is_suspect = |artifact: &Artifact| suspects.contains(&key(artifact));
    let (old, new) = both(rayon::join(|| old.into_listing(is_suspect), || new.into_listing(is_suspect)))?;
    let (old_exports, new_exports) = (exported(&old), exported(&new));

    let mut comparison = Comparison::default();
    let mut faults = Faults::new();
    for (key, listing) in pair_up(by_key(&old), by_key(&new)) {
        let is_left_out = match (listing.old, listing.new) {
            (Some(_), None) => new_is_compiled && !old_is_compiled && !old_exports.contains(&key),
            (None, _) => old_is_compiled && !new_is_compiled && !new_exports.contains(&key),
            _ => false,
        };
        let is_suspect = suspects.contains(&key);
        let (kind, name) = key;
        if kind == ArtifactKind::Package && lacks_packages {
            comparison.uncompared.push(Uncompared { kind, name, reason: Unseen::SourcesAbsent });
        } else if is_left_out {
            comparison.uncompared.push(Uncompared { kind, name, reason: Unseen::NotExported });
        } else if let Some(difference) = faults.keep(compare(kind, &name, &listing, is_suspect))
            && difference.is_real()
        {
            comparison.differences.push(difference);
        } else if let Some(reason) = unseen(&listing) {
            comparison.uncompared.push(Uncompared { kind, name, reason });
        }
    }
    faults.or(comparison)
}

fn both<T>(results: (Result<T>, Result<T>)) -> Result<(T, T)> {
    let mut faults = Faults::new();
    let (old, new) = (faults.keep(results.0), faults.keep(results.1));
    old.zip(new).ok_or(faults)
}

/// What both releases have, and whose files may differ. One fingerprint can stand for different archives, as when a
/// `pre_packaging` script gave other output.
fn suspects(old: &Inventory, new: &Inventory) -> HashSet<ArtifactKey> {
    let old: HashMap<ArtifactKey, &Artifact> =
        old.artifacts().into_iter().map(|artifact| (key(artifact), artifact)).collect();
    let may_differ = |new: &&Artifact| {
        let Some(old) = old.get(&key(new)) else { return false };
        let both_are_packed = !old.digest.is_empty() && !new.digest.is_empty();
        // Where a fingerprint is not known, neither are the files.
        if old.fingerprint.is_empty() || new.fingerprint.is_empty() {
            return false;
        }
        old.fingerprint != new.fingerprint || (both_are_packed && old.digest != new.digest)
    };
    new.artifacts().into_iter().filter(may_differ).map(key).collect()
}

/// What a director puts in an export of this release: the jobs, and the packages that they need.
fn exported(listing: &[ListedArtifact]) -> HashSet<ArtifactKey> {
    let by_key: HashMap<ArtifactKey, &Artifact> =
        listing.iter().map(|listed| (key(&listed.artifact), &listed.artifact)).collect();
    let mut waiting: Vec<ArtifactKey> = by_key.keys().filter(|(kind, _)| *kind == ArtifactKind::Job).cloned().collect();
    let mut exported = HashSet::new();
    while let Some(key) = waiting.pop() {
        if let Some(artifact) = by_key.get(&key)
            && exported.insert(key)
        {
            waiting.extend(artifact.needs.iter().map(|need| (ArtifactKind::Package, need.clone())));
        }
    }
    exported
}

/// Why two things with no difference in fingerprint may yet hold different files.
fn unseen(listing: &OldAndNew<&ListedArtifact>) -> Option<Unseen> {
    let (old, new) = (listing.old?, listing.new?);
    if [old, new].iter().any(|listed| listed.unseen == Some(Unseen::SourcesAbsent)) {
        return Some(Unseen::SourcesAbsent);
    }
    let is_same_archive = !old.artifact.digest.is_empty() && old.artifact.digest == new.artifact.digest;
    if is_same_archive {
        return None;
    }
    // A vendored package is whatever has its fingerprint.
    [old.unseen, new.unseen].into_iter().flatten().find(|reason| *reason != Unseen::Vendored)
}
