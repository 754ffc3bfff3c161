//! The `etcd-ready` step, after a member has started.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::cluster::{call, check_health, cluster_id_file};
use super::lost::Listing;
use crate::error::Result;
use crate::job::{remove, write_atomically};
use crate::log;
use crate::steps::etcd::EtcdReady;

/// The only member of a growing cluster also finds the others stopped. It has elected itself by this time.
const ELECTION_TIME: Duration = Duration::from_secs(10);

impl EtcdReady {
    pub async fn run(&self) -> Result<()> {
        tokio::select! {
            outcome = self.timeout.retry(async || self.attempt().await) => outcome?,
            Err(error) = self.watch_for_stopped_others() => return Err(error),
        }
        self.stalled_file.as_deref().map_or(Ok(()), remove)
    }

    async fn attempt(&self) -> Result<()> {
        let view = self.cluster.view_without_lost(Listing::Current).await?;
        let this = view.members.iter().find(|member| self.cluster.is_this(member));
        let this = this.ok_or_else(|| format!("no member has the peer URL {}", self.cluster.peer_url))?;
        if this.is_learner {
            call(&view.server, "cluster/member/promote", json!({"ID": this.id})).await?;
            log::note("promoted from learner to voter");
        }
        check_health(&self.cluster.server(&self.cluster.client_url)?).await?;
        view.end_turn(this).await;
        if let Some(data_dir) = &self.data_dir {
            write_atomically(&cluster_id_file(data_dir), &view.cluster_id)?;
        }
        if let Some(full) = self.cluster.lift_quota_alarm(&view).await? {
            let state = format!("member {full} is at its quota, so nothing can be written: raise quota-backend-bytes");
            self.report_stall(&state)?;
            return Err(state);
        }
        Ok(())
    }

    async fn watch_for_stopped_others(&self) -> Result<()> {
        sleep(ELECTION_TIME).await;
        // A member that does not run at all is at fault itself.
        while !self.cluster.too_few_run().await? || self.cluster.is_stopped(&self.cluster.client_url).await? {
            sleep(Duration::from_secs(1)).await;
        }
        let state = "too many other members are stopped for a quorum";
        log::note(state);
        self.report_stall(state)
    }

    fn report_stall(&self, state: &str) -> Result<()> {
        self.stalled_file.as_deref().map_or(Ok(()), |file| write_atomically(file, &format!("{state}\n")))
    }
}
