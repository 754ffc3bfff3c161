//! Computed defaults, flag maps and `--explain`.

use crate::{out, release_with, render};

const IMAGES: &str = r#"packages: [boshpack]
properties:
  image: {computed: '{{p "registry.images"}}/pause:{{#if (semver (p "version") ">=1.34")}}3.10{{else}}3.9{{/if}}'}
  registry.images: {computed: '{{coalesce (p "registry.all" "") "registry.k8s.io"}}'}
  registry.all: {}
  version: {default: 1.34.3}
  zones: {computed: '{{list spec.az}}'}
  token: {secret: true, default: sesame}
  unread: {computed: '{{p "registry.all"}}'}"#;

#[test]
fn a_default_follows_what_it_depends_on_unless_it_is_set() {
    let project = release_with(IMAGES, &[("out.hbs", r#"{{p "image"}} {{json (p "zones")}}"#)]);
    assert_eq!(out(&project, ""), r#"registry.k8s.io/pause:3.10 ["z1"]"#);
    assert_eq!(out(&project, "{registry: {all: mirror}, version: 1.30.1}"), r#"mirror/pause:3.9 ["z1"]"#);
    assert_eq!(out(&project, "{registry: {all: mirror, images: own}, zones: []}"), "own/pause:3.10 []");
}

#[test]
fn a_cycle_is_shown_and_so_is_a_reader_that_cannot_see_the_value() {
    let cycle = "packages: [boshpack]\nproperties: {a: {computed: '{{p \"b\"}}'}, b: {computed: '{{p \"c\"}}'}, c: {computed: '{{p \"b\"}}'}}";
    release_with(cycle, &[]).run("job bundle j").fails_with(&["cycle: b -> c -> b"]);
    for code in ["p('image')", "if_p \"version\", \"registry\"", "properties.image"] {
        let project = release_with(IMAGES, &[("out.erb", &format!("\n<%= {code} %>"))]);
        project.run("job bundle j").fails_with(&["an ERB template cannot see", "out.erb:2"]);
    }
    release_with(IMAGES, &[("out.erb", "<%= p('version') %> <%= link('x').p('image') %>")])
        .run("job bundle j")
        .succeeds();
    let exported = format!("{IMAGES}\nprovides: [{{name: l, type: l, properties: [image]}}]");
    release_with(&exported, &[]).run("job bundle j").fails_with(&["link 'l' cannot see", "'image'"]);
}

#[test]
fn an_operator_overrides_extends_or_removes_each_flag() {
    let spec = "properties:
  args:
    merge: true
    default: {v: 2, profiling: false, gates: {A: true, B: true}, mode: {RBAC: {order: 20}, Node: {order: 10}}}";
    let project = release_with(spec, &[("out.hbs", r#"{{join (flags (p "args")) " "}}"#)]);
    assert_eq!(out(&project, ""), "--v=2 --profiling=false --gates=A=true,B=true --mode=Node,RBAC");
    let props = "args: {v: 4, profiling: {remove: true}, bare: null, list: [a, 1], gates: {A: {remove: true}, C: false}, mode: {hook: {order: 15, value: Webhook}}}";
    assert_eq!(out(&project, props), "--v=4 --gates=B=true,C=false --mode=Node,Webhook,RBAC --bare --list=a,1");
}

#[test]
fn explain_gives_each_origin_and_masks_what_was_supplied_or_made_from_it() {
    let project = release_with(IMAGES, &[]);
    let run = render(&project, "registry: {all: hunter2}", "--explain")
        .succeeds()
        .never_shows("hunter2")
        .never_shows("sesame");
    let rows: Vec<_> = run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[1], "image computed jobs/j/spec:5 <redacted> (a string) (from registry.images, version)");
    assert_eq!(
        rows[3..6],
        [
            "registry.all supplied props.yml:1 <redacted> (a string)",
            "version default jobs/j/spec:8 \"1.34.3\"",
            "zones computed jobs/j/spec:9 [\"z1\"]"
        ]
    );
    render(&project, "registry: {all: hunter2}", "--explain --json").succeeds().never_shows("hunter2");
    assert_eq!(
        render(&project, "registry: {all: hunter2}", "--explain --no-redact --json").json()[0]["value"],
        "hunter2/pause:3.10"
    );
}

#[test]
fn only_rubys_own_reads_of_a_computed_property_stop_the_build() {
    let spec =
        "packages: [boshpack]\nproperties: {logs: {computed: '{{spec.id}}'}, dir.name: {computed: x}, other: {}}";
    for harmless in [
        "mkdir -p \"logs\" <%= 1 %>",
        "<%# p('logs') %>",
        "<%= link('db').p('logs') %>",
        "<%= p('other', \"p('logs')\") %>",
    ] {
        release_with(spec, &[("out.erb", harmless)]).run("job bundle j").succeeds();
    }
    for read in
        ["p(\n'logs'\n)", "p(%w[other\nlogs])", "\nproperties.dir.to_h", "\nraw_properties['logs']", "\"\n#{p 'dir'}\""]
    {
        let project = release_with(spec, &[("out.erb", &format!("<%= {read} %>"))]);
        project.run("job bundle j").fails_with(&["cannot see the computed", "out.erb:2"]);
    }
}

#[test]
#[ignore = "needs Ruby"]
fn a_read_by_a_name_that_is_worked_out_is_stopped_when_it_runs() {
    let template = "\n<%= (p('lo' + 'gs', 'wrong') rescue 'wrong') %>";
    let project =
        release_with("packages: [boshpack]\nproperties: {logs: {computed: '{{spec.id}}'}}", &[("out.erb", template)]);
    for command in ["job render j", "release lint"] {
        project.run(command).fails_with(&["computed or merged value of property 'logs'", "out.erb:2"]);
    }
}
