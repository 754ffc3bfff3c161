//! `check` and `diff` agree with what a real director did with the release in `recorded/`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value as Json, json};

use crate::support::{Project, REPOSITORY, recorded_cases};

fn site() -> String {
    format!("{REPOSITORY}/tests/deployment/recorded")
}

/// Writes one state, with its release built, and gives the flags for all of it but `PREFIXmanifest`.
fn write_state(project: &Project, state: &Json, prefix: &str) -> String {
    let source = format!("{}/release", site());
    for entry in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&source).unwrap().display();
        project.file(&format!("{prefix}release/{name}"), fs::read(entry.path()).unwrap());
    }
    for (name, text) in state["files"].as_object().into_iter().flatten() {
        project.file(&format!("{prefix}release/{name}"), text.as_str().unwrap());
    }
    let version = state["manifest"]["releases"][0]["version"].as_str().unwrap();
    project.run(&format!("release build --dir {prefix}release --version {version} --tarball {prefix}r.tgz")).succeeds();
    project.file(&format!("{prefix}manifest"), state["manifest"].to_string());
    let mut flags = format!("--{prefix}release {prefix}r.tgz");
    for key in ["cloud_config", "runtime_config", "vars_file"].into_iter().filter(|key| !state[key].is_null()) {
        project.file(&format!("{prefix}{key}"), state[key].to_string());
        flags += &format!(" --{prefix}{} {prefix}{key}", key.replace('_', "-"));
    }
    flags
}

fn project() -> Project {
    let project = Project::new();
    project.file("cloud.yml", fs::read(format!("{}/cloud.yml", site())).unwrap());
    project
}

#[test]
#[ignore = "needs Ruby"]
fn check_refuses_what_a_director_refused() {
    for case in recorded_cases("check") {
        let project = project();
        let run = project
            .run(&format!("deployment check manifest --cloud-config cloud.yml {}", write_state(&project, &case, "")));
        assert_eq!(run.code, Some(case["error"].is_array().into()), "{}: {}", case["name"], run.stderr);
    }
}

#[test]
#[ignore = "needs Ruby"]
fn diff_foresees_what_a_director_did() {
    for case in recorded_cases("diff") {
        let project = project();
        let (old, new) = (write_state(&project, &case["old"], "old-"), write_state(&project, &case["new"], "new-"));
        let run = project
            .run(&format!("deployment diff old-manifest new-manifest --cloud-config cloud.yml --json {old} {new}"));
        assert_eq!(run.code, Some(case["error"].is_array().into()), "{}: {}", case["name"], run.stderr);
        let (result, mut actions) = (run.json(), BTreeSet::new());
        let Some(changes) = result["changes"].as_array() else { continue };
        for change in changes.iter().filter(|change| change["errand"] == false) {
            let (group, action) = (change["group"].as_str().unwrap(), change["action"].as_str().unwrap());
            actions
                .extend(change["indexes"].as_array().unwrap().iter().map(|index| format!("{group}/{index}:{action}")));
        }
        assert_eq!(json!(actions), case["expect"], "{}", case["name"]);
    }
}
