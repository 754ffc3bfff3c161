//! The blobstore that `config/final.yml` names, whichever kind it is.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::options::Options;
use super::transfer::{Failure, with_retries};
use super::{Archive, Cache, gcs, local, s3};
use crate::fault::{Fault, Result};
use crate::release::digest::{Digest, Tap};
use crate::release::record::config::BlobstoreConfig;
use crate::release::report::Report;

pub(super) trait Provider: Send + Sync {
    fn get(&self, id: &str, out: &mut dyn Write) -> std::result::Result<(), Failure>;
    /// Makes the object only if all `size` bytes of `content` can be read.
    fn put(&self, id: &str, size: u64, content: Box<dyn Read + Send>) -> std::result::Result<(), Failure>;
}

pub(in crate::release) struct Blobstore {
    provider: Box<dyn Provider>,
    /// Where a `local` blobstore is.
    pub folder: Option<PathBuf>,
}

impl Blobstore {
    pub fn new(config: &BlobstoreConfig, release_dir: &Path) -> Result<Self> {
        let options = |supported| Options::new(&config.options, &config.provider, supported);
        let (folder, provider): (_, Box<dyn Provider>) = match config.provider.want_text("'provider'")? {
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

    pub fn get(&self, id: &str, out: &mut dyn Write) -> std::result::Result<(), Failure> {
        self.provider.get(id, out)
    }

    /// Downloads a job, package or licence into the cache.
    pub fn get_archive(
        &self,
        report: &dyn Report,
        cache: &Cache,
        what: &str,
        id: &str,
        expected: &Digest,
    ) -> Result<Archive> {
        let archive = with_retries(report, &format!("download {what}"), || {
            let meter = report.start(format!("Downloading {what}"), None);
            let mut new = cache.start(Some(expected))?;
            self.get(id, &mut Tap(&mut new, |bytes: &[u8]| meter(bytes.len() as u64)))?;
            let (archive, found) = cache.keep(new)?;
            if found == *expected { Ok(archive) } else { Err(Failure::wrong_bytes(&found, expected)) }
        })?;
        report.status(format!("Downloaded {what}"));
        Ok(archive)
    }

    /// Uploads what `open` gives, and returns the new object's id.
    pub fn put<R: Read + Send + 'static>(
        &self,
        report: &dyn Report,
        (what, size): (&str, u64),
        open: impl Fn() -> io::Result<R>,
    ) -> Result<String> {
        let id = uuid::Uuid::new_v4().to_string();
        with_retries(report, &format!("upload {what}"), || {
            let meter = report.start(format!("Uploading {what}"), Some(size));
            self.provider.put(&id, size, Box::new(Tap(open()?, move |bytes: &[u8]| meter(bytes.len() as u64))))
        })?;
        report.status(format!("Uploaded {what}"));
        Ok(id)
    }
}
