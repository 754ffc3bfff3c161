//! An artifact that is ready to pack: its files are listed, but perhaps not yet read.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::source_file::{FileContent, MemoryFile, SourceFile};
use crate::archive::{Compression, TarWriter};
use crate::fault::{Fault, Faults, Position, Result};
use crate::job::Bundle;
use crate::release::model::{Artifact, ArtifactKind, FingerprintedFile, Sha256, fingerprint, path_order};
use crate::release::report::Meter;
use crate::release::storage::Workspace;

#[derive(Clone)]
pub struct PlannedArtifact {
    pub kind: ArtifactKind,
    pub name: String,
    pub needs: Vec<String>,
    /// In the order of the fingerprint.
    pub sources: Vec<SourceFile>,
    pub compression: Compression,
    pub pre_packaging: Option<PathBuf>,
    /// The fingerprint in a `spec.lock`, and where it stands. Such a package has no sources.
    pub locked: Option<(String, Position)>,
}

/// Somewhere that an artifact's files can be put: an archive, or the folder of a `pre_packaging` script.
pub trait Destination {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()>;
    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()>;
}

impl<W: io::Write + Send + 'static> Destination for TarWriter<W> {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()> {
        TarWriter::file(self, path, executable, size, content)
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        TarWriter::link(self, path, target)
    }
}

impl PlannedArtifact {
    pub fn new(kind: ArtifactKind, name: &str, needs: Vec<String>, mut sources: Vec<SourceFile>) -> Self {
        sources.sort_by(|left, right| path_order(&left.path, &right.path));
        let (name, compression) = (name.to_owned(), Compression::Gzip);
        Self { kind, name, needs, sources, compression, pre_packaging: None, locked: None }
    }

    pub fn of_job(bundle: Bundle) -> Self {
        let files = bundle.files.into_iter();
        let sources = files.map(|(path, file)| {
            SourceFile::new(path, FileContent::Memory(MemoryFile::new(file.content, file.executable)))
        });
        Self::new(ArtifactKind::Job, &bundle.name, bundle.packages, sources.collect())
    }

    /// Its entry in a manifest, still without a digest.
    pub fn artifact(&self, members: &[FingerprintedFile]) -> Artifact {
        let fingerprint = match &self.locked {
            Some((fingerprint, _)) => fingerprint.clone(),
            None => fingerprint(members, if self.kind == ArtifactKind::Job { &[] } else { &self.needs }),
        };
        Artifact::new(self.kind, &self.name, fingerprint, self.needs.clone())
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.kind.noun(), self.name)
    }

    /// Reads those files whose digests are not known.
    pub fn members(&self, workspace: &Workspace) -> Result<Vec<FingerprintedFile>> {
        let mut digests: Vec<_> = self.sources.iter().map(|source| source.known_digest(workspace)).collect();
        let unknown: Vec<_> = digests.iter_mut().zip(&self.sources).filter(|(digest, _)| digest.is_none()).collect();
        if !unknown.is_empty() {
            let bytes = unknown.iter().map(|(_, source)| source.size()).sum();
            let meter = workspace.report.start(format!("Reading {}", self.label()), Some(bytes));
            let read = |(digest, source): (&mut Option<Sha256>, &SourceFile)| {
                *digest = Some(source.checked(workspace, source.hash(workspace, &meter)?)?);
                Ok(())
            };
            Faults::gather(unknown.into_par_iter().with_max_len(1).map(read).collect::<Vec<_>>())?;
        }
        Ok(self
            .sources
            .iter()
            .zip(digests.into_iter().flatten())
            .map(|(source, digest)| source.member(digest))
            .collect())
    }

    /// Reads each file once, hashing it on its way to `destination`.
    pub fn put_files(
        &self,
        workspace: &Workspace,
        meter: &Meter,
        destination: &mut impl Destination,
    ) -> Result<Vec<FingerprintedFile>> {
        let mut members = Vec::with_capacity(self.sources.len());
        let mut mismatches = Faults::new();
        for source in &self.sources {
            let path = &source.path;
            let cannot_pack =
                |error| Fault::new(format!("cannot pack '{}' into {}: {error}", path.display(), self.label()));
            let digest = match &source.content {
                FileContent::Disk(file) => source.read(file, workspace, meter, cannot_pack, |content| {
                    destination.file(path, file.executable, file.stamp.size, content)
                })?,
                FileContent::Link { target, is_packed } => {
                    if *is_packed {
                        destination.link(path, target).map_err(cannot_pack)?;
                    }
                    source.hash(workspace, meter)?
                }
                FileContent::Memory(MemoryFile { bytes, executable, counts_as, .. }) => {
                    destination.file(path, *executable, source.size(), &mut &**bytes).map_err(cannot_pack)?;
                    Ok(counts_as.0)
                }
                FileContent::Absent => return Err(source.not_fetched()),
            };
            members.extend(mismatches.keep(source.checked(workspace, digest)).map(|digest| source.member(digest)));
        }
        mismatches.or(members)
    }
}
