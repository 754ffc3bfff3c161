//! `job test --against`: whether a job renders what another version of it does.
//!
//! Both versions render the inputs of the job's tests, and generated ones. `search` chooses those, and `ledger` keeps
//! what they showed. A job is the same only if nothing differed and the inputs reached all of each changed template.

mod coverage;
mod declarations;
mod input;
mod ledger;
mod search;
mod settings;
mod versions;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::suite::{Test, suites_of};
use crate::fault::{Fault, Faults, Result};
use crate::job::{Job, Renderer};
use crate::release::Contents;
use versions::Versions;

pub struct JobComparison {
    pub job: String,
    /// How many inputs both versions were given. A job whose files have not changed needs none.
    pub inputs: usize,
    /// The destinations that were rendered. The others come from the same code and defaults.
    pub files: Vec<String>,
    pub differences: Faults,
    /// What the inputs did not reach.
    pub gaps: Faults,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Differs,
    /// Nothing differed, and there are gaps.
    Unproven,
}

impl JobComparison {
    pub fn verdict(&self) -> Verdict {
        if !self.differences.is_empty() {
            Verdict::Differs
        } else if !self.gaps.is_empty() {
            Verdict::Unproven
        } else {
            Verdict::Same
        }
    }

    fn without_rendering(job: &str, differences: Faults) -> Self {
        Self { job: job.to_owned(), inputs: 0, files: Vec::new(), differences, gaps: Faults::new() }
    }
}

/// Compares `jobs`, or every job if none is named, of the release in `dir` with those of `old`.
pub fn compare(dir: &Path, old: &Contents, jobs: &[String], renderer: &Renderer) -> Result<Vec<JobComparison>> {
    let new = Contents::open(dir)?;
    let (old_names, new_names) = (old.job_names()?, new.job_names()?);
    let known: BTreeSet<_> = old_names.iter().chain(&new_names).collect();
    let mut faults = Faults::new();
    for job in jobs.iter().filter(|job| !known.contains(job)) {
        faults.push(Fault::new(format!("neither version has a job '{job}'")).suggesting(job, &known));
    }
    if known.is_empty() {
        faults.push(Fault::new("neither version has a job"));
    }
    let suites = suites_of(jobs, dir, &mut faults);
    faults.or(())?;

    let compare_job = |name: &&String| {
        if !old_names.contains(name) || !new_names.contains(name) {
            let holder = if old_names.contains(name) { "old" } else { "new" };
            let fault = Fault::new(format!("only the {holder} version has the job '{name}'"));
            return Ok(JobComparison::without_rendering(name, fault.into()));
        }
        let mut faults = Faults::new();
        let (Some(old_job), Some(new_job)) = (faults.keep(sound_job(old, name)), faults.keep(sound_job(&new, name)))
        else {
            return Err(faults);
        };
        let tests: Vec<&Test> =
            suites.iter().filter(|suite| suite.job == **name).flat_map(|suite| &suite.tests).collect();
        let mut comparison = JobComparison::without_rendering(name, declarations::differences(&old_job, &new_job));
        let versions = Versions::new(&old_job, &new_job, &new.name, renderer);
        if !versions.destinations.is_empty() {
            let providers = if new_job.spec.consumes.is_empty() { Vec::new() } else { new.jobs()? };
            search::run(&versions, &tests, &providers)?.report(&mut comparison);
        }
        Ok(comparison)
    };
    let chosen: Vec<_> = known.into_iter().filter(|name| jobs.is_empty() || jobs.contains(name)).collect();
    Faults::gather(chosen.par_iter().map(compare_job).collect::<Vec<_>>())
}

/// A job with faults of its own would be refused whatever the input.
fn sound_job(release: &Contents, name: &str) -> Result<Job> {
    let job = release.job(name)?;
    job.faults.iter().filter(|fault| fault.is_error()).cloned().collect::<Faults>().or(job)
}
