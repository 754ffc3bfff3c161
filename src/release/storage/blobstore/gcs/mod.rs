//! The `gcs` blobstore: Google Cloud Storage, through its XML API.

mod token;

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::Request;
use reqwest::header::{HeaderMap, HeaderValue};

use super::bucket::{Bucket, Checksum, Parts};
use super::credentials::{Renewed, variable};
use super::http;
use super::options::BlobstoreOptions;
use super::provider::{BlobstoreProvider, Upload};
use super::transfer::{Attempt, FailureKind, Transfer, TransferFailure};
use crate::fault::{Fault, Result};
use crate::release::model::{Sha256, sha256};
use token::TokenSource;

pub const OPTIONS: &[&str] = &["bucket_name", "credentials_source", "json_key", "storage_class", "encryption_key"];

pub struct Gcs {
    bucket: Bucket,
    /// Nothing, if the bucket can only be read.
    token_source: Option<TokenSource>,
    token: Renewed<String>,
}

impl Gcs {
    pub fn new(options: &BlobstoreOptions) -> Result<Self> {
        let token_source = match options.text("credentials_source")? {
            None => Some(TokenSource::ApplicationDefault),
            Some("none") => None,
            Some("static") => Some(TokenSource::JsonKey(options.required("json_key")?.to_owned())),
            Some(_) => return Err(options.fault("credentials_source", "must be 'static', 'none' or unset")),
        };
        if !matches!(token_source, Some(TokenSource::JsonKey(_))) {
            options.warn_if_set(&["json_key"], "without 'credentials_source: static'");
        }
        // Google's own clients, and so bosh, send requests to the host in this variable.
        let server = match variable(&["STORAGE_EMULATOR_HOST"]) {
            Some(host) if host.contains("://") => host,
            Some(host) => format!("http://{host}"),
            None => "https://storage.googleapis.com".to_owned(),
        };
        let client = http::client();
        let client =
            client.map_err(|failure| Fault::new(format!("cannot set up the gcs blobstore: {}", failure.cause)))?;
        let bucket = Bucket {
            client: client.clone(),
            url: format!("{}/{}", server.trim_end_matches('/'), options.bucket_name()?),
            creation_headers: options.headers(&[("storage_class", "x-goog-storage-class")])?,
            common_headers: encryption_headers(options)?,
            download_parts: None,
            upload_parts: Some(Parts::DEFAULT),
            object_checksum: Checksum::Md5,
            part_checksum: Checksum::Md5,
        };
        Ok(Self { bucket, token_source, token: Renewed::new() })
    }

    fn authorize(&self, transfer: &Transfer, request: &mut Request) -> Attempt<()> {
        let source = self.token_source.as_ref();
        let source = source
            .ok_or_else(|| TransferFailure::lasting("the blobstore is read-only with 'credentials_source: none'"))?;
        let token = self.token.current(transfer, || source.fetch(transfer))?;
        request.headers_mut().insert("authorization", http::header_value("the token", &format!("Bearer {token}"))?);
        Ok(())
    }
}

impl BlobstoreProvider for Gcs {
    /// Most releases' buckets are public, so credentials are looked for only once a read without them is refused.
    fn get(&self, transfer: &Transfer, id: &str, out: &mut dyn Write) -> Attempt<()> {
        match self.bucket.object(transfer, id, &|_, _| Ok(()))?.get(out) {
            Err(failure) if failure.kind == FailureKind::Denied && self.token_source.is_some() => {
                let authorize = |request: &mut Request, _: &Sha256| self.authorize(transfer, request);
                self.bucket.object(transfer, id, &authorize)?.get(out)
            }
            outcome => outcome,
        }
    }

    fn put(&self, transfer: &Transfer, id: &str, upload: &Upload) -> Attempt<()> {
        let authorize = |request: &mut Request, _: &Sha256| self.authorize(transfer, request);
        self.bucket.object(transfer, id, &authorize)?.put(upload)
    }
}

/// Google keeps no copy of a customer's key, so every request brings it.
fn encryption_headers(options: &BlobstoreOptions) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let Some(text) = options.text("encryption_key")? else { return Ok(headers) };
    let malformed = || options.fault("encryption_key", "must be 32 bytes in base64");
    let key = BASE64.decode(text.trim()).ok().filter(|key| key.len() == 32).ok_or_else(malformed)?;
    for (name, value) in [
        ("x-goog-encryption-algorithm", "AES256".to_owned()),
        ("x-goog-encryption-key", BASE64.encode(&key)),
        ("x-goog-encryption-key-sha256", BASE64.encode(sha256(&key))),
    ] {
        headers.insert(name, HeaderValue::try_from(value).map_err(|_| malformed())?);
    }
    Ok(headers)
}
