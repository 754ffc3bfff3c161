//! The `etcd-join` and `etcd-ready` steps, before and after a member starts.
//!
//! BOSH starts the first instance alone and waits for it to be healthy, so that instance founds a cluster of one. The
//! rest join as learners, which do not count toward quorum, and get their vote once they have caught up.

use futures_util::future::join_all;
use serde_json::json;

use super::cluster::{self, Member, call, check_health};
use crate::error::Result;
use crate::job::write_atomically;
use crate::log;
use crate::steps::etcd::{EtcdJoin, EtcdReady};
use crate::steps::values::Url;

impl EtcdJoin {
    pub async fn run(&self) -> Result<()> {
        let log_folder = self.data_dir.join("member/wal");
        let has_data = log_folder.try_exists().map_err(|error| format!("{}: {error}", log_folder.display()))?;
        let flags = if has_data { String::new() } else { self.timeout.retry(async || self.enrol().await).await? };
        write_atomically(&self.flags_file, &flags)
    }

    async fn enrol(&self) -> Result<String> {
        let this = format!("{}={}", self.name, self.cluster.peer_url);
        if self.bootstrap && self.no_other_runs().await? {
            log::note("founding a new cluster");
            return Ok(format!("--initial-cluster-state=new\n--initial-cluster={this}\n"));
        }
        let mut view = self.cluster.view().await?;
        let listed = view.members.iter().find(|member| self.cluster.is_this(member));
        // A member that has lost its data has forgotten its votes, and must come back as a new one.
        if let Some(former) = listed.filter(|member| !member.name.is_empty()) {
            call(&view.server, "cluster/member/remove", json!({"ID": former.id})).await?;
            log::note("removed this instance's former member, whose data is gone");
        }
        if listed.is_none_or(|member| !member.name.is_empty()) {
            let request = json!({"peerURLs": [self.cluster.peer_url], "isLearner": true});
            view.members = cluster::members(&call(&view.server, "cluster/member/add", request).await?)?;
        }
        log::note(format!("joining through {}", view.server.origin()));
        let others = view.members.iter().filter(|member| !self.cluster.is_this(member));
        let all: Vec<_> = others.flat_map(initial_cluster_entries).chain([this]).collect();
        Ok(format!("--initial-cluster-state=existing\n--initial-cluster={}\n", all.join(",")))
    }

    /// Only a refused connection shows that no etcd runs. Silence could be a cluster behind a broken network.
    async fn no_other_runs(&self) -> Result<bool> {
        let refuses = async |url: &Url| {
            let answer = self.cluster.server(url)?.send("GET", "/version", String::new()).await;
            Ok(answer.is_err_and(|failure| failure.refused))
        };
        let answers: Result<Vec<_>> = join_all(self.cluster.others.iter().map(refuses)).await.into_iter().collect();
        Ok(answers?.into_iter().all(|refused| refused))
    }
}

fn initial_cluster_entries(member: &Member) -> impl Iterator<Item = String> {
    let name = if member.name.is_empty() { &member.id } else { &member.name };
    member.peer_urls.iter().map(move |url| format!("{name}={url}"))
}

impl EtcdReady {
    pub async fn run(&self) -> Result<()> {
        let local = self.cluster.server(&self.cluster.client_url)?;
        let attempt = async || {
            let view = self.cluster.view().await?;
            let this = view.members.iter().find(|member| self.cluster.is_this(member));
            let this = this.ok_or_else(|| format!("no member has the peer URL {}", self.cluster.peer_url))?;
            if this.is_learner {
                call(&view.server, "cluster/member/promote", json!({"ID": this.id})).await?;
                log::note("promoted from learner to voter");
            }
            check_health(&local).await?;
            view.end_turn(this).await;
            Ok(())
        };
        self.timeout.retry(attempt).await
    }
}
