//! An HTTP client for plain and mutual TLS. It goes straight to the server, and leaves retrying to its caller.

use std::error::Error;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::header::{AUTHORIZATION, USER_AGENT};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use crate::error::Result;
use crate::steps::values::{Tls, Url};
use crate::tls::{self, Pems};

/// Shared among a name's addresses, so that a dead host leaves time to try the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_LIMIT: usize = 4 << 20;

/// Sets up what is global to the process. Call it before any thread starts.
pub fn prepare() {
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

pub type Failure = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub enum Authorization {
    None,
    Fixed(String),
    /// It is read for each request, since a token may be replaced while a step waits.
    TokenFile(PathBuf),
}

impl Authorization {
    pub fn from_token_file(setting: &str, path: &Path) -> Result<Authorization> {
        tls::read(setting, path).map(|_| Authorization::TokenFile(path.to_owned()))
    }
}

/// A scheme, host and port, with the credentials to use there.
#[derive(Clone)]
pub struct Server {
    client: Client<HttpsConnector<HttpConnector>, String>,
    origin: String,
    /// What the path of each request starts with.
    prefix: String,
    authorization: Authorization,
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
    pub fn new(url: &Url, tls: &Tls, token_file: Option<&Path>) -> Result<Server> {
        let authorization = match token_file {
            Some(path) => Authorization::from_token_file("token-file", path)?,
            None => Authorization::None,
        };
        Server::connect(&url.0, Pems::read(tls)?, authorization)
    }

    pub fn connect(url: &Uri, pems: Pems, authorization: Authorization) -> Result<Server> {
        let scheme = url.scheme_str().unwrap_or("https");
        // A password may come before the host, and the origin is logged.
        let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let mut connector =
            HttpsConnectorBuilder::new().with_tls_config(pems.client_config(scheme == "https")?).https_or_http();
        if let Some(name) = pems.server_name {
            let name = name.try_into().map_err(|_| "the server's name for TLS is not a host name or an address")?;
            connector = connector.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let client = Client::builder(TokioExecutor::new()).build(connector.enable_http1().wrap_connector(tcp));
        Ok(Server { client, origin: format!("{scheme}://{host}"), prefix: String::new(), authorization })
    }

    pub fn below(self, path: &str) -> Server {
        Server { prefix: path.trim_end_matches('/').to_owned(), ..self }
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Gives the response as soon as its head has come, however long that takes.
    pub async fn open(
        &self,
        request: http::request::Builder,
        path: &str,
        body: String,
    ) -> std::result::Result<Response<Incoming>, Failure> {
        let request = request.uri(format!("{}{}{path}", self.origin, self.prefix)).header(USER_AGENT, "boshpack-hooks");
        let request = match &self.authorization {
            Authorization::None => request,
            Authorization::Fixed(value) => request.header(AUTHORIZATION, value.trim()),
            Authorization::TokenFile(file) => {
                request.header(AUTHORIZATION, format!("Bearer {}", std::fs::read_to_string(file)?.trim()))
            }
        };
        Ok(self.client.request(request.body(body)?).await?)
    }

    pub async fn send(&self, method: &str, path: &str, body: String) -> std::result::Result<Answer, NoAnswer> {
        let exchange =
            async { Answer::read(self.open(Request::builder().method(method), path, body).await?, BODY_LIMIT).await };
        let outcome = tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.unwrap_or_else(|_| Err("no answer".into()));
        outcome.map_err(|error| NoAnswer {
            refused: std::iter::successors(error.source(), |&cause| cause.source())
                .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
                .any(|cause| cause.kind() == ErrorKind::ConnectionRefused),
            reason: format!("{}: {}", self.origin, root_cause(&*error)),
        })
    }
}

impl Answer {
    pub async fn read(response: Response<Incoming>, most_bytes: usize) -> std::result::Result<Answer, Failure> {
        let status = response.status().as_u16();
        let body = Limited::new(response.into_body(), most_bytes).collect().await?.to_bytes();
        Ok(Answer { status, body: String::from_utf8_lossy(&body).into() })
    }
}

/// The outer errors of a failed request only name layers of the client.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
