//! Asks an instance's monit about its processes, and waits for them to start or stop.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Agent;
use crate::fault::{Fault, Result};

/// monit's bit for a process that was not there when it last looked.
const NONEXISTENT: u64 = 0x200;

/// A monit that has not obeyed by then is waiting for a start program.
const BUSY: Duration = Duration::from_secs(2);

/// How long processes must last to count as started. Most that cannot start are gone by then.
const SETTLING: Duration = Duration::from_millis(200);

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A service in the group `vcap`.
#[derive(PartialEq)]
pub struct Process {
    pub name: String,
    pub state: ProcessState,
    pub pid: Option<u32>,
    is_pending: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProcessState {
    Running,
    Starting,
    /// It is watched, and has no process.
    Gone,
    /// One of monit's other tests of it fails.
    Failing,
    Unmonitored,
}

impl Agent {
    /// There is no list if monit does not answer.
    pub fn processes(&mut self) -> Result<Option<Vec<Process>>> {
        match self.call(&["monit_status"]) {
            Ok(reply) if reply.is_empty() => Ok(Some(Vec::new())),
            Ok(reply) => Ok(parse(&String::from_utf8_lossy(&reply))),
            Err(_) => self.call(&["true"]).map(|_| None),
        }
    }

    /// Has monit stop watching the processes. One that is busy, as with a start that keeps failing, is ended instead.
    pub fn unmonitor(&mut self) -> Result<()> {
        let start = Instant::now();
        let is_left_alone = |process: &Process| !process.is_pending && process.state == ProcessState::Unmonitored;
        let mut is_told = false;
        while start.elapsed() < BUSY {
            let Some(processes) = self.processes()? else { break };
            if processes.iter().all(is_left_alone) {
                return Ok(());
            }
            if is_told {
                pause(start);
            } else if self.call(&["monit_do", "unmonitor"]).is_err() {
                break;
            }
            is_told = true;
        }
        self.call(&["end_monit"]).map(drop)
    }

    /// Waits for a monit that has just been started. Gives the names of the processes that do not run by `limit`.
    pub fn await_processes(&mut self, least: Duration, limit: Duration) -> Result<Vec<String>> {
        let (start, mut next_wake, mut is_told) = (Instant::now(), Duration::ZERO, false);
        let mut seen_running = None;
        loop {
            let Some(processes) = self.processes()? else {
                if start.elapsed() > limit {
                    return Err(Fault::new(format!("monit does not answer in {}", self.name)).into());
                }
                pause(start);
                continue;
            };
            let has = |state| processes.iter().any(|process| process.state == state);
            if processes.iter().all(|process| process.state == ProcessState::Running) {
                if processes.is_empty() || seen_running.as_ref() == Some(&processes) {
                    return Ok(Vec::new());
                }
                if start.elapsed() < limit + limit {
                    seen_running = Some(processes);
                    sleep(SETTLING.max(least.saturating_sub(start.elapsed())));
                    continue;
                }
                // They run whenever they are looked at, and are never the same ones.
                return Ok(processes.into_iter().map(|process| process.name).collect());
            }
            if start.elapsed() > limit {
                let failed = processes.into_iter().filter(|process| process.state != ProcessState::Running);
                return Ok(failed.map(|process| process.name).collect());
            }
            if has(ProcessState::Unmonitored) && !is_told {
                // monit leaves a service in `mode manual` alone until it is told.
                self.call(&["monit_do", "start"])?;
                is_told = true;
            } else if (has(ProcessState::Gone) || has(ProcessState::Starting)) && start.elapsed() >= next_wake {
                // monit would see the new process only in its next cycle. Each cycle counts towards a job's own
                // limits, so they come ever more seldom.
                self.call(&["wake_monit"])?;
                next_wake = start.elapsed().mul_f32(1.3);
            }
            pause(start);
        }
    }
}

fn pause(start: Instant) {
    sleep((start.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
}

fn parse(reply: &str) -> Option<Vec<Process>> {
    let alive: Vec<u32> = reply.lines().next()?.split(' ').flat_map(str::parse).collect();
    let document = roxmltree::Document::parse(reply[reply.find("<monit")?..].trim_end()).ok()?;
    let named = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let groups = named("servicegroup").filter(|group| group.attribute("name") == Some("vcap"));
    let members: Vec<_> = groups.flat_map(|group| group.children()).filter_map(|member| member.text()).collect();
    let mut processes = Vec::new();
    for service in named("service") {
        let Some(name) = service.attribute("name").filter(|name| members.contains(name)) else { continue };
        let number = |tag| service.children().find(|child| child.has_tag_name(tag))?.text()?.parse::<u64>().ok();
        let pid = number("pid").and_then(|pid| u32::try_from(pid).ok());
        let state = match (number("monitor")?, number("status")?) {
            (0, _) => ProcessState::Unmonitored,
            // monit may not have looked since the process ended.
            _ if pid.is_some_and(|pid| !alive.contains(&pid)) => ProcessState::Gone,
            (_, status) if status & NONEXISTENT != 0 => ProcessState::Gone,
            (2, _) => ProcessState::Starting,
            (_, 0) => ProcessState::Running,
            _ => ProcessState::Failing,
        };
        let (pid, is_pending) = (pid.filter(|pid| alive.contains(pid)), number("pendingaction").unwrap_or(0) != 0);
        processes.push(Process { name: name.to_owned(), state, pid, is_pending });
    }
    Some(processes)
}
