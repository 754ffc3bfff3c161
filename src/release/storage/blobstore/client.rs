//! The blobstore that `config/final.yml` names, whichever kind it is.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::gcs;
use super::local;
use super::options::BlobstoreOptions;
use super::provider::{BlobstoreProvider, Upload};
use super::s3;
use super::transfer::{Attempt, Direction, Transfer};
use crate::fault::{Fault, Result};
use crate::release::report::Reporter;
use crate::release::storage::folder::BlobstoreConfig;

pub struct Blobstore {
    provider: Box<dyn BlobstoreProvider>,
    /// Where a `local` blobstore is.
    pub folder: Option<PathBuf>,
}

impl Blobstore {
    pub fn new(config: &BlobstoreConfig, release_dir: &Path, report: &dyn Reporter) -> Result<Self> {
        let options = |supported| BlobstoreOptions::new(&config.options, &config.provider, supported, report);
        let (folder, provider): (_, Box<dyn BlobstoreProvider>) = match config.provider.want_text("'provider'")? {
            "s3" => (None, Box::new(s3::S3::new(&options(s3::OPTIONS)?)?)),
            "gcs" => (None, Box::new(gcs::Gcs::new(&options(gcs::OPTIONS)?)?)),
            "local" => {
                let local = local::Local::new(&options(local::OPTIONS)?, release_dir)?;
                (Some(local.folder.clone()), Box::new(local))
            }
            other => {
                let fault = Fault::new(format!("there is no blobstore provider '{other}'")).at(&config.provider.at);
                return Err(fault.help("use local, s3 or gcs").into());
            }
        };
        Ok(Self { provider, folder })
    }

    pub fn get(&self, transfer: &Transfer, id: &str, out: &mut dyn Write) -> Attempt<()> {
        self.provider.get(transfer, id, out)
    }

    /// Uploads the `size` bytes that `open` gives, and returns the new object's id.
    pub fn put<R: Read + Send + 'static>(
        &self,
        report: &dyn Reporter,
        what: &str,
        size: u64,
        open: impl Fn() -> io::Result<R> + Sync,
    ) -> Result<String> {
        let id = uuid::Uuid::new_v4().to_string();
        let upload = Upload { size, open: &|| Ok(Box::new(open()?)) };
        Transfer::run(report, Direction::Upload, what, Some(size), |transfer| {
            self.provider.put(transfer, &id, &upload)
        })?;
        Ok(id)
    }
}
