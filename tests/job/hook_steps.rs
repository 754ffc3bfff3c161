//! The tool reads `config/hooks.yml` as the hooks will.

use std::fs;

use crate::support::{Project, REPOSITORY};
use crate::{release_with, render};

const MANIFEST: &str = "name: d
releases: [{name: demo, version: latest}]
stemcells: [{alias: s, os: ubuntu-jammy, version: '1'}]
update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}
instance_groups:
- {name: g, instances: 1, azs: [z1], vm_type: v, stemcell: s, networks: [{name: net}], jobs: [{name: j, release: demo, properties: {wait: ((wait))}}]}";

const MISTAKES: [(&str, &str); 10] = [
    ("drain:\n- fiel: {path: x}", "unknown variant `fiel`"),
    ("drain:\n- file: {path: x, timeout: 30 seconds}", "a duration with a unit"),
    ("drain:\n- file: {path: x, absnt: true}", "unknown field `absnt`"),
    ("drain:\n- command: {run: []}", "`run` is empty"),
    ("drain:\n- http: {url: 'localhost:80/up'}", "expected a URL"),
    ("drain:\n- tcp: {address: localhost}", "expected an address"),
    ("drain: []\ndarin: []", "unknown field `darin`"),
    ("drain: []\npost-start: [file: {path: x}]", "does not list the hook 'post-start'"),
    ("drain: []\npostpone-if: /x", "does not list the hook 'post-deploy'"),
    ("drain: []\ndrain: []", "duplicate field"),
];

fn with_steps(steps: &str) -> Project {
    let spec = "templates: {hooks.hbs: config/hooks.yml}\npackages: [boshpack]\nhooks: [drain]\nproperties: {wait: {default: 1s}}";
    let project = release_with(spec, &[]);
    project.file("jobs/j/templates/hooks.hbs", steps).file("manifest.yml", MANIFEST);
    project
}

#[test]
fn a_mistake_in_a_file_with_no_tags_stops_the_build() {
    for (steps, words) in MISTAKES {
        let project = with_steps(steps);
        for command in ["release build --force", "release lint", "job render j"] {
            let run = project.run(command).fails_with(&["error[hooks]", words, "jobs/j/templates/hooks.hbs"]);
            assert_eq!(run.stderr.matches("error[hooks]").count(), 1, "{}", run.stderr);
        }
    }
    with_steps("drain: [file: {path: x}]\npre-stop: [file: {path: x}]\npost-start: []").run("job bundle j").succeeds();
}

#[test]
fn one_in_a_template_shows_wherever_output_is_checked() {
    for (steps, words) in MISTAKES {
        let project = with_steps(&format!("{steps}\n# {{{{p \"wait\"}}}}\n"));
        project.run("release lint").fails_with(&["error[hooks]", words]);
        project.run("deployment check manifest.yml --release . -v wait=1s").fails_with(&["error[hooks]", words]);
    }
}

#[test]
fn an_operators_value_is_checked_from_a_tarball_too_and_is_not_shown() {
    let project = with_steps("drain:\n- file:\n    path: x\n    timeout: {{p \"wait\"}}\n");
    project.run("release build --force --tarball release.tgz").succeeds();
    let check = |wait: &str| {
        project
            .file("vars.yml", format!("wait: {wait}"))
            .run("deployment check manifest.yml --release release.tgz -l vars.yml")
    };
    check("5m").succeeds();
    check("Zqmarker").fails_with(&["file.timeout: expected a duration with a unit", "line 4"]).never_shows("Zqmarker");
    check(r#""1s\n    Zqmarker: 1""#).fails_with(&["unknown field", "line 5"]).never_shows("Zqmarker");
}

#[test]
fn every_faulty_step_is_reported_in_one_run() {
    let project =
        with_steps("pre-stop:\n- htpp: {}\ndrain:\n- file: {path: x}\n- file: {}\n- file: {path: x}\n- tpc: {}\n");
    let run = render(&project, "", "").fails_with(&["hooks.hbs:2", "hooks.hbs:5", "hooks.hbs:7"]);
    assert_eq!(run.stderr.matches("error[hooks]").count(), 3, "{}", run.stderr);
}

#[test]
fn another_programs_file_of_that_name_is_left_alone() {
    for guard in ["", "packages: [boshpack]"] {
        let project = release_with(&format!("templates: {{hooks.yml: config/hooks.yml}}\n{guard}"), &[]);
        project.file("jobs/j/templates/hooks.yml", "- id: redeploy\n").run("release lint --strict").succeeds();
        let forgotten = project.file("jobs/j/templates/hooks.yml", "drain: [file: {path: x}]").run("release lint");
        forgotten.exits(i32::from(!guard.is_empty()));
    }
}

#[test]
fn the_editor_schema_takes_real_steps_and_refuses_slips() {
    let schema = serde_json::from_slice(&fs::read(format!("{REPOSITORY}/schemas/hooks.json")).unwrap()).unwrap();
    let accepts = |text: &str| jsonschema::is_valid(&schema, &serde_yaml::from_str(text).unwrap());
    let real = format!("{REPOSITORY}/spec/snapshots/kubelet/starts-the-kubelet/config/hooks.yml");
    assert!(accepts(&fs::read_to_string(real).unwrap()) && accepts("drain: [file: {path: x, timeout: 1h30m}]"));
    for (steps, _) in &MISTAKES[..3] {
        assert!(!accepts(steps), "{steps}");
    }
}
