//! `release lint --sarif`.

use serde_json::{Value as Json, json};

use crate::release_with;
use crate::support::Project;

fn written(project: &Project) -> Json {
    let mut log: Json = serde_json::from_str(&project.read("lint.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].take()
}

/// Each result's level, rule, path and region.
fn summaries(run: &Json) -> Json {
    let summary = |result: &Json| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([result["level"], result["ruleId"], place["artifactLocation"]["uri"], place["region"]])
    };
    run["results"].as_array().unwrap().iter().map(summary).collect()
}

#[test]
fn findings_are_placed_from_the_repositorys_root_however_the_folder_is_named() {
    let project = Project::new();
    project.file(".git/HEAD", "").file("the release/config/final.yml", "name: r").symlink("link", "the release");
    project.file("the release/jobs/j/spec", "name: j\ntemplates: {a.json: a.json}\nproperties:\n  '{é}': {}\n");
    project.file("the release/jobs/j/monit", "").file("the release/jobs/j/templates/old#1", "");
    project
        .file("shared.json", "{\n\"a\": 1,}")
        .symlink("the release/jobs/j/templates/a.json", "../../../../shared.json");
    for dir in ["the release", "./link/", project.path("the release").to_str().unwrap()] {
        project.run_args(&["release", "lint", "--dir", dir, "--sarif", "lint.sarif"]).fails_with(&["invalid JSON"]);
        let run = written(&project);
        let expected = json!([
            ["warning", "unused-property", "the%20release/jobs/j/spec", {"startLine": 4, "startColumn": 3, "endColumn": 8}],
            ["error", "invalid-json", "shared.json", {"startLine": 2}],
            ["warning", "unlisted-template", "the%20release/jobs/j/templates/old%231", {"startLine": 1}],
        ]);
        assert_eq!(summaries(&run), expected);
        let message = run["results"][0]["message"]["text"].as_str().unwrap();
        assert!(message.contains("'{{é}}'") && message.contains("\nhelp: remove it"), "{message}");
    }
}

#[test]
fn the_log_follows_strict_and_allow_and_describes_its_rules() {
    let project = release_with("properties: {a: {}}", &[]);
    project.run("release lint --strict --sarif lint.sarif").exits(1);
    let run = written(&project);
    assert_eq!(summaries(&run)[0].as_array().unwrap()[..3], ["error", "unused-property", "jobs/j/spec"]);
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let rule = rules.iter().find(|rule| rule["id"] == "unused-property").unwrap();
    for required in ["shortDescription", "fullDescription", "help"] {
        assert_ne!(rule[required]["text"].as_str().unwrap(), "");
    }
    // An empty log is what closes the alerts of an earlier one.
    project.run("release lint --allow unused-property --sarif lint.sarif").succeeds();
    assert_eq!(written(&project)["results"], json!([]));
}
