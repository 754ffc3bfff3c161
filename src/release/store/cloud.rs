//! Streams objects to and from a bucket. S3 and GCS differ only in how they are set up.

use std::io::{Read, Write};
use std::sync::LazyLock;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{Attributes, ClientOptions, Error, MultipartUpload, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use super::transfer::{CONNECT_TIMEOUT, Failure, SILENCE};

/// S3 and GCS both take at most this many parts, and none but the last under 5 MiB.
const MAX_PARTS: u64 = 10_000;
pub(super) const LEAST_PART_BYTES: u64 = 5 << 20;

static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(rayon::current_num_threads()).enable_all().build());

pub(super) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    RUNTIME.as_ref().map_err(Failure::lasting)?.block_on(work)
}

/// The library's default is 30 seconds for a whole request, which a large blob outlasts.
pub(super) fn client_options() -> ClientOptions {
    ClientOptions::new().with_timeout_disabled().with_connect_timeout(CONNECT_TIMEOUT).with_read_timeout(SILENCE)
}

/// The library repeats single requests, which saves a large transfer from starting again.
pub(super) fn retry_config() -> RetryConfig {
    RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(3600), ..RetryConfig::default() }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let denied = |what: String| Self { denied: true, ..Self::lasting(what + "; check config/private.yml") };
        match error {
            Error::NotFound { path, .. } => Self::lasting(format!("the blobstore has no object '{path}' (404)")),
            Error::PermissionDenied { path, .. } => denied(format!("the blobstore denies access to '{path}' (403)")),
            Error::Unauthenticated { .. } => denied("the blobstore rejects the credentials (401)".into()),
            error => {
                let mut failure = Self::passing(&error);
                // After its code and message, S3's account of an error repeats parts of the request, tokens included.
                failure.cause.truncate(failure.cause.find("</Message>").unwrap_or(failure.cause.len()));
                failure
            }
        }
    }
}

/// How one object is cut up.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub bytes: u64,
    pub at_once: usize,
}

impl Parts {
    /// With five transfers, these hold about 75 MB in memory.
    pub const DEFAULT: Self = Self { bytes: LEAST_PART_BYTES, at_once: 2 };
}

pub(super) struct Bucket<S> {
    pub store: S,
    /// Without these, an object is read in one request.
    pub download_parts: Option<Parts>,
    pub upload_parts: Parts,
    pub attributes: Attributes,
}

pub(super) fn key(name: &str) -> Result<Path, Failure> {
    Path::parse(name).map_err(|_| Failure::lasting(format!("'{name}' cannot be the name of an object")))
}

impl<S: ObjectStore> Bucket<S> {
    pub fn get(&self, key: &Path, out: &mut dyn Write) -> Result<(), Failure> {
        block_on(async {
            let mut pieces = match self.download_parts {
                None => self.store.get(key).await?.into_stream(),
                Some(Parts { bytes, at_once }) => {
                    let size = self.store.head(key).await?.size;
                    let ranges =
                        (0..size).step_by(bytes as usize).map(move |at| at..size.min(at.saturating_add(bytes)));
                    stream::iter(ranges).map(|range| self.store.get_range(key, range)).buffered(at_once).boxed()
                }
            };
            while let Some(piece) = pieces.try_next().await? {
                out.write_all(&piece)?;
            }
            Ok(())
        })
    }

    pub fn put(&self, key: &Path, size: u64, mut content: impl Read) -> Result<(), Failure> {
        let part_bytes = self.upload_parts.bytes.max(size.div_ceil(MAX_PARTS));
        block_on(async {
            if size <= part_bytes {
                let whole = read_part(&mut content, size)?;
                self.store.put_opts(key, whole.into(), self.attributes.clone().into()).await?;
                return Ok(());
            }
            let mut upload = self.store.put_multipart_opts(key, self.attributes.clone().into()).await?;
            let sent = self.send_parts(&mut *upload, size, part_bytes, content).await;
            if sent.is_err() {
                // The bucket would otherwise keep the parts, and charge for them.
                let _ = upload.abort().await;
            }
            sent
        })
    }

    async fn send_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        size: u64,
        part_bytes: u64,
        mut content: impl Read,
    ) -> Result<(), Failure> {
        let mut sending = JoinSet::new();
        for start in (0..size).step_by(part_bytes as usize) {
            sending.spawn(upload.put_part(read_part(&mut content, part_bytes.min(size - start))?.into()));
            let may_stay = if start + part_bytes >= size { 0 } else { self.upload_parts.at_once - 1 };
            while sending.len() > may_stay
                && let Some(sent) = sending.join_next().await
            {
                sent.map_err(Failure::lasting)??;
            }
        }
        upload.complete().await?;
        Ok(())
    }
}

fn read_part(content: &mut impl Read, size: u64) -> Result<Vec<u8>, Failure> {
    let mut part = vec![0; size as usize];
    content.read_exact(&mut part)?;
    Ok(part)
}
