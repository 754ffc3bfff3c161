//! The end of what a `pre_packaging` script prints, made fit to show in a build's log.

use std::cmp::Reverse;
use std::io::{PipeReader, Read};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{env, io, thread};

/// How much of the end of the output a message shows.
const SHOWN_BYTES: usize = 4 << 10;

/// Far more is masked than is shown, so that what is shown cannot start within a secret.
const KEPT_BYTES: usize = 256 << 10;

/// Shorter values, such as `true` and `root`, turn up in any output.
const SHORTEST_MASKED: usize = 6;

/// A daemon that the script started may hold the pipe open for ever.
const WAIT_FOR_END: Duration = Duration::from_secs(1);

/// It is kept in memory, where a full disk cannot swallow the message about the full disk.
pub struct ScriptOutput {
    tail: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when the pipe ends.
    ended: Receiver<()>,
}

impl ScriptOutput {
    pub fn collect(mut pipe: PipeReader) -> io::Result<Self> {
        let (reading, ended) = mpsc::channel();
        let tail = Arc::new(Mutex::new(Vec::new()));
        let output = Self { tail: tail.clone(), ended };
        thread::Builder::new().spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.extend_from_slice(&buffer[..count]);
                if tail.len() > 2 * KEPT_BYTES {
                    tail.drain(..KEPT_BYTES);
                }
            }
            drop(reading);
        })?;
        Ok(output)
    }

    pub fn into_shown(self) -> String {
        let _ = self.ended.recv_timeout(WAIT_FOR_END);
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(&tail);
        let text = naming_variables(&text.split_inclusive('\n').filter(|line| !is_trace(line)).collect::<String>());
        text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..].to_owned()
    }
}

/// `sh`, and bash before 4.1, cannot send their trace elsewhere.
fn is_trace(line: &str) -> bool {
    line.starts_with('+') && line.trim_start_matches('+').starts_with(' ')
}

/// A program may print a variable that it was given, and those of a build machine are often credentials. Unlike the
/// masking of a job's properties, this says which variable stood there.
fn naming_variables(output: &str) -> String {
    let variables: Vec<_> = env::vars_os().collect();
    let mut pieces = Vec::new();
    for (name, value) in &variables {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
        if value.starts_with('/') && env::split_paths(value).any(|path| path.exists()) {
            continue;
        }
        // The shell splits a value into arguments, any of which may be printed alone. Plain words are left to read.
        let arguments = value.split_whitespace().filter(|word| !word.chars().all(char::is_alphabetic));
        let parts = value.split(['\n', '\'']).chain(arguments);
        pieces.extend(parts.filter(|piece| piece.len() >= SHORTEST_MASKED).map(|piece| (piece, name)));
    }
    pieces.sort_by_key(|(piece, _)| Reverse(piece.len()));
    pieces.into_iter().fold(output.to_owned(), |text, (piece, name)| text.replace(piece, &format!("${name}")))
}
