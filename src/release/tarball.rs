//! A release tarball on disk, read as a stream each time it is needed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::bundle::JOB_MANIFEST;
use super::record::manifest::{Artifact, Manifest, RELEASE_MANIFEST};
use crate::archive::{self, Budget, Entry, EntryKind};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::files;

pub(super) struct Tarball {
    path: PathBuf,
    pub size: u64,
    pub manifest: Manifest,
}

/// Opens a file to be read as a tarball, and gives its size.
pub(super) fn open_file(path: &Path) -> Result<(File, u64)> {
    let metadata = std::fs::metadata(path).or_cannot("read", path)?;
    if !metadata.is_file() {
        return Err(Fault::io("read", path, "it is not a tarball, nor any regular file").into());
    }
    Ok((File::open(path).or_cannot("read", path)?, metadata.len()))
}

impl Tarball {
    /// Reads as far as the manifest.
    pub fn open(path: &Path) -> Result<Self> {
        let fault = || Fault::new(format!("{} is one job's bundle, not a release", path.display())).into();
        Self::open_unless_job(path)?.ok_or_else(fault)
    }

    /// Nothing, if the tarball is a single job's.
    pub fn open_unless_job(path: &Path) -> Result<Option<Self>> {
        let (file, size) = open_file(path)?;
        let origin = path.display().to_string();
        let mut found = None;
        archive::read(file, &origin, &Budget::for_size(size), |mut entry| {
            if entry.path == Path::new(RELEASE_MANIFEST) {
                let text = files::read_limited(&mut entry, &path.join(RELEASE_MANIFEST))?;
                found = Some(Some(Manifest::parse(&text, &origin)?));
            } else if entry.path == Path::new(JOB_MANIFEST) {
                found = Some(None);
            }
            Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let manifest =
            found.ok_or_else(|| Fault::new(format!("{origin} is not a release: it has no {RELEASE_MANIFEST}")))?;
        Ok(manifest.map(|manifest| Self { path: path.to_owned(), size, manifest }))
    }

    /// What messages call the tarball of one of its artifacts.
    pub fn origin(&self, artifact: &Artifact) -> String {
        format!("{}/{}", self.path.display(), artifact.member())
    }

    /// Shows `visit` the tarball of each `wanted` artifact, as they come. Unless `to_the_end`, reading stops after the
    /// last. Its faults are gathered, with one for each artifact that is absent or comes twice.
    pub fn each(
        &self,
        wanted: impl Fn(&Artifact) -> bool,
        to_the_end: bool,
        budget: &Budget,
        mut visit: impl FnMut(&Artifact, Entry) -> Result<()>,
    ) -> Result<()> {
        let artifacts = || self.manifest.artifacts.iter().filter(|artifact| wanted(artifact));
        let by_member: HashMap<PathBuf, _> = artifacts().map(|artifact| (artifact.member().into(), artifact)).collect();
        let origin = self.path.display().to_string();
        let (mut faults, mut seen, mut manifests) = (Faults::new(), HashSet::new(), 0);
        let twice = |entry: &Entry| Fault::new(format!("{origin} holds {} twice", entry.path.display()));
        let read = archive::read(open_file(&self.path)?.0, &origin, budget, |entry| {
            manifests += usize::from(entry.path == Path::new(RELEASE_MANIFEST));
            match by_member.get(&entry.path) {
                _ if manifests > 1 => return Err(twice(&entry).into()),
                Some(_) if !seen.insert(entry.path.clone()) => faults.push(twice(&entry)),
                Some(artifact) if matches!(entry.kind, EntryKind::File { .. }) => {
                    faults.keep(visit(artifact, entry)).unwrap_or(())
                }
                Some(artifact) => faults.push(Fault::new(format!("{} is a link, not a file", self.origin(artifact)))),
                None => {}
            }
            Ok(if to_the_end || seen.len() < by_member.len() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        });
        if faults.keep(read).is_some() {
            faults.extend(
                artifacts().filter(|artifact| !seen.contains(Path::new(&artifact.member()))).map(|artifact| {
                    Fault::new(format!("{origin} lists {artifact}, but holds no {}", artifact.member()))
                }),
            );
        }
        faults.or(())
    }
}

/// The manifest of a tarball that holds all that it lists.
pub fn inspect(path: &Path) -> Result<Manifest> {
    let tarball = Tarball::open(path)?;
    tarball.each(|_| true, true, &Budget::for_size(tarball.size), |_, _| Ok(()))?;
    Ok(tarball.manifest)
}
