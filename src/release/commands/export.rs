//! A compiled release, as a director exports one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::build::Built;
use crate::archive::{Compression, EntryNames, TarWriter};
use crate::fault::{OrCannot, Result};
use crate::files::{self, AtomicFile};
use crate::release::contents::copy_out;
use crate::release::model::{Artifact, ArtifactKind, RELEASE_MANIFEST, ReleaseManifest};
use crate::release::packing::PackedArtifact;
use crate::release::storage::{CachedArchive, ReleaseTarball};

/// Writes the jobs of the release in `source` with the packages in `compiled`. `stemcell` is `OS/VERSION`.
pub fn export(
    source: &Path,
    stemcell: &str,
    compiled: &BTreeMap<String, CachedArchive>,
    path: Option<&Path>,
) -> Result<Built> {
    let source = ReleaseTarball::open(source)?;
    let mut packed = copy_out(&source, |artifact| artifact.kind == ArtifactKind::Job)?;
    for package in source.manifest.packages() {
        if let Some(archive) = compiled.get(&package.name) {
            let (kind, digest) = (ArtifactKind::CompiledPackage, archive.digest().to_string());
            let artifact = Artifact { kind, digest, stemcell: Some(stemcell.to_owned()), ..package.clone() };
            packed.push(PackedArtifact { artifact, archive: archive.clone() });
        }
    }
    let artifacts = packed.iter().map(|packed| packed.artifact.clone()).collect();
    let manifest = ReleaseManifest { artifacts, is_compiled: true, no_compression: false, ..source.manifest };
    let default = || format!("{}-{}-{}.tgz", manifest.name, manifest.version, stemcell.replace('/', "-"));
    let tarball = path.map_or_else(|| PathBuf::from(default()), Path::to_owned);

    let mut atomic = AtomicFile::create(&files::destination(&tarball)?, 0o644)?;
    let written = atomic.file().try_clone().and_then(|file| {
        let mut writer = TarWriter::new(file, Compression::GzipWrapper, EntryNames::Bare)?;
        writer.bytes(Path::new(RELEASE_MANIFEST), false, manifest.to_yaml().as_bytes())?;
        for PackedArtifact { artifact, archive } in &packed {
            writer.file(Path::new(&artifact.archive_path()), false, archive.size, archive.open()?)?;
        }
        writer.finish()
    });
    written.or_cannot("write", &tarball)?;
    atomic.finish()?;
    Ok(Built { manifest, tarball })
}
