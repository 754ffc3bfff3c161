//! Empties one Node: follows its pods, starts an eviction for each that must go, and knows what is left.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};

use super::api::{Api, Selection, Snapshot};
use super::classify::{Classifier, Verdict};
use super::evict::{Evictor, Progress};
use super::objects::Pod;
use super::volumes::Claims;
use crate::error::Result;
use crate::log;
use crate::steps::kubernetes::KubernetesDrain;

/// A controller whose pods ignore the cordon puts one back for each that goes. After this many rounds they may stay.
const REPLACEMENT_ROUNDS: u32 = 3;
const PODS_NAMED: usize = 10;

struct Leaving {
    pod: Arc<Pod>,
    progress: Progress,
    /// How many of its controller's pods have left this Node one after another, before it came.
    round: u32,
    eviction: AbortHandle,
}

pub struct Evacuation<'a> {
    api: &'a Api,
    settings: &'a KubernetesDrain,
    node: &'a str,
    classifier: Classifier<'a>,
    evictor: Arc<Evictor>,
    /// Dropping this cancels the evictions.
    evictions: JoinSet<()>,
    reporter: UnboundedSender<(String, Progress)>,
    reports: UnboundedReceiver<(String, Progress)>,
    leaving: BTreeMap<String, Leaving>,
    staying: Snapshot<Pod>,
    next_round: HashMap<String, u32>,
    evicted_claims: usize,
}

impl<'a> Evacuation<'a> {
    pub fn new(api: &'a Api, settings: &'a KubernetesDrain, node: &'a str) -> Evacuation<'a> {
        let (reporter, reports) = unbounded_channel();
        Evacuation {
            api,
            settings,
            node,
            classifier: Classifier::new(api, settings),
            evictor: Arc::new(Evictor::new(api.clone(), settings.grace_period)),
            evictions: JoinSet::new(),
            reporter,
            reports,
            leaving: BTreeMap::new(),
            staying: Snapshot::new(),
            next_round: HashMap::new(),
            evicted_claims: 0,
        }
    }

    /// Ends when the pods have gone. While `has_kubelet` is false none can go, and asking for each is enough.
    pub async fn run(&mut self, has_kubelet: impl Fn() -> bool) -> Result<()> {
        let api = self.api;
        let mut pods = api.watch(Selection::pods_on(self.node));
        let mut tick = tokio::time::interval(Duration::from_secs(1));
        let will_force = self.settings.force_node && self.settings.timeout.is_set();
        let mut listed = false;
        loop {
            tokio::select! {
                Some(snapshot) = pods.next() => {
                    self.follow(&snapshot?).await?;
                    listed = true;
                }
                Some((uid, progress)) = self.reports.recv() => self.record(&uid, progress)?,
                _ = tick.tick(), if listed => {}
            }
            if self.leaving.is_empty() {
                // The watch may be behind a pod that was bound just before the cordon took effect.
                self.follow(&api.list(&Selection::pods_on(self.node)).await?).await?;
            }
            let all = |test: fn(&Progress) -> bool| self.leaving.values().all(|entry| test(&entry.progress));
            if self.leaving.is_empty() {
                return Ok(());
            } else if all(|progress| *progress != Progress::Unanswered) && !has_kubelet() {
                log::note(format!("no kubelet is running to stop these pods: {}", self.remaining()));
                return Ok(());
            } else if all(|progress| matches!(progress, Progress::Failed(_))) && !will_force {
                return Err(format!("cannot evict {}", self.remaining()));
            }
        }
    }

    async fn follow(&mut self, pods: &Snapshot<Pod>) -> Result<()> {
        self.staying.retain(|uid, _| pods.contains_key(uid));
        for (_, gone) in self.leaving.extract_if(.., |uid, _| !pods.contains_key(uid)) {
            gone.eviction.abort();
            if let Some(owner) = gone.pod.controller() {
                self.next_round.insert(owner.uid.clone(), gone.round + 1);
            }
        }

        let (mut to_evict, mut refusals) = (Vec::new(), Vec::new());
        for (uid, pod) in pods {
            if self.leaving.contains_key(uid) || self.staying.contains_key(uid) {
                continue;
            }
            let round = pod.controller().and_then(|owner| self.next_round.get(&owner.uid).copied()).unwrap_or(0);
            match self.classifier.classify(pod).await? {
                Verdict::Refuse(reason) => refusals.push(format!("{} {reason}", pod.full_name())),
                Verdict::Evict if round < REPLACEMENT_ROUNDS => to_evict.push((pod.clone(), round)),
                verdict => {
                    let why =
                        if matches!(verdict, Verdict::Evict) { ": its controller keeps sending it back" } else { "" };
                    log::note(format!("leaving {}{why}", pod.full_name()));
                    self.staying.insert(uid.clone(), pod.clone());
                }
            }
        }
        if !refusals.is_empty() {
            return Err(format!("will not drain {}: {}", self.node, refusals.join("; ")));
        }
        for (pod, round) in to_evict {
            self.start_evicting(pod, round);
        }
        Ok(())
    }

    fn start_evicting(&mut self, pod: Arc<Pod>, round: u32) {
        let (evictor, reporter, subject) = (self.evictor.clone(), self.reporter.clone(), pod.clone());
        let eviction = self.evictions.spawn(async move {
            evictor.evict(&subject, |progress| drop(reporter.send((subject.metadata.uid.clone(), progress)))).await;
        });
        self.evicted_claims += pod.claims();
        self.leaving.insert(pod.metadata.uid.clone(), Leaving { pod, progress: Progress::Unanswered, round, eviction });
    }

    fn record(&mut self, uid: &str, progress: Progress) -> Result<()> {
        if let Progress::Unreachable(reason) = progress {
            return Err(reason);
        }
        if let Some(entry) = self.leaving.get_mut(uid).filter(|entry| entry.progress != progress) {
            entry.progress = progress;
            log::note(entry.describe());
        }
        Ok(())
    }

    pub fn has_pods_left(&self) -> bool {
        !self.leaving.is_empty()
    }

    /// The pods that have not gone and why, those with an obstacle first.
    pub fn remaining(&self) -> String {
        let mut entries: Vec<_> = self.leaving.values().collect();
        entries.sort_by_key(|entry| (entry.progress == Progress::Accepted, entry.pod.full_name()));
        let mut parts: Vec<_> = entries.iter().take(PODS_NAMED).map(|entry| entry.describe()).collect();
        if entries.len() > PODS_NAMED {
            parts.push(format!("and {} more", entries.len() - PODS_NAMED));
        }
        parts.join("; ")
    }

    /// Deletes the pods that have not gone, at once and whatever their budgets say.
    pub async fn force(&mut self) -> Result<()> {
        self.evictions.abort_all();
        for (uid, entry) in &self.leaving {
            log::note(format!("force-deleting {}", entry.pod.full_name()));
            self.api.delete(&entry.pod.path(), uid, Some(0)).await?;
        }
        Ok(())
    }

    pub fn claims(&self) -> Claims {
        let staying = self.staying.values().map(|pod| pod.claims()).reduce(|sum, claims| sum + claims);
        Claims { evicted: self.evicted_claims, staying }
    }
}

impl Leaving {
    fn describe(&self) -> String {
        let finalizers = &self.pod.metadata.finalizers;
        let state = match &self.progress {
            Progress::Unanswered => "no answer to its eviction".to_owned(),
            Progress::Accepted if finalizers.is_empty() => "evicted, and still stopping".to_owned(),
            Progress::Accepted => format!("evicted, with finalizers {}", finalizers.join(", ")),
            Progress::Blocked(reason) | Progress::Failed(reason) | Progress::Unreachable(reason) => reason.clone(),
        };
        format!("{}: {state}", self.pod.full_name())
    }
}
