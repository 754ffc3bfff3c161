//! What all transfers share: running side by side, trying again, and saying how they are getting on.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use rayon::prelude::*;

use crate::fault::{Fault, Faults, Result};
use crate::release::model::Digest;
use crate::release::report::{Meter, Reporter};

const ATTEMPTS: u32 = 3;

/// Transfers wait on the network more than on a core, so a small machine runs this many by default.
const LEAST_DEFAULT_TRANSFERS: usize = 5;

/// The outcome of one step of a transfer.
pub type Attempt<T> = std::result::Result<T, TransferFailure>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// Trying again may help.
    Passing,
    /// It seemed passing, and has had all its attempts.
    Exhausted,
    /// Other credentials may help.
    Denied,
    NoSuchObject,
    Lasting,
}

#[derive(Clone)]
pub struct TransferFailure {
    pub cause: String,
    pub kind: FailureKind,
}

impl TransferFailure {
    pub fn lasting(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), kind: FailureKind::Lasting }
    }

    pub fn passing(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), kind: FailureKind::Passing }
    }

    /// Says which part of the work failed.
    pub fn within(self, step: &str) -> Self {
        Self { cause: format!("{step}: {}", self.cause), ..self }
    }

    pub fn wrong_bytes(found: &Digest, expected: &Digest) -> Self {
        Self::passing(format!("what arrived has the digest {found}, not {expected}"))
    }
}

/// A fault of our own disk.
impl From<io::Error> for TransferFailure {
    fn from(error: io::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<Faults> for TransferFailure {
    fn from(faults: Faults) -> Self {
        Self::lasting(faults)
    }
}

#[derive(Clone, Copy)]
pub enum Direction {
    Download,
    Upload,
}

/// One file on its way to or from a blobstore or a web server.
pub struct Transfer<'a> {
    report: &'a dyn Reporter,
    /// Such as "download blob 'go.tgz'".
    action: String,
    pub meter: Arc<Meter>,
}

impl<'a> Transfer<'a> {
    /// Attempts `work`, which moves the file that messages call `what`.
    pub fn run<T>(
        report: &'a dyn Reporter,
        direction: Direction,
        what: &str,
        size: Option<u64>,
        mut work: impl FnMut(&Self) -> Attempt<T>,
    ) -> Result<T> {
        let (verb, doing, done) = match direction {
            Direction::Download => ("download", "Downloading", "Downloaded"),
            Direction::Upload => ("upload", "Uploading", "Uploaded"),
        };
        let meter = Arc::new(report.start(format!("{doing} {what}"), size));
        let transfer = Self { report, action: format!("{verb} {what}"), meter };
        let value = transfer.attempts(|| work(&transfer)).map_err(|failure| {
            let fault = Fault::new(format!("cannot {}: {}", transfer.action, failure.cause));
            if failure.kind == FailureKind::Exhausted { fault.note(format!("tried {ATTEMPTS} times")) } else { fault }
        })?;
        report.status(format!("{done} {what}"));
        Ok(value)
    }

    /// Repeats `step` until it works or plainly cannot. What fails here is not repeated by an outer call.
    pub fn attempts<T>(&self, mut step: impl FnMut() -> Attempt<T>) -> Attempt<T> {
        let mut made = 0;
        loop {
            made += 1;
            let failure = match step() {
                Err(failure) if failure.kind == FailureKind::Passing => failure,
                outcome => return outcome,
            };
            if made == ATTEMPTS {
                return Err(TransferFailure { kind: FailureKind::Exhausted, ..failure });
            }
            self.report.status(format!("Trying again to {}: {}", self.action, failure.cause));
            thread::sleep(Duration::from_millis(250) * made * made);
        }
    }

    pub fn report_silence(&self, silence: Duration) {
        self.report.status(format!("Still waiting to {}: no answer for {} s", self.action, silence.as_secs()));
    }
}

/// Runs `transfer` on every item, and gives every result or every fault.
pub fn in_parallel<I: Sync, T: Send>(items: &[I], transfer: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    if items.len() < 2 {
        return items.iter().map(transfer).collect();
    }
    let threads = rayon::current_num_threads();
    let is_default = thread::available_parallelism().is_ok_and(|cores| cores.get() == threads);
    let threads = if is_default && threads > 1 { threads.max(LEAST_DEFAULT_TRANSFERS) } else { threads };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.min(items.len())).build();
    let pool = pool.map_err(|error| Fault::new(format!("cannot start threads for transfers: {error}")))?;
    let results: Vec<_> = pool.install(|| items.par_iter().with_max_len(1).map(&transfer).collect());
    Faults::gather(results).map_err(Faults::distinct)
}
