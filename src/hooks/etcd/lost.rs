//! Removes the members of instances that were deleted with no drain, as a director does when a VM is silent.

use serde_json::json;

use super::cluster::{Member, View, call};
use crate::error::Result;
use crate::log;
use crate::steps::etcd::Cluster;
use crate::steps::values::Url;

/// How far the list of other instances can be trusted.
#[derive(Clone, Copy)]
pub enum Listing {
    Current,
    /// Drain runs with the files of the previous deploy.
    Outdated,
}

impl Cluster {
    /// The cluster's view, after removing each member that does not answer and whose instance is gone.
    pub async fn view_without_lost(&self, listing: Listing) -> Result<View> {
        let mut view = self.view().await?;
        for member in std::mem::take(&mut view.members) {
            if self.is_this(&member) || !self.has_no_instance(&member, listing).await || self.answers(&member).await {
                view.members.push(member);
            } else {
                call(&view.server, "cluster/member/remove", json!({"ID": member.id})).await?;
                log::note(format!("removed the member at {}, whose instance is gone", member.peer_urls.join(", ")));
            }
        }
        Ok(view)
    }

    async fn has_no_instance(&self, member: &Member, listing: Listing) -> bool {
        let Some(host) = member.peer_urls.first().and_then(|url| host_of(url)) else { return false };
        match listing {
            Listing::Current => !self.others.iter().any(|other| match member.client_urls.first() {
                Some(url) => Url::parse(url).is_ok_and(|url| url.0 == other.0),
                None => other.0.host() == Some(&host),
            }),
            // BOSH DNS forgets an instance when it is deleted. This one's name shows that look-ups work.
            Listing::Outdated => {
                let Some(own_host) = host_of(&self.peer_url) else { return false };
                !resolves(&host).await && resolves(&own_host).await
            }
        }
    }

    async fn answers(&self, member: &Member) -> bool {
        let Ok(server) = self.server_of(member) else { return false };
        server.send("GET", "/version", String::new()).await.is_ok()
    }
}

fn host_of(url: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.0.host()?.to_owned())
}

async fn resolves(host: &str) -> bool {
    tokio::net::lookup_host(format!("{host}:0")).await.is_ok()
}
