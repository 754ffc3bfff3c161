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
- {it: unexpected, props: {port: null}, expect: [{exists: true}]}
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

#[test]
fn nothing_that_a_test_says_is_dropped() {
    for (tests, words) in [
        ("- it: t\n  expect:\n  - contains: ABSENT\n    contains: port", "repeats the one on line 7"),
        ("- it: t\n  expect: [{contains: ABSENT}]\n  expect: [{contains: port}]", "repeats the one on line 6"),
        ("- {it: t, expect: [{contains: port}]}\n---\njob: j", "only the first YAML document"),
        ("- {it: t, props_files: [twice.yml], expect: [{contains: port}]}", "spec/twice.yml:2"),
        ("- {it: t, props: {port: x}, expect: [{error: port, path: /port}]}", "no check here looks at 'path'"),
    ] {
        with_tests(tests).file("spec/twice.yml", "port: 1\nport: 2").run("job test").fails_with(&[words]);
    }
    with_tests("- {it: t, expect: [{contains: port}]}").run("job test j k").fails_with(&["no test to run for job 'k'"]);
}

#[test]
fn tests_behind_a_link_are_run() {
    let project = with_tests("- {it: t, expect: [{contains: port}]}");
    project.file(
        "more/k_test.yml",
        "{job: j, tests: [{it: far, props: {port: 1}, expect: [{file: app.yml, contains: ABSENT}]}]}",
    );
    project.symlink("spec/more", "../more").symlink("spec/.#j_test.yml", "nowhere");
    project.run("job test").exits(1).prints(&["1 passed, 1 failed"]);
}

#[test]
fn a_path_means_what_it_means_in_an_ops_file_and_one_that_does_not_fit_proves_nothing() {
    let project =
        release_with("", &[("out.hbs", "args: [a, b]\nports: {80: web, on: 1}\nusers: [{id: 7}, {id: 8}, {id: 8}]\n")]);
    let run = |expectation: &str| {
        project.file("spec/j_test.yml", format!("{{job: j, file: out, tests: [{{it: t, expect: [{expectation}]}}]}}"));
        project.run("job test")
    };
    run("{path: /args/-1, equals: b}, {path: /ports/80, equals: web}, {path: /users/id=7/id, equals: 7}").succeeds();
    run("{path: /args/2, exists: false}, {path: /ports/81, exists: false}, {path: /none/0, exists: false}").succeeds();
    for path in ["/args/-1", "/args/", "/ports/80", "/ports/on", "/users/id=7", "/users/id=8", "/args/a", "/args/0/x"] {
        run(&format!("{{path: '{path}', exists: false}}")).exits(1).prints(&["0 passed, 1 failed"]);
    }
    run("{file: ./out, exists: false}").fails_with(&["the job writes ./out"]);
    run("{path: /ports, contains: {}}").exits(1);
}

#[test]
fn an_expected_error_excuses_only_itself_and_what_follows_from_it() {
    let templates = [
        ("a.hbs", r#"{{#if (p "on" false)}}{{fail "too eager"}}{{/if}}{{add (p "port") 1}}"#),
        ("b.hbs", r#"{{p "name"}}"#),
    ];
    let project = release_with("properties: {port: {schema: port, required: true}, name: {}, 'on': {}}", &templates);
    for (props, expectations, passes) in [
        ("{'on': true, port: 1, name: x}", "{error: too eager}", true),
        ("{'on': true, port: 1}", "{error: too eager}", false),
        ("{'on': true, port: 1}", "{error: too eager}, {error: \"'name'\"}", true),
        ("{'on': true, port: 1, name: x}", "{error: too eager, file: b}", false),
        ("{'on': true, port: 1, name: x}", "{error: too eager}, {file: a, exists: false}", false),
        ("{port: http, name: x}", "{error: must be a port}", true),
        ("{port: http}", "{error: must be a port}", false),
        ("{name: x}", "{error: is required}", true),
    ] {
        project.file(
            "spec/j_test.yml",
            format!("{{job: j, tests: [{{it: t, props: {props}, expect: [{expectations}]}}]}}"),
        );
        println!("{props}: {expectations}");
        project.run("job test").exits(i32::from(!passes));
    }
}

#[test]
fn a_variable_is_never_taken_for_text() {
    let project = with_tests("- {it: t, props_files: [more.yml], expect: [{contains: port}]}");
    project.file("spec/more.yml", "\nunset: a-((password))");
    project.run("job test").fails_with(&["variable 'password' has no value", "spec/more.yml:2"]);
    let project =
        with_tests("- {it: t, props_files: [more.yml], props: {unset: $(( x ))}, expect: [{contains: port}]}");
    project.file("spec/more.yml", "unset: ((password))").run("job test").succeeds();
}
