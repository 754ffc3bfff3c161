//! The `etcd-drain` step: lets a member stop, or leave for good, only when the cluster can do without it.

use serde_json::json;

use super::cluster::{Member, View, call, quorum};
use super::lost::Listing;
use crate::error::Result;
use crate::job::NextState;
use crate::log;
use crate::steps::etcd::EtcdDrain;

impl EtcdDrain {
    pub async fn run(&self, next: NextState) -> Result<()> {
        let leaving = match next {
            NextState::DeleteDeployment => return Ok(()),
            NextState::DeleteInstance => true,
            NextState::Keep => false,
        };
        if !leaving && self.cluster.is_stopped(&self.cluster.client_url).await? {
            log::note("this member is not running, so stopping it costs nothing");
            return Ok(());
        }
        // The outer error is worth another attempt, and the inner one is final.
        self.timeout.retry(async || self.attempt(leaving).await).await?
    }

    async fn attempt(&self, leaving: bool) -> Result<Result<()>> {
        let view = match self.cluster.view_without_lost(Listing::Outdated).await {
            Err(_) if !leaving && self.cluster.too_few_run().await? => {
                log::note("the cluster has no quorum to lose");
                return Ok(Ok(()));
            }
            view => view?,
        };
        let Some(this) = view.members.iter().find(|member| self.cluster.is_this(member)) else {
            log::note("this instance is not a member");
            return Ok(Ok(()));
        };
        let others: Vec<_> = view.members.iter().filter(|other| !other.is_learner && other.id != this.id).collect();
        match (others.len(), leaving) {
            _ if this.is_learner => {}
            (0, true) => return Ok(Err("this is the last member, and deleting it would lose the data".to_owned())),
            (0, false) => log::note("this is the only member, so the cluster is down until it is back"),
            // A director that replaces one of three members restarts the other two before it starts the new one.
            (1, false) => log::note("warning: there are two members, so the cluster is down until this one is back"),
            _ => {
                view.take_turn(this).await?;
                if let Err(state) = self.step_aside(&view, this, &others, leaving).await {
                    view.end_turn(this).await;
                    return Err(state);
                }
            }
        }
        if leaving {
            call(&view.server, "cluster/member/remove", json!({"ID": this.id})).await?;
            log::note("left the cluster");
            view.end_turn(this).await;
        }
        Ok(Ok(()))
    }

    /// Checks that the others make a quorum, and hands one of them the leadership, which spares clients an election.
    async fn step_aside(&self, view: &View, this: &Member, others: &[&Member], leaving: bool) -> Result<()> {
        let quorum = quorum(others.len() + usize::from(!leaving));
        let health = self.cluster.health(others).await;
        let healthy: Vec<_> = others.iter().zip(&health).filter(|(_, health)| health.is_ok()).collect();
        if healthy.len() < quorum {
            let faults: Vec<_> = health.iter().filter_map(|health| health.clone().err()).collect();
            let count = healthy.len();
            let (faults, advice) = (faults.join("; "), "start the others, or accept the outage with --skip-drain");
            return Err(format!("quorum needs {quorum} other healthy members, not {count}: {faults}; {advice}"));
        }
        if call(&view.server, "maintenance/status", json!({})).await?["leader"] == this.id {
            let (successor, _) = healthy[0];
            let local = self.cluster.server(&self.cluster.client_url)?;
            call(&local, "maintenance/transfer-leadership", json!({"targetID": successor.id})).await?;
            log::note(format!("handed the leadership to {}", successor.name));
        }
        Ok(())
    }
}
