//! The archives of a release's artifacts: packing a job's, and looking into any.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::archive::{self, Budget, Compression, EntryKind, EntryNames, TarWriter};
use crate::fault::{Fault, OrCannot, Result};
use crate::files;
use crate::job::{BundleFile, BundleFiles};
use crate::release::model::{
    ArtifactKind, FileMode, FingerprintedFile, Hasher, Sha256, Tap, digest, path_order, sha256,
};

pub const JOB_MANIFEST: &str = "job.MF";

/// A job is held in memory whole.
const MAX_UNPACKED_BYTES: u64 = 128 << 20;

/// For all the jobs of one release, packed and unpacked, where they are held in memory together.
pub fn jobs_budget() -> Budget {
    Budget::fixed(256 << 20, "for all of a release's jobs")
}

/// The archive of a job, as a release holds it.
pub fn pack_job(files: &BundleFiles) -> Result<Vec<u8>> {
    let pack = || -> io::Result<Vec<u8>> {
        let mut writer = TarWriter::new(Vec::new(), Compression::Gzip, EntryNames::Dotted)?;
        files.iter().try_for_each(|(path, file)| writer.bytes(Path::new(path), file.executable, &file.content))?;
        writer.finish()
    };
    Ok(pack().map_err(|error| Fault::new(format!("cannot pack a job: {error}")))?)
}

/// Every file of a job's or a licence's archive. Links are left out: bosh packs a job's as the files behind them.
pub fn unpack(packed: impl Read, origin: &str, budget: &Budget) -> Result<BundleFiles> {
    let (mut files, mut held) = (BundleFiles::new(), 0u64);
    archive::read(packed, origin, budget, |mut entry| {
        let path = entry.path.to_string_lossy().into_owned();
        held = held.saturating_add(entry.size + path.len() as u64 + 512);
        if held > MAX_UNPACKED_BYTES {
            return Err(
                Fault::new(format!("{origin} expands past the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)).into()
            );
        }
        if let EntryKind::File { executable } = entry.kind {
            let content = files::read_limited(&mut entry, Path::new(&format!("{path} in {origin}")))?;
            files.insert(path, BundleFile { content, executable });
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(files)
}

/// What the files in an archive would contribute to its fingerprint, in order.
pub fn members(packed: impl Read, kind: ArtifactKind, origin: &str, budget: &Budget) -> Result<Vec<FingerprintedFile>> {
    let mut found: HashMap<PathBuf, (Sha256, FileMode)> = HashMap::new();
    archive::read(packed, origin, budget, |mut entry| {
        let (digest, mode) = match entry.kind.clone() {
            EntryKind::File { executable } => {
                let (mut hasher, size) = (Hasher::default(), entry.size);
                let content = Tap(&mut entry, |bytes: &[u8]| hasher.update(bytes));
                digest::copy(content, size, io::sink()).or_cannot("read", origin)?;
                (hasher.finish().sha256, FileMode::of_file(executable))
            }
            EntryKind::Symlink(target) => (sha256(target.as_os_str().as_encoded_bytes()), FileMode::Symlink),
            EntryKind::HardLink(target) => found.get(&target).copied().unwrap_or(([0; 32], FileMode::Plain)),
        };
        let is_script = kind == ArtifactKind::Package && entry.path == Path::new("packaging");
        found.insert(
            entry.path,
            (digest, if is_script || kind == ArtifactKind::License { FileMode::Ignored } else { mode }),
        );
        Ok(ControlFlow::Continue(()))
    })?;
    let mut members: Vec<_> =
        found.into_iter().map(|(path, (digest, mode))| FingerprintedFile { path, digest, mode }).collect();
    members.sort_by(|left, right| path_order(&left.path, &right.path));
    Ok(members)
}
