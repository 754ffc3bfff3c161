//! Where requests go: the region, and the addresses of the bucket and of the security token service.

use reqwest::Url;

use super::profile::Profiles;
use crate::fault::Result;
use crate::release::storage::blobstore::credentials::variable;
use crate::release::storage::blobstore::options::BlobstoreOptions;

const DEFAULT_REGION: &str = "us-east-1";

/// Who runs the server, as far as bosh tells them apart by the option `host`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    Amazon,
    Alibaba,
    Google,
    GoogleDistributedCloud,
    Other,
}

impl Vendor {
    pub fn of(host: Option<&str>) -> Self {
        let Some(host) = host else { return Self::Amazon };
        if host.trim_end_matches(".cn").ends_with(".amazonaws.com") {
            Self::Amazon
        } else if host.starts_with("oss-") && host.ends_with(".aliyuncs.com") {
            Self::Alibaba
        } else if host == "storage.googleapis.com" {
            Self::Google
        } else if host.contains("objectstorage.") {
            Self::GoogleDistributedCloud
        } else {
            Self::Other
        }
    }

    pub fn takes_checksums(self) -> bool {
        matches!(self, Self::Amazon | Self::Other)
    }
}

pub fn region(options: &BlobstoreOptions, vendor: Vendor, profiles: &Profiles) -> Result<String> {
    let host = options.text("host")?.unwrap_or_default();
    let implied = match vendor {
        Vendor::Amazon => amazon_region(host).map(str::to_owned),
        Vendor::Alibaba => host["oss-".len()..].split('.').next().map(|name| name.replace("-internal", "")),
        Vendor::Google => None,
        _ => variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or_else(|| profiles.setting("region")),
    };
    let region = options.text("region")?.or(implied.as_deref()).unwrap_or(DEFAULT_REGION);
    if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Err(options.fault("region", "must be a name such as us-east-1"));
    }
    Ok(region.to_owned())
}

/// The region in a host such as `s3-eu-west-1.amazonaws.com` or `s3.dualstack.eu-west-1.amazonaws.com`.
fn amazon_region(host: &str) -> Option<&str> {
    let is_region = |label: &&str| label.split('-').count() >= 3 && label.ends_with(|c: char| c.is_ascii_digit());
    let mut labels = host.rsplit(['.', '/']).map(|label| label.trim_start_matches("s3-").trim_start_matches("fips-"));
    labels.find(is_region)
}

/// The address that the environment gives a service in place of Amazon's own.
fn configured(service_variable: &str, profile_setting: Option<String>) -> Option<String> {
    if variable(&["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"]).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return None;
    }
    variable(&[service_variable, "AWS_ENDPOINT_URL"]).or(profile_setting)
}

fn amazon_url(service: &str, region: &str) -> String {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    format!("https://{service}.{region}.{domain}")
}

pub fn token_service(region: &str) -> String {
    configured("AWS_ENDPOINT_URL_STS", Profiles::read().setting("endpoint_url"))
        .unwrap_or_else(|| amazon_url("sts", region))
}

pub fn bucket_url(options: &BlobstoreOptions, vendor: Vendor, region: &str, profiles: &Profiles) -> Result<String> {
    let bucket = options.bucket_name()?;
    let server = Url::parse(&server_address(options, region, profiles)?);
    let server = server.map_err(|error| options.fault("host", &format!("does not give an address: {error}")))?;
    let address = server.as_str().trim_end_matches('/');

    // Alibaba Cloud takes only host-style requests.
    let wants_host_style = options.flag("host_style", false)? || vendor == Vendor::Alibaba;
    // A certificate's wildcard covers only one name of a host.
    let fits_a_host = bucket.len() >= 3
        && !bucket.contains(|c: char| c == '_' || c.is_ascii_uppercase())
        && (server.scheme() == "http" || !bucket.contains('.'));
    if wants_host_style && fits_a_host && server.domain().is_some() {
        return Ok(address.replacen("://", &format!("://{bucket}."), 1));
    }
    Ok(format!("{address}/{bucket}"))
}

fn server_address(options: &BlobstoreOptions, region: &str, profiles: &Profiles) -> Result<String> {
    let (uses_ssl, port) = (options.flag("use_ssl", true)?, options.number("port")?);
    let Some(host) = options.text("host")? else {
        if !uses_ssl {
            options.warn_if_set(&["use_ssl"], "without 'host'");
        }
        if port.is_some_and(|port| port != 443) {
            options.warn_if_set(&["port"], "without 'host'");
        }
        let configured = configured("AWS_ENDPOINT_URL_S3", profiles.setting("endpoint_url"));
        return Ok(configured.unwrap_or_else(|| amazon_url("s3", region)));
    };
    let (scheme, host) = host.split_once("://").unwrap_or((if uses_ssl { "https" } else { "http" }, host));
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    Ok(format!("{scheme}://{host}{port}"))
}
