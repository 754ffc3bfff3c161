//! One deployment on this machine, as a command works on it: its record, and a way into each of its containers.

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::agent::{Agent, PROGRAM};
use super::engine::Engine;
use super::home::Home;
use super::record::{Container, Instance, Record, Settings};
use crate::fault::{Fault, Result};
use crate::release::Reporter;

pub struct Site<'r> {
    pub(super) home: Home,
    pub(super) engine: Engine,
    pub(super) report: &'r dyn Reporter,
    record: Mutex<Record>,
    /// By container, those that no thread is talking to.
    agents: Mutex<HashMap<String, Agent>>,
    /// A command that only looks has none.
    lock: Option<File>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'r> Site<'r> {
    /// Waits for any other command that is changing the deployment.
    pub fn to_change(home: Home, report: &'r dyn Reporter) -> Result<Self> {
        let (engine, lock) = (Engine::find()?, Some(home.lock(report)?));
        Ok(Self { record: Mutex::new(home.record()?), home, engine, report, agents: Mutex::default(), lock })
    }

    pub fn to_look_at(home: Home, report: &'r dyn Reporter) -> Result<Self> {
        let engine = Engine::find()?;
        Ok(Self { record: Mutex::new(home.record()?), home, engine, report, agents: Mutex::default(), lock: None })
    }

    pub fn name(&self) -> &str {
        &self.home.name
    }

    pub fn is_up(&self) -> bool {
        self.record().is_up
    }

    /// Those of the last `up`.
    pub fn settings(&self) -> Settings {
        self.record().settings.clone()
    }

    pub(super) fn record(&self) -> MutexGuard<'_, Record> {
        locked(&self.record)
    }

    pub(super) fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Result<T> {
        let mut record = self.record();
        let result = change(&mut record);
        self.home.save(&record).map(|()| result)
    }

    pub(super) fn note_of(&self, id: &str, change: impl FnOnce(&mut Instance)) -> Result<()> {
        self.note(|record| record.instance_mut(id).map(change)).map(drop)
    }

    pub(super) fn note_of_container(&self, id: &str, change: impl FnOnce(&mut Container)) -> Result<()> {
        self.note_of(id, |instance| instance.container.as_mut().map_or((), change))
    }

    pub(super) fn container(&self, id: &str) -> Option<Container> {
        self.record().instance(id)?.container.clone()
    }

    pub(super) fn with_agent<T>(&self, container: &Container, work: impl FnOnce(&mut Agent) -> Result<T>) -> Result<T> {
        let idle = locked(&self.agents).remove(&container.name);
        let mut agent = idle.map_or_else(|| self.enter(container), Ok)?;
        let result = work(&mut agent);
        locked(&self.agents).insert(container.name.clone(), agent);
        result
    }

    fn enter(&self, container: &Container) -> Result<Agent> {
        let mut command = self.engine.command(["exec", "--interactive", &container.name]);
        let mut agent = Agent::start(&container.spec.name(), command.args(PROGRAM))?;
        if self.lock.is_some() {
            agent.call(&["claim"])?;
        }
        Ok(agent)
    }

    pub(super) fn leave(&self, container: &Container) {
        let agent = locked(&self.agents).remove(&container.name);
        let _ = agent.map(|agent| agent.close().join());
    }

    /// Whether the engine says that a container, which did not answer, is not running.
    pub(super) fn is_gone(&self, container: &Container) -> Result<bool> {
        Ok(!self.engine.containers(&[])?.contains(&container.name))
    }

    /// The one instance that `target` names, which must have a container.
    pub(super) fn only_container(&self, target: &str) -> Result<Container> {
        match &self.record().chosen(Some(target))?[..] {
            [instance] => Ok(instance.usable_container().cloned().ok_or_else(|| {
                Fault::new(format!("{} has no container", instance.spec.name())).help("run `boshpack local start`")
            })?),
            _ => Err(Fault::new(format!("'{target}' has several instances")).help("name one as GROUP/INDEX").into()),
        }
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        locked(&self.agents).drain().for_each(|(_, agent)| drop(agent.close()));
    }
}
