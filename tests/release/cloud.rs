//! One loopback server that stands in for a bucket, for the token and metadata services, and for a proxy that forwards
//! nothing. It shows what no real server on this machine can: where requests go, and with whose credentials.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::{Arc, Mutex};
use std::thread;

use tiny_http::{Header, Response, Server};

use crate::fixture::{Release, release, sha256};
use crate::support::{BOSHPACK, Project, Run};

pub const CHECKSUM: &str = "x-amz-checksum-crc32";
pub const CONTENT: &str = "hello\n";

pub type Variables<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The access key that signed it.
    pub fn signer(&self) -> &str {
        self.header("authorization").split(['=', '/']).nth(1).unwrap_or_default()
    }
}

/// A status and a body to give in place of the usual ones.
type Rule = Box<dyn Fn(&Request) -> Option<(u16, String)> + Send>;

pub struct Cloud {
    server: Arc<Server>,
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    rule: Arc<Mutex<Rule>>,
}

impl Cloud {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let port = server.server_addr().to_ip().unwrap().port();
        let cloud = Self { server, port, requests: Arc::default(), rule: Arc::new(Mutex::new(Box::new(|_| None))) };
        let (server, requests, rule) = (cloud.server.clone(), cloud.requests.clone(), cloud.rule.clone());
        thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let lower = |header: &Header| (header.field.to_string().to_lowercase(), header.value.to_string());
                let headers = incoming.headers().iter().map(lower).collect();
                let mut body = Vec::new();
                incoming.as_reader().read_to_end(&mut body).unwrap();
                let request =
                    Request { method: incoming.method().to_string(), url: incoming.url().into(), headers, body };
                requests.lock().unwrap().push(request.clone());
                let (status, body) = rule.lock().unwrap()(&request).unwrap_or_else(|| usual_answer(&request));
                let mut response = Response::from_string(body).with_status_code(status);
                // S3 repeats an upload's checksum.
                for (name, value) in [("etag", "\"1\""), (CHECKSUM, request.header(CHECKSUM))] {
                    if !value.is_empty() {
                        response.add_header(Header::from_bytes(name, value).unwrap());
                    }
                }
                let _ = incoming.respond(response);
            }
        });
        cloud
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn answer(&self, rule: impl Fn(&Request) -> Option<(u16, String)> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// The options that put an `s3` bucket here, and `more`.
    pub fn local(&self, more: &str) -> String {
        format!("bucket_name: bkt, region: us-east-1, host: 127.0.0.1, port: {}, use_ssl: false, {more}", self.port)
    }

    /// Runs a program for which every other address leads here too.
    pub fn run_program(&self, project: &Project, program: impl AsRef<OsStr>, line: &str, variables: Variables) -> Run {
        let mut command = project.command(program);
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_ENDPOINT_URL_STS"] {
            command.env(name, self.url());
        }
        for name in ["GCE_METADATA_HOST", "STORAGE_EMULATOR_HOST"] {
            command.env(name, format!("127.0.0.1:{}", self.port));
        }
        Run::of(command.env("NO_PROXY", "127.0.0.1").envs(variables.to_vec()).args(line.split(' ')))
    }

    pub fn run(&self, project: &Project, line: &str, variables: Variables) -> Run {
        self.run_program(project, BOSHPACK, line, variables).never_shows("hunter2")
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Each source of keys gives a key that is named after it.
fn usual_answer(request: &Request) -> (u16, String) {
    let json_keys = |id: &str| {
        format!(
            r#"{{"AccessKeyId":"{id}","SecretAccessKey":"hunter2","Token":"{id}-token","Code":"Success","Expiration":"2099-01-01T00:00:00Z"}}"#
        )
    };
    let body = match (request.method.as_str(), request.url.as_str()) {
        ("CONNECT", _) => return (403, String::new()),
        (_, "/latest/api/token") => "session".into(),
        (_, "/latest/meta-data/iam/security-credentials/") => "role".into(),
        (_, "/latest/meta-data/iam/security-credentials/role") => json_keys("VM"),
        (_, "/container") => json_keys("CONTAINER"),
        (_, url) if url.ends_with("/token") => r#"{"access_token":"granted","expires_in":3600}"#.into(),
        ("POST", "/") => {
            let action =
                if request.text().contains("WebIdentity") { "AssumeRoleWithWebIdentity" } else { "AssumeRole" };
            format!(
                "<{action}Response><{action}Result><Credentials><AccessKeyId>ROLE</AccessKeyId>\
                 <SecretAccessKey>hunter2</SecretAccessKey><SessionToken>ROLE-token</SessionToken>\
                 <Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></{action}Result></{action}Response>"
            )
        }
        ("POST", url) if url.contains("?uploads") => "<Started><UploadId>up/1</UploadId></Started>".into(),
        ("POST", _) => "<Done/>".into(),
        ("GET", _) => CONTENT.into(),
        _ => String::new(),
    };
    (200, body)
}

fn with_blobstore(provider: &str, options: &str) -> Project {
    let project = release();
    project
        .file("config/final.yml", format!("name: demo\nblobstore: {{provider: {provider}, options: {{{options}}}}}\n"));
    project
}

/// A release whose one blob is the object `ID`, and is not here.
pub fn to_download(provider: &str, options: &str) -> Project {
    let project = with_blobstore(provider, options);
    project.file("config/blobs.yml", format!("a: {{size: 6, object_id: ID, sha: 'sha256:{}'}}\n", sha256(CONTENT)));
    project
}

pub fn to_upload(provider: &str, options: &str, content: impl AsRef<[u8]>) -> Project {
    let project = with_blobstore(provider, options);
    project.blob("a", content);
    project
}
