//! Evicts one pod, waiting its turn at any disruption budget that holds it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::api::{self, Api, Error};
use super::objects::Pod;
use crate::log;

const PARALLEL_REQUESTS: usize = 16;

/// How far a pod's eviction has come.
#[derive(Clone, PartialEq)]
pub enum Progress {
    Unanswered,
    /// Refused for now, for this reason.
    Blocked(String),
    Accepted,
    /// Refused for good.
    Failed(String),
    /// The API server stayed out of reach, which ends the whole drain.
    Unreachable(String),
}

pub struct Evictor {
    api: Api,
    grace_period: Option<i64>,
    requests: Semaphore,
    /// The pods that one obstacle holds take turns to ask again, so that asking often costs the server little.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Evictor {
    pub fn new(api: Api, grace_period: Option<i64>) -> Evictor {
        Evictor { api, grace_period, requests: Semaphore::new(PARALLEL_REQUESTS), turns: Mutex::default() }
    }

    /// Asks until the eviction is accepted or fails, reporting each answer.
    pub async fn evict(&self, pod: &Pod, report: impl Fn(Progress)) {
        let started = Instant::now();
        let mut turn = None;
        loop {
            let (progress, budget) = self.ask(pod).await;
            let blocked = matches!(progress, Progress::Blocked(_));
            report(progress);
            if !blocked {
                return;
            }
            // A budget frees up when a replacement pod is ready, and every moment after that is lost time.
            let eager = budget.is_some() && started.elapsed() < Duration::from_secs(60);
            if turn.is_some() || budget.is_none() {
                sleep(Duration::from_millis(if eager { 50 } else { 500 })).await;
            }
            drop(turn.take());
            if let Some(budget) = budget {
                let queue = log::lock(&self.turns).entry(budget).or_default().clone();
                turn = Some(queue.lock_owned().await);
            }
        }
    }

    /// Gives the answer, and the budget that caused it.
    async fn ask(&self, pod: &Pod) -> (Progress, Option<String>) {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.metadata.name, "namespace": pod.metadata.namespace},
            "deleteOptions": api::delete_options(&pod.metadata.uid, self.grace_period),
        });
        let _permit = self.requests.acquire().await;
        let status = match self.api.post(&format!("{}/eviction", pod.path()), &eviction).await {
            Ok(()) => return (Progress::Accepted, None),
            Err(Error::Unreachable(reason)) => return (Progress::Unreachable(reason), None),
            Err(Error::Refused(status)) => status,
        };
        if let Some(cause) = status.cause("DisruptionBudget").filter(|_| status.code == 429) {
            // The cause reads "The disruption budget NAME needs 2 healthy pods and has 1 currently".
            let name = cause.split(' ').nth(3).unwrap_or_default();
            return (Progress::Blocked(cause.to_owned()), Some(format!("{}/{name}", pod.metadata.namespace)));
        }
        let progress = match status.code {
            // If the pod has gone or been replaced, the watch will show it. But a server that has only just started
            // gives a node 404 for a pod that exists, and two evictions that meet at one budget give 409.
            404 | 409 | 429 => Progress::Blocked(status.message),
            403 if status.cause("NamespaceTerminating").is_some() => Progress::Blocked(status.message),
            _ => Progress::Failed(Error::Refused(status).into()),
        };
        (progress, None)
    }
}
