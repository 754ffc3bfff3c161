//! Runs a deployment in containers on this machine, doing the parts of the director and of the agent.
//!
//! `deployment` gives a blueprint of each instance. `prepare` turns those into specs, with packages from `compile`.
//! `rollout` compares each spec with the one in the `record`, and orders the work. `lifecycle` takes one instance
//! through its hooks, by talking to the `agent` in its container. `explain` says why that failed.

mod agent;
mod bpm;
mod compile;
mod engine;
mod errand;
mod explain;
mod export;
mod home;
mod inspect;
mod lifecycle;
mod prepare;
mod record;
mod rollout;
mod site;
mod up;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use crate::fault::{Faults, Result};
use crate::release::Reporter;
pub use agent::monit::{Process, ProcessState};
pub use engine::stemcell::HOST;
pub use errand::ErrandRun;
pub use export::export;
pub use home::Home;
pub use inspect::{Health, InstanceStatus, LogLine};
pub use record::{Port, Settings};
pub use rollout::{Order, Pace, Touched};
pub use site::Site;
pub use up::up;

/// How often long work says that it goes on.
const REMINDER: Duration = Duration::from_secs(5);

/// How many containers are made, entered or removed at a time.
const ENGINE_CALLS: usize = 8;

fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..20])
}

/// Does `work`, saying now and then that it is still `doing` so.
fn patiently<T>(report: &dyn Reporter, doing: &str, work: impl FnOnce() -> T) -> T {
    let ((working, done), start) = (channel::<()>(), Instant::now());
    thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(start.elapsed().clamp(REMINDER, 6 * REMINDER)) == Err(RecvTimeoutError::Timeout) {
                report.status(format!("Still {doing} ({} s)", start.elapsed().as_secs()));
            }
        });
        let _working = working;
        work()
    })
}

/// Works on up to `limit` items at a time, in order, and starts on no more once one has failed. This work mostly
/// waits, so it has threads of its own.
fn side_by_side<I: Sync, T: Send>(limit: usize, items: &[I], work: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let take_turns = || {
        let mut results = Vec::new();
        while !has_failed.load(Relaxed) {
            let place = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(place) else { break };
            let result = work(item);
            has_failed.fetch_or(result.is_err(), Relaxed);
            results.push((place, result));
        }
        results
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..limit.min(items.len())).map(|_| scope.spawn(take_turns)).collect();
        threads
            .into_iter()
            .flat_map(|one| one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(place, _)| *place);
    Faults::gather(results.into_iter().map(|(_, result)| result)).map_err(Faults::distinct)
}
