//! Blobs and embedded downloads: files that live outside git, pinned by their digests.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::fault::{Fault, Faults, Result};
use crate::files::AtomicFile;
use crate::release::model::{Blob, Digest, Download, Hasher, Sha256, Tap};
use crate::release::storage::{
    Attempt, Direction, DiskFile, Transfer, TransferFailure, Workspace, fetch_url, finish_our_own,
};

/// The record of a file that lives outside git: what its digest must be, and where to get it.
#[derive(Clone)]
pub enum Pin {
    Blob(Blob),
    Download(Download),
}

impl Pin {
    pub fn digest(&self) -> &Digest {
        match self {
            Self::Blob(blob) => &blob.digest,
            Self::Download(download) => &download.digest,
        }
    }

    pub fn location(&self, workspace: &Workspace) -> PathBuf {
        match self {
            Self::Blob(blob) => workspace.dir.join("blobs").join(&blob.path),
            Self::Download(download) => workspace.cache.download_path(&download.digest),
        }
    }

    /// Downloads the file to its location. `make_way` runs once the right bytes are here.
    pub fn fetch(&self, workspace: &Workspace, make_way: impl FnOnce() -> Result<()>) -> Result<DiskFile> {
        let location = self.location(workspace);
        let (atomic, sha256) = match self {
            Self::Blob(blob) => {
                let what = format!("blob '{}'", blob.name);
                let id = blob.object_id.as_deref().ok_or_else(|| never_uploaded(blob))?;
                workspace.may_fetch(&what)?;
                let blobstore = workspace.blobstore()?;
                self.download(workspace, &what, Some(blob.size), |transfer, out| blobstore.get(transfer, id, out))?
            }
            Self::Download(download) => {
                let what = format!("'{}' from {}", download.path.display(), download.shown_url());
                workspace.may_fetch(&what)?;
                workspace.cache.note_growth();
                let fetched =
                    self.download(workspace, &what, None, |transfer, out| fetch_url(transfer, &download.url, out));
                fetched.map_err(|faults| faults.map(|fault| fault.at(&download.at)))?
            }
        };
        make_way()?;
        let stamp = finish_our_own(atomic, &location)?;
        workspace.file_digests.put(&stamp, Some(self.digest()), sha256);
        Ok(DiskFile { location, stamp, executable: false })
    }

    /// A file that is ready to be put in place, once `get` has given bytes with the right digest.
    fn download(
        &self,
        workspace: &Workspace,
        what: &str,
        size: Option<u64>,
        get: impl Fn(&Transfer, &mut dyn Write) -> Attempt<()>,
    ) -> Result<(AtomicFile, Sha256)> {
        Transfer::run(workspace.report, Direction::Download, what, size, |transfer| {
            let mut atomic = AtomicFile::create(&self.location(workspace), 0o644)?;
            let mut hasher = Hasher::checking(Some(self.digest()));
            let mut out = Tap(atomic.file(), |bytes: &[u8]| {
                hasher.update(bytes);
                (transfer.meter)(bytes.len() as u64);
            });
            get(transfer, &mut out)?;
            let hashed = hasher.finish();
            if hashed.digest != *self.digest() {
                return Err(TransferFailure::wrong_bytes(&hashed.digest, self.digest()));
            }
            Ok((atomic, hashed.sha256))
        })
    }

    /// The fault of a file that has another digest than its record.
    pub fn mismatch(&self, workspace: &Workspace, found: &Digest) -> Faults {
        let location = self.location(workspace);
        let Self::Blob(blob) = self else {
            workspace.cache.note_damage();
            let _ = fs::remove_file(&location);
            return Fault::new(format!("{} is damaged", location.display())).into();
        };
        let mut help = format!("to keep it, run `boshpack blob add {} {}`", location.display(), blob.name);
        if blob.object_id.is_some() {
            help += "; to get the recorded one, run `boshpack blob sync`";
        }
        Fault::new(format!("blob '{}' has changed since it was recorded", blob.name))
            .at(&blob.at)
            .note(format!("its digest is {found}, not {}", blob.digest))
            .help(help)
            .into()
    }
}

pub fn never_uploaded(blob: &Blob) -> Faults {
    Fault::new(format!("blob '{}' is not in blobs/, and was never uploaded", blob.name))
        .at(&blob.at)
        .help("whoever added it must run `boshpack blob upload`; or add the file again with `boshpack blob add`")
        .into()
}
