//! `job test`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use crate::check::test::{self, Options, Report, TestResult, Untested};
use crate::cli::output::counted;
use crate::cli::{Outcome, Output};
use crate::fault::Result;
use crate::files;
use crate::job::Renderer;

/// How many untested properties, or groups of them, are named for each job.
const MOST_UNTESTED: usize = 5;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Run only the tests of these jobs
    #[arg(value_name = "JOB")]
    pub(super) jobs: Vec<String>,
    /// The release's folder
    #[arg(long, default_value = ".")]
    pub(super) dir: PathBuf,
    /// Run only the tests whose name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Write snapshots that are missing or differ
    #[arg(long)]
    update: bool,
    /// Run Handlebars templates as a director does: compiled to ERB, on Ruby
    #[arg(long)]
    pub(super) as_director: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "PATH")]
    junit: Option<PathBuf>,
    /// Compare what the jobs render with another version: a git revision, DIR@REVISION, a folder or a tarball
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["filter", "update", "junit"])]
    against: Option<PathBuf>,
    /// With --against, succeed if nothing differs, even though no input reached some part of a changed template
    #[arg(long, requires = "against")]
    pub(super) allow_unproven: bool,
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    if let Some(against) = &arguments.against {
        return super::compare::run(arguments, against, output);
    }
    let options =
        Options { jobs: &arguments.jobs, filter: arguments.filter.as_deref(), update_snapshots: arguments.update };
    let renderer = Renderer::new(arguments.as_director);
    let Report { results, warnings, untested_properties } = test::run(&arguments.dir, &options, &renderer)?;
    output.faults(&warnings);
    if let Some(path) = &arguments.junit {
        files::write_chosen(path, test::junit(&results).as_bytes(), 0o644)?;
    }
    for result in &results {
        if result.failures.is_empty() {
            output.detail(format!("ok    {}: {}", result.job, result.name));
        }
        let in_test =
            |fault: crate::fault::Fault| fault.note(format!("in the test '{}', at {}", result.name, result.at));
        output.faults(&result.failures.clone().map(in_test));
    }
    output.faults(&renderer.ruby.notices());
    for (job, untested) in &untested_properties {
        report_untested(job, untested, output);
    }
    let written: usize = results.iter().map(|result| result.snapshots_written).sum();
    if written > 0 {
        output.status(format!("Wrote {}", counted(written, "snapshot")));
    }

    let failed: Vec<_> = results.iter().filter(|result| !result.failures.is_empty()).collect();
    let passed = results.len() - failed.len();
    let as_json = |result: &TestResult| {
        let TestResult { job, name, at, failures, .. } = result;
        json!({ "job": job, "name": name, "file": at.file, "line": at.line, "failures": output.faults_json(failures) })
    };
    output.result(
        || {
            let tests: Vec<_> = results.iter().map(as_json).collect();
            let untested_properties: BTreeMap<_, _> = untested_properties.iter().map(|(job, untested)| (job, &untested.names)).collect();
            json!({ "passed": passed, "failed": failed.len(), "tests": tests, "untested_properties": untested_properties })
        },
        || {
            let names: String = failed.iter().map(|result| format!("FAIL  {}: {}\n", result.job, result.name)).collect();
            format!("{names}{passed} passed, {} failed\n", failed.len())
        },
    )?;
    Ok(if failed.is_empty() { Outcome::Success } else { Outcome::Findings })
}

fn report_untested(job: &str, Untested { names, folded, declared }: &Untested, output: &Output) {
    let shown = folded[..folded.len().min(MOST_UNTESTED)].join(", ");
    let rest = if folded.len() > MOST_UNTESTED { ", … (--verbose lists all)" } else { "" };
    output.status(format!("No test of '{job}' sets {} of its {declared} properties: {shown}{rest}", names.len()));
    names.iter().for_each(|name| output.detail(format!("  {name}")));
}
