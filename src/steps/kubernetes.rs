//! The steps that take a Kubernetes node out of service and put it back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::timeout::Timeout;
use super::values::Selector;

/// Cordons the Node, evicts its pods, and waits for their volumes to detach.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct KubernetesDrain {
    pub kubeconfig: PathBuf,
    /// Without one, `kubeconfig` is a node's own, and the step is about that Node.
    pub selector: Option<Selector>,
    /// The kubelet's. Without one it is taken to be running.
    pub pidfile: Option<PathBuf>,
    /// Seconds for each pod to stop. Without one, or with a negative one, the pod's own.
    pub grace_period: Option<i64>,
    /// Evicts pods that have no controller.
    #[serde(default = "on")]
    pub force: bool,
    /// Leaves DaemonSets' pods, which otherwise stop the drain.
    #[serde(default = "on")]
    pub ignore_daemonsets: bool,
    /// Evicts pods that have an emptyDir volume.
    #[serde(default = "on")]
    pub delete_emptydir_data: bool,
    /// At the timeout, deletes the pods that are left.
    #[serde(default)]
    pub force_node: bool,
    #[serde(default = "no_limit")]
    pub timeout: Timeout,
    pub volume_timeout: Option<Timeout>,
    /// How long the API server may be down.
    #[serde(default = "one_minute")]
    pub unreachable_timeout: Timeout,
    /// Succeeds when it has been down for longer.
    #[serde(default)]
    pub ignore_unreachable: bool,
}

fn on() -> bool {
    true
}

fn no_limit() -> Timeout {
    Timeout::NONE
}

fn one_minute() -> Timeout {
    Timeout::seconds(60)
}

/// Waits for the Node to be Ready, sets its labels and taints, and lifts drain's cordon.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct KubernetesNodeReady {
    pub kubeconfig: PathBuf,
    /// For writing the Node's status, if `kubeconfig` may not.
    pub status_kubeconfig: Option<PathBuf>,
    /// Without one, `kubeconfig` is a node's own, and the step is about that Node.
    pub selector: Option<Selector>,
    /// The name that the kubelet registers, where that is known beforehand.
    pub name: Option<String>,
    /// The kubelet's. A Ready older than this file was left by the kubelet before it.
    pub pidfile: Option<PathBuf>,
    pub labels: Option<BTreeMap<String, String>>,
    pub taints: Option<Vec<Taint>>,
    /// Waits, and changes nothing.
    #[serde(default)]
    pub wait_only: bool,
    #[serde(default)]
    pub timeout: Timeout,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Taint {
    pub key: String,
    #[serde(default)]
    pub value: String,
    pub effect: String,
    pub time_added: Option<String>,
}
