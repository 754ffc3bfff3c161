//! A job, package or licence that is ready to pack: its files are listed, but perhaps not yet read.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::Crc;
use rayon::prelude::*;

use super::digest::{Sha256, sha256};
use super::fingerprint::{Member, fingerprint, path_order};
use super::record::manifest::{Artifact, Kind};
use super::report::Meter;
use super::source::{Content, Held, Source};
use super::store::Archive;
use super::workspace::Workspace;
use crate::archive::{Compression, Names, Writer};
use crate::fault::{Fault, Faults, Position, Result};
use crate::job::Bundle;

/// Change this whenever the same files would be packed to other bytes, so that no cache holds a mixture.
pub(super) const PACKING_FORMAT: &str = "1";

#[derive(Clone)]
pub(super) struct Parcel {
    pub kind: Kind,
    pub name: String,
    pub needs: Vec<String>,
    /// In the order of the fingerprint.
    pub sources: Vec<Source>,
    pub compression: Compression,
    pub pre_packaging: Option<PathBuf>,
    /// The fingerprint in a `spec.lock`, and where it stands. Such a package has no sources.
    pub locked: Option<(String, Position)>,
}

/// Somewhere that a parcel's files can be put: a tarball, or a staging folder.
pub(super) trait Destination {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()>;
    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()>;
}

impl<W: io::Write + Send + 'static> Destination for Writer<W> {
    fn file(&mut self, path: &Path, executable: bool, size: u64, content: &mut dyn Read) -> io::Result<()> {
        Writer::file(self, path, executable, size, content)
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        Writer::link(self, path, target)
    }
}

impl Parcel {
    pub fn new(kind: Kind, name: &str, needs: Vec<String>, mut sources: Vec<Source>) -> Self {
        sources.sort_by(|left, right| path_order(&left.path, &right.path));
        let (name, compression) = (name.to_owned(), Compression::Gzip);
        Self { kind, name, needs, sources, compression, pre_packaging: None, locked: None }
    }

    pub fn of_job(bundle: Bundle) -> Self {
        let files = bundle.files.into_iter();
        let sources =
            files.map(|(path, file)| Source::new(path, Content::Held(Held::new(file.content, file.executable))));
        Self::new(Kind::Job, &bundle.name, bundle.packages, sources.collect())
    }

    /// Its entry in a manifest, still without a digest.
    pub fn artifact(&self, members: &[Member]) -> Artifact {
        let fingerprint = match &self.locked {
            Some((fingerprint, _)) => fingerprint.clone(),
            None => fingerprint(members, if self.kind == Kind::Job { &[] } else { &self.needs }),
        };
        Artifact::new(self.kind, &self.name, fingerprint, self.needs.clone())
    }

    fn label(&self) -> String {
        format!("{} {}", self.kind.noun(), self.name)
    }

    /// Reads those files whose digests are not known.
    pub fn members(&self, workspace: &Workspace) -> Result<Vec<Member>> {
        let mut digests: Vec<_> = self.sources.iter().map(|source| source.known_digest(workspace)).collect();
        let unknown: Vec<_> = digests.iter_mut().zip(&self.sources).filter(|(digest, _)| digest.is_none()).collect();
        if !unknown.is_empty() {
            let bytes = unknown.iter().map(|(_, source)| source.size()).sum();
            let meter = workspace.report.start(format!("Reading {}", self.label()), Some(bytes));
            let read = |(digest, source): (&mut Option<Sha256>, &Source)| {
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

    /// What the cache calls its tarball: the fingerprint, and all that changes the bytes but not the fingerprint.
    fn cache_key(&self, artifact: &Artifact) -> String {
        let mut held_files = Crc::new();
        for source in self.sources.iter().filter(|_| self.kind != Kind::Job) {
            if let Content::Held(held) = &source.content {
                held_files.update(&held.bytes);
                held_files.update(&[u8::from(held.executable)]);
            }
        }
        let (compression, fingerprint) = (self.compression, &artifact.fingerprint);
        hex::encode(sha256(format!("{PACKING_FORMAT} {fingerprint} {compression:?} {}", held_files.sum())))
    }

    /// Whether [`Self::cached`] may find anything. This needs no fingerprint.
    pub fn was_packed_before(&self, workspace: &Workspace) -> bool {
        match self.pre_packaging {
            None => workspace.cache.has_group(&self.name),
            Some(_) => workspace.pre_packaged().has_any(&self.name),
        }
    }

    /// The tarball that an earlier build packed from the same files.
    pub fn cached(&self, workspace: &Workspace, artifact: &Artifact) -> Option<Archive> {
        let key = self.cache_key(artifact);
        match self.pre_packaging {
            None => workspace.cache.named(&self.name, &key),
            Some(_) => workspace.cache.find(&workspace.pre_packaged().find(&self.name, &key)?),
        }
    }

    /// Packs it into the cache. The fingerprint is of the very bytes that were packed.
    pub fn pack(&self, workspace: &Workspace) -> Result<(Artifact, Archive)> {
        let cannot_pack = |error: io::Error| Fault::new(format!("cannot pack {}: {error}", self.label()));
        let meter = workspace
            .report
            .start(format!("Packing {}", self.label()), Some(self.sources.iter().map(Source::size).sum()));
        let mut writer =
            Writer::new(workspace.cache.start(None)?, self.compression, Names::Dotted).map_err(cannot_pack)?;
        let members = match &self.pre_packaging {
            None => self.put_files(workspace, &meter, &mut writer)?,
            Some(script) => super::package::pre_package(workspace, self, script, &meter, &mut writer)?,
        };
        let (archive, _) = workspace.cache.keep(writer.finish().map_err(cannot_pack)?)?;
        let artifact = self.artifact(&members);
        match self.pre_packaging {
            None => workspace.cache.name(&self.name, &self.cache_key(&artifact), &archive),
            Some(_) => workspace.pre_packaged().record(&self.name, &self.cache_key(&artifact), &archive.digest())?,
        }
        workspace.report.detail(format!("Packed {artifact}"));
        Ok((artifact, archive))
    }

    /// Reads each file once, hashing it on its way to `destination`.
    pub fn put_files(
        &self,
        workspace: &Workspace,
        meter: &Meter,
        destination: &mut impl Destination,
    ) -> Result<Vec<Member>> {
        let mut members = Vec::with_capacity(self.sources.len());
        let mut mismatches = Faults::new();
        for source in &self.sources {
            let path = &source.path;
            let cannot_pack =
                |error| Fault::new(format!("cannot pack '{}' into {}: {error}", path.display(), self.label()));
            let digest = match &source.content {
                Content::Disk(file) => source.read(file, workspace, meter, cannot_pack, |content| {
                    destination.file(path, file.executable, file.stamp.size, content)
                })?,
                Content::Link { target, is_packed } => {
                    if *is_packed {
                        destination.link(path, target).map_err(cannot_pack)?;
                    }
                    source.hash(workspace, meter)?
                }
                Content::Held(Held { bytes, executable, counts_as, .. }) => {
                    destination.file(path, *executable, source.size(), &mut &**bytes).map_err(cannot_pack)?;
                    Ok(counts_as.0)
                }
                Content::Absent => return Err(source.not_fetched()),
            };
            members.extend(mismatches.keep(source.checked(workspace, digest)).map(|digest| source.member(digest)));
        }
        mismatches.or(members)
    }
}
