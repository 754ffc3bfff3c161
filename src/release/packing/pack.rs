//! Packs an artifact into the cache, and finds it there again.

use std::io;

use flate2::Crc;

use super::planned::PlannedArtifact;
use super::pre_packaging::pre_package;
use super::source_file::{FileContent, SourceFile};
use crate::archive::{Compression, EntryNames, TarWriter};
use crate::fault::{Fault, Result};
use crate::release::model::{Artifact, ArtifactKind, sha256};
use crate::release::storage::{CachedArchive, IndexedBuild, Stage, Workspace, index};

/// Change this whenever the same files would be packed to other bytes, so that no cache holds a mixture.
pub const PACKING_FORMAT: &str = "1";

/// An artifact with its archive.
#[derive(Clone)]
pub struct PackedArtifact {
    pub artifact: Artifact,
    pub archive: CachedArchive,
}

impl PackedArtifact {
    fn new(artifact: Artifact, archive: CachedArchive) -> Self {
        Self { artifact: Artifact { digest: archive.digest().to_string(), ..artifact }, archive }
    }

    /// Packs the files into the cache. The fingerprint is of the very bytes that were packed.
    pub fn pack(workspace: &Workspace, planned: &PlannedArtifact) -> Result<Self> {
        let cannot_pack = |error: io::Error| Fault::new(format!("cannot pack {}: {error}", planned.label()));
        let size = planned.sources.iter().map(SourceFile::size).sum();
        let meter = workspace.report.start(format!("Packing {}", planned.label()), Some(size));
        let mut writer = TarWriter::new(workspace.cache.start(None)?, planned.compression, EntryNames::Dotted)
            .map_err(cannot_pack)?;
        let members = match &planned.pre_packaging {
            None => planned.put_files(workspace, &meter, &mut writer)?,
            Some(script) => pre_package(workspace, planned, script, &meter, &mut writer)?,
        };
        let (archive, _) = workspace.cache.keep(writer.finish().map_err(cannot_pack)?)?;
        let artifact = planned.artifact(&members);
        let key = cache_key(planned, &artifact);
        match planned.pre_packaging {
            None => workspace.cache.name(&planned.name, &key, &archive),
            Some(_) => workspace.pre_packaged().record(&planned.name, &key, &archive.digest())?,
        }
        workspace.report.detail(format!("Packed {artifact}"));
        Ok(Self::new(artifact, archive))
    }

    /// What an earlier build packed from the same files.
    pub fn from_cache(workspace: &Workspace, planned: &PlannedArtifact, artifact: &Artifact) -> Option<Self> {
        let key = cache_key(planned, artifact);
        let archive = match planned.pre_packaging {
            None => workspace.cache.named(&planned.name, &key),
            Some(_) => workspace.cache.find(&workspace.pre_packaged().find(&planned.name, &key)?),
        };
        Some(Self::new(artifact.clone(), archive?))
    }

    /// What an index records for `artifact`, under the index's digest.
    pub fn from_index(workspace: &Workspace, artifact: &Artifact, build: &IndexedBuild) -> Result<Self> {
        let artifact = Artifact { digest: build.digest.clone(), ..artifact.clone() };
        Ok(Self { archive: workspace.archive(&artifact, build.blobstore_id.as_deref())?, artifact })
    }

    /// For an artifact in a recorded manifest. The final index outranks the manifest's own digest.
    pub fn from_manifest(workspace: &Workspace, artifact: &Artifact) -> Result<Self> {
        let build = match index::find_build(workspace.dir, Stage::Final, artifact)? {
            Some(build) => build,
            None => IndexedBuild { digest: artifact.digest.clone(), blobstore_id: None },
        };
        Self::from_index(workspace, artifact, &build)
    }
}

/// Whether [`PackedArtifact::from_cache`] may find anything. This needs no fingerprint.
pub fn was_packed_before(workspace: &Workspace, planned: &PlannedArtifact) -> bool {
    match planned.pre_packaging {
        None => workspace.cache.has_group(&planned.name),
        Some(_) => workspace.pre_packaged().has_any(&planned.name),
    }
}

/// What the cache calls an archive: the fingerprint, and all that changes the bytes but not the fingerprint.
fn cache_key(planned: &PlannedArtifact, artifact: &Artifact) -> String {
    let mut memory_files = Crc::new();
    // A job's fingerprint covers all of its bytes.
    if planned.kind != ArtifactKind::Job {
        for source in &planned.sources {
            if let FileContent::Memory(file) = &source.content {
                memory_files.update(&file.bytes);
                memory_files.update(&[u8::from(file.executable)]);
            }
        }
    }
    let compression = if planned.compression == Compression::None { "None" } else { "Gzip" };
    hex::encode(sha256(format!("{PACKING_FORMAT} {} {compression} {}", artifact.fingerprint, memory_files.sum())))
}
