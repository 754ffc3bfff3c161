//! What a job test can say: sections, lines, tables, contexts, generated values and errors.

use serde_json::json;

use crate::release_with;
use crate::support::{Project, REPOSITORY, Run};

const CONFIG: &str = "global
  port {{p \"port\" 80}}
# A comment does not end a section.

  tls {
    bind :8443
  }
backend web
  bind :80
  tls {
  }
[one]
a = 1
[two]
a = 2
== data
key: [1, [2]]
== end
";

fn configured() -> Project {
    release_with("properties: {port: {}, a.b: {}, a.c: {}, d.e: {}, d.f: {}}", &[("conf.hbs", CONFIG)])
}

/// Runs a test file. If it passes, the editors' schema must accept it too.
fn run(project: &Project, suite: &str) -> Run {
    let suite = format!("job: j\n{suite}\n");
    let run = project.file("spec/j_test.yml", &suite).run("job test");
    if run.code == Some(0) {
        let schema = serde_json::from_slice(&std::fs::read(format!("{REPOSITORY}/schemas/job-test.json")).unwrap());
        let document = json!(serde_yaml::from_str::<serde_yaml::Value>(&suite).unwrap());
        jsonschema::validate(&schema.unwrap(), &document).unwrap();
    }
    run
}

#[test]
fn a_section_or_its_lines_can_pass_and_can_fail() {
    let project = configured();
    let expect = |item: &str| run(&project, &format!("file: conf\ntests: [{{it: t, expect: [{{{item}}}]}}]"));
    let data = "section: {from: '^== data$', to: '^=='}";
    for (subject, passing, failing, words) in [
        ("section: global", "contains: [port 80, bind]", "contains: [port 80, ':80', x]", "also contain \"x\""),
        ("section: global", "not_contains: [web, ':80']", "not_contains: [web, port]", "not contain \"port\""),
        ("section: global", "matches: [^  port, '}$']", "matches: [port, ^backend]", "match /^backend/"),
        ("section: global", "not_matches: [^a, ^b]", "not_matches: [^a, tls]", "not match /tls/"),
        ("section: [global, 'tls {']", "equals: \"    bind :8443\\n\"", "equals: ''", "'tls {' in 'global' in conf"),
        ("section: '[one]'", "equals: \"a = 1\\n\"", "contains: a = 2", "should contain"),
        ("section: backend wbe", "exists: false", "not_contains: x", "did you mean 'backend web'"),
        ("section: global, lines: true", "contains: 'bind :8443'", "contains: 'bind :84'", "contain the line"),
        ("lines: '^\\['", "equals: ['[one]', '[two]']", "equals: ['[two]', '[one]']", "is not as expected"),
        ("lines: true", "matches: ^port 80$", "not_contains: ' port 80 '", "should not contain"),
        (data, "path: /key, contains: [2]", "path: /key, contains: [1]", "should contain [1]"),
        (data, "path: /key/1, not_contains: [1, 3]", "path: /key/1, contains: [2, 3]", "should contain 3"),
    ] {
        expect(&format!("{subject}, {passing}")).succeeds();
        expect(&format!("{subject}, {failing}")).fails_with(&[words, "spec/j_test.yml:3"]);
    }
    for (item, words) in [
        ("section: 'tls {', exists: false", "2 lines could start the section"),
        ("contains: []", "checks nothing"),
        ("lines: true, not_contains: \"a\\nb\"", "must be one line"),
        ("lines: x, exists: true", "no check here looks at 'lines'"),
        ("section: global, snapshot: true", "no check here looks at 'section'"),
        ("section: {form: x}, exists: false", "did you mean 'from'"),
    ] {
        expect(item).fails_with(&[words]);
    }
}

#[test]
fn contexts_and_cases_make_a_test_of_each_row() {
    let suite = "file: conf
lines: true
tests:
- context: globally
  section: global
  props: {port: ((port))}
  tests:
  - it: listens on ((port))
    cases:
    - {port: 1, lines: [port 1]}
    - {port: true, lines: [port true, 'bind :8443']}
    - {port: 3, lines: [port 4]}
    expect: [{contains: ((lines))}, {not_contains: 'bind :80'}, {section: false, contains: 'bind :80'}]";
    let project = configured();
    let failed = run(&project, suite).fails_with(&["\"port 4\"", "at spec/j_test.yml:13"]);
    assert_eq!(failed.stdout, "FAIL  j: globally listens on 3\n2 passed, 1 failed\n");
    run(&project, &suite.replace("port 4", "port 3").replace(" on ((port))", "")).succeeds();
    project.run("job test --verbose").says(&["globally listens (case 3)"]);
    run(&project, &suite.replace("((lines))", "((lnies))")).fails_with(&["does not use ((lines))"]);
    run(&project, &suite.replace(", lines: [port 1]", "")).fails_with(&["variable 'lines' has no value"]);
    run(&project, "tests: [{it: t, cases: [], expect: [{error: x}]}]").fails_with(&["has no cases"]);
    run(&project, "tests: [{context: c, tests: []}]").fails_with(&["the context has no 'tests'"]);
}

#[test]
fn a_test_about_one_file_needs_only_what_that_file_does() {
    let spec = "packages: [boshpack]\nconsumes: [{name: db, type: db}]\nproperties: {name: {required: true}}";
    let project = release_with(spec, &[("a.hbs", "a"), ("b.hbs", r#"{{p "name"}}"#)]);
    run(&project, "tests: [{it: t, file: a, expect: [{equals: a}]}]").succeeds();
    run(&project, "tests: [{it: t, file: a, expect: [{equals: a}, {file: b, exists: true}]}]").fails_with(&["'name'"]);
    run(&project, "tests: [{it: t, file: a, expect: [{error: required link}]}]").succeeds();
    run(&project, "tests: [{it: t, file: a, props: {nmae: x}, expect: [{equals: a}]}]").fails_with(&["'nmae'"]);
    run(&project, "tests: [{it: t, expect: [{snapshot: true}]}]").fails_with(&["required link 'db'"]);
}

#[test]
fn an_error_is_expected_with_its_values_or_masked_and_an_unexpected_one_stays_masked() {
    let project = release_with("properties: {mode: {}}", &[("a.hbs", r#"{{fail (concat "no mode " (p "mode"))}}"#)]);
    let expect = |item: &str| run(&project, &format!("tests: [{{it: t, props: {{mode: turbo}}, expect: [{item}]}}]"));
    expect("{error: no mode turbo}").succeeds();
    expect("{error: no mode <redacted>}").succeeds();
    expect("{error: no mode eco}").fails_with(&["no mode turbo"]);
    expect("{file: a, exists: true}").exits(1).never_shows("turbo");
}

const CERTIFICATES: &str = "variables:
- {name: ca, type: certificate, options: {is_ca: true, common_name: authority}}
- {name: server, type: certificate, options: {ca: ca, common_name: web}}
props: {tls: ((server))}
file: out";

#[test]
fn a_generated_certificate_is_its_placeholder_in_a_snapshot() {
    let template = "{{json (p \"tls.ca\")}}\n{{indent (p \"tls.private_key\") 2}}";
    let project = release_with("properties: {tls: {schema: certificate-with-key}}", &[("out.hbs", template)]);
    let suite = format!("{CERTIFICATES}\ntests: [{{it: t, expect: [{{snapshot: true}}]}}]");
    run(&project, &suite).fails_with(&["there is no snapshot"]);
    project.run("job test --update").succeeds();
    assert_eq!(project.read("spec/snapshots/j/t/out"), "\"((ca.certificate))\\n\"\n  ((server.private_key))\n");
    run(&project, &suite).succeeds();
}

#[test]
#[ignore = "needs Ruby"]
fn erb_gets_real_certificates_and_what_an_earlier_template_defined() {
    let helpers = "<% def parsed(pem) = OpenSSL::X509::Certificate.new(pem) %><% @key = p('tls.private_key') %>";
    let template = "<% own = parsed(p('tls.certificate')) -%>
<% abort \"#{own.subject.to_a.last[1]} has another key\" unless own.check_private_key(OpenSSL::PKey.read(@key)) -%>
signed: <%= own.verify(parsed(p('tls.ca')).public_key) %>\n<%= p('tls.ca') %>";
    let templates = [("first.erb", helpers), ("broken.erb", "<% raise 'no' %>"), ("out.erb", template)];
    let project = release_with("properties: {tls: {}}", &templates);
    let tests = "tests:
- {it: signed, expect: [{contains: ['signed: true', ((ca.certificate))], not_contains: ((server.certificate))}]}
- it: mismatched
  props: {tls: {private_key: ((ca.private_key))}}
  expect: [{error: web has another key}]";
    let suite = format!("{CERTIFICATES}\n{tests}");
    run(&project, &suite).succeeds().prints(&["2 passed"]);
}

#[test]
fn untested_properties_are_folded() {
    let project = configured();
    run(&project, "tests: [{it: t, props: {d: {e: 1}}, expect: [{file: conf, exists: true}]}]")
        .says(&["No test of 'j' sets 4 of its 5 properties: port, a.* (2), d.f\n"]);
    project.run("job test --verbose").says(&["  a.c\n"]);
}
