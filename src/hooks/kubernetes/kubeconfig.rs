//! Reads the server and the credentials of a kubeconfig's current context.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::Result;
use crate::http::{Authorization, Server};
use crate::tls::{Pems, read};

/// Ways to sign in that need another program, or act as another user. Going on without one would hide the cause.
const UNSUPPORTED: [&str; 3] = ["exec", "auth-provider", "as"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
struct Kubeconfig {
    current_context: String,
    contexts: Vec<Named<Context>>,
    clusters: Vec<Named<Cluster>>,
    users: Option<Vec<Named<User>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(rename = "context", alias = "cluster", alias = "user")]
    value: Option<T>,
}

#[derive(Deserialize)]
struct Context {
    cluster: String,
    #[serde(default)]
    user: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: String,
    certificate_authority: Option<PathBuf>,
    certificate_authority_data: Option<String>,
    tls_server_name: Option<String>,
    #[serde(default)]
    insecure_skip_tls_verify: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<PathBuf>,
    username: Option<String>,
    password: Option<String>,
    client_certificate: Option<PathBuf>,
    client_certificate_data: Option<String>,
    client_key: Option<PathBuf>,
    client_key_data: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Option<IgnoredAny>>,
}

fn find<T>(entries: Vec<Named<T>>, name: &str) -> Option<T> {
    entries.into_iter().find(|entry| entry.name == name)?.value
}

pub fn server(path: &Path) -> Result<Server> {
    let text = fs::read(path).map_err(|error| format!("cannot use {}: {error}", path.display()))?;
    // The parser quotes the file, token and all.
    let config = serde_yaml::from_slice(&text).map_err(|_| format!("{} is not a valid kubeconfig", path.display()))?;
    let folder = path.parent().unwrap_or(path);
    connect(config, folder).map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

fn connect(config: Kubeconfig, folder: &Path) -> Result<Server> {
    let context = find(config.contexts, &config.current_context).ok_or("it has no current context")?;
    let cluster = find(config.clusters, &context.cluster).ok_or("it lacks the cluster of its current context")?;
    let user = find(config.users.unwrap_or_default(), &context.user).unwrap_or_default();
    if let Some(key) = UNSUPPORTED.into_iter().find(|key| user.others.get(*key).is_some_and(Option::is_some)) {
        return Err(format!("`{key}` is not supported: give the user a token or a client certificate"));
    }

    let pem = |setting: &str, data: Option<String>, file: Option<PathBuf>| match data.filter(|data| !data.is_empty()) {
        Some(data) => {
            let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
            decoded.map(Some).map_err(|_| format!("`{setting}-data` is not base64"))
        }
        None => file.map(|file| read(setting, &folder.join(file))).transpose(),
    };
    let pems = Pems {
        ca: pem("certificate-authority", cluster.certificate_authority_data, cluster.certificate_authority)?,
        certificate: pem("client-certificate", user.client_certificate_data, user.client_certificate)?,
        key: pem("client-key", user.client_key_data, user.client_key)?,
        server_name: cluster.tls_server_name,
        insecure: cluster.insecure_skip_tls_verify,
    };
    let authorization = match (user.token.filter(|token| !token.is_empty()), user.token_file, user.username) {
        (Some(token), ..) => Authorization::Fixed(format!("Bearer {token}")),
        (_, Some(file), _) => Authorization::from_token_file("tokenFile", &folder.join(file))?,
        (_, _, Some(name)) => {
            let pair = format!("{name}:{}", user.password.unwrap_or_default());
            Authorization::Fixed(format!("Basic {}", STANDARD.encode(pair)))
        }
        _ => Authorization::None,
    };
    let url: http::Uri = cluster.server.parse().map_err(|_| "its server is not a URL")?;
    Ok(Server::connect(&url, pems, authorization)?.below(url.path()))
}
