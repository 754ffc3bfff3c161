//! Writes a release's tarball from its manifest and its archives.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::pack::{PACKING_FORMAT, PackedArtifact};
use crate::archive::{Budget, Compression, EntryNames, TarWriter};
use crate::fault::{Fault, OrCannot, Result};
use crate::files::{self, AtomicFile};
use crate::job::BundleFiles;
use crate::release::model::{ArtifactKind, Digest, RELEASE_MANIFEST, ReleaseManifest, Tap, sha256};
use crate::release::storage::{Stamp, Workspace, finish_our_own, unpack};

const NAME: &str = "((name))";
const VERSION: &str = "((version))";

/// Where the user wants the tarball, perhaps with `((name))` and `((version))` in it.
#[derive(Clone, Copy)]
pub struct TarballPath<'a>(pub Option<&'a Path>);

impl TarballPath<'_> {
    pub fn path(self, workspace: &Workspace, name: &str, version: &str) -> Result<PathBuf> {
        let Some(path) = self.0 else { return Ok(workspace.state_folder()?.join(format!("{name}-{version}.tgz"))) };
        match path.to_str() {
            Some(text) => Ok(text.replace(NAME, name).replace(VERSION, version).into()),
            None => Ok(path.to_owned()),
        }
    }

    /// Whether the absolute `path` may be a tarball that an earlier build wrote here.
    pub fn covers(self, path: &Path) -> bool {
        let Some(wanted) = self.0.and_then(|wanted| std::path::absolute(wanted).ok()) else { return false };
        // The nearest folder that exists may be reached through a link.
        let resolved = |folder: &Path| Some(fs::canonicalize(folder).ok()?.join(wanted.strip_prefix(folder).ok()?));
        let wanted = wanted.ancestors().skip(1).find_map(resolved).unwrap_or(wanted.clone());
        let (wanted, path) = (wanted.to_string_lossy(), path.to_string_lossy());
        match (wanted.split_once("(("), wanted.rsplit_once("))")) {
            (Some((start, _)), Some((_, end))) => path.starts_with(start) && path.ends_with(end) && !end.is_empty(),
            _ => wanted == path,
        }
    }
}

/// Leaves the file alone if it is the one that an earlier build wrote for the same manifest.
pub fn write_tarball(
    workspace: &Workspace,
    manifest: &ReleaseManifest,
    artifacts: &[PackedArtifact],
    path: &Path,
) -> Result<()> {
    let text = manifest.to_yaml();
    // The manifest holds the digest of everything else in the tarball.
    let identity = sha256(format!("{PACKING_FORMAT} {text}"));
    let checked = Digest::Sha256(identity);
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Err(Fault::io("write", path, "it is not a regular file").into()),
        Ok(found) if workspace.file_digests.get(&Stamp::of(&found), Some(&checked)).is_some() => return Ok(()),
        _ => {}
    }
    let license =
        artifacts.iter().find(|packed| packed.artifact.kind == ArtifactKind::License).map(|packed| &packed.archive);
    let loose = match license {
        Some(archive) => {
            unpack(archive.open().or_cannot("write", path)?, "the license", &Budget::for_size(archive.size))?
        }
        None => BundleFiles::new(),
    };

    let mut atomic = AtomicFile::create(&files::destination(path)?, 0o644)?;
    let filled = atomic.file().try_clone().and_then(|file| fill(workspace, file, manifest, &text, artifacts, &loose));
    filled.or_cannot("write", path)?;
    workspace.file_digests.put(&finish_our_own(atomic, path)?, Some(&checked), identity);
    Ok(())
}

fn fill(
    workspace: &Workspace,
    file: File,
    manifest: &ReleaseManifest,
    text: &str,
    artifacts: &[PackedArtifact],
    loose: &BundleFiles,
) -> io::Result<File> {
    let meter = workspace
        .report
        .start("Writing the tarball".into(), Some(artifacts.iter().map(|packed| packed.archive.size).sum()));
    let compression = if manifest.no_compression { Compression::None } else { Compression::GzipWrapper };
    let mut writer = TarWriter::new(file, compression, EntryNames::Bare)?;
    writer.bytes(Path::new(RELEASE_MANIFEST), false, text.as_bytes())?;
    for PackedArtifact { artifact, archive } in artifacts {
        let content = Tap(archive.open()?, |bytes: &[u8]| meter(bytes.len() as u64));
        writer.file(Path::new(&artifact.archive_path()), false, archive.size, content)?;
    }
    for (name, file) in loose.iter().filter(|(name, _)| name.starts_with("LICENSE") || name.starts_with("NOTICE")) {
        writer.bytes(Path::new(name), false, &file.content)?;
    }
    writer.finish()
}
