//! The alarm that a member raises at its quota, which stops every write until someone lifts it.

use serde_json::{Value, json};

use super::cluster::{Member, View, call};
use crate::error::Result;
use crate::log;
use crate::steps::etcd::Cluster;

/// With less room than this, the alarm would be back at the next few writes.
const FULLEST: f64 = 0.9;

impl View {
    async fn quota_alarms(&self) -> Result<Vec<Value>> {
        let answer = call(&self.server, "maintenance/alarm", json!({"action": "GET"})).await?;
        let alarms = answer["alarms"].as_array().into_iter().flatten();
        Ok(alarms.filter(|alarm| alarm["alarm"] == "NOSPACE").cloned().collect())
    }

    pub async fn is_full(&self) -> Result<bool> {
        Ok(!self.quota_alarms().await?.is_empty())
    }
}

impl Cluster {
    /// Lifts the alarm if every member has room again, and otherwise names one that has none.
    pub async fn lift_quota_alarm(&self, view: &View) -> Result<Option<String>> {
        let alarms = view.quota_alarms().await?;
        if alarms.is_empty() {
            return Ok(None);
        }
        for member in &view.members {
            if self.share_of_quota(member).await.is_some_and(|share| share > FULLEST) {
                return Ok(Some(member.name.clone()));
            }
        }
        for alarm in alarms {
            let request = json!({"action": "DEACTIVATE", "memberID": alarm["memberID"], "alarm": "NOSPACE"});
            call(&view.server, "maintenance/alarm", request).await?;
        }
        log::note("lifted the quota's alarm, as every member has room");
        Ok(None)
    }

    /// Nothing for a member that is down, which raises no alarm.
    async fn share_of_quota(&self, member: &Member) -> Option<f64> {
        let metrics = self.server_of(member).ok()?.send("GET", "/metrics", String::new()).await.ok()?.body;
        let read = |name: &str| metrics.lines().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok());
        Some(read("etcd_mvcc_db_total_size_in_bytes ")? / read("etcd_server_quota_backend_bytes ")?)
    }
}
