//! The `s3` blobstore, on Amazon or on a server that speaks its protocol.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use object_store::Attributes;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::signer::Signer;
use reqwest::blocking::{Body, Client};
use reqwest::{Method, Url};

use super::blobstore::Provider;
use super::cloud::{self, Bucket, LEAST_PART_BYTES, Parts};
use super::options::Options;
use super::transfer::{CONNECT_TIMEOUT, Failure};
use crate::fault::{Fault, Result};

/// The three checksum switches turn off headers that are never sent here: every download is checked against the
/// release's own digest, and an upload's signature covers its SHA-256.
pub(super) const OPTIONS: &[&str] = &[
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
    "server_side_encryption",
    "sse_kms_key_id",
    "multipart_upload",
    "upload_concurrency",
    "upload_part_size",
    "download_concurrency",
    "download_part_size",
    "request_checksum_calculation_enabled",
    "response_checksum_calculation_enabled",
    "uploader_request_checksum_calculation_enabled",
];

pub(super) struct S3 {
    bucket: Bucket<AmazonS3>,
    folder: String,
    anonymous: bool,
    multipart: bool,
    verifies_peer: bool,
}

impl S3 {
    pub fn new(options: &Options) -> Result<Self> {
        let verifies_peer = options.flag("ssl_verify_peer", true)?;
        let signed = with_credentials(options)?;
        let anonymous = signed.is_none();
        let builder = signed.unwrap_or_else(|| AmazonS3Builder::new().with_skip_signature(true));
        let client = cloud::client_options().with_allow_http(true).with_allow_invalid_certificates(!verifies_peer);
        let mut builder = with_address(builder, options)?.with_client_options(client).with_retry(cloud::retry_config());

        let multipart = options.flag("multipart_upload", true)?;
        for option in ["server_side_encryption", "sse_kms_key_id"] {
            if let (Some(_), Ok(key)) = (options.text(option)?, option.parse()) {
                if !multipart {
                    return Err(options.fault(option, "is not supported with 'multipart_upload: false'"));
                }
                builder = builder.with_config(key, header_text(options, option)?);
            }
        }
        let upload_parts = parts(options, "upload")?.unwrap_or(Parts::DEFAULT);
        if upload_parts.bytes < LEAST_PART_BYTES {
            return Err(options.fault("upload_part_size", &format!("must be at least {LEAST_PART_BYTES}")));
        }
        let store = builder.build().map_err(|error| Fault::new(format!("cannot set up the s3 blobstore: {error}")))?;
        let download_parts = parts(options, "download")?;
        Ok(Self {
            bucket: Bucket { store, download_parts, upload_parts, attributes: Attributes::new() },
            folder: options.text("folder_name")?.map(|folder| format!("{folder}/")).unwrap_or_default(),
            anonymous,
            multipart,
            verifies_peer,
        })
    }
}

impl Provider for S3 {
    fn get(&self, id: &str, out: &mut dyn Write) -> std::result::Result<(), Failure> {
        self.bucket.get(&cloud::key(&format!("{}{id}", self.folder))?, out)
    }

    fn put(&self, id: &str, size: u64, content: Box<dyn Read + Send>) -> std::result::Result<(), Failure> {
        if self.anonymous {
            return Err(Failure::lasting(
                "the blobstore is read-only without credentials; put 'access_key_id' and 'secret_access_key' under \
                 blobstore.options in config/private.yml",
            ));
        }
        let key = cloud::key(&format!("{}{id}", self.folder))?;
        if self.multipart {
            return self.bucket.put(&key, size, content);
        }
        // The library's single request needs the whole object in memory. One to a signed URL can stream.
        let signing = self.bucket.store.signed_url(Method::PUT, &key, Duration::from_secs(3600));
        let url = cloud::block_on(async { Ok(signing.await?) })?;
        let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(None);
        let client = client.tls_danger_accept_invalid_certs(!self.verifies_peer).build()?;
        let status = client.put(url).body(Body::sized(content, size)).send()?.error_for_status()?.status();
        if status.is_success() { Ok(()) } else { Err(Failure::lasting(format!("the blobstore answered {status}"))) }
    }
}

fn parts(options: &Options, direction: &str) -> Result<Option<Parts>> {
    let bytes = options.number(&format!("{direction}_part_size"))?;
    let at_once = options.number(&format!("{direction}_concurrency"))?;
    Ok(bytes.or(at_once).map(|_| Parts {
        bytes: bytes.unwrap_or(Parts::DEFAULT.bytes),
        at_once: at_once.map_or(Parts::DEFAULT.at_once, |count| count as usize),
    }))
}

/// Nothing, if requests are to go unsigned.
fn with_credentials(options: &Options) -> Result<Option<AmazonS3Builder>> {
    let has_keys = options.text("access_key_id")?.or(options.text("secret_access_key")?).is_some();
    match (options.text("credentials_source")?, has_keys) {
        (Some("static"), _) | (None, true) => Ok(Some(
            AmazonS3Builder::new()
                .with_access_key_id(header_text(options, "access_key_id")?)
                .with_secret_access_key(options.required("secret_access_key")?),
        )),
        (Some("none") | None, false) => Ok(None),
        (Some("env_or_profile"), false) => Ok(Some(from_environment_or_profile())),
        (Some("none" | "env_or_profile"), true) => {
            Err(options.fault("credentials_source", "must be 'static' or unset when there are access keys"))
        }
        _ => Err(options.fault("credentials_source", "must be 'static', 'env_or_profile' or 'none'")),
    }
}

/// An option that goes into a request's headers, where the library would panic on a control character.
fn header_text<'a>(options: &Options<'a>, key: &str) -> Result<&'a str> {
    let text = options.required(key)?;
    if text.contains(char::is_control) { Err(options.fault(key, "must be one line of text")) } else { Ok(text) }
}

/// The `AWS_*` variables, or else the shared credentials file. With neither, the library asks the container or the VM.
fn from_environment_or_profile() -> AmazonS3Builder {
    let builder = AmazonS3Builder::from_env();
    if builder.get_config_value(&Key::AccessKeyId).is_some() {
        return builder;
    }
    let chosen = env::var_os("AWS_SHARED_CREDENTIALS_FILE").map(PathBuf::from);
    let file = chosen.or_else(|| Some(env::home_dir()?.join(".aws/credentials")));
    let text = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let heading = format!("[{}]", env::var("AWS_PROFILE").as_deref().unwrap_or("default"));
    let section = text.lines().map(str::trim).skip_while(|line| *line != heading).skip(1);
    let settings = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let settings: HashMap<_, _> = settings.map(|(name, value)| (name.trim(), value.trim())).collect();
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token].into_iter().fold(builder, |builder, key| {
        match settings.get(key.as_ref()) {
            Some(value) => builder.with_config(key, *value),
            None => builder,
        }
    })
}

fn with_address(builder: AmazonS3Builder, options: &Options) -> Result<AmazonS3Builder> {
    let bucket = options.required("bucket_name")?;
    if !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Err(options.fault("bucket_name", "may hold only letters, digits, '-', '_' and '.'"));
    }
    let host = options.text("host")?;
    // Alibaba Cloud takes only host-style requests. Its hosts name their region, as most of Amazon's do.
    let alibaba = host.and_then(|host| host.strip_prefix("oss-")?.strip_suffix(".aliyuncs.com"));
    let amazon =
        host.and_then(|host| host.strip_prefix("s3")?.get(1..)?.trim_end_matches(".cn").strip_suffix(".amazonaws.com"));
    let host_style = options.flag("host_style", false)? || alibaba.is_some();
    let in_host =
        alibaba.map(|region| region.trim_end_matches("-internal")).or(amazon.filter(|name| *name != "external-1"));
    let region = options.text("region")?.or(in_host);
    let region = region.unwrap_or("us-east-1");
    if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Err(options.fault("region", "must be a name such as us-east-1"));
    }
    let builder = builder.with_bucket_name(bucket).with_virtual_hosted_style_request(host_style).with_region(region);
    let Some(host) = host else { return Ok(builder) };

    let default_scheme = if options.flag("use_ssl", true)? { "https" } else { "http" };
    let (scheme, host) = host.split_once("://").unwrap_or((default_scheme, host));
    let subdomain = if host_style { format!("{bucket}.") } else { String::new() };
    let port = options.number("port")?.map(|port| format!(":{port}")).unwrap_or_default();
    let endpoint = Url::parse(&format!("{scheme}://{subdomain}{host}{port}"));
    let endpoint = endpoint.map_err(|error| options.fault("host", &format!("does not give an address: {error}")))?;
    Ok(builder.with_config(Key::S3Endpoint, endpoint.as_str().trim_end_matches('/')))
}
