//! The hook's log, which also remembers what the running step last saw.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

static FILE: OnceLock<File> = OnceLock::new();
static LAST_SEEN: Mutex<Option<String>> = Mutex::new(None);

/// Appends every later line to `path` as well as stderr. A full disk is no reason to fail a drain.
pub fn copy_to(path: &Path) {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    match folder.and_then(|()| File::options().create(true).append(true).open(path)) {
        Ok(file) => drop(FILE.set(file)),
        Err(error) => note(format!("cannot write {}: {error}", path.display())),
    }
}

pub fn note(text: impl AsRef<str>) {
    let line = format!("{} {}\n", humantime::format_rfc3339_millis(SystemTime::now()), text.as_ref());
    // There is nowhere left to report a log that cannot be written.
    let _ = std::io::stderr().write_all(line.as_bytes());
    let _ = FILE.get().map(|mut file| file.write_all(line.as_bytes()));
}

/// Starts a step, which has seen nothing yet.
pub fn begin(title: String) {
    note(title);
    *lock(&LAST_SEEN) = None;
}

/// Records why the step is still waiting. Only a change is logged.
pub fn saw(state: String) {
    let mut last = lock(&LAST_SEEN);
    if last.as_ref() != Some(&state) {
        note(format!("waiting: {state}"));
        *last = Some(state);
    }
}

pub fn last_seen() -> Option<String> {
    lock(&LAST_SEEN).clone()
}

/// Another program's output, cut to fit a line of the log.
pub fn excerpt(output: &str) -> String {
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth_back(400) {
        Some((start, _)) => format!("...{}", &words[start..]),
        None => words,
    }
}

/// Another program's output, less any of `secrets` that it repeats.
pub fn masked<'a>(output: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    // Shorter text turns up in any output by chance.
    let mut secrets: Vec<_> = secrets.into_iter().flat_map(str::lines).filter(|secret| secret.len() >= 4).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(output.to_owned(), |text, secret| text.replace(secret, "\0")).replace('\0', "<redacted>")
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
