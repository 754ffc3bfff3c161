//! A real etcd and kube-apiserver on loopback, and a test's own Node and namespace in them.
//!
//! No controller or kubelet runs, so tests write the statuses that those would.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};

use reqwest::Method;
use serde_json::{Value, json};

use crate::agent::Job;
use crate::servers::{Guard, eventually, free_port, write_certificates};

/// Each user's token is its name. `drain` has no more than the step is documented to need.
const USERS: &str = "admin,admin,1,system:masters\ndrain,drain,2\nkubelet,kubelet,3\nno-eviction,no-eviction,4\n\
                     controller,system:kube-controller-manager,5\n";

pub struct ControlPlane {
    pub folder: PathBuf,
    pub port: u16,
    etcd_port: u16,
    client: reqwest::blocking::Client,
    api_server: Mutex<Option<Guard>>,
    _etcd_and_folder: [Guard; 2],
}

impl ControlPlane {
    pub fn shared() -> &'static ControlPlane {
        static SHARED: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::new);
        &SHARED
    }

    pub fn new() -> ControlPlane {
        let (folder, folder_guard) = Guard::folder();
        write_certificates(&folder);
        fs::write(folder.join("users.csv"), USERS).unwrap();
        let (etcd_port, peer_port) = (free_port(), free_port());
        let etcd_flags = [
            format!("--listen-client-urls=http://127.0.0.1:{etcd_port}"),
            format!("--advertise-client-urls=http://127.0.0.1:{etcd_port}"),
            format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
            format!("--initial-advertise-peer-urls=http://127.0.0.1:{peer_port}"),
            format!("--initial-cluster=default=http://127.0.0.1:{peer_port}"),
        ];
        let authority = reqwest::Certificate::from_pem(&fs::read(folder.join("ca.pem")).unwrap()).unwrap();
        let plane = ControlPlane {
            client: reqwest::blocking::Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap(),
            api_server: Mutex::new(None),
            _etcd_and_folder: [Guard::server(&folder, "etcd", etcd_flags), folder_guard],
            port: free_port(),
            etcd_port,
            folder,
        };
        plane.start();
        plane.grant_roles();
        plane
    }

    pub fn start(&self) {
        let flags = format!(
            "--etcd-servers=http://127.0.0.1:{} --secure-port={} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.100.200.0/24 \
             --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=users.csv \
             --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount,TaintNodesByCondition \
             --service-account-key-file=cert.pem --service-account-signing-key-file=key.pem \
             --service-account-issuer=https://kubernetes.default.svc",
            self.etcd_port, self.port
        );
        *self.api_server.lock().unwrap() = Some(Guard::server(&self.folder, "kube-apiserver", flags.split(' ')));
        eventually(|| self.request(Method::GET, "/readyz", &Value::Null));
    }

    pub fn stop(&self) {
        *self.api_server.lock().unwrap() = None;
    }

    fn grant_roles(&self) {
        let rule = |group, resource, verbs: &str| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs.split(' ').collect::<Vec<_>>()});
        let rules = [
            rule("", "nodes", "get list watch patch delete"),
            rule("", "pods", "get list watch delete"),
            rule("apps", "daemonsets", "get"),
            rule("", "pods/eviction", "create"),
        ];
        let rbac = "/apis/rbac.authorization.k8s.io/v1";
        for (name, rules) in [("drain", &rules[..]), ("no-eviction", &rules[..3])] {
            self.create(&format!("{rbac}/clusterroles"), json!({"metadata": {"name": name}, "rules": rules}));
        }
        for (user, role) in [("drain", "drain"), ("no-eviction", "no-eviction"), ("kubelet", "system:node")] {
            let binding = json!({
                "metadata": {"name": user},
                "subjects": [{"kind": "User", "name": user}],
                "roleRef": {"kind": "ClusterRole", "name": role},
            });
            self.create(&format!("{rbac}/clusterrolebindings"), binding);
        }
    }

    pub fn request(&self, method: Method, path: &str, body: &Value) -> Result<Value, String> {
        let kind = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.client.request(method, format!("https://127.0.0.1:{}{path}", self.port));
        let request = request.bearer_auth("admin").header("content-type", kind).header("user-agent", "operator");
        let response = request.body(if body.is_null() { String::new() } else { body.to_string() }).send();
        let response = response.map_err(|error| format!("{error:?}"))?;
        let (status, text) = (response.status(), response.text().unwrap_or_default());
        if status.is_success() {
            Ok(serde_json::from_str(&text).unwrap_or_default())
        } else {
            Err(format!("{status} {text}"))
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Option<Value> {
        let answer = self.request(Method::GET, path, &Value::Null);
        answer.inspect_err(|error| assert!(error.starts_with("404"), "{error}")).ok()
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: Value) -> Value {
        self.request(Method::POST, path, &object).unwrap()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) {
        self.request(Method::PATCH, path, &patch).unwrap();
    }

    /// A Ready Node, and a namespace of the same name.
    pub fn worker(&self) -> Worker<'_> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let worker = Worker { plane: self, name: format!("worker-{}", COUNT.fetch_add(1, Ordering::Relaxed)) };
        self.create("/api/v1/namespaces", json!({"metadata": {"name": worker.name}}));
        worker.register(&worker.name, "True");
        worker
    }
}

pub fn kubeconfig(server: &str, authority: &str, token: &str) -> String {
    let config = json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": authority}}],
        "users": [{"name": "test", "user": {"token": token}}],
    });
    config.to_string()
}

pub struct Worker<'a> {
    pub plane: &'a ControlPlane,
    pub name: String,
}

impl Worker<'_> {
    /// Adds a Node that carries this instance's id.
    pub fn register(&self, name: &str, ready: &str) {
        let node = json!({
            "metadata": {"name": name, "labels": {"bosh.id": self.name}},
            "status": {"conditions": [{"type": "Ready", "status": ready}]},
        });
        self.plane.create("/api/v1/nodes", node);
    }

    /// A job with both Kubernetes steps. `drain` and `ready` are further settings, as in a YAML flow map.
    pub fn job(&self, drain: &str, ready: &str) -> Job {
        let common = format!("kubeconfig: $ROOT/drain, selector: bosh.id={}", self.name);
        let job = Job::with_plan(&format!(
            "drain:\n- kubernetes-drain: {{{common}, {drain}}}\n\
             post-start:\n- kubernetes-node-ready: {{{common}, status-kubeconfig: $ROOT/kubelet, {ready}}}"
        ));
        job.root.file("drain", self.kubeconfig("drain")).file("kubelet", self.kubeconfig("kubelet"));
        job
    }

    pub fn kubeconfig(&self, token: &str) -> String {
        let authority = self.plane.folder.join("ca.pem");
        kubeconfig(&format!("https://127.0.0.1:{}", self.plane.port), authority.to_str().unwrap(), token)
    }

    pub fn node_path(&self) -> String {
        format!("/api/v1/nodes/{}", self.name)
    }

    pub fn node(&self) -> Option<Value> {
        self.plane.get(&self.node_path())
    }

    pub fn is_cordoned(&self) -> bool {
        self.node().unwrap()["spec"]["unschedulable"] == true
    }

    pub fn set_status(&self, status: Value) {
        self.plane.patch(&format!("{}/status", self.node_path()), json!({"status": status}));
    }

    pub fn pod_path(&self, name: &str) -> String {
        format!("/api/v1/namespaces/{}/pods/{name}", self.name)
    }

    /// Adds a running, ready pod with a controller, changed by the fields of `metadata` and `spec`.
    pub fn pod_with(&self, name: &str, metadata: Value, spec: Value) {
        let mut pod = json!({
            "metadata": {"name": name, "labels": {"app": "web"}, "ownerReferences": owned_by("ReplicaSet", "web")},
            "spec": {"nodeName": self.name, "containers": [{"name": "main", "image": "none"}]},
        });
        for (part, changes) in [("metadata", metadata), ("spec", spec)] {
            pod[part].as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap_or_default());
        }
        self.plane.create(&self.pod_path(""), pod);
        let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        // A drain that is under way may have removed it already.
        let _ = self.plane.request(Method::PATCH, &format!("{}/status", self.pod_path(name)), &status);
    }

    pub fn pod(&self, name: &str) {
        self.pod_with(name, Value::Null, Value::Null);
    }

    /// The pods that exist, with `~` after those that are terminating.
    pub fn pods(&self) -> Vec<String> {
        let list = self.plane.get(&self.pod_path("")).unwrap();
        let metadata = list["items"].as_array().unwrap().iter().map(|pod| &pod["metadata"]);
        let mark = |pod: &Value| if pod["deletionTimestamp"].is_null() { "" } else { "~" };
        metadata.map(|pod| format!("{}{}", pod["name"].as_str().unwrap(), mark(pod))).collect()
    }

    /// What the kubelet does once a pod's containers have stopped.
    pub fn remove_pod(&self, name: &str) {
        self.plane.request(Method::DELETE, &self.pod_path(name), &json!({"gracePeriodSeconds": 0})).unwrap();
    }

    fn budgets_path(&self) -> String {
        format!("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", self.name)
    }

    pub fn budget(&self, name: &str, allowed: u32) {
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
        self.plane.create(&self.budgets_path(), json!({"metadata": {"name": name}, "spec": spec}));
        self.allow(name, allowed);
    }

    pub fn allow(&self, budget: &str, allowed: u32) {
        let status =
            json!({"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 1});
        self.plane.patch(&format!("{}/{budget}/status", self.budgets_path()), json!({"status": status}));
    }

    /// Adds a DaemonSet called `agent`, and its pod of the same name.
    pub fn daemon_set(&self, pod_spec: Value) {
        let labels = json!({"app": "agent"});
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "none"}]}});
        let set =
            json!({"metadata": {"name": "agent"}, "spec": {"selector": {"matchLabels": labels}, "template": template}});
        self.plane.create(&format!("/apis/apps/v1/namespaces/{}/daemonsets", self.name), set);
        self.pod_with("agent", json!({"labels": labels, "ownerReferences": owned_by("DaemonSet", "agent")}), pod_spec);
    }
}

pub fn owned_by(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true}])
}
