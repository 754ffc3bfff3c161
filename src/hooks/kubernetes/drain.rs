//! The `kubernetes-drain` step: cordon, evict, wait for volumes, and delete the Node if its instance is going.

use std::sync::Arc;

use tokio::time::Instant;

use super::api::Api;
use super::evacuation::Evacuation;
use super::objects::Node;
use super::{cordon, volumes};
use crate::error::Result;
use crate::job::NextState;
use crate::steps::kubernetes::KubernetesDrain;
use crate::steps::timeout::Timeout;
use crate::{log, process};

/// The limits, in seconds, of a drain whose failure must not stop the deploy.
const BEST_EFFORT_PATIENCE: u64 = 5;
const BEST_EFFORT_TIMEOUT: u64 = 60;
const VOLUME_TIMEOUT: u64 = 300;

impl KubernetesDrain {
    pub async fn run(&self, next: NextState) -> Result<()> {
        let excuse = if matches!(next, NextState::DeleteDeployment) {
            "the deployment is being deleted"
        } else if !self.kubelet_is_running() {
            "the kubelet is not running"
        } else {
            let api = Api::connect(&self.kubeconfig, self.unreachable_timeout)?;
            return match self.drain(&api, next).await {
                Err(error) if self.ignore_unreachable && api.has_given_up() => {
                    log::note(format!("warning: carrying on with pods left: {error}"));
                    Ok(())
                }
                outcome => outcome,
            };
        };
        let patience = match next {
            // This is the only chance to delete the Node.
            NextState::DeleteInstance => self.unreachable_timeout,
            NextState::Keep | NextState::DeleteDeployment => self.unreachable_timeout.at_most(BEST_EFFORT_PATIENCE),
        };
        let attempt = async { self.drain(&Api::connect(&self.kubeconfig, patience)?, next).await };
        if let Err(error) = Timeout::seconds(BEST_EFFORT_TIMEOUT).limit(attempt).await {
            log::note(format!("carrying on because {excuse}: {error}"));
        }
        Ok(())
    }

    fn kubelet_is_running(&self) -> bool {
        self.pidfile.as_ref().is_none_or(|pidfile| process::running(pidfile, Some("kubelet")).is_some())
    }

    async fn drain(&self, api: &Api, next: NextState) -> Result<()> {
        let started = Instant::now();
        let nodes = self.timeout.limit(self.cordon(api)).await?;
        let is_silent = |node: &Node| node.has_condition("Ready", "Unknown");
        for node in &nodes {
            // A silent Node beside a live one was left by this instance under an earlier name.
            let abandoned = is_silent(node) && !nodes.iter().all(|node| is_silent(node));
            let has_kubelet = || !abandoned && self.kubelet_is_running();
            match self.empty(api, node, started, has_kubelet).await {
                Err(error) if !has_kubelet() => log::note(format!("carrying on, as no kubelet runs: {error}")),
                outcome => outcome?,
            }
            if !matches!(next, NextState::Keep) {
                api.delete(&node.path(), &node.metadata.uid, None).await?;
                log::note(format!("deleted Node {}", node.name()));
            }
        }
        Ok(())
    }

    async fn cordon(&self, api: &Api) -> Result<Vec<Arc<Node>>> {
        let selection = api.select_nodes(self.selector.as_ref()).await?;
        let nodes: Vec<Arc<Node>> = api.list(&selection).await?.into_values().collect();
        if nodes.is_empty() {
            // Failing would block the deploy that mends a kubelet that never registered.
            log::note(format!("warning: no Node matches {}, so there is nothing to drain", selection.condition()));
        }
        for node in &nodes {
            let cordoned = api.update(node, cordon::cordon).await;
            cordoned.map_err(|error| format!("cannot cordon {}: {}", node.name(), String::from(error)))?;
            log::note(format!("Node {} is cordoned", node.name()));
        }
        Ok(nodes)
    }

    async fn empty(&self, api: &Api, node: &Node, started: Instant, has_kubelet: impl Fn() -> bool) -> Result<()> {
        let mut evacuation = Evacuation::new(api, self, node.name());
        match self.timeout.less(started.elapsed()).race(evacuation.run(&has_kubelet)).await {
            Some(outcome) => outcome?,
            None if !evacuation.has_pods_left() => return Err(self.timeout.expired()),
            None => {
                let complaint = format!("gave up after {}; pods left: {}", self.timeout, evacuation.remaining());
                if !self.force_node {
                    return Err(complaint);
                }
                log::note(complaint);
                evacuation.force().await?;
            }
        }
        // Only a kubelet unmounts volumes.
        if has_kubelet() {
            let timeout = self.volume_timeout.unwrap_or(self.timeout.at_most(VOLUME_TIMEOUT));
            timeout.limit(volumes::await_detachment(api, node, &evacuation.claims())).await?;
        }
        Ok(())
    }
}
