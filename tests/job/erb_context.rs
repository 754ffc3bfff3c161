//! The members of a director's context, beyond `p` and `link`.

use crate::support::Project;
use crate::{out, release_with, render};

const SPEC: &str = "properties: {tls.port: {default: 443}}\nconsumes: [{name: db, type: db, optional: true}]";

fn with_link(templates: &[(&str, &str)], link: &str) -> Project {
    let project = release_with(SPEC, templates);
    project.file("links.yml", format!("db: {link}"));
    project
}

fn linked_out(template: &str, link: &str) -> String {
    render(&with_link(&[("out.erb", template)], link), "", "--links links.yml --file out").succeeds().stdout
}

#[test]
#[ignore = "needs Ruby"]
fn each_method_and_instance_variable_is_there() {
    for (code, expected) in [
        ("lookup_property(raw_properties, 'tls.port')", "443"),
        (
            "[@raw_properties['tls'], @properties.tls.port, @spec.az, @name, @index]",
            r#"[{"port" => 443}, 443, "z1", "j", 0]"#,
        ),
        (
            "{}.tap { |to| copy_property(to, raw_properties, 'tls.port'); copy_property(to, {}, 'a.b', 1) }",
            r#"{"tls" => {"port" => 443}, "a" => {"b" => 1}}"#,
        ),
        ("{}.tap { |to| set_property(to, 'a.b', 1) }", r#"{"a" => {"b" => 1}}"#),
        ("sort_property('b' => {'d' => 1, 'c' => 2}, 'a' => 3)", r#"{"a" => 3, "b" => {"c" => 2, "d" => 1}}"#),
        (
            "begin; validate_properties_format({'a' => 1}, 'a.b'); rescue InvalidPropertyType => e; e.message; end",
            "Property 'a.b' expects a hash, but received 'Integer'",
        ),
        ("openstruct('a' => [{'b' => 1}]).a[0].b", "1"),
        ("[self == self, get_binding.receiver.equal?(self), spec.properties_need_filtering]", "[true, true, true]"),
        ("[if_p('none') {}.is_a?(ActiveElseBlock), spec.is_a?(BackCompatOpenStruct)]", "[true, true]"),
        ("instance_variable_get(:@links).keys", r#"["db"]"#),
        ("[@links['db']['properties'], link('db').lookup_property({'a' => 1}, 'a')]", r#"[{"port" => 1}, 1]"#),
        ("@links; link('db').instances.map(&:az) + [link('db').address]", r#"["z2", "q-s0.db.default.example.bosh"]"#),
        ("[spec.links.db.instance_group, spec.links.db.instances[0].az]", r#"["db", "z2"]"#),
        ("@raw_properties = {'x' => 1}; @name = 'other'; [p('x'), name]", r#"[1, "other"]"#),
    ] {
        let link = "{instances: [{name: db, az: z2}], properties: {port: 1}}";
        assert_eq!(linked_out(&format!("<%= begin; {code}; end %>"), link), expected, "{code}");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn lint_knows_those_methods() {
    let template = "<%= lookup_property(raw_properties, 'tls.port') %><% set_property({}, 'a', 1) %>";
    release_with(SPEC, &[("out.erb", template)]).run("release lint --strict").succeeds();
}

#[test]
#[ignore = "needs Ruby"]
fn a_template_that_takes_the_directors_variable_for_its_own_breaks_here_too() {
    let project = with_link(&[("out.erb", "<% @links = [] %><%= link('db').address %>")], "{}");
    render(&project, "", "--links links.yml").fails_with(&["out.erb:1"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_change_to_spec_starts_the_next_template_afresh() {
    let templates = [
        ("a.erb", "<% @seen = 1; spec.az %>"),
        ("b.erb", "<%= @seen %><% spec.az << '!' %>"),
        ("out.erb", "<%= [@seen, spec.az] %>"),
    ];
    let project = release_with("", &templates);
    assert_eq!(render(&project, "", "--file b").succeeds().stdout, "1");
    assert_eq!(out(&project, ""), r#"[nil, "z1"]"#);
}

#[test]
#[ignore = "needs Ruby"]
fn a_link_with_no_address_gets_a_name_that_a_query_narrows() {
    let template = "<%= [link('db').address, *%w[z1 z2].map { |az| link('db').address(azs: [az]) }].join(' ') %>";
    let names = linked_out(template, "{instances: [{name: data_base, az: z1}]}");
    let [all, first, second] = names.split(' ').collect::<Vec<_>>()[..] else { panic!("{names}") };
    assert_eq!(all, "q-s0.data-base.default.example.bosh");
    assert!(first != second && [first, second].iter().all(|name| name.starts_with("q-a") && name.ends_with(&all[2..])));
    assert_eq!(linked_out(template, "{address: db.internal}"), "db.internal db.internal db.internal");
    assert_eq!(linked_out(template, "{address: null}"), "  ");
}

#[test]
#[ignore = "needs Ruby"]
fn a_change_to_a_links_instance_does_not_reach_the_next_job() {
    let project = release_with(
        "provides: [{name: db, type: db}]\nconsumes: [{name: db, type: db}]",
        &[("out.erb", "<% link('db').instances[0].name << '!' %><%= link('db').instances.map(&:name).join %>")],
    );
    project.file(
        "manifest.yml",
        "name: d
releases: [{name: demo, version: latest}]
stemcells: [{alias: s, os: ubuntu-jammy, version: '1'}]
update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}
instance_groups:
- {name: g, instances: 2, azs: [z1], vm_type: v, stemcell: s, networks: [{name: net}], jobs: [{name: j, release: demo}]}",
    );
    let run = project.run("deployment render manifest.yml --release .").succeeds();
    assert_eq!(run.stdout.lines().filter(|line| *line == "g!g").count(), 2, "{}", run.stdout);
}

#[test]
#[ignore = "needs Ruby"]
fn neither_language_finds_a_link_with_a_dot_in_its_name_as_no_director_does() {
    let templates =
        [("a.erb", "<% if_link('d.b') do %>found<% end %>"), ("b.hbs", r#"{{#if_link "d.b"}}found{{/if_link}}"#)];
    let project = release_with("consumes: [{name: d.b, type: db}]", &templates);
    render(project.file("links.yml", "d.b: {}"), "", "--links links.yml").succeeds().never_shows("found");
}
