//! Decides what happens to each instance, and does it in a director's order.

use std::collections::{BTreeSet, HashSet};

use super::agent::monit::ProcessState;
use super::lifecycle::{Deletion, Stop};
use super::record::{Goal, Instance, Phase, Record, Spec};
use super::site::Site;
use super::{ENGINE_CALLS, side_by_side};
use crate::deployment::{Hosts, WatchTime};
use crate::fault::{Fault, Result};

/// How many instances a director works on at once where no manifest says.
const DIRECTOR_THREADS: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub skips_drain: bool,
    /// Whether to wait for the least watch time, as a director does, before taking processes to run.
    pub watches_in_full: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Start,
    Stop,
    /// Stop, and remove the container.
    Detach,
    Restart,
    Recreate,
}

/// What an instance is to become.
pub struct Wish {
    pub spec: Spec,
    pub goal: Goal,
    pub restarts: bool,
    pub recreates: bool,
}

/// What was done to an instance.
pub struct Touched {
    pub group: String,
    pub index: usize,
    /// As `deployment diff` says it.
    pub action: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Create,
    Recreate,
    Restart,
    Stop,
}

struct Task {
    wish: Wish,
    action: Action,
    reasons: Vec<String>,
    /// Whether it has no container to stop, so that its new one can be made beforehand.
    lacks_container: bool,
}

impl Action {
    /// Its name, and the word for doing it.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Create => ("create", "Creating"),
            Self::Recreate => ("recreate", "Recreating"),
            Self::Restart => ("restart", "Restarting"),
            Self::Stop => ("stop", "Stopping"),
        }
    }
}

impl Site<'_> {
    /// Makes the deployment's instances those of `wishes`.
    pub(super) fn deploy(&self, wishes: Vec<Wish>, hosts: Hosts, is_first: bool, pace: Pace) -> Result<Vec<Touched>> {
        let kept: HashSet<_> = wishes.iter().map(|wish| (wish.spec.id.clone(), wish.spec.is_errand)).collect();
        let mut obsolete = self.record().chosen(None)?;
        let failing = self.survey(&obsolete)?;
        obsolete.retain(|instance| !kept.contains(&(instance.spec.id.clone(), instance.spec.is_errand)));

        // Those that leave keep their names while they drain.
        let leaving: HashSet<_> = obsolete.iter().flat_map(|instance| &instance.spec.ips).collect();
        let mut meanwhile = hosts.clone();
        for (name, ips) in &self.record().hosts {
            meanwhile.entry(name.clone()).or_default().extend(ips.iter().filter(|ip| leaving.contains(ip)));
        }
        self.publish_hosts(meanwhile)?;
        let mut touched = Vec::new();
        for group in obsolete.chunk_by(|left, right| left.spec.group == right.spec.group) {
            side_by_side(group[0].spec.rollout.max_in_flight(group.len()), group, |one| self.delete(&one.spec, pace))?;
            let services = group.iter().map(|instance| &instance.spec).filter(|spec| !spec.is_errand);
            touched.extend(services.map(|spec| Touched {
                group: spec.group.clone(),
                index: spec.index,
                action: "delete",
            }));
        }
        self.publish_hosts(hosts)?;
        touched.extend(self.roll_out(wishes, &failing, is_first, pace)?);
        Ok(touched)
    }

    /// As `bosh start`, `stop`, `restart` or `recreate`, with what each instance was last given.
    pub fn obey(&self, order: Order, target: Option<&str>, pace: Pace) -> Result<Vec<Touched>> {
        let mut chosen = self.record().chosen(target)?;
        chosen.retain(|instance| !instance.spec.is_errand);
        if let Some(target) = target.filter(|_| chosen.is_empty()) {
            return Err(Fault::new(format!("'{target}' is an errand"))
                .help("run it with `boshpack local errand`")
                .into());
        }
        let failing = self.survey(&chosen)?;
        let goal = match order {
            Order::Stop => Goal::Stopped,
            Order::Detach => Goal::Detached,
            Order::Start | Order::Restart | Order::Recreate => Goal::Started,
        };
        let (restarts, recreates) = (order == Order::Restart, order == Order::Recreate);
        let wishes = chosen.into_iter().map(|instance| Wish { spec: instance.spec, goal, restarts, recreates });
        self.roll_out(wishes.collect(), &failing, false, pace)
    }

    /// Drains and removes every instance. Gives the volumes of the persistent disks that are left.
    pub fn down(&self, deletes_disks: bool, pace: Pace) -> Result<Vec<String>> {
        self.stop_compiling()?;
        let mut instances = self.record().chosen(None)?;
        instances.retain(|instance| instance.container.is_some());
        self.survey(&instances)?;
        side_by_side(DIRECTOR_THREADS, &instances, |Instance { spec, .. }| {
            self.remove(spec, Deletion::Deployment, pace)
        })?;
        self.release_networks()?;
        // Instances keep their places, so that the next `up` gives each its own disk.
        self.note(|record| {
            record.instances.iter_mut().for_each(|instance| instance.goal = Goal::Started);
            let (name, instances, disks) = (record.name.clone(), record.instances.clone(), record.disks.clone());
            *record = Record { name, instances, disks, ..Record::default() };
        })?;
        let mut volumes: Vec<_> = self.record().disks.iter().map(|disk| disk.volume.clone()).collect();
        if deletes_disks {
            for volume in volumes.drain(..) {
                self.engine.run("delete a disk", ["volume", "rm", "--force", &volume])?;
            }
        }
        if volumes.is_empty() {
            self.home.remove()?;
        }
        self.home.tidy(&self.record());
        Ok(volumes)
    }

    /// The first half of [`Self::down`], after which the logs can still be read.
    pub fn stop_for_good(&self, pace: Pace) -> Result<()> {
        let (instances, stop) =
            (self.record().chosen(None)?, Stop { deletion: Deletion::Deployment, next: None, is_update: false });
        side_by_side(DIRECTOR_THREADS, &instances, |instance| self.stop_jobs(&instance.spec.id, &stop, pace)).map(drop)
    }

    /// Finds the containers that are gone. Gives the ids of the instances whose processes do not all run.
    pub(super) fn survey(&self, instances: &[Instance]) -> Result<HashSet<String>> {
        let containers: Vec<_> = instances.iter().filter_map(Instance::usable_container).collect();
        let failing = side_by_side(ENGINE_CALLS, &containers, |container| {
            let id = &container.spec.id;
            match self.with_agent(container, |agent| agent.processes()) {
                Ok(Some(processes)) if processes.iter().all(|one| one.state == ProcessState::Running) => Ok(None),
                Ok(_) => Ok(Some(id.clone())),
                Err(_) if self.is_gone(container)? => {
                    self.note_of_container(id, |container| container.phase = Phase::Unusable).map(|()| None)
                }
                Err(faults) => Err(faults),
            }
        })?;
        Ok(failing.into_iter().flatten().collect())
    }

    fn publish_hosts(&self, mut hosts: Hosts) -> Result<()> {
        hosts.retain(|_, ips| !ips.is_empty());
        let ids = self.note(|record| {
            record.hosts = hosts;
            Vec::from_iter(record.instances.iter().map(|instance| instance.spec.id.clone()))
        })?;
        side_by_side(ENGINE_CALLS, &ids, |id| self.update_hosts(id)).map(drop)
    }

    fn remove(&self, spec: &Spec, deletion: Deletion, pace: Pace) -> Result<()> {
        if self.container(&spec.id).is_some() {
            self.report.status(format!("Deleting {}", spec.name()));
        }
        self.stop_jobs(&spec.id, &Stop { deletion, next: None, is_update: false }, pace)?;
        self.destroy(&spec.id)
    }

    fn delete(&self, spec: &Spec, pace: Pace) -> Result<()> {
        self.note(|record| record.owes_post_deploy |= !spec.is_errand)?;
        self.remove(spec, Deletion::Instance, pace)?;
        let orphan = self.note(|record| {
            record.instances.retain(|instance| instance.spec.id != spec.id);
            let disk = record.disks.iter_mut().find(|disk| disk.owner.as_ref() == Some(&spec.id))?;
            disk.owner = None;
            Some(disk.volume.clone())
        })?;
        if let Some(volume) = orphan {
            self.report.status(format!("Keeping the disk of {} as the volume {volume}", spec.name()));
        }
        Ok(())
    }

    fn roll_out(
        &self,
        wishes: Vec<Wish>,
        failing: &HashSet<String>,
        is_first: bool,
        pace: Pace,
    ) -> Result<Vec<Touched>> {
        let mut tasks = self.note(|record| {
            let tasks: Vec<_> = wishes.into_iter().filter_map(|wish| judge(record, wish, failing)).collect();
            record.owes_post_deploy |= !tasks.is_empty();
            tasks
        })?;
        // The bootstrap instance goes first, then the rest of its AZ, then the other AZs by name.
        let first_azs: HashSet<_> = self
            .record()
            .instances
            .iter()
            .filter(|one| one.spec.bootstrap)
            .map(|one| (one.spec.place, one.spec.az.clone()))
            .collect();
        tasks.sort_by_cached_key(|Task { wish: Wish { spec, .. }, .. }| {
            (
                spec.place,
                !spec.bootstrap,
                !first_azs.contains(&(spec.place, spec.az.clone())),
                spec.az.clone(),
                spec.index,
            )
        });

        let started = || tasks.iter().filter(|task| task.action != Action::Stop);
        let made = started().filter(|task| task.action != Action::Restart).map(|task| &task.wish.spec);
        self.ensure_networks(made)?;
        let new: Vec<_> = started().filter(|task| task.lacks_container).collect();
        side_by_side(ENGINE_CALLS, &new, |task| self.step(&task.wish.spec, "boot", || self.create(&task.wish.spec)))?;

        let groups: Vec<_> = tasks.chunk_by(|left, right| left.wish.spec.group == right.wish.spec.group).collect();
        for batch in groups.chunk_by(|left, right| self.may_overlap(&left[0].wish.spec, &right[0].wish.spec)) {
            side_by_side(batch.len(), batch, |group| self.update_group(group, is_first, pace))?;
        }
        self.post_deploy()?;
        self.release_networks()?;
        self.home.tidy(&self.record());
        let touched = |Task { wish: Wish { spec, .. }, action, .. }| Touched {
            group: spec.group,
            index: spec.index,
            action: action.words().0,
        };
        Ok(tasks.into_iter().map(touched).collect())
    }

    /// Whether no group from one to the other is serial.
    fn may_overlap(&self, first: &Spec, last: &Spec) -> bool {
        let record = self.record();
        let services = record.instances.iter().map(|instance| &instance.spec).filter(|spec| !spec.is_errand);
        let between = services.filter(|spec| spec.place > first.place && spec.place < last.place);
        !between.chain([first, last]).any(|spec| spec.rollout.is_serial)
    }

    /// One AZ at a time, with the canaries from the first.
    fn update_group(&self, tasks: &[Task], is_first: bool, pace: Pace) -> Result<()> {
        let rollout = tasks[0].wish.spec.rollout;
        let is_one_batch = is_first && rollout.starts_azs_together;
        for (place, zone) in
            tasks.chunk_by(|left, right| is_one_batch || left.wish.spec.az == right.wish.spec.az).enumerate()
        {
            let (canaries, rest) = zone.split_at(if place == 0 { rollout.canaries(zone.len()) } else { 0 });
            for (tasks, watch) in [(canaries, rollout.canary_watch), (rest, rollout.update_watch)] {
                side_by_side(rollout.max_in_flight(zone.len()), tasks, |task| self.update(task, watch, pace))?;
            }
        }
        Ok(())
    }

    fn update(&self, task: &Task, watch: WatchTime, pace: Pace) -> Result<()> {
        let Task { wish: Wish { spec, goal, recreates, .. }, action, reasons, lacks_container } = task;
        let why = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
        self.report.status(format!("{} {}{why}", action.words().1, spec.name()));
        if let Some(earlier) = self.container(&spec.id).map(|container| container.spec) {
            let keeps_vm = !recreates && *goal != Goal::Detached && (earlier.machine == spec.machine);
            let deletion = if keeps_vm { Deletion::Nothing } else { Deletion::Vm };
            let is_update = keeps_vm && *goal == Goal::Started && earlier.disk == spec.disk;
            self.stop_jobs(&spec.id, &Stop { deletion, next: Some(spec), is_update }, pace)?;
        }
        self.note_of(&spec.id, |instance| (instance.spec, instance.goal) = (spec.clone(), *goal))?;
        match goal {
            Goal::Stopped => Ok(()),
            Goal::Detached => self.destroy(&spec.id),
            Goal::Started => {
                if !lacks_container && self.container(&spec.id).is_none_or(|own| *recreates || !spec.fits(&own)) {
                    self.create(spec)?;
                }
                self.start_jobs(spec, watch, pace)
            }
        }
    }

    fn post_deploy(&self) -> Result<()> {
        if !self.record().owes_post_deploy {
            return Ok(());
        }
        let instances = self.record().chosen(None)?;
        let services =
            instances.iter().filter(|instance| !instance.spec.is_errand).filter_map(Instance::usable_container);
        let running: Vec<_> = services.filter(|container| container.phase == Phase::Running).collect();
        side_by_side(DIRECTOR_THREADS, &running, |container| {
            self.with_agent(container, |agent| self.hook(agent, &container.spec, "post-deploy", &[]))
        })?;
        self.note(|record| record.owes_post_deploy = false)
    }

    pub(super) fn ensure_networks<'s>(&self, specs: impl Iterator<Item = &'s Spec>) -> Result<()> {
        let subnets: BTreeSet<_> = specs.flat_map(|spec| &spec.machine.addresses).map(|(_, subnet)| subnet).collect();
        self.note(|record| record.subnets.extend(subnets.iter().copied().cloned()))?;
        subnets.into_iter().try_for_each(|subnet| self.engine.ensure_network(subnet))
    }

    pub(super) fn release_networks(&self) -> Result<()> {
        let Record { mut subnets, instances, .. } = self.record().clone();
        let containers = instances.iter().filter_map(|instance| instance.container.as_ref());
        for (_, subnet) in containers.flat_map(|container| &container.spec.machine.addresses) {
            subnets.remove(subnet);
        }
        subnets.iter().for_each(|subnet| self.engine.release_network(subnet));
        self.note(|record| record.subnets.retain(|subnet| !subnets.contains(subnet)))
    }
}

/// What must be done for a wish. If nothing must, the record takes its spec for the next start.
fn judge(record: &mut Record, wish: Wish, failing: &HashSet<String>) -> Option<Task> {
    let (is_known, Wish { spec, goal, .. }) = (record.instance(&wish.spec.id).is_some(), &wish);
    let container = record.instance(&spec.id).and_then(|instance| instance.container.as_ref());
    let usable = container.filter(|container| container.phase != Phase::Unusable);
    let mut reasons = usable.map(|container| spec.changes_since(&container.spec)).unwrap_or_default();
    let action = match (goal, usable) {
        _ if spec.is_errand => None,
        (Goal::Detached, _) => container.map(|_| Action::Stop),
        (Goal::Stopped, _) => usable.filter(|container| container.phase != Phase::Idle).map(|_| Action::Stop),
        (Goal::Started, None) if is_known && container.is_some() => Some(Action::Recreate),
        (Goal::Started, None) => Some(Action::Create),
        (Goal::Started, Some(container)) if wish.recreates || container.spec.machine != spec.machine => {
            Some(Action::Recreate)
        }
        (Goal::Started, Some(container)) => {
            if container.phase != Phase::Running || failing.contains(&spec.id) {
                reasons.push("not running".to_owned());
            }
            (wish.restarts || !reasons.is_empty()).then_some(Action::Restart)
        }
    };
    let lacks_container = usable.is_none();
    if let Some(action) = action {
        return Some(Task { wish, action, reasons, lacks_container });
    }
    let Wish { spec, goal, .. } = wish;
    match record.instance_mut(&spec.id) {
        Some(instance) => (instance.spec, instance.goal) = (spec, goal),
        None => record.instances.push(Instance { spec, goal, container: None }),
    }
    None
}
