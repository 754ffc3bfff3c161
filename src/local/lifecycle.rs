//! Takes one instance through the steps that a director and its agent would.

use std::time::Duration;

use super::agent::{Agent, Excerpt};
use super::home::all_records;
use super::record::{Container, Disk, Goal, Instance, Phase, Spec};
use super::rollout::Pace;
use super::site::Site;
use super::{digest, patiently};
use crate::deployment::WatchTime;
use crate::fault::{Fault, Result};

/// The first process of a container, which only collects those that end.
const INIT: [&str; 3] = ["/bin/bash", "-c", "trap exit TERM; while :; do sleep 86400 & wait; done"];

/// A busy machine needs this long, whatever the manifest's watch time.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

const PAST_A_BROKEN_STOP: &str = "`local stop --hard --skip-drain` and `local down --skip-drain` get past this";

/// The most that goes with a stop, as `pre-stop` is told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deletion {
    Nothing,
    Vm,
    Instance,
    Deployment,
}

pub struct Stop<'a> {
    pub deletion: Deletion,
    /// There is none for an instance that is deleted.
    pub next: Option<&'a Spec>,
    /// Whether the jobs will start again in this container, on this disk.
    pub is_update: bool,
}

impl Site<'_> {
    /// Gives an instance a new container with no jobs, in place of any that it has.
    pub(super) fn create(&self, spec: &Spec) -> Result<()> {
        self.destroy(&spec.id)?;
        let name = self.home.engine_name(&spec.name(), &spec.id);
        let container = Container { name, spec: spec.clone(), phase: Phase::Unusable, hosts: String::new() };
        let volume = self.note(|record| {
            let instance = Instance { spec: spec.clone(), goal: Goal::Started, container: Some(container.clone()) };
            match record.instance_mut(&spec.id) {
                Some(known) => *known = Instance { goal: known.goal, ..instance },
                None => record.instances.push(instance),
            }
            self.attach_disk(spec, &mut record.disks)
        })?;
        let purpose = format!("start a container for {}", spec.name());
        let arguments = run_arguments(&container, volume)?;
        // A command that was killed may have left its engine to make this container.
        if self.engine.run(&purpose, &arguments).is_err() {
            self.engine.remove(&container.name)?;
            self.engine.run(&purpose, &arguments)?;
        }
        for (ip, subnet) in &spec.machine.addresses[1..] {
            self.engine
                .run(&purpose, ["network", "connect", "--ip", &ip.to_string(), &subnet.name(), &container.name])?;
        }
        self.with_agent(&container, |agent| agent.call(&["boot"]))?;
        self.note_of_container(&spec.id, |container| container.phase = Phase::Idle)?;
        self.update_hosts(&spec.id)
    }

    /// Gives the volume of the instance's persistent disk. One that it no longer has becomes an orphan.
    fn attach_disk(&self, spec: &Spec, disks: &mut Vec<Disk>) -> Option<String> {
        let own = disks.iter_mut().find(|disk| disk.owner.as_ref() == Some(&spec.id));
        match (own, &spec.disk) {
            (Some(disk), Some(_)) => return Some(disk.volume.clone()),
            (Some(disk), None) => disk.owner = None,
            (None, Some(_)) => {
                let volume = self.home.engine_name(&format!("{}-disk", spec.name()), &disks.len().to_string());
                disks.push(Disk { volume: volume.clone(), owner: Some(spec.id.clone()) });
                return Some(volume);
            }
            (None, None) => {}
        }
        None
    }

    /// Removes an instance's container, if it has one.
    pub(super) fn destroy(&self, id: &str) -> Result<()> {
        let Some(container) = self.container(id) else { return Ok(()) };
        self.note_of_container(id, |container| container.phase = Phase::Unusable)?;
        self.leave(&container);
        self.engine.remove(&container.name)?;
        self.note_of(id, |instance| instance.container = None)
    }

    /// Gives a container the names of this deployment, and of the others here.
    pub(super) fn update_hosts(&self, id: &str) -> Result<()> {
        let Some(container) = self.container(id).filter(|one| one.phase != Phase::Unusable) else { return Ok(()) };
        let mut text = format!("127.0.0.1 localhost\n::1 localhost\n{} {id}\n", container.spec.machine.addresses[0].0);
        let others = all_records()?.into_iter().filter(|record| record.is_up && record.name != self.name());
        let own = self.record().hosts.clone();
        for (name, ips) in own.into_iter().chain(others.flat_map(|record| record.hosts)) {
            text.extend(ips.iter().map(|ip| format!("{ip} {name}\n")));
        }
        let hosts = digest(&text);
        if hosts != container.hosts {
            self.with_agent(&container, |agent| agent.send(&["set_hosts"], text.len() as u64, text.as_bytes()))?;
            self.note_of_container(id, |container| container.hosts = hosts)?;
        }
        Ok(())
    }

    /// `pre-stop`, `drain`, monit's stop and `post-stop`, with the scripts that the container has.
    pub(super) fn stop_jobs(&self, id: &str, stop: &Stop, pace: Pace) -> Result<()> {
        let has_jobs = |container: &Container| matches!(container.phase, Phase::Running | Phase::Unsettled);
        let Some(container) = self.container(id).filter(has_jobs) else { return Ok(()) };
        self.note_of_container(id, |container| container.phase = Phase::Unsettled)?;
        let spec = &container.spec;
        self.with_agent(&container, |agent| {
            if !pace.skips_drain {
                let states =
                    [("VM", Deletion::Vm), ("INSTANCE", Deletion::Instance), ("DEPLOYMENT", Deletion::Deployment)];
                let variables = states.map(|(name, deletion)| {
                    format!("BOSH_{name}_NEXT_STATE={}", if stop.deletion >= deletion { "delete" } else { "keep" })
                });
                self.hook(agent, spec, "pre-stop", &variables.each_ref().map(String::as_str))?;
                self.drain(agent, spec, stop)?;
            }
            agent.unmonitor()?;
            let failure = self.step(spec, "monit stop", || agent.attempt(&["stop_processes"]))?;
            let stopped = self.blame(spec, "monit cannot stop a process", &failure);
            let stopped = stopped.and_then(|()| self.hook(agent, spec, "post-stop", &[]));
            // Otherwise nothing could get rid of a container whose stop program or `post-stop` is broken.
            match stopped {
                Err(faults) if pace.skips_drain && stop.deletion >= Deletion::Vm => {
                    self.report.warn_of_all(faults.map(|fault| Fault { help: None, ..fault.into_warning() }));
                    Ok(())
                }
                Err(faults) => Err(faults.map(|fault| fault.note(PAST_A_BROKEN_STOP))),
                Ok(()) => Ok(()),
            }
        })?;
        self.note_of_container(id, |container| container.phase = Phase::Idle)
    }

    fn drain(&self, agent: &mut Agent, spec: &Spec, stop: &Stop) -> Result<()> {
        agent.unmonitor()?;
        let [state, next_state] =
            [Some(spec), stop.next].map(|spec| format!(r#"{{"persistent_disk":{}}}"#, spec.map_or(0, Spec::disk_size)));
        let mut words = vec!["drain", &state, &next_state];
        match stop.next.filter(|_| stop.is_update) {
            Some(next) => {
                words.extend(["job_changed", if next.has_files_of(spec) { "hash_unchanged" } else { "hash_changed" }]);
                words.extend(next.new_packages(spec));
            }
            None => words.extend(["job_shutdown", "hash_unchanged"]),
        }
        let failure = self.step(spec, "drain", || agent.attempt(&words))?;
        self.explain_hook(spec, "drain", &failure).or(())
    }

    /// Installs the jobs and packages, and runs `pre-start`, monit's start and `post-start`.
    pub(super) fn start_jobs(&self, spec: &Spec, watch: WatchTime, pace: Pace) -> Result<()> {
        let Some(container) = self.container(&spec.id) else { return Ok(()) };
        self.with_agent(&container, |agent| {
            self.step(spec, "install", || self.install(agent, spec))?;
            self.note_of_container(&spec.id, |own| (own.spec, own.phase) = (spec.clone(), Phase::Unsettled))?;
            self.hook(agent, spec, "pre-start", &[])?;

            let words = Vec::from_iter(["start_monit"].into_iter().chain(spec.jobs.keys().map(String::as_str)));
            self.blame(spec, "monit refuses the jobs' files", &agent.attempt(&words)?)?;
            let least = Duration::from_millis(if pace.watches_in_full { watch.least } else { 0 });
            let limit = Duration::from_millis(watch.most.min(u32::MAX.into())).max(LEAST_PATIENCE);
            let failed = self.step(spec, "monit start", || agent.await_processes(least, limit))?;
            self.blame_processes(agent, spec, &failed)?;
            self.hook(agent, spec, "post-start", &[])
        })?;
        self.note_of_container(&spec.id, |container| container.phase = Phase::Running)
    }

    fn install(&self, agent: &mut Agent, spec: &Spec) -> Result<()> {
        let folders = spec.folders();
        let about_all = |function| Vec::from_iter([function].into_iter().chain(folders.iter().map(|one| &*one.0)));
        let lacking = String::from_utf8_lossy(&agent.call(&about_all("lacking"))?).into_owned();
        for (folder, archive) in folders.iter().filter(|(folder, _)| lacking.lines().any(|line| line == folder)) {
            let (file, size) = self.home.open(archive)?;
            agent.send(&["unpack", folder], size, file)?;
        }
        agent.call(&about_all("enable_only"))?;
        agent.call(&["describe", self.name(), &spec.group, &spec.id, spec.az.as_deref().unwrap_or_default()]).map(drop)
    }

    pub(super) fn hook(&self, agent: &mut Agent, spec: &Spec, hook: &str, variables: &[&str]) -> Result<()> {
        let failure = self.step(spec, hook, || agent.attempt(&[&["hook", hook], variables].concat()))?;
        self.explain_hook(spec, hook, &failure).or(())
    }

    pub(super) fn step<T>(&self, spec: &Spec, step: &str, work: impl FnOnce() -> T) -> T {
        self.report.detail(format!("{}: {step}", spec.name()));
        patiently(self.report, &format!("at {step} on {}", spec.name()), work)
    }

    fn blame_processes(&self, agent: &mut Agent, spec: &Spec, processes: &[String]) -> Result<()> {
        if processes.is_empty() {
            return Ok(());
        }
        let jobs = self.jobs_with(spec, processes);
        let excerpts = agent.attempt(&[&["explain_processes"], &jobs[..]].concat())?;
        self.blame(
            spec,
            &format!("monit cannot start '{}' of job '{}'", processes.join("', '"), jobs.join("', '")),
            &excerpts,
        )
    }

    /// Fails if the agent gave an account of a failure.
    fn blame(&self, spec: &Spec, problem: &str, excerpts: &[Excerpt]) -> Result<()> {
        if excerpts.is_empty() {
            return Ok(());
        }
        Err(self.explain(spec, Fault::new(format!("{}: {problem}", spec.name())), &Vec::from_iter(excerpts)).into())
    }
}

fn run_arguments(Container { name, spec, .. }: &Container, volume: Option<String>) -> Result<Vec<String>> {
    let (ip, subnet) = &spec.machine.addresses[0];
    let mut arguments = vec![
        "run".to_owned(),
        "--detach".to_owned(),
        format!("--name={name}"),
        format!("--hostname={}", spec.id),
        format!("--network={}", subnet.name()),
        format!("--ip={ip}"),
        "--volume=/var/vcap/data".to_owned(),
    ];
    arguments.extend(volume.map(|volume| format!("--volume={volume}:/var/vcap/store")));
    arguments.extend(spec.machine.ports.iter().map(|(outer, inner)| format!("--publish=127.0.0.1:{outer}:{inner}")));
    if spec.machine.is_privileged {
        arguments.push("--privileged".to_owned());
    }
    arguments.extend(spec.machine.stemcell.arguments()?);
    arguments.extend(INIT.map(str::to_owned));
    Ok(arguments)
}
