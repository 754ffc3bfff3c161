//! Waits for the disks of evicted pods to detach, so that those pods can start elsewhere.
//!
//! A Node names its volumes by their storage handles, and the drain may not read the claims that would tie a handle to
//! a pod. So it goes by counts: a volume that is attached but unused is on its way out, and the rest must be few
//! enough to belong to the pods that stay.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::StreamExt;

use super::api::{Api, Selection};
use super::objects::Node;
use crate::error::Result;
use crate::log;

/// A kubelet reports the volumes in use every 10 s.
const REPORT_LAG: Duration = Duration::from_secs(15);

/// How many persistent volume claims the Node's pods have.
pub struct Claims {
    pub evicted: usize,
    /// `None` if no pod stays.
    pub staying: Option<usize>,
}

/// `before` is the Node as it was when the drain began.
pub async fn await_detachment(api: &Api, before: &Node, claims: &Claims) -> Result<()> {
    let mut nodes = api.watch(Selection::node(before.name()));
    let mut lag = Box::pin(tokio::time::sleep(REPORT_LAG));
    let (mut latest, mut settled) = (None, false);
    loop {
        tokio::select! {
            Some(snapshot) = nodes.next() => match snapshot?.pop_first() {
                Some((_, node)) => latest = Some(node),
                None => return Ok(()),
            },
            () = &mut lag, if !settled => settled = true,
        }
        let Some(node) = &latest else { continue };
        let present = volumes(node);
        let all_in_use = present.iter().all(|name| node.status.volumes_in_use.iter().any(|used| used == name));
        let rest_stays = claims.staying.is_some_and(|staying| {
            claims.evicted == 0
                || present.len() + claims.evicted <= volumes(before).len()
                // Not every claim is a disk, so the count may never fall that far.
                || (settled && present.len() <= staying)
        });
        if present.is_empty() || (all_in_use && rest_stays) {
            return Ok(());
        }
        log::saw(format!("volumes still attached to {}: {}", node.name(), Vec::from_iter(present).join(", ")));
    }
}

fn volumes(node: &Node) -> BTreeSet<&str> {
    let attached = node.status.volumes_attached.iter().map(|volume| &volume.name);
    attached.chain(&node.status.volumes_in_use).map(String::as_str).collect()
}
