//! Writes a release's tarball from its manifest and its parts.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::bundle::unpack;
use super::digest::{Digest, Tap, sha256};
use super::disk::{Stamp, finish_our_own};
use super::make::Part;
use super::parcel::PACKING_FORMAT;
use super::record::manifest::{Kind, Manifest, RELEASE_MANIFEST};
use super::workspace::Workspace;
use crate::archive::{Budget, Compression, Names, Writer};
use crate::fault::{Fault, OrCannot, Result};
use crate::files::AtomicFile;
use crate::job::BundleFiles;

const NAME: &str = "((name))";
const VERSION: &str = "((version))";

/// Where the user wants the tarball, perhaps with `((name))` and `((version))` in it.
#[derive(Clone, Copy)]
pub(super) struct Target<'a>(pub Option<&'a Path>);

impl Target<'_> {
    pub fn path(self, workspace: &Workspace, name: &str, version: &str) -> Result<PathBuf> {
        Ok(match self.0.map(|path| (path, path.to_str())) {
            Some((_, Some(text))) => text.replace(NAME, name).replace(VERSION, version).into(),
            Some((path, None)) => path.to_owned(),
            None => workspace.state_folder()?.join(format!("{name}-{version}.tgz")),
        })
    }

    /// Whether the absolute `path` may be a tarball that an earlier build wrote here.
    pub fn covers(self, path: &Path) -> bool {
        let Some(wanted) = self.0.and_then(|wanted| std::path::absolute(wanted).ok()) else { return false };
        let real = |folder: &Path| Some(fs::canonicalize(folder).ok()?.join(wanted.strip_prefix(folder).ok()?));
        let wanted = wanted.ancestors().skip(1).find_map(real).unwrap_or(wanted.clone());
        let (wanted, path) = (wanted.to_string_lossy(), path.to_string_lossy());
        match (wanted.split_once("(("), wanted.rsplit_once("))")) {
            (Some((start, _)), Some((_, end))) => path.starts_with(start) && path.ends_with(end) && !end.is_empty(),
            _ => wanted == path,
        }
    }
}

/// Leaves the file alone if it is the one that an earlier build wrote for the same manifest.
pub(super) fn write_tarball(workspace: &Workspace, manifest: &Manifest, parts: &[Part], path: &Path) -> Result<()> {
    let text = manifest.to_yaml();
    // The manifest holds the digest of everything else in the tarball.
    let identity = sha256(format!("{PACKING_FORMAT} {text}"));
    let checked = Digest::Sha256(identity);
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Err(Fault::io("write", path, "it is not a regular file").into()),
        Ok(found) if workspace.known.get(&Stamp::of(&found), Some(&checked)).is_some() => return Ok(()),
        _ => {}
    }
    let license = parts.iter().find(|part| part.artifact.kind == Kind::License).map(|part| &part.archive);
    let loose = match license {
        Some(archive) => {
            unpack(archive.open().or_cannot("write", path)?, "the license", &Budget::for_size(archive.size))?
        }
        None => BundleFiles::new(),
    };

    let mut atomic = AtomicFile::create(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), 0o644)?;
    let filled = atomic.file().try_clone().and_then(|file| fill(workspace, file, manifest, &text, parts, &loose));
    filled.or_cannot("write", path)?;
    workspace.known.put(&finish_our_own(atomic, path)?, Some(&checked), identity);
    Ok(())
}

fn fill(
    workspace: &Workspace,
    file: File,
    manifest: &Manifest,
    text: &str,
    parts: &[Part],
    loose: &BundleFiles,
) -> io::Result<File> {
    let meter =
        workspace.report.start("Writing the tarball".into(), Some(parts.iter().map(|part| part.archive.size).sum()));
    let compression = if manifest.no_compression { Compression::None } else { Compression::GzipWrapper };
    let mut writer = Writer::new(file, compression, Names::Bare)?;
    writer.bytes(Path::new(RELEASE_MANIFEST), false, text.as_bytes())?;
    for Part { artifact, archive } in parts {
        let content = Tap(archive.open()?, |bytes: &[u8]| meter(bytes.len() as u64));
        writer.file(Path::new(&artifact.member()), false, archive.size, content)?;
    }
    for (name, file) in loose.iter().filter(|(name, _)| name.starts_with("LICENSE") || name.starts_with("NOTICE")) {
        writer.bytes(Path::new(name), false, &file.content)?;
    }
    writer.finish()
}
