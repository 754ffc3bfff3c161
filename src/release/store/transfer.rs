//! What all transfers share: running side by side, trying again, and checking what arrives.

use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use rayon::prelude::*;

use crate::fault::{Fault, Faults, Result};
use crate::files::AtomicFile;
use crate::release::digest::{Digest, Hasher, Sha256, Tap};
use crate::release::report::Report;

const ATTEMPTS: u32 = 3;

/// Transfers wait on the network more than on a core, so a small machine runs this many by default.
const LEAST_DEFAULT_TRANSFERS: usize = 5;

/// A connection that stays silent for this long has failed.
pub(super) const SILENCE: Duration = Duration::from_secs(120);
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(in crate::release) struct Failure {
    pub cause: String,
    /// Trying again will not help.
    pub lasting: bool,
    /// Other credentials might.
    pub denied: bool,
}

impl Failure {
    pub fn lasting(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), lasting: true, denied: false }
    }

    /// Libraries keep the telling part, such as "connection refused", at the end of a chain of causes.
    pub fn passing(error: &dyn std::error::Error) -> Self {
        let mut cause = error.to_string();
        for deeper in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
            if !cause.contains(&deeper) {
                cause = format!("{cause}: {deeper}");
            }
        }
        Self { cause, lasting: false, denied: false }
    }

    pub fn wrong_bytes(found: &Digest, expected: &Digest) -> Self {
        Self { cause: format!("what arrived has the digest {found}, not {expected}"), lasting: false, denied: false }
    }
}

/// A fault of our own disk.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<Faults> for Failure {
    fn from(faults: Faults) -> Self {
        Self::lasting(faults)
    }
}

/// Tries to `action`, such as "download blob 'go.tgz'", until it works or plainly cannot.
pub(super) fn with_retries<T>(
    report: &dyn Report,
    action: &str,
    mut attempt: impl FnMut() -> std::result::Result<T, Failure>,
) -> Result<T> {
    let mut made = 0;
    loop {
        made += 1;
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure { cause, lasting, .. }) if lasting || made == ATTEMPTS => {
                let fault = Fault::new(format!("cannot {action}: {cause}"));
                return Err(if made > 1 { fault.note(format!("tried {made} times")) } else { fault }.into());
            }
            Err(failure) => report.detail(format!("Trying again to {action}: {}", failure.cause)),
        }
        thread::sleep(Duration::from_millis(250) * made * made);
    }
}

/// Runs `transfer` on every item, and gives every result or every fault.
pub(in crate::release) fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    transfer: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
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

/// A file that is ready to be put at `target`, once `get` has given bytes with the `expected` digest.
pub(in crate::release) fn download(
    report: &dyn Report,
    (what, size): (&str, Option<u64>),
    (target, expected): (&Path, &Digest),
    get: impl Fn(&mut dyn Write) -> std::result::Result<(), Failure>,
) -> Result<(AtomicFile, Sha256)> {
    let arrived = with_retries(report, &format!("download {what}"), || {
        let meter = report.start(format!("Downloading {what}"), size);
        let mut atomic = AtomicFile::create(target, 0o644)?;
        let mut hasher = Hasher::checking(Some(expected));
        get(&mut Tap(atomic.file(), |bytes: &[u8]| {
            hasher.update(bytes);
            meter(bytes.len() as u64);
        }))?;
        let hashed = hasher.finish();
        if hashed.digest == *expected {
            Ok((atomic, hashed.sha256))
        } else {
            Err(Failure::wrong_bytes(&hashed.digest, expected))
        }
    })?;
    report.status(format!("Downloaded {what}"));
    Ok(arrived)
}
