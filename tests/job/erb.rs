//! The Ruby worker.

use crate::support::{BOSHPACK, Run};
use crate::{out, release_with, render, ruby};

#[test]
#[ignore = "needs Ruby"]
fn false_is_a_value() {
    let template = "<%= p('tls') %> <% if_p('tls') do %>runs<% end %>";
    assert_eq!(
        out(&release_with("properties: {tls: {default: true}}", &[("out.erb", template)]), "tls: false"),
        "false runs"
    );
}

#[test]
#[ignore = "needs Ruby"]
fn every_missing_property_is_reported_with_its_line() {
    let project = release_with(
        "properties: {a: {}, b: {}, c: {}}",
        &[("one.erb", "<%= p('a') %>\n<%= p('b') %>"), ("two.erb", "\n\n<%= p('c') %>")],
    );
    render(&project, "", "").fails_with(&[
        "'a'\n  --> jobs/j/templates/one.erb:1\n    1 | <%= p('a') %>",
        "'b'\n  --> jobs/j/templates/one.erb:2",
        "'c'\n  --> jobs/j/templates/two.erb:3",
    ]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_syntax_error_has_its_line() {
    let project = release_with("", &[("out.erb", "one\n<%= [1, 2) %>\nthree\n")]);
    render(&project, "", "").fails_with(&["Ruby syntax error", "out.erb:2"]);
}

#[test]
#[ignore = "needs Ruby"]
fn no_exception_shows_a_supplied_value() {
    let leaks = [
        "Integer(s)",
        "Float(s.upcase)",
        "s.nope",
        "[s].nope",
        "{}.fetch(s)",
        "{ s => 1 }.freeze.clear",
        "JSON.parse(s)",
        "JSON.parse('[' + s)",
        "YAML.load('*' + s[0, 7])",
        "IPAddr.new(s)",
        "URI(s + ' ^')",
        "File.read(s)",
        "Regexp.new('(' + s)",
        "raise s",
        "raise \"bad #{s.reverse} #{[s].pack('m0')}\"",
        "raise ArgumentError, s.inspect",
        "abort s",
        "p(s)",
        "link(s)",
        "send(s)",
        "Object.const_get(s)",
        "Time.parse(s + ' 99:99')",
        "eval(s + ' (')",
        "properties.dig(:s, :x)",
        "spec.properties.s + 1",
        "warn s; puts s; raise 'plain'",
        "raise \"pin #{p('pin')}\"",
        "raise link('db').p('key')",
        "nope",
        "s => Integer",
    ];
    let templates: Vec<_> =
        (0..).zip(leaks).map(|(index, code)| (format!("t{index}.erb"), format!("<% s = p('s'); {code} %>"))).collect();
    let templates: Vec<_> = templates.iter().map(|(name, code)| (&**name, &**code)).collect();
    let project = release_with("properties: {s: {}, pin: {}}\nconsumes: [{name: db, type: db}]", &templates);
    project.file("links.yml", "db: {instances: [], properties: {key: Quokka}}");
    let run = render(&project, "{s: 'Zebra9x$\"Walrus', pin: 7319}", "--links links.yml").exits(1);
    assert_eq!(run.stderr.matches("-->").count(), leaks.len(), "{}", run.stderr);
    let shown = (run.stdout + &run.stderr).to_lowercase();
    for piece in ["zebra", "walrus", "surlaw", "wmvicm", "7319", "quokka"] {
        assert!(!shown.contains(piece), "{piece} shows in:\n{shown}");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn an_endless_template_is_stopped_and_the_rest_are_still_checked() {
    let project = release_with("", &[("a.erb", "\n<% loop { 1 rescue next } %>"), ("b.erb", "<%= p('ghost') %>")]);
    render(&project, "", "").fails_with(&["limit of 10 seconds\n  --> jobs/j/templates/a.erb:2", "'ghost'"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_killed_worker_is_a_clear_error_and_a_new_one_goes_on() {
    let project = release_with(
        "",
        &[("a.erb", "<% Process.kill(:KILL, $$) %>"), ("b.erb", "<% exit %>"), ("c.erb", "<%= p('ghost') %>")],
    );
    render(&project, "", "").fails_with(&["Ruby stopped before it had finished", "a.erb", "b.erb:1", "'ghost'"]);
}

#[test]
#[ignore = "needs Ruby"]
fn one_process_serves_a_job_and_loads_only_the_libraries_named() {
    let loaded = "<%= $$ %> <%= $LOADED_FEATURES.grep(/psych|openssl|rubygems/).size %>";
    let project = release_with("", &[("a.erb", loaded), ("b.erb", &format!("{loaded}<% spec.index %>"))]);
    project.file("jobs/j/templates/a.erb", loaded.replace("psych|openssl", "psy[c]h|open[s]sl"));
    render(&project, "", "--out out").succeeds();
    assert!(project.read("out/a").ends_with(" 0"));
    assert_eq!(project.read("out/a"), project.read("out/b"));
}

#[test]
#[ignore = "needs Ruby"]
fn state_carries_on_within_a_job_until_a_template_changes_the_properties() {
    let project = release_with(
        "properties: {list: {default: []}}\nconsumes: [{name: db, type: db}]",
        &[
            ("a.erb", "<% @seen = 1; link('db').p('l') << 2; def twice(x) = x * 2; class Link; end %>"),
            ("b.erb", "<%= [@seen, link('db').p('l'), twice(2)] %><% p('list') << 1 %>"),
            ("c.erb", "<%= [@seen, link('db').p('l'), twice(3), p('list')] %>"),
        ],
    );
    project.file("links.yml", "db: {instances: [], properties: {l: [1]}}");
    render(&project, "", "--links links.yml --out out").succeeds();
    assert_eq!([project.read("out/b"), project.read("out/c")], ["[1, [1, 2], 4]", "[nil, [1], 6, []]"]);
}

#[test]
#[ignore = "needs Ruby"]
fn the_directors_own_classes_and_helpers_are_there() {
    let template = "<% begin; p('x'); rescue UnknownProperty => e %><%= e.message %><% end %>
<%= spec.networks.methods(false) %> <%= spec.networks.to_h.keys %> <%= spec.to_h.key?(:links) %> <%= spec.nope.inspect %>
<%= {'a' => {'b' => 1}}.deep_merge('a' => {'c' => 2}).symbolize_keys %> <%= 'a_b'.camelize %> <%= nil.try(:x).inspect %>
<%= Gem::Version.new('1.10') > Gem::Version.new('1.9') %> <%= name %>/<%= index %> <%= p('big') + 1 %> <%= p('low') %>";
    let project = release_with(
        "properties: {big: {default: 18446744073709551616}, low: {default: -7}}",
        &[("out.erb", template)],
    );
    let expected = "Can't find property '[\"x\"]'\n[:default] [:default] true nil\n{a: {\"b\" => 1, \"c\" => 2}} AB nil\ntrue j/0 18446744073709551617 -7";
    assert_eq!(out(&project, ""), expected);
}

#[test]
#[ignore = "needs Ruby"]
fn bytes_that_are_not_text_pass_through() {
    let project = release_with("", &[("out.erb", "")]);
    project.file("jobs/j/templates/out.erb", b"\xef\xbb\xbf\xff\0<%% <%= 1 %>\r\n");
    render(&project, "", "--out out").succeeds();
    assert_eq!(std::fs::read(project.path("out/out")).unwrap(), b"\xef\xbb\xbf\xff\0<% 1\r\n");
}

#[test]
#[ignore = "needs Ruby"]
fn an_older_ruby_says_so_where_its_output_is_not_a_directors() {
    let project = release_with("", &[("out.erb", "<%= JSON.pretty_generate([[]]) %>")]);
    let run = render(&project, "", "--file out").succeeds();
    assert_eq!(run.stdout != "[\n  []\n]", run.stderr.contains("differently from a current director"), "{run:?}");
}

#[test]
#[ignore = "needs Ruby"]
fn the_ruby_to_use_can_be_named() {
    let project = release_with("", &[("out.erb", "<%= 6 * 7 %>")]);
    let path = Run::of(project.command(ruby()).args(["-e", "print RbConfig.ruby"])).succeeds().stdout;
    let run = |ruby: &str| {
        Run::of(project.command(BOSHPACK).env("PATH", "").env("BOSHPACK_RUBY", ruby).args(["job", "render", "j"]))
    };
    run(&path).succeeds().prints(&["42"]);
    run("/bin/sh").fails_with(&["cannot render ERB", "install Ruby"]);
}

#[test]
#[ignore = "needs Ruby"]
fn to_yaml_keeps_the_end_marker_that_a_director_writes() {
    let project = release_with("properties: {ca: {}}", &[("out.erb", "<%= {'ca' => p('ca')}.to_yaml %>port: 1")]);
    assert_eq!(out(&project, r#"ca: "a\nx\n\n""#), "---\nca: |+\n  a\n  x\n\n...\nport: 1");
}
