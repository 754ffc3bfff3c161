//! An HTTP client for plain and mutual TLS. It is kube's, so that the binary carries only one.

use std::error::Error;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use http::{Request, Uri};
use http_body_util::{BodyExt, Limited};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;

use crate::{Result, log};

/// Shared among a name's addresses, so that a dead host leaves time to try the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_LIMIT: usize = 4 << 20;

/// Sets up what is global to the process. Call it before any thread starts.
pub fn prepare() {
    // rustls picks a provider itself only if one alone is compiled in. An error means that one is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller and quicker to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // A static glibc would otherwise load the host's name service modules, which belong to another glibc.
        // SAFETY: both arguments are C strings, and no other thread is looking up a name.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Tls {
    ca: Option<PathBuf>,
    certificate: Option<String>,
    key: Option<String>,
    server_name: Option<String>,
    insecure: bool,
}

/// A scheme, host and port, with the credentials to use there.
pub struct Server {
    client: kube::Client,
    origin: String,
}

pub struct Answer {
    pub status: u16,
    pub body: String,
}

pub struct NoAnswer {
    /// The host is up and nothing listens on the port.
    pub refused: bool,
    pub reason: String,
}

impl From<NoAnswer> for String {
    fn from(failure: NoAnswer) -> String {
        failure.reason
    }
}

impl Server {
    pub fn new(url: &str, tls: &Tls, token_file: Option<&str>) -> Result<Server> {
        let origin = origin(url).ok_or("expected a URL such as http://127.0.0.1:8080/, with no user or password")?;
        let name = origin.to_string().trim_end_matches('/').to_owned();
        // The library would quote the path, and a likely mistake is to give the secret itself.
        for (setting, path) in [("key", tls.key.as_deref()), ("token-file", token_file)] {
            let opened = path.map(std::fs::File::open).transpose();
            opened.map_err(|error| format!("cannot read the file that `{setting}` names: {error}"))?;
        }
        let mut config = kube::Config::new(origin);
        config.root_cert = match &tls.ca {
            Some(path) => Some(
                CertificateDer::pem_file_iter(path)
                    .and_then(|certificates| certificates.map(|certificate| Ok(certificate?.to_vec())).collect())
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            ),
            // `None` loads the system's roots, which may not exist.
            None if tls.insecure || name.starts_with("http:") => Some(Vec::new()),
            None => None,
        };
        config.accept_invalid_certs = tls.insecure;
        config.tls_server_name = tls.server_name.clone();
        config.auth_info.client_certificate = tls.certificate.clone();
        config.auth_info.client_key = tls.key.clone();
        config.auth_info.token_file = token_file.map(str::to_owned);
        Ok(Server { client: client(config)?, origin: name })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub async fn send(&self, method: &str, path: &str, body: String) -> std::result::Result<Answer, NoAnswer> {
        let exchange = async {
            let request = Request::builder().method(method).uri(path).body(body.into_bytes().into())?;
            let response = self.client.send(request).await?;
            let status = response.status().as_u16();
            let body = Limited::new(response.into_body(), BODY_LIMIT).collect().await?.to_bytes();
            Ok::<_, Box<dyn Error + Send + Sync>>(Answer { status, body: String::from_utf8_lossy(&body).into() })
        };
        let outcome = tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.unwrap_or_else(|_| Err("no answer".into()));
        outcome.map_err(|error| NoAnswer {
            refused: std::iter::successors(error.source(), |&cause| cause.source())
                .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
                .any(|cause| cause.kind() == ErrorKind::ConnectionRefused),
            reason: format!("{}: {}", self.origin, root_cause(&*error)),
        })
    }
}

fn origin(url: &str) -> Option<Uri> {
    let url: Uri = url.parse().ok()?;
    let scheme = url.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
    let authority = url.authority().filter(|authority| !authority.as_str().contains('@'))?;
    format!("{scheme}://{authority}/").parse().ok()
}

/// A client that goes straight to the server and leaves retrying to its caller.
pub fn client(mut config: kube::Config) -> Result<kube::Client> {
    config.proxy_url = None;
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    kube::Client::try_from(config).map_err(|error| log::with_causes(&error))
}

/// The outer errors of a failed request only name layers of the client.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
