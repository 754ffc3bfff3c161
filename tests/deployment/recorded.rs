//! `check` and `diff` agree with what a real director did with the release in `recorded/`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value as Json, json};

use crate::support::{BOSHPACK, Project, REPOSITORY, Run, recorded_cases};

fn site() -> String {
    format!("{REPOSITORY}/tests/deployment/recorded")
}

/// Builds the release as `tarball`, with `files` laid over its own.
fn build_release(project: &Project, files: &Json, version: &str, tarball: &str) {
    let (source, folder) = (format!("{}/release", site()), format!("{tarball}.d"));
    for entry in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&source).unwrap().display();
        project.file(&format!("{folder}/{name}"), fs::read(entry.path()).unwrap());
    }
    for (name, text) in files.as_object().into_iter().flatten() {
        project.file(&format!("{folder}/{name}"), text.as_str().unwrap());
    }
    project.run(&format!("release build --dir {folder} --version {version} --tarball {tarball}")).succeeds();
}

/// Writes a state's documents, and gives the flags for all of them but `PREFIXmanifest`.
fn write_documents(project: &Project, state: &Json, prefix: &str) -> String {
    project.file(&format!("{prefix}manifest"), state["manifest"].to_string());
    let mut flags = String::new();
    for key in ["cloud_config", "runtime_config", "vars_file"].into_iter().filter(|key| !state[key].is_null()) {
        project.file(&format!("{prefix}{key}"), state[key].to_string());
        flags += &format!(" --{prefix}{} {prefix}{key}", key.replace('_', "-"));
    }
    flags
}

/// As [`write_documents`], with the state's own build of the release.
fn write_state(project: &Project, state: &Json, prefix: &str) -> String {
    let version = state["manifest"]["releases"][0]["version"].as_str().unwrap();
    build_release(project, &state["files"], version, &format!("{prefix}r.tgz"));
    format!("--{prefix}release {prefix}r.tgz {}", write_documents(project, state, prefix))
}

fn project() -> Project {
    let project = Project::new();
    project.file("cloud.yml", fs::read(format!("{}/cloud.yml", site())).unwrap());
    project
}

/// Holds the result of `check`, or of `diff --json`, to what the director did.
#[track_caller]
fn assert_agrees(run: &Run, case: &Json) {
    assert_eq!(run.code, Some(case["error"].is_array().into()), "{}: {}", case["name"], run.stderr);
    if case["expect"].is_null() {
        return;
    }
    let (result, mut actions) = (run.json(), BTreeSet::new());
    for change in result["changes"].as_array().unwrap().iter().filter(|change| change["deferred"] == false) {
        let (group, action) = (change["group"].as_str().unwrap(), change["action"].as_str().unwrap());
        actions.extend(change["indexes"].as_array().unwrap().iter().map(|index| format!("{group}/{index}:{action}")));
    }
    assert_eq!(json!(actions), case["expect"], "{}", case["name"]);
}

#[test]
#[ignore = "needs Ruby"]
fn check_refuses_what_a_director_refused() {
    for case in recorded_cases("check") {
        let project = project();
        let flags = write_state(&project, &case, "");
        assert_agrees(&project.run(&format!("deployment check manifest --cloud-config cloud.yml {flags}")), &case);
    }
}

#[test]
#[ignore = "needs Ruby"]
fn diff_foresees_what_a_director_did() {
    for case in recorded_cases("diff") {
        let project = project();
        let (old, new) = (write_state(&project, &case["old"], "old-"), write_state(&project, &case["new"], "new-"));
        let line = format!("deployment diff old-manifest new-manifest --cloud-config cloud.yml --json {old} {new}");
        assert_agrees(&project.run(&line), &case);
    }
}

/// Applies a JSON merge patch, but for a null, which is kept. The word "absent" takes a key away, and a map with
/// numbers for keys changes those items of a list.
fn patched(base: &Json, patch: &Json) -> Json {
    let mut whole = base.clone();
    match (&mut whole, patch) {
        (Json::Object(entries), Json::Object(changes)) => {
            for (key, change) in changes {
                match change.as_str() {
                    Some("absent") => drop(entries.remove(key)),
                    _ => drop(entries.insert(key.clone(), patched(&base[key], change))),
                }
            }
        }
        (Json::Array(items), Json::Object(changes)) if changes.keys().any(|key| key.parse::<usize>().is_ok()) => {
            for (place, change) in changes.iter().map(|(key, change)| (key.parse::<usize>().unwrap(), change)) {
                items[place] = patched(&items[place], change);
            }
        }
        _ => whole = patch.clone(),
    }
    whole
}

/// Each case's `old` is a patch to the first case's `base`, and its `new`, if it is a deploy over that, a patch to `old`.
#[test]
#[ignore = "needs Ruby"]
fn generated_states_fare_as_they_did_on_a_director() {
    let (project, cases) = (project(), recorded_cases("generated"));
    build_release(&project, &Json::Null, "1", "releases/1.tgz");
    build_release(&project, &cases[0]["files_of_version_2"], "2", "releases/2.tgz");
    let releases = "--release releases/1.tgz --release releases/2.tgz";
    for case in &cases[1..] {
        let old = patched(&cases[0]["base"], &case["old"]);
        let line = if case["new"].is_null() {
            format!("check manifest {}", write_documents(&project, &old, ""))
        } else {
            let new = write_documents(&project, &patched(&old, &case["new"]), "new-");
            format!("diff old-manifest new-manifest --json {} {new}", write_documents(&project, &old, "old-"))
        };
        assert_agrees(&project.run(&format!("deployment {line} {releases}")), case);
    }
}

/// Runs a `deployment` command beside a bosh that gives the answers that the real one gave in `case`, and no others.
fn with_director(project: &Project, case: &Json, line: &str) -> Run {
    project.file("manifest", case["manifest"].to_string());
    let _ = fs::remove_dir_all(project.path("answers"));
    for (question, answer) in case["answers"].as_object().unwrap() {
        project.file(&format!("answers/--json --non-interactive {question}"), answer.to_string());
    }
    project.file_with_mode("bosh", "#!/bin/sh\nexec cat \"answers/$*\"\n", 0o755);
    let mut command = project.command(BOSHPACK);
    let arguments = ["deployment"].into_iter().chain(line.split(' ')).chain(["--director", "--release", "r.tgz"]);
    Run::of(command.env("BOSH_CLI", "./bosh").args(arguments))
}

fn live_case(name: &str) -> Json {
    recorded_cases("live").into_iter().find(|case| case["name"] == name).unwrap()
}

#[test]
#[ignore = "needs Ruby"]
fn a_diff_from_what_is_live_foresees_what_the_director_did() {
    let project = project();
    build_release(&project, &Json::Null, "1", "r.tgz");
    for case in recorded_cases("live") {
        assert_agrees(&with_director(&project, &case, "diff manifest --json"), &case);
        with_director(&project, &case, "check manifest").exits(case["error"].is_array().into());
    }
}

#[test]
#[ignore = "needs Ruby"]
fn render_and_check_use_what_is_live() {
    let project = project();
    build_release(&project, &Json::Null, "1", "r.tgz");
    let mut case = live_case("earlier deploys decide which instance goes");
    case["manifest"]["instance_groups"][0]["jobs"][0] = json!({"name": "peer", "release": "lite"});
    with_director(&project, &case, "render manifest").succeeds().prints(&["db/1/peer/config/conf <==\n1 true z1"]);

    case["manifest"]["stemcells"][0]["version"] = "1.9".into();
    with_director(&project, &case, "check manifest").fails_with(&["the director has no stemcell ubuntu-jammy 1.9"]);
    with_director(&project, &case, "diff manifest").succeeds().says(&["warning[not-uploaded]"]);
}

#[test]
#[ignore = "needs Ruby"]
fn instances_that_are_not_the_deployed_manifests_are_not_called_unchanged() {
    let project = project();
    build_release(&project, &Json::Null, "1", "r.tgz");
    let mut case = live_case("a failing instance restarts");
    let rows = case["answers"]["--deployment=d instances --details"]["Tables"][0]["Rows"].as_array_mut().unwrap();
    rows.iter_mut().filter(|row| row["index"] == "1").for_each(|row| row["instance"] = "other/1".into());
    with_director(&project, &case, "diff manifest").succeeds().prints(&["db/0: may change", "a deploy that failed"]);
}

#[test]
fn a_bosh_that_is_absent_or_fails_is_a_clear_error() {
    let project = project();
    project.file("manifest", "name: d\n");
    let run = |bosh| {
        Run::of(project.command(BOSHPACK).env("BOSH_CLI", bosh).args(["deployment", "check", "manifest", "--director"]))
    };
    run("./absent").fails_with(&["cannot run ./absent", "install the bosh CLI"]);
    project.file_with_mode("refusing", "#!/bin/sh\necho '{\"Lines\": [\"Not authorized\"]}'\nexit 1\n", 0o755);
    run("./refusing").fails_with(&["`bosh deployments` failed", "note: Not authorized", "BOSH_ENVIRONMENT"]);
    project.file_with_mode("other", "#!/bin/sh\necho 'password: hunter2'\n", 0o755);
    run("./other").fails_with(&["printed no JSON"]).never_shows("hunter2");
}
