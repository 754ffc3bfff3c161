//! Removes temporary files when the user interrupts a command, since a signal runs no destructors.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// The shell's code for "ended by SIGINT".
const INTERRUPTED: i32 = 130;

/// The handler takes a thread, so it is installed only once there is something to remove.
static TEMPORARY: LazyLock<Mutex<HashSet<PathBuf>>> = LazyLock::new(|| {
    // Without a handler the command still works, and only leaves its temporary files when interrupted.
    let _ = ctrlc::set_handler(remove_and_exit);
    Mutex::default()
});

fn temporary() -> MutexGuard<'static, HashSet<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

static DEFERS: AtomicBool = AtomicBool::new(false);
static DEFERRED: AtomicBool = AtomicBool::new(false);

/// Has the next signal only be noted, for a command that must tidy up itself. A second one ends it.
pub fn defer_next() {
    DEFERS.store(true, SeqCst);
    LazyLock::force(&TEMPORARY);
}

pub fn was_deferred() -> bool {
    DEFERRED.load(SeqCst)
}

fn remove_and_exit() {
    if DEFERS.swap(false, SeqCst) {
        return DEFERRED.store(true, SeqCst);
    }
    // The lock is never released, which stops other threads from adding more.
    let paths = temporary();
    for path in paths.iter() {
        // Other threads may still be writing into a folder, and cannot follow it to another name.
        let aside = path.with_added_extension("gone");
        let _ = fs::remove_file(path).or_else(|_| fs::rename(path, &aside).and_then(|()| fs::remove_dir_all(&aside)));
    }
    std::process::exit(INTERRUPTED);
}

/// While this lives, SIGINT, SIGTERM and SIGHUP remove its file or folder.
#[derive(Debug)]
pub struct RemovedOnInterrupt(PathBuf);

impl RemovedOnInterrupt {
    pub fn new(path: &Path) -> Self {
        temporary().insert(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for RemovedOnInterrupt {
    fn drop(&mut self) {
        temporary().remove(&self.0);
    }
}
