//! The `s3` blobstore, on Amazon or on a server that speaks its protocol.

mod credentials;
mod endpoint;
mod keys;
mod profile;
mod signature;

use std::io::Write;

use reqwest::Request;
use reqwest::header::HeaderMap;

use super::bucket::{Bucket, Checksum, LEAST_PART_BYTES, Parts};
use super::credentials::Renewed;
use super::http;
use super::options::BlobstoreOptions;
use super::provider::{BlobstoreProvider, Upload};
use super::transfer::{Attempt, FailureKind, Transfer, TransferFailure};
use crate::fault::{Fault, Faults, Result};
use crate::release::model::Sha256;
use credentials::{KeySource, Role};
use endpoint::Vendor;
use profile::Profiles;
use signature::Keys;

pub const OPTIONS: &[&str] = &[
    "bucket_name",
    "folder_name",
    "region",
    "host",
    "port",
    "host_style",
    "use_ssl",
    "ssl_verify_peer",
    "credentials_source",
    "access_key_id",
    "secret_access_key",
    "assume_role_arn",
    "server_side_encryption",
    "sse_kms_key_id",
    "multipart_upload",
    "upload_concurrency",
    "upload_part_size",
    "download_concurrency",
    "download_part_size",
    "request_checksum_calculation_enabled",
    "uploader_request_checksum_calculation_enabled",
    // Every download is checked against the release's own digest instead.
    "response_checksum_calculation_enabled",
    // These only sign URLs for agents, which neither bosh nor boshpack does for a release.
    "swift_auth_account",
    "swift_temp_url_key",
];

pub struct S3 {
    bucket: Bucket,
    /// What each key starts with.
    prefix: String,
    region: String,
    /// Nothing, if requests go unsigned.
    key_source: Option<KeySource>,
    keys: Renewed<Keys>,
    /// What is wrong with the options that only an upload uses.
    upload_faults: Faults,
}

impl S3 {
    pub fn new(options: &BlobstoreOptions) -> Result<Self> {
        let profiles = Profiles::read();
        let vendor = Vendor::of(options.text("host")?);
        let region = endpoint::region(options, vendor, &profiles)?;
        let client = http::new_client(options.flag("ssl_verify_peer", true)?);

        // As in bosh, there are no checksums for servers that are known to refuse them.
        let sums_requests = options.flag("request_checksum_calculation_enabled", true)? && vendor.takes_checksums();
        let sums_parts = options.flag("uploader_request_checksum_calculation_enabled", true)? && sums_requests;
        options.flag("response_checksum_calculation_enabled", true)?;
        let checksum = |is_sent: bool| if is_sent { Checksum::Crc32 } else { Checksum::None };

        let bucket = Bucket {
            client: client
                .map_err(|failure| Fault::new(format!("cannot set up the s3 blobstore: {}", failure.cause)))?,
            url: endpoint::bucket_url(options, vendor, &region, &profiles)?,
            creation_headers: encryption_headers(options)?,
            common_headers: HeaderMap::new(),
            download_parts: parts(options, "download")?,
            upload_parts: upload_parts(options, vendor)?,
            object_checksum: checksum(sums_requests),
            part_checksum: checksum(sums_parts),
        };
        Ok(Self {
            bucket,
            prefix: options.text("folder_name")?.map(|folder| format!("{folder}/")).unwrap_or_default(),
            region,
            key_source: key_source(options, &profiles)?,
            keys: Renewed::new(),
            upload_faults: check_kms_key(options).err().unwrap_or_default(),
        })
    }

    fn sign(&self, transfer: &Transfer, request: &mut Request, body: &Sha256) -> Attempt<()> {
        let Some(source) = &self.key_source else { return Ok(()) };
        let keys = self.keys.current(transfer, || keys::fetch(transfer, source, &self.region))?;
        signature::sign(request, body, &keys, &self.region, "s3")
    }
}

impl BlobstoreProvider for S3 {
    fn get(&self, transfer: &Transfer, id: &str, out: &mut dyn Write) -> Attempt<()> {
        let sign = |request: &mut Request, body: &Sha256| self.sign(transfer, request, body);
        let key = format!("{}{id}", self.prefix);
        let outcome = self.bucket.object(transfer, &key, &sign)?.get(out);
        // boshpack 0.1 stored objects without the slash at the start of a folder's name. To those who may not list
        // a bucket, S3 reports a missing object as denied.
        if let (Err(failure), Some(trimmed)) = (&outcome, key.strip_prefix('/'))
            && matches!(failure.kind, FailureKind::NoSuchObject | FailureKind::Denied)
        {
            return self.bucket.object(transfer, trimmed, &sign)?.get(out).or(outcome);
        }
        outcome
    }

    fn put(&self, transfer: &Transfer, id: &str, upload: &Upload) -> Attempt<()> {
        if self.key_source.is_none() {
            return Err(TransferFailure::lasting(
                "the blobstore is read-only without credentials; put 'access_key_id' and 'secret_access_key' under \
                 blobstore.options in config/private.yml",
            ));
        }
        self.upload_faults.clone().or(())?;
        let sign = |request: &mut Request, body: &Sha256| self.sign(transfer, request, body);
        self.bucket.object(transfer, &format!("{}{id}", self.prefix), &sign)?.put(upload)
    }
}

fn encryption_headers(options: &BlobstoreOptions) -> Result<HeaderMap> {
    options.headers(&[
        ("server_side_encryption", "x-amz-server-side-encryption"),
        ("sse_kms_key_id", "x-amz-server-side-encryption-aws-kms-key-id"),
    ])
}

/// Amazon refuses a key without its kind of encryption. Another server might ignore it, and store the object anyway.
fn check_kms_key(options: &BlobstoreOptions) -> Result<()> {
    let uses_kms = options.text("server_side_encryption")?.is_some_and(|kind| kind.starts_with("aws:kms"));
    if options.is_set("sse_kms_key_id") && !uses_kms {
        return Err(options.fault("sse_kms_key_id", "needs 'server_side_encryption: aws:kms' beside it"));
    }
    Ok(())
}

fn upload_parts(options: &BlobstoreOptions, vendor: Vendor) -> Result<Option<Parts>> {
    if !options.flag("multipart_upload", vendor != Vendor::Google)? {
        options.warn_if_set(&["upload_part_size", "upload_concurrency"], "without 'multipart_upload'");
        return Ok(None);
    }
    let parts = parts(options, "upload")?.unwrap_or(Parts::DEFAULT);
    if parts.bytes < LEAST_PART_BYTES {
        return Err(options.fault("upload_part_size", &format!("must be at least {LEAST_PART_BYTES}")));
    }
    Ok(Some(parts))
}

/// Nothing, unless one of the two options for this direction is set.
fn parts(options: &BlobstoreOptions, direction: &str) -> Result<Option<Parts>> {
    let bytes = options.number(&format!("{direction}_part_size"))?;
    let at_once = options.number(&format!("{direction}_concurrency"))?;
    if bytes.is_none() && at_once.is_none() {
        return Ok(None);
    }
    Ok(Some(Parts {
        bytes: bytes.unwrap_or(Parts::DEFAULT.bytes),
        at_once: at_once.map_or(Parts::DEFAULT.at_once, |count| count as usize),
    }))
}

fn key_source(options: &BlobstoreOptions, profiles: &Profiles) -> Result<Option<KeySource>> {
    let has_keys = options.is_set("access_key_id") || options.is_set("secret_access_key");
    let source = match (options.text("credentials_source")?, has_keys) {
        (Some("static"), _) | (None, true) => {
            options.header("access_key_id")?;
            let (id, secret) = (options.required("access_key_id")?, options.required("secret_access_key")?);
            Some(KeySource::Given(Keys { id: id.to_owned(), secret: secret.to_owned(), token: None }))
        }
        (Some("none") | None, false) => None,
        (Some("env_or_profile"), false) => Some(KeySource::from_environment(profiles)?),
        (Some("none" | "env_or_profile"), true) => {
            return Err(options.fault("credentials_source", "must be 'static' or unset when there are access keys"));
        }
        _ => return Err(options.fault("credentials_source", "must be 'static', 'env_or_profile' or 'none'")),
    };
    match (options.text("assume_role_arn")?, source) {
        (None, source) => Ok(source),
        (Some(arn), Some(source)) => Ok(Some(KeySource::AssumedRole(Role::new(arn), Box::new(source)))),
        (Some(_), None) => Err(options.fault("assume_role_arn", "needs credentials to assume the role with")),
    }
}
