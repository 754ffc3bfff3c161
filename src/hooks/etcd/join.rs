//! The `etcd-join` step, before a member starts.
//!
//! BOSH starts the first instance alone and waits for it to be healthy, so that instance founds a cluster of one. The
//! rest join as learners, which do not count toward quorum, and get their vote once they have caught up.
//!
//! Nothing on a VM tells a first deploy from a lost disk, so a cluster is founded only when the operator asks.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::cluster::{self, Member, call, cluster_id_file};
use super::lost::Listing;
use crate::error::Result;
use crate::job::{remove, write_atomically};
use crate::log;
use crate::steps::etcd::EtcdJoin;
use crate::steps::timeout::Timeout;

/// With this and no data, etcd exits. With no flag, it would found a cluster.
const EXISTING: &str = "--initial-cluster-state=existing\n";
const FOUNDING_SECONDS: u64 = 3600;
/// How long a member with data looks for the others, which may all be stopped.
const LOOK_SECONDS: u64 = 5;

impl EtcdJoin {
    pub async fn run(&self) -> Result<()> {
        let log_folder = self.data_dir.join("member/wal");
        let has_data = log_folder.try_exists().map_err(|error| format!("{}: {error}", log_folder.display()))?;
        if has_data {
            if !self.was_removed().await? {
                return write_atomically(&self.flags_file, EXISTING);
            }
            self.set_data_aside()?;
        }
        remove(&cluster_id_file(&self.data_dir))?;
        // The outer error is worth another attempt, and the inner one is final.
        let flags = self.timeout.retry(async || self.found_or_enrol().await).await??;
        write_atomically(&self.flags_file, &flags)
    }

    /// Whether the cluster has gone on without this member, as after a restore or a lost quorum.
    async fn was_removed(&self) -> Result<bool> {
        let Some(Ok(view)) = Timeout::seconds(LOOK_SECONDS).race(self.cluster.view()).await else { return Ok(false) };
        let record = cluster_id_file(&self.data_dir);
        if fs::read_to_string(&record).is_ok_and(|own| own != view.cluster_id) {
            return Err(format!(
                "{} runs another cluster than the one that this member has the data of. To keep this data, stop that \
                 member and remove its own. To join that cluster, delete {}",
                view.server.origin(),
                record.display()
            ));
        }
        // A member whose URL has changed is still listed by its name.
        Ok(!view.members.iter().any(|member| self.cluster.is_this(member) || member.name == self.name))
    }

    fn set_data_aside(&self) -> Result<()> {
        let aside = self.data_dir.with_added_extension(format!("until-{}", now().as_secs()));
        fs::rename(&self.data_dir, &aside).map_err(|error| format!("cannot move {}: {error}", aside.display()))?;
        log::note(format!("the cluster no longer lists this member, whose data is now in {}", aside.display()));
        Ok(())
    }

    async fn found_or_enrol(&self) -> Result<Result<String>> {
        if !self.bootstrap || self.cluster.count_stopped_others().await? < self.cluster.others.len() {
            return self.enrol().await.map(Ok);
        }
        Ok(self.found().map_err(|cause| {
            format!(
                "this member has no data and no other runs, and {cause}. If another has the data, start that one \
                 first. For an empty cluster, deploy with found-at set to the output of `date +%s`"
            )
        }))
    }

    fn found(&self) -> Result<String> {
        let asked_at = self.found_at.ok_or("no new cluster was asked for")?;
        if now().as_secs().abs_diff(asked_at) > FOUNDING_SECONDS {
            return Err("found-at is more than an hour from now".to_owned());
        }
        if fs::read_to_string(self.founded_file()).is_ok_and(|used| used == asked_at.to_string()) {
            return Err("this found-at has already founded a cluster".to_owned());
        }
        write_atomically(&self.founded_file(), &asked_at.to_string())?;
        log::note("founding a new cluster");
        // The token gives the cluster an id of its own, so that members of an earlier one never take it for theirs.
        let token = format!("{}-{}", self.name, now().as_nanos());
        Ok(format!(
            "--initial-cluster-state=new\n--initial-cluster-token={token}\n--initial-cluster={}\n",
            self.entry()
        ))
    }

    fn founded_file(&self) -> PathBuf {
        self.flags_file.with_added_extension("founded")
    }

    fn entry(&self) -> String {
        format!("{}={}", self.name, self.cluster.peer_url)
    }

    async fn enrol(&self) -> Result<String> {
        let mut view = self.cluster.view_without_lost(Listing::Current).await?;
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
        let all: Vec<_> = others.flat_map(initial_cluster_entries).chain([self.entry()]).collect();
        Ok(format!("{EXISTING}--initial-cluster={}\n", all.join(",")))
    }
}

fn initial_cluster_entries(member: &Member) -> impl Iterator<Item = String> {
    let name = if member.name.is_empty() { &member.id } else { &member.name };
    member.peer_urls.iter().map(move |url| format!("{name}={url}"))
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
