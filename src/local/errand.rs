//! Runs a job's `bin/run`, on instances that are up or on ones that are made for it.

use super::lifecycle::{Deletion, Stop};
use super::record::{Instance, Spec};
use super::rollout::Pace;
use super::side_by_side;
use super::site::Site;
use crate::fault::{Fault, Result};

pub struct ErrandRun {
    pub instance: String,
    pub exit_code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Site<'_> {
    /// `name` is a job, or an errand's group, which runs its first job.
    pub fn errand(&self, name: &str, target: Option<&str>, keeps_alive: bool) -> Result<Vec<ErrandRun>> {
        let instances = self.record().chosen(target)?;
        let is_job = instances.iter().any(|instance| errands(&instance.spec).any(|job| job == name));
        let job_of = |spec: &Spec| match is_job {
            true => errands(spec).find(|job| *job == name).cloned(),
            false => errands(spec).next().filter(|_| spec.is_errand && spec.group == name).cloned(),
        };
        let runs: Vec<_> = instances.iter().filter_map(|instance| Some((instance, job_of(&instance.spec)?))).collect();
        if runs.is_empty() {
            let fault = Fault::new(format!("there is no errand '{name}'")).help("an errand is a job with a bin/run");
            return Err(fault.suggesting(name, instances.iter().flat_map(|instance| errands(&instance.spec))).into());
        }
        self.ensure_networks(runs.iter().map(|(instance, _)| &instance.spec).filter(|spec| spec.is_errand))?;
        let results = side_by_side(runs.len(), &runs, |(instance, job)| self.run_on(instance, job, keeps_alive));
        self.release_networks().and(results)
    }

    fn run_on(&self, instance: &Instance, job: &str, keeps_alive: bool) -> Result<ErrandRun> {
        let spec = &instance.spec;
        if spec.is_errand {
            self.survey(std::slice::from_ref(instance))?;
            let kept = self.record().instance(&spec.id).and_then(Instance::usable_container).cloned();
            if kept.is_some_and(|container| spec.fits(&container)) {
                let stop = Stop { deletion: Deletion::Nothing, next: Some(spec), is_update: true };
                self.stop_jobs(&spec.id, &stop, Pace::default())?;
            } else {
                self.report.status(format!("Creating {}", spec.name()));
                self.create(spec)?;
            }
            self.start_jobs(spec, spec.rollout.canary_watch, Pace::default())?;
        }
        let container = self.only_container(&spec.name())?;
        self.report.status(format!("Running {job} on {}", spec.name()));
        let reply =
            self.with_agent(&container, |agent| self.step(spec, "the errand", || agent.call(&["errand", job])))?;
        if spec.is_errand && !keeps_alive {
            self.destroy(&spec.id)?;
        }
        let reply = String::from_utf8_lossy(&reply);
        let mut fields = reply.split('\0').map(str::to_owned);
        let [code, stdout, stderr] = std::array::from_fn(|_| fields.next().unwrap_or_default());
        Ok(ErrandRun { instance: spec.name(), exit_code: code.parse().unwrap_or(u8::MAX), stdout, stderr })
    }
}

fn errands(spec: &Spec) -> impl Iterator<Item = &String> {
    spec.jobs.iter().filter(|(_, job)| job.is_errand).map(|(name, _)| name)
}
