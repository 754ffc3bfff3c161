//! `job test --against`.

use proptest::prelude::*;

use crate::release_with;
use crate::support::{Project, Run, seeded};

const SPEC: &str = "consumes: [{name: db, type: db, optional: true}]
properties:
  name: {}
  workers: {default: 4}
  debug: {default: false}
  proxy: {}
  peers: {}
  mode: {default: plain}
  tls.enabled: {default: false}
  tls.ciphers: {}";

const ERB: &str = r#"name <%= p("name") %> on <%= spec.address %>
<% raise "too many workers" if p("workers") > 64 -%>
workers <%= p("workers") %>
<% if_p("proxy") do |proxy| -%>
proxy <%= proxy %>
<% end -%>
<% p("peers", []).each do |peer| -%>
peer <%= peer %>
<% end -%>
<% if p("mode") == "turbo" -%>
boost
<% end -%>
<% if p("tls.enabled") && p("debug") -%>
<% if_p("tls.ciphers") do |ciphers| -%>
trace <%= ciphers %>
<% end -%>
<% end -%>
<% if_link("db") do |db| -%>
db <%= db.instances.map(&:address).join(",") %>:<%= db.p("port") %>
<% end -%>
"#;

const PORT: &str = r#"name {{p "name"}} on {{spec.address}}
{{#if (gt (p "workers") 64)}}{{fail "too many workers"}}{{/if~}}
workers {{p "workers"}}
{{#if_p "proxy" as |proxy|}}
proxy {{proxy}}
{{/if_p}}
{{#each (p "peers" [])}}
peer {{this}}
{{/each}}
{{#if (eq (p "mode") "turbo")}}
boost
{{/if}}
{{#if (and (p "tls.enabled") (p "debug"))}}
{{#if_p "tls.ciphers" as |ciphers|}}
trace {{ciphers}}
{{/if_p}}
{{/if}}
{{#if_link "db" as |db|}}
db {{join (pluck db.instances "address") ","}}:{{db.properties.port}}
{{/if_link}}
"#;

/// Each is text of [`PORT`], a slip in its place, and words of the report.
const SLIPS: [(&str, &str, &str); 10] = [
    ("spec.address", "spec.ip", "instance: "),
    ("(gt ", "(ge ", r#""workers":64"#),
    (r#"{{fail "too many workers"}}"#, "", "only the new version renders out"),
    (r#"{{p "name"}}"#, r#"{{p "name" ""}}"#, "with the spec's defaults"),
    ("proxy {{proxy}}", "{{#if proxy}}\nproxy {{proxy}}\n{{/if}}", r#""proxy":"""#),
    (r#"(p "peers" [])"#, r#"(sort (p "peers" []))"#, "-peer "),
    (r#""turbo""#, r#""trubo""#, "-boost"),
    ("trace {{ciphers}}", "trace  {{ciphers}}", r#""tls":{"ciphers":"#),
    ("(and ", "(or ", "+trace"),
    (r#""address") ",""#, r#""address") " ""#, "links: "),
];

fn against(new: &Project, old: &Project, flags: &str) -> Run {
    new.run(&format!("job test --against {} {flags}", old.root().display()))
}

fn handlebars(template: &str) -> Project {
    release_with(&format!("packages: [boshpack]\n{SPEC}"), &[("out.hbs", template)])
}

fn catches_every_slip(old: &Project) {
    against(&handlebars(&format!("{{{{! tidied }}}}\n{PORT}")), old, "")
        .succeeds()
        .prints(&["same      j: 1 file on "]);
    for (right, wrong, words) in SLIPS {
        assert!(PORT.contains(right));
        against(&handlebars(&PORT.replace(right, wrong)), old, "").fails_with(&[words]).prints(&["differs   j"]);
    }
}

#[test]
fn a_refactoring_is_the_same_and_each_slip_is_caught_with_no_test() {
    catches_every_slip(&handlebars(PORT));
}

#[test]
#[ignore = "needs Ruby"]
fn erb_coverage_shows_a_port_to_be_the_same_and_each_slip_is_caught_with_no_test() {
    catches_every_slip(&release_with(SPEC, &[("out.erb", ERB)]));
}

/// Both templates hide a branch behind a value that cannot be guessed.
fn is_unproven_until_a_test_gets_there(name: &str, old: &str) {
    let spec = "properties: {key: {default: a}}";
    let (old, new) = (release_with(spec, &[(name, old)]), release_with(spec, &[(name, &old.replace("rare", "RARE"))]));
    against(&new, &old, "").fails_with(&["no input took a branch at line 2"]).prints(&["unproven  j"]);
    assert_eq!(against(&new, &old, "--allow-unproven --json").succeeds().json()[0]["verdict"], "unproven");
    new.file("spec/j_test.yml", "{job: j, tests: [{it: long, props: {key: abc}, expect: [{error: x}]}]}");
    against(&new, &old, "--allow-unproven").fails_with(&["+RARE", "from the test 'long'"]);
}

#[test]
fn a_branch_that_no_input_takes_is_unproven() {
    let template = "{{p \"key\"}}\n{{if (eq (len (p\n\"key\")) 3) \"rare\" \"usual\"}}";
    is_unproven_until_a_test_gets_there("out.hbs", template);
}

#[test]
#[ignore = "needs Ruby"]
fn erb_coverage_leaves_a_branch_that_no_input_takes_unproven() {
    is_unproven_until_a_test_gets_there("out.erb", "<%= key = p('key') %>\n<%= key.size == 3 ? 'rare' : 'usual' %>");
    let (old, new) = (release_with("", &[("out.erb", "<%= 1 %>")]), release_with("", &[("out.erb", "<%= 2 %>")]));
    let mut command = new.command(crate::support::BOSHPACK);
    command.env("BOSHPACK_RUBY", "/nonexistent").args(["job", "test", "--against"]).arg(old.root());
    Run::of(&mut command).fails_with(&["Ruby"]).never_shows("same");
}

#[test]
fn a_file_that_never_renders_is_unproven() {
    let failing = |words: &str| release_with("", &[("out.hbs", &format!("{{{{fail \"never\"}}}}{words}"))]);
    against(&failing("a"), &failing("b"), "").fails_with(&["no input rendered out", "never"]).prints(&["unproven"]);
}

#[test]
fn the_fields_of_a_map_are_varied_too() {
    let spec = "properties: {users: {example: [{name: a, admin: true}]}}";
    let job = |block: &str| {
        let template = format!(r#"{{{{#each (p "users")}}}}{{{{name}}}} {{{{{block}}}}}{{{{/each}}}}"#);
        release_with(spec, &[("out.hbs", &template)])
    };
    against(&job("ne admin false"), &job("eq admin true"), "")
        .fails_with(&[r#""users":[{"name":"a"}]"#])
        .prints(&["differs"]);
}

#[test]
fn what_a_spec_changes_is_a_difference() {
    let old = handlebars(PORT);
    for (before, after, words) in [
        ("default: 4", "default: 5", "+workers 5"),
        ("proxy: {}", "proxy: {required: true}", "'proxy' is required"),
        ("[boshpack]", "[boshpack, tool]", "only the new version has the package 'tool'"),
        ("out.hbs: out", "out.hbs: bin/out", "only the old version has out"),
        (", optional: true", "", "consumes the required link 'db'"),
    ] {
        let new = handlebars(PORT);
        new.file("jobs/j/spec", new.read("jobs/j/spec").replace(before, after));
        against(&new, &old, "").fails_with(&[words]);
    }
    against(&handlebars(PORT), &old, "k").fails_with(&["neither version has a job 'k'"]);
}

#[test]
#[ignore = "needs git"]
fn the_other_version_may_be_a_revision_or_a_tarball() {
    let project = handlebars(PORT);
    let commit = "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm Start";
    Run::of(project.command("sh").args(["-c", commit])).succeeds();
    project.run("release build --tarball old.tgz").succeeds();
    for (template, code, words) in
        [(PORT.to_owned(), 0, "no template or default"), (PORT.replace("boost", "x"), 1, "differs")]
    {
        project.file("jobs/j/templates/out.hbs", template);
        for version in ["HEAD", ".@HEAD", "old.tgz"] {
            project.run(&format!("job test --against {version}")).exits(code).prints(&[words]);
        }
    }
    project.run("job test --against nowhere").fails_with(&["nowhere"]);
    project.run("job new k").succeeds();
    project.run("job test k --against HEAD").fails_with(&["only the new version has the job 'k'"]);
}

/// A job with so many optional properties, each of whose blocks lies within the one before it if `is_nested` says so.
fn with_options(is_nested: &[bool], slip: Option<usize>) -> Project {
    let (mut spec, mut template, mut open) = ("properties:\n".to_owned(), format!("{{{{! {slip:?} }}}}"), 0);
    for (place, is_nested) in is_nested.iter().enumerate() {
        if !is_nested {
            template += &"{{/if_p}}".repeat(std::mem::take(&mut open));
        }
        spec += &format!("  o{place}: {{}}\n");
        template +=
            &format!("{{{{#if_p \"o{place}\" as |o|}}}}{}{{{{o}}}}\n", if slip == Some(place) { "!" } else { "=" });
        open += 1;
    }
    release_with(&spec, &[("out.hbs", &(template + &"{{/if_p}}".repeat(open)))])
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn inputs_grow_as_the_spec_does_and_reach_any_nesting(nesting in prop::collection::vec(any::<bool>(), 1..30), pick: usize) {
        let old = with_options(&nesting, None);
        let same = against(&with_options(&nesting, Some(usize::MAX)), &old, "--json").succeeds().json();
        prop_assert!(same[0]["inputs"].as_u64().unwrap() <= 12 * (nesting.len() as u64 + 1));
        against(&with_options(&nesting, Some(pick % nesting.len())), &old, "").exits(1).prints(&["differs"]);
    }
}
