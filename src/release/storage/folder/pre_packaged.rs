//! Which cached archives came from the `pre_packaging` scripts of one release folder.
//!
//! A script may read anything, so the same files can give other output in another folder or a fresh clone. The cache
//! serves all of a user's folders, and so never names such output. Each folder names its own, in its state folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fault::Result;
use crate::files;
use crate::release::model::{Digest, sha256};

pub struct PrePackaged {
    /// Holds a file `PACKAGE/KEY` with the digest of each archive.
    folder: PathBuf,
}

impl PrePackaged {
    pub fn within(state_folder: &Path) -> Self {
        Self { folder: fs::canonicalize(state_folder).unwrap_or_else(|_| state_folder.to_owned()).join("pre_packaged") }
    }

    /// The name depends on the folder, so that a copy of a release starts afresh.
    fn record_path(&self, package: &str, cache_key: &str) -> PathBuf {
        let name = sha256([self.folder.as_os_str().as_encoded_bytes(), cache_key.as_bytes()].concat());
        self.folder.join(package).join(hex::encode(name))
    }

    pub fn has_any(&self, package: &str) -> bool {
        self.folder.join(package).exists()
    }

    pub fn find(&self, package: &str, cache_key: &str) -> Option<Digest> {
        read(&self.record_path(package, cache_key))
    }

    pub fn holds(&self, package: &str, digest: &Digest) -> bool {
        let mut records = fs::read_dir(self.folder.join(package)).into_iter().flatten().flatten();
        records.any(|record| read(&record.path()).as_ref() == Some(digest))
    }

    pub fn record(&self, package: &str, cache_key: &str, digest: &Digest) -> Result<()> {
        files::write(&self.record_path(package, cache_key), digest.to_string().as_bytes(), 0o644)
    }
}

fn read(record: &Path) -> Option<Digest> {
    Digest::parse(&fs::read_to_string(record).ok()?)
}
