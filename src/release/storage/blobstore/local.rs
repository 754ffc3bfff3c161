//! The `local` blobstore: a folder with one file for each object.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::options::BlobstoreOptions;
use super::provider::{BlobstoreProvider, Upload};
use super::transfer::{Attempt, Transfer, TransferFailure};
use crate::fault::{OrCannot, Result};
use crate::files::AtomicFile;
use crate::paths;
use crate::release::model::{Tap, digest};

pub const OPTIONS: &[&str] = &["blobstore_path"];

pub struct Local {
    pub folder: PathBuf,
}

impl Local {
    pub fn new(options: &BlobstoreOptions, release_dir: &Path) -> Result<Self> {
        Ok(Self { folder: release_dir.join(options.required("blobstore_path")?) })
    }
}

impl BlobstoreProvider for Local {
    fn get(&self, _: &Transfer, id: &str, out: &mut dyn Write) -> Attempt<()> {
        if !paths::stays_inside(id) {
            return Err(TransferFailure::lasting(format!("the object id '{id}' leaves the blobstore")));
        }
        let path = self.folder.join(id);
        digest::copy(File::open(&path).or_cannot("read", &path)?, u64::MAX, out)?;
        Ok(())
    }

    fn put(&self, transfer: &Transfer, id: &str, upload: &Upload) -> Attempt<()> {
        let mut object = AtomicFile::create(&self.folder.join(id), 0o644)?;
        let content = Tap((upload.open)()?, |bytes: &[u8]| (transfer.meter)(bytes.len() as u64));
        digest::copy(content, upload.size, object.file())?;
        // An index will soon say that the object is safe here.
        object.file().sync_all()?;
        Ok(object.finish()?)
    }
}
