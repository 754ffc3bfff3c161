//! `stored/` holds bundles and snapshots of the golden release as version 0.1.0 wrote them. They must always open.

use std::fs;

use crate::support::{Project, REPOSITORY, Run};

fn project() -> Project {
    let project = Project::new();
    let folders = ["tests/golden/release/.", "tests/job/stored/."].map(|folder| format!("{REPOSITORY}/{folder}"));
    Run::of(project.command("cp").arg("-R").args(folders).arg(".")).succeeds();
    project
}

#[test]
fn snapshots_still_match() {
    project().run("job test").succeeds().prints(&["2 passed, 0 failed"]);
}

#[test]
fn a_bundle_keeps_its_fingerprint_and_its_files() {
    let project = project();
    let listed = project.run("job list --from handlebars.tgz --json").succeeds().json();
    assert_eq!(listed[0]["fingerprint"], "f62c4ed28592f4cdee6fc57790d7745ffb7938a188a1b2b53dd36d9d2fe1d5d3");
    for job in ["handlebars", "typed"] {
        project.run(&format!("job bundle {job} --from {job}.tgz --out again.tgz")).succeeds();
        assert_eq!(fs::read(project.path("again.tgz")).unwrap(), fs::read(project.path(format!("{job}.tgz"))).unwrap());
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_bundle_renders_what_its_sources_do_and_keeps_its_schema() {
    let project = project();
    project.file("props.yml", "token: abc").file("instance.yml", "release: {name: golden}");
    for (job, inputs) in [("handlebars", ""), ("typed", "--props props.yml --instance instance.yml")] {
        let from_folder = project.run(&format!("job render {job} {inputs}")).succeeds();
        let from_bundle = project.run(&format!("job render {job} {inputs} --from {job}.tgz")).succeeds();
        assert_eq!(from_bundle.stdout, from_folder.stdout);
    }
    project.file("props.yml", "token: ABC");
    project.run("job render typed --from typed.tgz --props props.yml").fails_with(&["'token' must match"]);
}
