//! `job test`.

use crate::release_with;
use crate::support::Project;

fn with_tests(tests: &str) -> Project {
    let template = "port: {{p \"port\"}}\nusers:\n- {name: a, roles: [x, z]}\n---\nsecond: {{json spec.az}}\n";
    let project = release_with("properties: {port: {schema: port}, unset: {}}", &[("app.yml.hbs", template)]);
    project.file("spec/j_test.yml", format!("job: j\nprops: {{port: 80}}\nfile: app.yml\ntests:\n{tests}"));
    project
}

#[test]
fn each_kind_of_expectation_can_pass_and_can_fail() {
    for (passing, failing, words) in [
        ("{contains: 'port: 80'}", "{contains: 'port: 81'}", "should contain"),
        ("{not_contains: secret}", "{not_contains: users}", "should not contain"),
        ("{matches: '^port: \\d+$'}", "{matches: '^ort'}", "should match"),
        ("{not_matches: '^ort'}", "{not_matches: ort}", "should not match"),
        ("{file: monit, equals: ''}", "{equals: \"port: 81\\n\"}", "-port: 81\n        +port: 80"),
        ("{path: /port, equals: 80}", "{path: /port, equals: '80'}", "is not as expected"),
        ("{path: /users/name=a/roles, contains: z}", "{path: /users/0/roles, contains: q}", "should contain"),
        ("{path: /nope, exists: false}", "{path: /nope, not_contains: x}", "there is no /nope"),
        ("{document: 1, equals: {second: z1}}", "{file: ap.yml, exists: true}", "did you mean 'app.yml'"),
    ] {
        with_tests(&format!("- {{it: t, expect: [{passing}]}}"))
            .run("job test")
            .succeeds()
            .prints(&["1 passed, 0 failed"]);
        with_tests(&format!("- {{it: t, expect: [{failing}]}}"))
            .run("job test")
            .fails_with(&[words, "spec/j_test.yml:5"]);
    }
}

#[test]
fn an_error_must_be_expected_and_must_be_the_one_expected() {
    let project = with_tests(
        "- {it: expected, props: {port: x}, expect: [{error: must be a port}]}
- {it: another, props: {port: x}, expect: [{error: something else}]}
- {it: none, expect: [{error: must be a port}]}
- {it: unexpected, props: {port: null}, expect: [{file: monit, equals: ''}]}
- {it: misspelt, props: {prot: 1}, expect: [{contains: port}]}
- {it: warned, props: {prot: 1}, expect: [{warning: did you mean 'port'}]}",
    );
    let run = project.run("job test --junit report.xml").exits(1);
    assert_eq!(
        run.stdout,
        "FAIL  j: another\nFAIL  j: none\nFAIL  j: unexpected\nFAIL  j: misspelt\n2 passed, 4 failed\n"
    );
    let report = project.read("report.xml");
    assert!(report.contains(r#"<testsuites tests="6" failures="4">"#) && report.matches("<failure ").count() == 4);
    project.run("job test --filter warn").succeeds().prints(&["1 passed"]);
    project.run("job test --filter nothing").fails_with(&["no test to run"]);
    assert_eq!(project.run("job test --json").json()["untested_properties"]["j"][0], "unset");
}

#[test]
fn a_test_that_cannot_fail_is_an_error() {
    for (test, words) in [
        ("{it: t}", "expects nothing"),
        ("{it: t, expect: [{file: app.yml}]}", "checks nothing"),
        ("{it: t, expect: [{contains: ''}]}", "checks nothing"),
        ("{it: t, expect: [{contians: x}]}", "did you mean 'contains'"),
        ("{it: t, prop: {}, expect: [{contains: x}]}", "did you mean 'props'"),
    ] {
        with_tests(&format!("- {test}")).run("job test").fails_with(&[words, "spec/j_test.yml:5"]);
    }
}

#[test]
fn a_snapshot_is_written_on_request_and_a_stale_one_fails_with_a_diff() {
    let project =
        with_tests("- {it: The usual/case, props_files: [more.yml], instance: {az: z9}, expect: [{snapshot: true}]}");
    project.file("spec/more.yml", "port: 81").run("job test").fails_with(&["there is no snapshot", "--update"]);
    project.run("job test --update").succeeds();
    assert!(project.read("spec/snapshots/j/the-usual-case/app.yml").ends_with("second: \"z9\"\n"));
    project.run("job test").succeeds();
    project.file("spec/more.yml", "port: 82").run("job test").fails_with(&["-port: 81", "+port: 82"]);
}

#[test]
fn a_snapshot_that_was_checked_out_with_crlf_fails_with_that_cause() {
    let project = with_tests("- {it: t, expect: [{snapshot: true}]}");
    project.run("job test --update").succeeds();
    let path = "spec/snapshots/j/t/app.yml";
    project.file(path, project.read(path).replace('\n', "\r\n"));
    project.run("job test").fails_with(&["only in its line endings", ".gitattributes"]);
}

#[test]
fn the_hidden_files_of_editors_and_file_managers_are_neither_tests_nor_snapshots() {
    let project = with_tests("- {it: t, expect: [{snapshot: true}]}");
    project.run("job test --update").succeeds();
    project.file("spec/._j_test.yml", "\0\x05\x16\x07").file("spec/snapshots/j/t/.DS_Store", "\0");
    project.run("job test").succeeds().prints(&["1 passed, 0 failed"]);
}

#[test]
#[ignore = "needs Ruby"]
fn tests_run_as_the_director_and_on_erb_with_no_state_between_them() {
    with_tests("- {it: t, expect: [{path: /port, equals: 80}]}").run("job test --as-director").succeeds();
    let project = release_with(
        "properties: {n1: {}}",
        &[("out.erb", "<%= @count = @count.to_i + p('n1') %>\n<%= 6 / p('n1') %>")],
    );
    let tests: String = (1..4)
        .map(|n| format!("- {{it: t{n}, props: {{n1: {n}}}, expect: [{{equals: \"{n}\\n{}\"}}]}}\n", 6 / n))
        .collect();
    project.file(
        "spec/j_test.yml",
        format!("job: j\nfile: out\ntests:\n{tests}- {{it: last, props: {{n1: 0}}, expect: [{{exists: true}}]}}"),
    );
    project.run("job test --parallel 1").fails_with(&["divided by", "out.erb:2"]).prints(&["3 passed, 1 failed"]);
}
