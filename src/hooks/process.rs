//! The steps that run a command and that signal a process, and how a pid file is read.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{self as os, Pid};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::error::Result;
use crate::log;
use crate::steps::general::{Command, Signal, SignalName};
use crate::steps::timeout::Timeout;
use crate::steps::values::CommandLine;

const OUTPUT_KEPT: usize = 4096;

impl Command {
    pub async fn run(&self) -> Result<()> {
        let CommandLine { program, arguments } = &self.run;
        let secrets: Vec<_> = arguments.iter().flat_map(|argument| possible_secrets(argument)).collect();
        let attempt = async || {
            let mut command = tokio::process::Command::new(program);
            command.args(arguments).stdin(Stdio::null());
            run_to_success(command, &secrets).await
        };
        if self.once { self.timeout.limit(attempt()).await } else { self.timeout.retry(attempt).await }
    }
}

/// The parts of an argument that are neither a flag's name nor a file's path.
fn possible_secrets(argument: &str) -> impl Iterator<Item = &str> {
    let whole = match argument.as_bytes() {
        [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic() => None,
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => argument.get(2..),
        _ => Some(argument),
    };
    let assigned = argument.split_once('=').map(|(_, value)| value);
    whole.into_iter().chain(assigned).filter(|value| !(value.starts_with('/') && Path::new(value).exists()))
}

/// Kills an unfinished command and all that it started.
struct KillGroupOnDrop(Option<Pid>);

impl Drop for KillGroupOnDrop {
    fn drop(&mut self) {
        let _ = self.0.map(|group| os::kill_process_group(group, os::Signal::KILL));
    }
}

/// Runs a command, keeping its output off drain's stdout. An error quotes the output's end, less `secrets`, and never
/// the arguments.
pub async fn run_to_success(mut command: tokio::process::Command, secrets: &[&str]) -> Result<()> {
    let program = command.as_std().get_program().display().to_string();
    let cannot_run = |error: std::io::Error| format!("cannot run {program}: {error}");
    let (reader, writer) = std::io::pipe().map_err(cannot_run)?;
    let mut reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(cannot_run)?;
    command.stdout(writer.try_clone().map_err(cannot_run)?).stderr(writer).process_group(0);
    let mut child = command.spawn().map_err(cannot_run)?;
    drop(command);
    let mut group = KillGroupOnDrop(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    if log::last_seen().is_none() {
        log::saw(format!("{program} is still running"));
    }

    let mut tail = VecDeque::new();
    let mut collect = async || {
        let mut block = [0; OUTPUT_KEPT];
        while let Ok(length @ 1..) = reader.read(&mut block).await {
            tail.extend(&block[..length]);
            tail.drain(..tail.len().saturating_sub(OUTPUT_KEPT));
        }
    };
    let status = tokio::select! {
        status = child.wait() => status,
        () = collect() => child.wait().await,
    };
    group.0 = None;
    // Something that the command left running may hold the pipe open.
    let _ = tokio::time::timeout(Duration::from_millis(100), collect()).await;

    let output = log::excerpt(&log::masked(&String::from_utf8_lossy(tail.make_contiguous()), secrets.iter().copied()));
    let status = status.map_err(cannot_run)?;
    let ending = format!("{program} ended with {status}{}{output}", if output.is_empty() { "" } else { ": " });
    if !status.success() {
        return Err(ending);
    }
    log::note(ending);
    Ok(())
}

impl Signal {
    pub async fn run(&self) -> Result<()> {
        let Some(pid) = running(&self.pidfile, self.process.as_deref()) else {
            log::note(format!("{} names no running process", self.pidfile.display()));
            return Ok(());
        };
        let signal = match self.signal {
            SignalName::Term => os::Signal::TERM,
            SignalName::Int => os::Signal::INT,
            SignalName::Quit => os::Signal::QUIT,
            SignalName::Hup => os::Signal::HUP,
            SignalName::Usr1 => os::Signal::USR1,
            SignalName::Usr2 => os::Signal::USR2,
            SignalName::Kill => os::Signal::KILL,
        };
        match stop(pid, signal, self.timeout).await {
            Err(error) if self.then_kill => {
                log::note(format!("{error}; killing it"));
                stop(pid, os::Signal::KILL, Timeout::seconds(10)).await
            }
            outcome => outcome,
        }
    }
}

async fn stop(pid: Pid, signal: os::Signal, timeout: Timeout) -> Result<()> {
    match os::kill_process(pid, signal) {
        Ok(()) | Err(rustix::io::Errno::SRCH) => {}
        Err(error) => return Err(format!("cannot signal process {pid}: {error}")),
    }
    timeout
        .retry(async || if is_alive(pid, None) { Err(format!("process {pid} is still running")) } else { Ok(()) })
        .await
}

/// The live process that a pid file names. With `name`, another program that has been given the same pid is not it.
pub fn running(pidfile: &Path, name: Option<&str>) -> Option<Pid> {
    let number = fs::read_to_string(pidfile).ok()?.split_whitespace().next()?.parse().ok();
    // To `kill`, zero and negative numbers mean whole groups of processes, and 1 is init.
    let pid = Pid::from_raw(number.filter(|&number| number > 1)?)?;
    is_alive(pid, name).then_some(pid)
}

fn is_alive(pid: Pid, name: Option<&str>) -> bool {
    // The file reads "PID (NAME) STATE ...", with NAME cut to 15 bytes.
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    match stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(") ")) {
        Some((actual, state)) => {
            !state.starts_with('Z') && name.is_none_or(|name| name.bytes().take(15).eq(actual.bytes()))
        }
        None => os::test_kill_process(pid) != Err(rustix::io::Errno::SRCH),
    }
}
