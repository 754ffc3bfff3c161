//! Looks at a deployment without changing it: its processes, its logs, and a shell.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::IpAddr;
use std::process::Command;

use super::agent::monit::{Process, ProcessState};
use super::record::{Container, Goal, Instance, Phase};
use super::site::Site;
use super::{ENGINE_CALLS, side_by_side};
use crate::fault::{Fault, Result};

/// The most that is read of one log at a time, from its end.
const MOST_LOG_BYTES: u64 = 4 << 20;

/// That of a login, with the agent's and bpm's programs.
const PATH: &str =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/var/vcap/bosh/bin:/var/vcap/jobs/bpm/bin";

pub struct InstanceStatus {
    pub group: String,
    pub index: usize,
    pub id: String,
    pub az: Option<String>,
    pub ips: Vec<IpAddr>,
    /// Each of this machine's, with the instance's.
    pub ports: Vec<(u16, u16)>,
    pub container: Option<String>,
    pub health: Health,
    pub processes: Vec<Process>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Running,
    Failing,
    Stopped,
    /// It should have a container that runs, and has none.
    Missing,
}

pub struct LogLine {
    pub instance: String,
    /// Below `/var/vcap/sys/log`.
    pub file: String,
    pub text: String,
}

/// Reads instances' logs, and remembers how far.
pub struct Logs {
    containers: Vec<Container>,
    jobs: Vec<String>,
    /// By container and file.
    read: HashMap<(String, String), u64>,
}

impl Site<'_> {
    pub fn status(&self) -> Result<Vec<InstanceStatus>> {
        let mut instances = self.record().chosen(None)?;
        instances.retain(|instance| !instance.spec.is_errand || instance.container.is_some());
        side_by_side(ENGINE_CALLS, &instances, |instance| {
            let (health, processes) = self.health(instance)?;
            let spec = instance.specs().next().unwrap_or(&instance.spec);
            Ok(InstanceStatus {
                group: spec.group.clone(),
                index: spec.index,
                id: spec.id.clone(),
                az: spec.az.clone(),
                ips: spec.machine.addresses.iter().map(|(ip, _)| *ip).collect(),
                ports: spec.machine.ports.clone(),
                container: instance.container.as_ref().map(|container| container.name.clone()),
                health,
                processes,
            })
        })
    }

    fn health(&self, instance: &Instance) -> Result<(Health, Vec<Process>)> {
        let absent = if instance.goal == Goal::Started { Health::Missing } else { Health::Stopped };
        let Some(container) = instance.usable_container() else { return Ok((absent, Vec::new())) };
        let processes = match self.with_agent(container, |agent| agent.processes()) {
            Err(_) if self.is_gone(container)? => return Ok((absent, Vec::new())),
            answer => answer?,
        };
        let all_run = processes.as_ref().is_some_and(|all| all.iter().all(|one| one.state == ProcessState::Running));
        let health = match container.phase {
            Phase::Idle => Health::Stopped,
            Phase::Running if all_run => Health::Running,
            _ => Health::Failing,
        };
        Ok((health, processes.unwrap_or_default()))
    }

    /// What runs `words` in an instance as root, or a shell if there are none.
    pub fn exec(&self, target: &str, words: &[OsString], has_terminal: bool) -> Result<Command> {
        let container = self.only_container(target)?;
        let mut command = self.engine.command(["exec", "--interactive", "--env", PATH]);
        if has_terminal {
            command.arg("--tty");
        }
        command.arg(&container.name).args(words);
        if words.is_empty() {
            command.arg("/bin/bash");
        }
        Ok(command)
    }

    /// The logs of some instances: those of `jobs`, or all.
    pub fn logs(&self, target: Option<&str>, jobs: &[String]) -> Result<Logs> {
        let instances = self.record().chosen(target)?;
        let known = || instances.iter().flat_map(|instance| instance.spec.jobs.keys());
        if let Some(job) = jobs.iter().find(|job| !known().any(|own| own == *job)) {
            return Err(Fault::new(format!("no chosen instance has a job '{job}'")).suggesting(job, known()).into());
        }
        let containers = instances.iter().filter_map(Instance::usable_container).cloned().collect();
        Ok(Logs { containers, jobs: jobs.to_vec(), read: HashMap::new() })
    }
}

impl Logs {
    /// Up to `most` of the lines that each file has gained. While `is_following`, one that is not ended yet waits.
    pub fn news(&mut self, site: &Site, most: usize, is_following: bool) -> Result<Vec<LogLine>> {
        let mut lines = Vec::new();
        for container in &self.containers {
            site.with_agent(container, |agent| {
                let listing = String::from_utf8_lossy(&agent.call(&["list_logs"])?).into_owned();
                let mut files: Vec<_> = listing.split('\0').filter_map(|entry| entry.split_once(' ')).collect();
                files.retain(|(_, file)| {
                    self.jobs.is_empty() || self.jobs.iter().any(|job| file.split('/').next() == Some(job))
                });
                files.sort_by_key(|(_, file)| *file);
                for (size, file) in files {
                    let size: u64 = size.parse().unwrap_or_default();
                    let read = self.read.entry((container.name.clone(), file.to_owned())).or_default();
                    // A log that has shrunk was rotated.
                    let start = size.saturating_sub(MOST_LOG_BYTES).max(if size < *read { 0 } else { *read });
                    if start == size {
                        continue;
                    }
                    let mut bytes = agent.call(&["read_log", file, &start.to_string(), &(size - start).to_string()])?;
                    if is_following {
                        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
                    }
                    *read = start + bytes.len() as u64;
                    let text = String::from_utf8_lossy(&bytes);
                    let line = |text: &str| LogLine {
                        instance: container.spec.name(),
                        file: file.to_owned(),
                        text: text.to_owned(),
                    };
                    lines.extend(text.lines().skip(text.lines().count().saturating_sub(most)).map(line));
                }
                Ok(())
            })?;
        }
        Ok(lines)
    }
}
