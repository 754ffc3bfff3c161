//! Talks to an etcd cluster through the JSON gateway that every member serves.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::http::Server;
use crate::log;
use crate::steps::etcd::Cluster;
use crate::steps::values::Url;

/// `/boshpack/stopping`, in base64 as the gateway wants it.
const TURN_KEY: &str = "L2Jvc2hwYWNrL3N0b3BwaW5n";
/// Long enough for the holder to stop, after which the others see for themselves that it is down.
const TURN_SECONDS: u32 = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Member {
    /// A 64-bit number, which the gateway writes as text.
    #[serde(rename = "ID")]
    pub id: String,
    /// Empty until the member has started once.
    pub name: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "clientURLs")]
    pub client_urls: Vec<String>,
    #[serde(rename = "isLearner")]
    pub is_learner: bool,
}

/// A member that is in touch with a quorum, and the member list as it gave it.
pub struct View {
    pub server: Server,
    pub members: Vec<Member>,
    pub cluster_id: String,
}

impl Cluster {
    pub fn server(&self, url: &Url) -> Result<Server> {
        Server::new(url, &self.tls, None)
    }

    pub fn is_this(&self, member: &Member) -> bool {
        member.peer_urls.contains(&self.peer_url)
    }

    /// Asks whichever of the other instances answers first, and failing that this one.
    pub async fn view(&self) -> Result<View> {
        let ask = async |url: &Url| {
            let server = self.server(url)?;
            check_health(&server).await?;
            let list = call(&server, "cluster/member/list", json!({})).await?;
            let cluster_id = list["header"]["cluster_id"].as_str().unwrap_or_default().to_owned();
            Ok::<_, String>(View { server, members: members(&list)?, cluster_id })
        };
        if self.others.is_empty() {
            return ask(&self.client_url).await;
        }
        match futures_util::future::select_ok(self.others.iter().map(|url| Box::pin(ask(url)))).await {
            Ok((view, _)) => Ok(view),
            Err(theirs) => ask(&self.client_url).await.map_err(|ours| format!("{theirs}; {ours}")),
        }
    }

    /// The health of each of `members`, in order.
    pub async fn health(&self, members: &[&Member]) -> Vec<Result<()>> {
        join_all(members.iter().map(async |member| check_health(&self.server_of(member)?).await)).await
    }

    pub fn server_of(&self, member: &Member) -> Result<Server> {
        let url = member.client_urls.first().ok_or_else(|| format!("member {} has never started", member.id))?;
        self.server(&Url::parse(url)?)
    }

    /// Only a refused connection shows that no etcd runs. Silence could be a cluster behind a broken network.
    pub async fn is_stopped(&self, url: &Url) -> Result<bool> {
        let answer = self.server(url)?.send("GET", "/version", String::new()).await;
        Ok(answer.is_err_and(|failure| failure.refused))
    }

    pub async fn count_stopped_others(&self) -> Result<usize> {
        let answers = join_all(self.others.iter().map(|url| self.is_stopped(url))).await;
        answers.into_iter().map(|is_stopped| is_stopped.map(usize::from)).sum()
    }

    /// Whether so many other instances are stopped that this one and the rest cannot make a quorum.
    pub async fn too_few_run(&self) -> Result<bool> {
        let instances = self.others.len() + 1;
        Ok(instances - self.count_stopped_others().await? < quorum(instances))
    }
}

pub fn quorum(voters: usize) -> usize {
    voters / 2 + 1
}

/// The file that records which cluster a data folder belongs to.
pub fn cluster_id_file(data_dir: &Path) -> PathBuf {
    data_dir.with_added_extension("cluster-id")
}

pub fn members(answer: &Value) -> Result<Vec<Member>> {
    Vec::deserialize(&answer["members"]).map_err(|error| format!("cannot read etcd's member list: {error}"))
}

pub async fn call(server: &Server, method: &str, request: Value) -> Result<Value> {
    let answer = server.send("POST", &format!("/v3/{method}"), request.to_string()).await?;
    let body: Value = serde_json::from_str(&answer.body).unwrap_or_default();
    if answer.status == 200 {
        return Ok(body);
    }
    let message = body["message"].as_str().unwrap_or(&answer.body);
    Err(format!("{} refused {method}: {}", server.origin(), log::excerpt(message)))
}

/// A member is healthy when it has a leader and can read through a quorum. A full store does not count against it,
/// because only a restart can raise the quota.
pub async fn check_health(server: &Server) -> Result<()> {
    let answer = server.send("GET", "/health?exclude=NOSPACE", String::new()).await?;
    if answer.status == 200 {
        return Ok(());
    }
    Err(format!("{} is unhealthy: {}", server.origin(), log::excerpt(&answer.body)))
}

impl View {
    /// Claims the one turn to stop, so that two members drained at once cannot each count on the other.
    ///
    /// The turn is a key tied to a lease, and the lease's number is the holder's id.
    pub async fn take_turn(&self, member: &Member) -> Result<()> {
        // A full store takes no key.
        if self.is_full().await? {
            return Ok(());
        }
        let lease = lease_of(member);
        // A lease that an earlier attempt left is renewed by replacing it.
        self.end_turn(member).await;
        call(&self.server, "lease/grant", json!({"ID": lease, "TTL": TURN_SECONDS})).await?;
        let claim = json!({
            "compare": [{"key": TURN_KEY, "target": "VERSION", "version": 0}],
            "success": [{"request_put": {"key": TURN_KEY, "lease": lease}}],
            "failure": [{"request_range": {"key": TURN_KEY}}],
        });
        let answer = call(&self.server, "kv/txn", claim).await?;
        if answer["succeeded"] == true {
            return Ok(());
        }
        let held_by = &answer["responses"][0]["response_range"]["kvs"][0]["lease"];
        let holder = self.members.iter().find(|other| *held_by == lease_of(other));
        Err(format!("{} is stopping", holder.map_or("another member", |holder| &holder.name)))
    }

    pub async fn end_turn(&self, member: &Member) {
        // Mostly there is no such lease, and one that cannot be revoked expires.
        let _ = call(&self.server, "lease/revoke", json!({"ID": lease_of(member)})).await;
    }
}

/// Lease numbers are signed, and member ids are not.
fn lease_of(member: &Member) -> String {
    (member.id.parse::<u64>().unwrap_or_default() >> 1).to_string()
}
