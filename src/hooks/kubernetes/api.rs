//! Requests to the API server that ride out its restarts, and watches built on them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use http::Request;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::Status;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::objects::{Node, Object};
use crate::deadline::Timeout;
use crate::{Result, log};

/// The name under which the server records our changes.
pub const FIELD_MANAGER: &str = "boshpack";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A watch on a dead connection is silent, so each ends after this long and the objects are listed afresh.
const WATCH_SECONDS: u32 = 15;
const PAGE_SIZE: u32 = 250;

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    server: Arc<str>,
    /// How long the server may be out of service.
    patience: Timeout,
    /// Whether to wait for permissions too, as on a first deploy, where another job is still granting them.
    awaits_permissions: bool,
}

pub enum Error {
    /// The server is in service, and this is its answer.
    Refused(Box<Status>),
    Unreachable(String),
}

impl Error {
    pub fn has_code(&self, code: u16) -> bool {
        matches!(self, Error::Refused(status) if status.code == code)
    }
}

impl From<Error> for String {
    fn from(error: Error) -> String {
        match error {
            Error::Refused(status) => describe(&status),
            Error::Unreachable(reason) => reason,
        }
    }
}

pub type Answer<T> = std::result::Result<T, Error>;

/// Which objects to list or watch.
#[derive(Clone)]
pub struct Selection {
    path: &'static str,
    params: ListParams,
}

impl Selection {
    pub fn nodes(labels: &str) -> Selection {
        Selection { path: "/api/v1/nodes", params: ListParams::default().labels(labels) }
    }

    pub fn node(name: &str) -> Selection {
        Selection { path: "/api/v1/nodes", params: ListParams::default().fields(&format!("metadata.name={name}")) }
    }

    pub fn pods_on(node: &str) -> Selection {
        Selection { path: "/api/v1/pods", params: ListParams::default().fields(&format!("spec.nodeName={node}")) }
    }
}

/// A label selector that names one instance's Node.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(pub String);

impl TryFrom<String> for Selector {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Selector, Self::Error> {
        if text.trim().is_empty() { Err("an empty selector would match every node") } else { Ok(Selector(text)) }
    }
}

/// Objects by UID.
pub type Snapshot<K> = BTreeMap<String, Arc<K>>;

#[derive(Deserialize)]
struct Page<K> {
    #[serde(default)]
    metadata: PageMetadata,
    items: Vec<K>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

/// Half of an object: its spec or its status.
pub trait Part: Clone + Default + DeserializeOwned + Send + Sync + 'static {}
impl<T: Clone + Default + DeserializeOwned + Send + Sync + 'static> Part for T {}

impl Api {
    pub async fn connect(kubeconfig: &Path, patience: Timeout) -> Result<Api> {
        let unusable = |error| match error {
            // The parser quotes the file, token and all.
            KubeconfigError::Parse(_) => format!("{} is not a valid kubeconfig", kubeconfig.display()),
            error => format!("cannot use {}: {}", kubeconfig.display(), log::with_causes(&error)),
        };
        let file = Kubeconfig::read_from(kubeconfig).map_err(unusable)?;
        let config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
        let config = config.map_err(unusable)?;
        let url = &config.cluster_url;
        let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}", url.scheme_str().unwrap_or("https")).into();
        Ok(Api { client: crate::http::client(config)?, server, patience, awaits_permissions: false })
    }

    pub fn awaiting_permissions(self) -> Api {
        Api { awaits_permissions: true, ..self }
    }

    pub async fn get(&self, path: &str) -> Answer<()> {
        self.send::<IgnoredAny>("GET", path, None).await.map(drop)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Answer<()> {
        self.send::<IgnoredAny>("POST", path, Some(body)).await.map(drop)
    }

    /// Deletes that very object, if it is still there, and never a successor of the same name.
    pub async fn delete(&self, path: &str, uid: &str, grace_period: Option<i64>) -> Answer<()> {
        match self.send::<IgnoredAny>("DELETE", path, Some(&delete_options(uid, grace_period))).await {
            Err(error) if error.has_code(404) || error.has_code(409) => Ok(()),
            answer => answer.map(drop),
        }
    }

    /// Sends a strategic merge patch.
    pub async fn patch(&self, path: &str, patch: &Value) -> Answer<Node> {
        self.send("PATCH", &format!("{path}?fieldManager={FIELD_MANAGER}"), Some(patch)).await
    }

    /// Applies the patch, if any, that `change` makes for the Node, starting over if someone else writes it first.
    pub async fn update(&self, node: &Node, change: impl Fn(&Node) -> Option<Value>) -> Answer<Node> {
        let mut node = node.clone();
        while let Some(patch) = change(&node) {
            match self.patch(&node.path(), &node.if_unchanged(patch)).await {
                Err(error) if error.has_code(409) => node = self.send("GET", &node.path(), None).await?,
                answer => return answer,
            }
        }
        Ok(node)
    }

    pub async fn list<S: Part, T: Part>(&self, selection: &Selection) -> Answer<Snapshot<Object<S, T>>> {
        Ok(self.list_with_version(selection).await?.0)
    }

    async fn list_with_version<S: Part, T: Part>(&self, of: &Selection) -> Answer<(Snapshot<Object<S, T>>, String)> {
        let mut params = of.params.clone().limit(PAGE_SIZE);
        let mut objects = Snapshot::new();
        loop {
            let request = kube::core::Request::new(of.path).list(&params);
            let request = request.map_err(|error| Error::Unreachable(error.to_string()))?;
            match self.send::<Page<Object<S, T>>>("GET", &request.uri().to_string(), None).await {
                Ok(page) => {
                    objects.extend(page.items.into_iter().map(|item| (item.metadata.uid.clone(), Arc::new(item))));
                    if page.metadata.r#continue.is_empty() {
                        return Ok((objects, page.metadata.resource_version));
                    }
                    params.continue_token = Some(page.metadata.r#continue);
                }
                Err(error) if error.has_code(410) && params.continue_token.take().is_some() => objects.clear(),
                Err(error) => return Err(error),
            }
        }
    }

    /// The selected objects now and after each change, without end. Whatever stops a watch, a list follows it, so
    /// only a list's failure is reported.
    pub fn watch<S: Part, T: Part>(&self, selection: Selection) -> BoxStream<'_, Answer<Snapshot<Object<S, T>>>> {
        let rounds = stream::iter(0_u64..).then(move |round| {
            let selection = selection.clone();
            async move {
                if round > 0 {
                    sleep(RETRY_PAUSE).await;
                }
                let (mut objects, version) = self.list_with_version(&selection).await?;
                let first = stream::iter([objects.clone()]);
                let later = self.changes(selection, version).map(move |(object, exists): (Object<S, T>, _)| {
                    let uid = object.metadata.uid.clone();
                    if exists {
                        objects.insert(uid, Arc::new(object));
                    } else {
                        objects.remove(&uid);
                    }
                    objects.clone()
                });
                Ok(first.chain(later).map(Ok))
            }
        });
        rounds.try_flatten().boxed()
    }

    /// Each object that changes after `version`, and whether it still exists, until the watch ends or fails.
    fn changes<K: Clone + DeserializeOwned>(&self, of: Selection, version: String) -> impl Stream<Item = (K, bool)> {
        let params = WatchParams {
            label_selector: of.params.label_selector,
            field_selector: of.params.field_selector,
            timeout: Some(WATCH_SECONDS),
            bookmarks: false,
            ..WatchParams::default()
        };
        let events = async move {
            let request = kube::core::Request::new(of.path).watch(&params, &version);
            self.client.request_events(request.ok()?).await.ok()
        };
        let changes = stream::once(events).filter_map(std::future::ready).flatten().scan((), |(), event| {
            std::future::ready(match event {
                Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) => Some((object, true)),
                Ok(WatchEvent::Deleted(object)) => Some((object, false)),
                _ => None,
            })
        });
        changes.take_until(sleep(Duration::from_secs(WATCH_SECONDS.into())))
    }

    /// Repeats a request until the server, in service, answers it.
    async fn send<T: DeserializeOwned>(&self, method: &str, path: &str, body: Option<&Value>) -> Answer<T> {
        let mut trouble = "no answer".to_owned();
        let attempts = async {
            let mut in_service = false;
            loop {
                trouble = match self.send_once(method, path, body).await {
                    Ok(text) => match serde_json::from_str(&text) {
                        Ok(value) => return Ok(value),
                        Err(_) => "an answer that is not a Kubernetes object".to_owned(),
                    },
                    // A server that has only just started refuses everyone until it has loaded its roles.
                    Err(Error::Refused(status)) if status.code == 403 && !in_service => {
                        in_service = !self.awaits_permissions && self.is_in_service().await;
                        if in_service {
                            continue;
                        }
                        describe(&status)
                    }
                    Err(Error::Refused(status)) if is_passing(&status, path) => describe(&status),
                    Err(Error::Unreachable(reason)) => reason,
                    Err(refusal) => return Err(refusal),
                };
                in_service = false;
                log::saw(format!("API server {}: {trouble}", self.server));
                sleep(RETRY_PAUSE).await;
            }
        };
        let answer = self.patience.race(attempts).await;
        answer.unwrap_or_else(|| {
            Err(Error::Unreachable(format!("API server {} unreachable for {}: {trouble}", self.server, self.patience)))
        })
    }

    async fn is_in_service(&self) -> bool {
        match self.send_once("GET", "/readyz", None).await {
            Ok(_) => true,
            Err(error) => error.has_code(404),
        }
    }

    async fn send_once(&self, method: &str, path: &str, body: Option<&Value>) -> Answer<String> {
        let kind = if method == "PATCH" { "application/strategic-merge-patch+json" } else { "application/json" };
        let request = Request::builder().method(method).uri(path).header("content-type", kind);
        let request = request.header("user-agent", "boshpack-hooks");
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default());
        let request = request.map_err(|error| Error::Unreachable(error.to_string()))?;
        match timeout(ANSWER_TIMEOUT, self.client.request_text(request)).await {
            Ok(Ok(text)) => Ok(text),
            Ok(Err(kube::Error::Api(status))) => Err(Error::Refused(status)),
            Ok(Err(error)) => Err(Error::Unreachable(crate::http::root_cause(&error))),
            Err(_) => Err(Error::Unreachable("no answer".to_owned())),
        }
    }
}

/// A negative grace period means the pod's own. It is left out, because the server reads -1 as one second.
pub fn delete_options(uid: &str, grace_period: Option<i64>) -> Value {
    let mut options = json!({"preconditions": {"uid": uid}});
    if let Some(seconds @ 0..) = grace_period {
        options["gracePeriodSeconds"] = seconds.into();
    }
    options
}

/// The message of the status's cause of that kind.
pub fn cause<'a>(status: &'a Status, reason: &str) -> Option<&'a str> {
    Some(&status.details.as_ref()?.causes.iter().find(|cause| cause.reason == reason)?.message)
}

/// Whether the refusal comes from the server's own state, which may pass, and not from the request.
fn is_passing(status: &Status, path: &str) -> bool {
    match status.code {
        // Overload. For an eviction it is usually a disruption budget, which the caller waits for.
        429 => !path.ends_with("/eviction"),
        500.. => !status.message.contains("more than one PodDisruptionBudget"),
        _ => false,
    }
}

fn describe(status: &Status) -> String {
    format!("{} (HTTP {})", log::excerpt(&status.message), status.code)
}
