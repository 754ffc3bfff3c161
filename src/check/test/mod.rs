//! `job test`: YAML tests of a job's templates, kept in `spec/`.

mod assertion;
pub mod compare;
mod expect;
mod junit;
mod pattern;
mod section;
mod snapshot;
mod subject;
mod suite;
mod untested;
mod variables;
mod verdict;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use junit::junit;
pub(super) use suite::{Suite, suites};
pub use untested::Untested;

use crate::fault::{Fault, Faults, Position, Result};
use crate::job::Renderer;
use crate::release::Contents;
use suite::{Test, suites_of};

pub struct Options<'a> {
    /// Run only the tests of these jobs, unless there are none.
    pub jobs: &'a [String],
    /// Run only the tests whose name holds this.
    pub filter: Option<&'a str>,
    pub update_snapshots: bool,
}

pub struct TestResult {
    pub job: String,
    pub name: String,
    pub at: Position,
    /// One for each expectation that was not met.
    pub failures: Faults,
    pub snapshots_written: usize,
    pub time: Duration,
}

pub struct Report {
    pub results: Vec<TestResult>,
    /// Of the jobs' specs.
    pub warnings: Faults,
    /// By job. This is empty under a filter, when it would mislead.
    pub untested_properties: BTreeMap<String, Untested>,
}

pub fn run(dir: &Path, options: &Options, renderer: &Renderer) -> Result<Report> {
    let release = Contents::open(dir)?;
    let mut faults = Faults::new();
    let suites = suites_of(options.jobs, dir, &mut faults);
    if faults.is_empty() {
        for job in options.jobs.iter().filter(|job| suites.iter().all(|suite| suite.job != **job)) {
            faults.push(
                Fault::new(format!("there is no test to run for job '{job}'")).suggesting(job, release.job_names()?),
            );
        }
    }
    let names: BTreeMap<_, _> = suites.iter().map(|suite| (&suite.job, &suite.job_at)).collect();
    let read = |(name, at): (&String, &Position)| {
        let job = release.job(name).map_err(|faults| faults.map(|fault| fault.or_at(at)))?;
        Ok((name.clone(), job))
    };
    let jobs = Faults::gather(names.into_par_iter().map(read).collect::<Vec<_>>());
    let jobs: BTreeMap<_, _> = faults.keep(jobs).into_iter().flatten().collect();
    faults.or(())?;

    let all = suites.iter().flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)));
    let chosen: Vec<_> =
        all.filter(|(_, test)| options.filter.is_none_or(|filter| test.name.contains(filter))).collect();
    if chosen.is_empty() {
        let help = "tests are the files spec/**/*_test.yml; `boshpack job new` writes an example";
        return Err(Fault::new("there is no test to run").help(help).into());
    }
    let run_one = |&(suite, test): &(&Suite, &Test)| {
        let started = Instant::now();
        let outcome = test.run(&jobs[&suite.job], &release.name, renderer);
        let mut snapshots = snapshot::Snapshots::new(suite, &test.name, options.update_snapshots);
        let failures = outcome.failures(test, &mut snapshots);
        let (job, name, at) = (suite.job.clone(), test.name.clone(), test.at.clone());
        let result =
            TestResult { job, name, at, failures, snapshots_written: snapshots.written, time: started.elapsed() };
        (result, outcome.supplied)
    };
    let (results, set): (Vec<_>, Vec<_>) = chosen.par_iter().map(run_one).unzip();

    let set: HashSet<_> =
        results.iter().zip(&set).flat_map(|(result, set)| set.iter().map(|index| (&result.job, *index))).collect();
    let untested = jobs
        .iter()
        .filter(|_| options.filter.is_none())
        .map(|(name, job)| (name.clone(), Untested::of(&job.spec, |place| set.contains(&(name, place)))));
    let untested_properties = untested.filter(|(_, untested)| !untested.names.is_empty()).collect();
    let of_jobs = jobs.values().flat_map(|job| job.spec.warnings.clone());
    let warnings = release.warnings.clone().into_iter().chain(of_jobs).collect();
    Ok(Report { results, warnings, untested_properties })
}
