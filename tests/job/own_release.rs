//! This repository's own jobs are held to the tool's strictest settings.

use crate::support::{Project, REPOSITORY, Run};

fn run(line: &str) -> Run {
    Project::new().run_args(&[line.split(' ').collect(), vec!["--dir", REPOSITORY]].concat()).succeeds()
}

#[test]
fn the_jobs_lint_clean_and_every_template_is_checked() {
    assert_eq!(run("release lint --strict --json").json()["unrendered"], serde_json::json!([]));
}

#[test]
fn every_property_is_typed_and_described() {
    for name in boshpack::internals::job_names(REPOSITORY.as_ref()).unwrap() {
        for property in boshpack::internals::Job::read(REPOSITORY.as_ref(), &name).unwrap().spec.properties.values() {
            let is_whole = property.schema.is_some() && property.description().is_some();
            assert!(is_whole || property.deprecated.is_some(), "{name}: {}", property.name);
        }
    }
}

#[test]
fn the_job_tests_pass() {
    run("job test");
}

#[test]
#[ignore = "needs Ruby"]
fn the_job_tests_pass_as_a_director_runs_them() {
    run("job test --as-director");
}

#[test]
fn the_generated_reference_is_current() {
    Project::new()
        .run_args(&["job", "docs", "--dir", REPOSITORY, "--check", "--out", &format!("{REPOSITORY}/docs/jobs")])
        .succeeds();
}
