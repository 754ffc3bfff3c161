//! A repeated key or a second document is never dropped in silence.

use crate::{release_with, render};

const REPEATED: &str = "repeats the one on line";

#[test]
fn each_input_of_a_rendering_is_reported() {
    let project = release_with("properties: {a: {}}\nconsumes: [{name: db, type: db, optional: true}]", &[]);
    for (flag, entry) in [("--props", "a: 1"), ("--links", "db: {}"), ("--instance", "az: z2")] {
        for (text, words) in [(format!("{entry}\n{entry}"), REPEATED), (format!("---\n{entry}"), "only the first")] {
            project.file("input.yml", format!("{}{text}", if words == REPEATED { "" } else { "{}\n" }));
            project.run(&format!("job render j {flag} input.yml")).succeeds().says(&["warning", words, "input.yml:"]);
            project.run(&format!("job render j {flag} input.yml --strict")).fails_with(&[words]);
        }
    }
}

#[test]
fn a_spec_is_reported_by_each_command_that_its_author_runs() {
    let project = release_with("properties:\n  a: {default: 1}\n  a: {default: 2}", &[]);
    project.file("spec/j_test.yml", "{job: j, tests: [{it: t, expect: [{file: monit, equals: ''}]}]}");
    for command in ["job render j", "job test", "job bundle j", "release lint", "release build --force"] {
        project.run(command).succeeds().says(&["warning[repeated-key]", "jobs/j/spec:5"]);
    }
    assert_eq!(project.run("job render j --from j.tgz").succeeds().stderr, "");
}

#[test]
fn so_are_a_schema_and_the_lint_settings() {
    let project = release_with("", &[]);
    let draft = r#""$schema": "https://json-schema.org/draft/2020-12/schema""#;
    project.file("jobs/j/properties_schema.json", format!("{{{draft},\n\t\"required\": [],\n\t\"required\": []}}"));
    project.run("release lint").succeeds().says(&[REPEATED, "properties_schema.json:3"]);
    project.file("config/lint.yml", "allow: [crlf]\nallow: []").run("release lint").fails_with(&[REPEATED]);
}

#[test]
fn utf_16_is_read_where_bosh_reads_it_and_refused_where_a_director_would() {
    let wide = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let project = release_with("properties: {a: {}}", &[("out.hbs", r#"{{p "a"}}"#)]);
    project.file("wide.yml", wide("a: é\r\n"));
    assert_eq!(project.run("job render j --props wide.yml --file out").succeeds().stdout, "é");
    project.file("jobs/j/spec", wide("name: j\r\n"));
    render(&project, "", "").fails_with(&["UTF-16", "save it as UTF-8"]);
}
