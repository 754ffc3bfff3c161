//! Requests to the API server that ride out its restarts, and watches built on them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use http::Request;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::kubeconfig;
use super::objects::{Node, Object, Status};
use crate::error::Result;
use crate::http::{self as web, Server};
use crate::log;
use crate::steps::timeout::Timeout;
use crate::steps::values::Selector;

/// The name under which the server records our changes.
pub const FIELD_MANAGER: &str = "boshpack";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A watch on a dead connection is silent, so each ends after this long and the objects are listed afresh.
const WATCH_SECONDS: u32 = 15;
const PAGE_SIZE: u32 = 250;

#[derive(Clone)]
pub struct Api {
    server: Server,
    /// How long the server may be out of service.
    patience: Timeout,
    /// Whether to wait for permissions too, as on a first deploy, where another job is still granting them.
    awaits_permissions: bool,
    /// Whether a request, by any clone, has run out of patience.
    gave_up: Arc<AtomicBool>,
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
    /// The name of the query's parameter, and its value.
    selector: (&'static str, String),
}

impl Selection {
    pub fn nodes(labels: &str) -> Selection {
        Selection { path: "/api/v1/nodes", selector: ("labelSelector", labels.to_owned()) }
    }

    pub fn node(name: &str) -> Selection {
        Selection { path: "/api/v1/nodes", selector: ("fieldSelector", format!("metadata.name={name}")) }
    }

    pub fn pods_on(node: &str) -> Selection {
        Selection { path: "/api/v1/pods", selector: ("fieldSelector", format!("spec.nodeName={node}")) }
    }

    pub fn condition(&self) -> &str {
        &self.selector.1
    }

    fn path_with(&self, parameters: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair(self.selector.0, &self.selector.1).extend_pairs(parameters);
        format!("{}?{}", self.path, query.finish())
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

/// A line of a watch. Any other, such as an error, ends it.
#[derive(Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
enum Event<K> {
    Added(K),
    Modified(K),
    Deleted(K),
}

/// Half of an object: its spec or its status.
pub trait Part: Clone + Default + DeserializeOwned + Send + Sync + 'static {}
impl<T: Clone + Default + DeserializeOwned + Send + Sync + 'static> Part for T {}

impl Api {
    pub fn connect(kubeconfig: &Path, patience: Timeout) -> Result<Api> {
        Ok(Api {
            server: kubeconfig::server(kubeconfig)?,
            patience,
            awaits_permissions: false,
            gave_up: Arc::default(),
        })
    }

    pub fn awaiting_permissions(self) -> Api {
        Api { awaits_permissions: true, ..self }
    }

    pub fn has_given_up(&self) -> bool {
        self.gave_up.load(Ordering::Relaxed)
    }

    /// The Nodes with those labels, or with none given, the one that these credentials belong to.
    pub async fn select_nodes(&self, selector: Option<&Selector>) -> Result<Selection> {
        if let Some(selector) = selector {
            return Ok(Selection::nodes(&selector.0));
        }
        let question = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let review: Value =
            self.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", Some(&question)).await?;
        let user = review["status"]["userInfo"]["username"].as_str().unwrap_or_default();
        let name = user.strip_prefix("system:node:");
        name.map(Selection::node).ok_or_else(|| format!("the user {user} is no node, so the step needs a `selector`"))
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
        let (mut objects, mut next_page) = (Snapshot::new(), String::new());
        loop {
            let path = of.path_with(&[("limit", &PAGE_SIZE.to_string()), ("continue", &next_page)]);
            match self.send::<Page<Object<S, T>>>("GET", &path, None).await {
                Ok(page) => {
                    objects.extend(page.items.into_iter().map(|item| (item.metadata.uid.clone(), Arc::new(item))));
                    if page.metadata.r#continue.is_empty() {
                        return Ok((objects, page.metadata.resource_version));
                    }
                    next_page = page.metadata.r#continue;
                }
                // The list has expired between two pages.
                Err(error) if error.has_code(410) && !next_page.is_empty() => (objects, next_page) = Default::default(),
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
        let seconds = WATCH_SECONDS.to_string();
        let path = of.path_with(&[("watch", "true"), ("timeoutSeconds", &seconds), ("resourceVersion", &version)]);
        let opened = async move { self.server.open(Request::builder(), &path, String::new()).await.ok() };
        let lines =
            stream::once(opened).filter_map(std::future::ready).flat_map(|response| lines(response.into_body()));
        let changes = lines.scan((), |(), line| {
            std::future::ready(match serde_json::from_slice(&line) {
                Ok(Event::Added(object) | Event::Modified(object)) => Some((object, true)),
                Ok(Event::Deleted(object)) => Some((object, false)),
                Err(_) => None,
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
                log::saw(format!("API server {}: {trouble}", self.server.origin()));
                sleep(RETRY_PAUSE).await;
            }
        };
        let answer = self.patience.race(attempts).await;
        answer.unwrap_or_else(|| {
            self.gave_up.store(true, Ordering::Relaxed);
            Err(Error::Unreachable(format!(
                "API server {} unreachable for {}: {trouble}",
                self.server.origin(),
                self.patience
            )))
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
        let request = Request::builder().method(method).header("content-type", kind);
        let body = body.map(Value::to_string).unwrap_or_default();
        let exchange = async { web::Answer::read(self.server.open(request, path, body).await?, usize::MAX).await };
        match timeout(ANSWER_TIMEOUT, exchange).await {
            Ok(Ok(answer)) if answer.status < 400 => Ok(answer.body),
            Ok(Ok(answer)) => Err(Error::Refused(Box::new(Status::of(answer.status, answer.body)))),
            Ok(Err(error)) => Err(Error::Unreachable(web::root_cause(&*error))),
            Err(_) => Err(Error::Unreachable("no answer".to_owned())),
        }
    }
}

/// Each whole line of a body, until it ends or fails.
fn lines(body: hyper::body::Incoming) -> impl Stream<Item = Vec<u8>> {
    stream::unfold((body, Vec::new()), async |(mut body, mut pending)| {
        loop {
            if let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                return Some((pending.drain(..=end).collect(), (body, pending)));
            }
            pending.extend_from_slice(&body.frame().await?.ok()?.into_data().ok()?);
        }
    })
}

/// A negative grace period means the pod's own. It is left out, because the server reads -1 as one second.
pub fn delete_options(uid: &str, grace_period: Option<i64>) -> Value {
    let mut options = json!({"preconditions": {"uid": uid}});
    if let Some(seconds @ 0..) = grace_period {
        options["gracePeriodSeconds"] = seconds.into();
    }
    options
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
