//! `release lint`: each rule fires on its mistake, and not on the mended form.

use std::collections::BTreeSet;

use crate::release_with;
use crate::support::Project;

pub fn findings(project: &Project) -> BTreeSet<String> {
    let run = project.run("release lint --json");
    let report = run.json();
    assert_eq!(run.code, Some(i32::from(report["errors"] != 0)), "{run:?}");
    let named = |fault: &serde_json::Value| {
        format!("{} {}", fault["severity"].as_str().unwrap(), fault["rule"].as_str().unwrap())
    };
    report["faults"].as_array().unwrap().iter().map(named).collect()
}

/// Each case is a finding, a spec, a template's name, the template with the mistake, and the template without it.
#[track_caller]
fn assert_template_rules(cases: &[(&str, &str, &str, &str, &str)]) {
    for (finding, spec, name, wrong, right) in cases {
        assert_eq!(findings(&release_with(spec, &[(name, wrong)])), [finding.to_string()].into(), "{wrong}");
        assert_eq!(findings(&release_with(spec, &[(name, right)])), [].into(), "{right}");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn rules_on_erb() {
    let (pw, flag) = ("properties: {pw: {}}", "properties: {tls: {default: true}}");
    assert_template_rules(&[
        ("error syntax", "", "a.erb", "<% if true %>", "<% if true %><% end %>"),
        ("error undeclared-property", "", "a.erb", "<%= p('ghost') %>", "p('ghost') <%# p('ghost') %>"),
        ("warning undeclared-property", "", "a.erb", "<% if_p('ghost') { } %>", "<% Struct.new(:p).new(1).p %>"),
        ("warning unused-property", pw, "a.erb", "<%= 1 %>", "<% %w[pw].each { |name| p(name) } %>"),
        ("warning unused-property", "properties: {a.b: {}}", "a.erb", "<%= 1 %>", "<%= properties.a.b %>"),
        ("error unconsumed-link", "", "a.erb", "<%= link('db').address %>", "<%= spec.address %>"),
        (
            "warning ignored-value",
            flag,
            "a.erb",
            "<% if_p('tls') do %>on<% end %>",
            "<% if_p('tls') do |on| %><%= on %><% end %>",
        ),
        ("warning unquoted-shell", pw, "a.sh.erb", "PW=\"<%= p('pw') %>\"", "PW=<%= p('pw').shellescape %>"),
        (
            "warning unquoted-shell",
            pw,
            "a.sh.erb",
            "<% if_p('pw') do |v| %>\nx <%= v %>\n<% end %>",
            "cat <<'EOF'\nx <%= p('pw') %>\nEOF\n",
        ),
        (
            "warning unquoted-yaml",
            pw,
            "a.yml.erb",
            "k: <%= p('pw') %>",
            "<% require 'json' %>k: <%= p('pw').to_json %>",
        ),
        ("warning varying-output", "", "a.erb", "<%= Time.now %>", "<%= Time.at(0).utc %>"),
        ("warning varying-output", "", "a.erb", "<%= Random.new.rand %>", "<%= Random.new(1).rand %>"),
        ("warning undefined-method", "", "a.erb", "<%= prot if index > 0 %>", "<%= prot if defined?(prot) %>"),
        (
            "warning unrequired-library",
            "",
            "a.erb",
            "<%= CGI.escape('a') %>",
            "<% require 'cgi' %><%= CGI.escape('a') %>",
        ),
        ("error render", "", "a.erb", "<%= Base46 %>", "<%= Math::PI %>"),
        (
            "error document-end",
            "",
            "a.yml.erb",
            "<% require 'yaml' %><%= [{'ca' => \"a\\nx\\n\\n\"}.to_yaml, 'port: 1'].join %>",
            "<% require 'yaml' %><%= {'ca' => \"a\\nx\\n\\n\"}.to_yaml %>",
        ),
        (
            "warning document-end",
            "",
            "a.yml.erb",
            "<% require 'yaml' %><%= {'ca' => \"x\\n\\n\"}.to_yaml %>port: 1",
            "<% require 'yaml' %><%= {'ca' => 'x', 'port' => 1}.to_yaml %>\n",
        ),
    ]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_method_from_another_template_is_named_in_either_order() {
    let (defines, calls) = (("a.erb", "<% def esc(x) = x %>"), ("b.erb", "<%= esc(1) %>"));
    for templates in [[defines, calls], [calls, defines]] {
        release_with("", &templates)
            .run("release lint --strict")
            .fails_with(&["'esc' is defined only in jobs/j/templates/a.erb", "b.erb:1"]);
    }
}

#[test]
fn rules_on_handlebars_and_rendered_output() {
    let (pw, flag) =
        ("packages: [boshpack]\nproperties: {pw: {}}", "packages: [boshpack]\nproperties: {tls: {default: true}}");
    let process = "check process a\n with pidfile /a.pid\n start program \"/a start\"\n group vcap\n";
    assert_template_rules(&[
        (
            "warning unquoted-shell",
            pw,
            "a.sh.hbs",
            "{{#if_p \"pw\" as |v|}}\nx \"{{v}}\"\n{{/if_p}}",
            "x {{sh (p \"pw\")}}",
        ),
        ("warning unquoted-yaml", pw, "a.yml.hbs", "k: {{p \"pw\"}}", "k: {{#json}}{{p \"pw\"}}{{/json}}"),
        ("warning ignored-value", flag, "a.hbs", "{{#if_p \"tls\"}}on{{/if_p}}", "{{#if (p \"tls\")}}on{{/if}}"),
        (
            "error bpm",
            pw,
            "config/bpm.yml.hbs",
            "processes:\n  web:\n    executable: {{json (p \"pw\")}}",
            "processes:\n- name: web\n  executable: {{json (p \"pw\")}}",
        ),
        (
            "error bpm",
            "",
            "config/bpm.yml",
            "processes: {web: {executable: x}}",
            "processes: [{name: web, executable: x}]",
        ),
        (
            "warning bpm",
            "",
            "config/bpm.yml",
            "processes: [{name: a, executable: x, arg: []}]",
            "processes: [{name: a, executable: x, args: [1]}]",
        ),
        ("error invalid-yaml", "", "a.yml", "a: b: c", "a: b\n---\nc: d"),
        ("error invalid-json", "", "a.json", "{\"a\": 1,}", "\n"),
        ("error script-syntax", "", "a.sh", "if true; then\n", "shopt -s extglob\nls !(a)\n"),
        ("error crlf", "", "bin/a", "#!/bin/bash\r\nset -e\r\n", "#!/bin/bash\nset -e\n"),
        ("error script-interpreter", "", "bin/drain", "echo 0\n", "#!/bin/sh\necho 0\n"),
        ("warning monit", "", "a.monit", &format!("{process} stop program \"/a stop\n"), process),
        ("error monit", "", "a.monit", &process.replace("start program", "strat program"), process),
        ("error monit", "", "a.monit", &process.replace("with pidfile /a.pid", ""), process),
        ("warning monit", "", "a.monit", &process.replace("group vcap", ""), process),
    ]);
    assert_eq!(findings(&release_with("", &[("bin/a.ps1", "Write-Host 1\r\n")])), [].into());
}

#[test]
fn rules_on_specs_and_packages() {
    let exporting = |name: &str, definition: &str| {
        format!("provides: [{{name: l, type: l, properties: [{name}]}}]\nproperties: {{a: {definition}}}")
    };
    let package = |packaging: &'static str| {
        vec![("packages/p/spec", "name: p"), ("packages/p/packaging", packaging), ("src/.keep", "")]
    };
    for (finding, spec, files) in [
        ("warning unknown-key", exporting("a", "{defualt: 1}"), vec![]),
        ("error undeclared-export", exporting("a, b", "{}"), vec![]),
        ("warning undeclared-export", exporting("a, metrics", "{}"), vec![]),
        ("error unstorable-default", exporting("a", "{default: 2030-01-01}"), vec![]),
        ("error invalid-default", exporting("a", "{default: x, schema: port}") + "\npackages: [boshpack]", vec![]),
        ("error computed-unseen", exporting("a", "{computed: x}") + "\npackages: [boshpack]", vec![]),
        ("warning secret-default", exporting("a", "{default: x, secret: true}"), vec![]),
        ("error invalid", exporting("a", "~"), vec![]),
        ("warning unlisted-template", String::new(), vec![("jobs/j/templates/forgotten.erb", "")]),
        ("error invalid", String::new(), vec![("config/blobs.yml", "a: {size: 1, sha: no digest}")]),
        ("warning unused-partial", String::new(), vec![("jobs/_spare.hbs", "")]),
        (
            "warning duplicate-destination",
            "templates: {a: x, b: x}".to_owned(),
            vec![("jobs/j/templates/a", ""), ("jobs/j/templates/b", "")],
        ),
        ("error package-reference", "packages: [q]".to_owned(), package("set -e\nmake\n")),
        ("warning packaging-errexit", String::new(), package("#!/bin/bash -e\nmake\nmake install\n")),
        ("error crlf", String::new(), package("set -e\r\nmake\r\n")),
        (
            "warning package-files",
            String::new(),
            [package("set -eu\nmake\n"), vec![("packages/p/spec", "name: p\nfiles: [gone/*]")]].concat(),
        ),
    ] {
        let project = release_with(&spec, &[]);
        files.iter().for_each(|(name, content)| _ = project.file(name, content));
        assert_eq!(findings(&project), [finding.to_owned()].into(), "{spec} {files:?}");
    }
}

#[test]
fn output_is_checked_with_the_inputs_of_tests_too() {
    let project = release_with(
        "packages: [boshpack]\nproperties: {port: {}}",
        &[("a.json.hbs", "{{#if_p \"port\" as |p|}}[{{p}},]{{/if_p}}")],
    );
    assert_eq!(findings(&project), [].into());
    project.file(
        "spec/j_test.yml",
        "{job: j, tests: [{it: t, props: {port: 1}, expect: [{file: a.json, contains: '1'}]}]}",
    );
    assert_eq!(findings(&project), ["error invalid-json".to_owned()].into());
}

#[test]
fn a_rule_can_be_allowed_everywhere_in_one_place_or_on_one_line() {
    let project = release_with("properties:\n  a: {}\n  b: {}", &[]);
    project.run("release lint").succeeds().prints(&["0 errors, 2 warnings"]);
    project.run("release lint --strict").exits(1);
    project.run("release lint --strict --allow unused-property").succeeds();
    project.run("release lint --allow unused-propery").fails_with(&["did you mean 'unused-property'"]);
    project
        .file("config/lint.yml", "allow: [{rule: unused-property, in: jobs/other}]")
        .run("release lint --strict")
        .exits(1);
    project
        .file("config/lint.yml", "allow: [{rule: unused-property, in: jobs/j}]")
        .run("release lint --strict --dir ../work")
        .succeeds();

    let project = release_with("properties:\n  # boshpack:allow unused-property\n  a: {}\n  b: {}", &[]);
    project.run("release lint").says(&["'b'"]).prints(&["1 warning\n"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_list_of_names_is_an_error_if_none_of_them_is_declared() {
    let lint = |names: &str| {
        release_with("properties: {real: {}}", &[("out.erb", &format!("<%= p({names}) %>"))]).run("release lint")
    };
    lint("['ghost', 'spook']").fails_with(&["error[undeclared-property]", "'ghost'", "'spook'"]);
    lint("['ghost', 'real']").succeeds().says(&["warning[undeclared-property]"]).never_shows("is unchecked");
}

#[test]
fn no_rule_quotes_rendered_text() {
    let bpm = "processes:\n- name: a\n  executable: /bin/a\n  env:\n    TOKEN: {{p \"token\"}}\n";
    let project = release_with(
        "properties: {token: {}, function: {}}",
        &[("bpm.hbs", bpm), ("run.hbs", "#!/bin/bash\n{{p \"function\"}}\n")],
    );
    project.file("jobs/j/spec", project.read("jobs/j/spec").replace(": bpm", ": config/bpm.yml"));
    let props = r#"{token: "first\nZqmarker: rest", function: "[[ a Zqmarker b ]]"}"#;
    project.file(
        "spec/j_test.yml",
        format!("{{job: j, tests: [{{it: t, props: {props}, expect: [{{file: run, exists: true}}]}}]}}"),
    );
    project.run("release lint").fails_with(&["unknown key in the file", "bash cannot parse"]).never_shows("Zqmarker");
}
