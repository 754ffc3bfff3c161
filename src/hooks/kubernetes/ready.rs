//! The `kubernetes-node-ready` step: wait for this instance's Node, tidy it, and open it to pods again.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::StreamExt;
use serde_json::json;

use super::api::{Api, Selection, Snapshot};
use super::objects::Node;
use super::{cordon, labels};
use crate::error::Result;
use crate::log;
use crate::steps::kubernetes::KubernetesNodeReady;
use crate::steps::timeout::Timeout;

impl KubernetesNodeReady {
    pub async fn run(&self) -> Result<()> {
        self.timeout.limit(self.bring_into_service()).await
    }

    async fn bring_into_service(&self) -> Result<()> {
        let api = Api::connect(&self.kubeconfig, Timeout::NONE)?.awaiting_permissions();
        let selection = api.select_nodes(self.selector.as_ref()).await?;
        let mut node = Node::clone(&*self.await_ready(&api, &selection).await?);
        log::note(format!("Node {} is Ready", node.name()));
        if self.wait_only {
            return Ok(());
        }

        let mut earlier: Snapshot<Node> = api.list(&selection).await?;
        earlier.remove(&node.metadata.uid);
        for (uid, earlier) in &earlier {
            node = api.update(&node, |node| labels::inherit(node, earlier)).await?;
            api.delete(&earlier.path(), uid, None).await?;
            log::note(format!("deleted Node {}, which this instance left behind", earlier.name()));
        }
        if let Some(wanted) = &self.labels {
            node = api.update(&node, |node| labels::set_labels(node, wanted)).await?;
        }
        if let Some(wanted) = &self.taints {
            node = api.update(&node, |node| labels::set_taints(node, wanted)).await?;
        }
        if node.has_condition("NetworkUnavailable", "True") {
            node = self.clear_network_unavailable(&node).await?;
        }
        // Last, so that pods meet the finished Node.
        if api.update(&node, cordon::uncordon).await?.spec.unschedulable {
            log::note(format!("Node {} stays cordoned, because drain did not cordon it", node.name()));
        }
        Ok(())
    }

    async fn await_ready(&self, api: &Api, selection: &Selection) -> Result<Arc<Node>> {
        // A Node that another instance left under this name still has that instance's labels.
        let (selection, missing) = match &self.name {
            Some(name) => (Selection::node(name), format!("no Node is named {name}")),
            None => (selection.clone(), format!("no Node matches {}", selection.condition())),
        };
        let mut nodes = api.watch(selection);
        while let Some(snapshot) = nodes.next().await {
            let liveliest = snapshot?.into_values().max_by_key(|node: &Arc<Node>| {
                (node.has_condition("Ready", "True"), node.condition("Ready").and_then(|ready| ready.heartbeat()))
            });
            match liveliest.map(|node| (self.check(&node), node)) {
                Some((Ok(()), node)) => return Ok(node),
                Some((Err(state), node)) => log::saw(format!("Node {} {state}", node.name())),
                None => log::saw(missing.clone()),
            }
        }
        Err(missing)
    }

    fn check(&self, node: &Node) -> Result<()> {
        let ready = node.condition("Ready").ok_or("has no Ready condition")?;
        if ready.status != "True" {
            return Err(format!("has Ready={} ({}: {})", ready.status, ready.reason, ready.message));
        }
        let kubelet_started = self.pidfile.as_ref().and_then(|pidfile| Some(pidfile.metadata().ok()?.mtime()));
        match ready.heartbeat().zip(kubelet_started) {
            Some((heartbeat, started)) if heartbeat < started => {
                Err("was last reported Ready before this kubelet started".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Some clouds start a Node with this condition, and leave it to the pod network to clear.
    async fn clear_network_unavailable(&self, node: &Node) -> Result<Node> {
        let api = Api::connect(self.status_kubeconfig.as_ref().unwrap_or(&self.kubeconfig), Timeout::NONE)?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let patch = json!({"status": {"conditions": [{
            "type": "NetworkUnavailable",
            "status": "False",
            "reason": "NetworkProvidedByBOSH",
            "message": "The pod network is set up by a BOSH job",
            "lastHeartbeatTime": now,
            "lastTransitionTime": now,
        }]}});
        let patched = api.patch(&format!("{}/status", node.path()), &patch).await;
        patched.map_err(|error| format!("cannot clear NetworkUnavailable: {}", String::from(error)))
    }
}
