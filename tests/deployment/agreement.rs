//! The files of an instance's jobs must agree with each other.

use crate::support::Project;

const MONIT: &str = r#"check process web
  with pidfile /var/vcap/sys/run/bpm/web/web.pid
  start program "/var/vcap/jobs/bpm/bin/bpm start web"
  stop program "/var/vcap/jobs/bpm/bin/bpm stop web"
  group vcap
"#;

const BPM: &str = r#"{{! The lines of the output are not these. }}
processes:
- name: web
  executable: /var/vcap/packages/server/bin/server
  args: [--config, /var/vcap/jobs/web/config/conf, {{json (p "extra")}}]
"#;

const SPEC: &str = "name: web
packages: [server]
templates: {bpm.yml.hbs: config/bpm.yml, conf: config/conf, pre-start: bin/pre-start}
properties: {extra: {default: none}}";

const MANIFEST: &str = "name: d
releases: [{name: demo, version: latest}, {name: absent, version: '1'}]
stemcells: [{alias: s, os: ubuntu-jammy, version: '1'}]
update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}
instance_groups:
- name: g
  instances: 2
  azs: [z1]
  vm_type: v
  stemcell: s
  networks: [{name: net}]
  jobs:
  - {name: web, release: demo}
  - {name: bpm, release: demo}
";

const FILES: [(&str, &str); 11] = [
    ("config/final.yml", "name: demo"),
    ("m.yml", MANIFEST),
    ("jobs/web/spec", SPEC),
    ("jobs/web/monit", MONIT),
    ("jobs/web/templates/bpm.yml.hbs", BPM),
    ("jobs/web/templates/conf", "SETTINGS"),
    ("jobs/web/templates/pre-start", "#!/bin/bash\nSCRIPT"),
    ("jobs/bpm/spec", "name: bpm\ntemplates: {bpm: bin/bpm}"),
    ("jobs/bpm/templates/bpm", "#!/bin/sh"),
    ("jobs/tools/spec", "name: tools\npackages: [tools]\ntemplates: {tool: bin/tool}"),
    ("jobs/tools/templates/tool", "#!/bin/sh"),
];

/// The text to replace in every file, and what with.
type Edits<'a> = &'a [(&'a str, &'a str)];

const WITH_TOOLS: (&str, &str) = ("  - {name: bpm,", "  - {name: tools, release: demo}\n  - {name: bpm,");
const WITH_UNKNOWN: (&str, &str) = ("  - {name: bpm,", "  - {name: other, release: absent}\n  - {name: bpm,");
const WITHOUT_BPM: (&str, &str) = ("  - {name: bpm, release: demo}\n", "");
const OTHER_PACKAGE: (&str, &str) = ("packages/server/", "packages/tools/");
const NEEDS_DISK: (&str, &str) = ("- name: web\n", "- name: web\n  persistent_disk: true\n");

fn edited(edits: Edits) -> Project {
    let project = Project::new();
    for (old, _) in edits {
        assert!(FILES.iter().any(|(_, text)| text.contains(old)), "no file has {old:?}");
    }
    for (path, text) in FILES {
        project.file(path, edits.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new)));
    }
    project
}

/// Each fault that has a rule, as `SEVERITY RULE FILE:LINE`.
fn found(project: &Project, line: &str) -> Vec<String> {
    let report = project.run(&format!("{line} --json")).json();
    let faults = report["faults"].as_array().unwrap().iter().filter(|fault| !fault["rule"].is_null());
    let text = |value: &serde_json::Value| value.as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    faults
        .map(|fault| {
            format!("{} {} {}:{}", text(&fault["severity"]), text(&fault["rule"]), text(&fault["file"]), fault["line"])
        })
        .collect()
}

#[track_caller]
fn expect(cases: &[(Edits, &[&str])]) {
    for (edits, expected) in cases {
        let found = found(&edited(edits), "deployment check m.yml --release . --skip-missing-releases");
        assert_eq!(found, *expected, "{edits:?}");
    }
}

#[test]
fn a_package_must_be_listed_by_some_job_on_the_instance() {
    expect(&[
        (&[], &[]),
        (&[OTHER_PACKAGE], &["error unlisted-package bpm.yml.hbs:4"]),
        (&[("/packages/server/", "/jobs/web/packages/tools/")], &["error unlisted-package bpm.yml.hbs:4"]),
        (&[OTHER_PACKAGE, WITH_TOOLS], &[]),
        (&[OTHER_PACKAGE, WITH_UNKNOWN], &[]),
        (
            &[OTHER_PACKAGE, ("{name: bpm, release: demo", "{name: bpm, release: absent")],
            &["error unlisted-package bpm.yml.hbs:4"],
        ),
        (
            &[OTHER_PACKAGE, ("  instances: 2", "  instances: 2\n  lifecycle: errand")],
            &["warning unlisted-package bpm.yml.hbs:4"],
        ),
        (&[OTHER_PACKAGE, ("SCRIPT", "ln -s /opt/tools /var/vcap/packages/tools")], &[]),
        (
            &[("SCRIPT", "HOME=/var/vcap/packages/tools\nexec \"${HOME}/bin/x\"")],
            &["warning unlisted-package pre-start:3"],
        ),
        (&[("SCRIPT", "if [ -x /var/vcap/packages/tools/x ]; then /var/vcap/packages/tools/x; fi")], &[]),
        (&[("SCRIPT", "/var/vcap/packages/ruby-$version/bin/ruby # or /var/vcap/packages/tools/x")], &[]),
        (&[("#!/bin/bash", "#!/var/vcap/packages/ruby/bin/ruby")], &["warning unlisted-package pre-start:1"]),
    ]);
}

#[test]
fn a_job_that_was_not_chosen_still_brings_its_packages_and_may_have_any_file() {
    let project = edited(&[OTHER_PACKAGE, WITH_TOOLS, ("SETTINGS", "/var/vcap/jobs/tools/config/x")]);
    assert_eq!(found(&project, "deployment check m.yml --release . --job web"), [""; 0]);
    assert_eq!(found(&project, "deployment check m.yml --release ."), ["warning unwritten-path conf:1"]);
}

#[test]
fn a_path_in_a_jobs_folder_must_be_written() {
    let own_start = ("/var/vcap/jobs/bpm/bin/bpm start web", "/var/vcap/jobs/web/bin/ctl start");
    let setting = ("SETTINGS", "# /var/vcap/jobs/web/old\nca = /var/vcap/jobs/web/config/made/ca.pem");
    expect(&[
        (&[("web/config/conf", "web/config/cnof")], &["warning unwritten-path bpm.yml.hbs:5"]),
        (&[("packages/server/bin/server", "jobs/web/bin/run")], &["error unwritten-path bpm.yml.hbs:4"]),
        (&[("packages/server/bin/server", "jobs/tools/bin/tool")], &["error unwritten-path bpm.yml.hbs:4"]),
        (&[("packages/server/bin/server", "jobs/tools/bin/tool"), WITH_TOOLS], &[]),
        (&[own_start], &["error unwritten-path monit:3"]),
        (&[setting], &["warning unwritten-path conf:2"]),
        (&[setting, ("SCRIPT", "dir=/var/vcap/jobs/web/config\nmkdir -p $dir/made")], &[]),
        (&[setting, ("SCRIPT", "cat x >/var/vcap/jobs/web/config/made/ca.pem")], &[]),
        (&[setting, ("SCRIPT", "mkdir -p /var/vcap/jobs/web/config")], &["warning unwritten-path conf:2"]),
        (&[("SCRIPT", "cp \\\n /var/vcap/jobs/web/config/x /etc/x")], &["warning unwritten-path pre-start:2"]),
        (
            &[("SETTINGS", "/var/vcap/jobs/web/config/ /var/vcap/jobs/web/config/c*.pem /var/vcap/jobs/dns/bin/wait")],
            &[],
        ),
        (&[("SETTINGS", "/chroot/var/vcap/jobs/web/x. See /var/vcap/jobs/web/config/conf.")], &[]),
    ]);
    let project = edited(&[("web/config/conf", "web/config/cnof")]);
    project
        .run("deployment check m.yml --release .")
        .succeeds()
        .says(&["'config/cnof'", "did you mean 'config/conf'?"]);
}

#[test]
fn monit_and_bpm_must_name_the_same_processes() {
    let second = ("processes:\n", "processes:\n- {name: worker, executable: /bin/true}\n");
    expect(&[
        (&[("- name: web\n", "- name: server\n")], &["error process-mismatch monit:3"]),
        (&[("start web", "start web -p server")], &["error process-mismatch monit:3"]),
        (&[("start web", "start wbe")], &["error process-mismatch monit:3"]),
        (&[("stop web", "stop web --process=server")], &["warning process-mismatch monit:4"]),
        (&[("bpm.yml.hbs: config/bpm.yml, ", "")], &["error process-mismatch monit:3"]),
        (&[("web/web.pid", "web/server.pid")], &["error process-mismatch monit:2"]),
        (&[("run/bpm/web/web.pid", "run/web/web.pid")], &["warning process-mismatch monit:2"]),
        (&[("/sys/run/bpm", "/data/sys/run/bpm"), ("start web", "start -p web web")], &[]),
        (&[second], &["warning process-mismatch bpm.yml.hbs:3"]),
        (&[second, ("SCRIPT", "/var/vcap/jobs/bpm/bin/bpm run web -p worker")], &[]),
        (&[second, ("SCRIPT", "/var/vcap/jobs/bpm/bin/bpm run web -p \"$name\"")], &[]),
        (&[("SCRIPT", "/var/vcap/jobs/bpm/bin/bpm run web -p setup")], &["warning process-mismatch pre-start:2"]),
    ]);
}

#[test]
fn a_job_that_runs_through_bpm_needs_it_on_the_instance() {
    let as_addon = ("instance_groups:", "addons: [{name: a, jobs: [{name: bpm, release: absent}]}]\ninstance_groups:");
    expect(&[
        (&[WITHOUT_BPM], &["warning missing-bpm monit:3"]),
        (&[WITHOUT_BPM, as_addon], &[]),
        (&[WITHOUT_BPM, (MONIT, "")], &[]),
    ]);
    let project = edited(&[WITHOUT_BPM]);
    project.file("runtime.yml", "addons: []");
    assert_eq!(
        found(&project, "deployment check m.yml --release . --runtime-config runtime.yml"),
        ["error missing-bpm monit:3"]
    );
}

#[test]
fn a_job_that_keeps_data_needs_a_persistent_disk() {
    let with_disk = ("  instances: 2", "  instances: 2\n  persistent_disk: 1024");
    let makes_folder = ("SCRIPT", "mkdir -p /var/vcap/store/web");
    expect(&[
        (&[NEEDS_DISK], &["error missing-disk bpm.yml.hbs:4"]),
        (&[NEEDS_DISK, with_disk], &[]),
        (&[("- name: web\n", "- name: web\n  persistent_disk: false\n")], &[]),
        (&[NEEDS_DISK, makes_folder], &["warning missing-disk bpm.yml.hbs:4"]),
        (&[makes_folder], &["warning missing-disk pre-start:2"]),
        (
            &[("- name: web\n", "- name: web\n  additional_volumes: [{path: /var/vcap/store/x}]\n")],
            &["warning missing-disk bpm.yml.hbs:4"],
        ),
        (&[("SCRIPT", "[ -d /var/vcap/store ] && echo /var/vcap/store")], &[]),
    ]);
}

#[test]
fn a_name_that_a_property_supplied_is_not_shown() {
    for path in ["jobs/web/Quokka", "packages/Quokka/x"] {
        let job = format!("{{name: web, release: demo, properties: {{extra: /var/vcap/{path}}}}}");
        let project = edited(&[("{name: web, release: demo}", &job)]);
        project.run("deployment check m.yml --release . --strict").fails_with(&["bpm.yml.hbs:5"]).never_shows("Quokka");
    }
}

#[test]
fn a_name_with_a_stand_in_is_not_known() {
    let project = edited(&[
        ("/var/vcap/packages/server/", "/var/vcap/packages/{{p \"extra\"}}/"),
        ("{name: web, release: demo}", "{name: web, release: demo, properties: {extra: ((package))}}"),
    ]);
    assert_eq!(found(&project, "deployment check m.yml --release . --stand-in package"), [""; 0]);
    assert_eq!(
        found(&project, "deployment check m.yml --release . -v package=other"),
        ["error unlisted-package bpm.yml.hbs:4"]
    );
}

#[test]
fn lint_warns_of_what_one_job_shows() {
    let project = edited(&[
        OTHER_PACKAGE,
        ("start web", "start web -p server"),
        ("SETTINGS", "/var/vcap/jobs/web/x /var/vcap/packages/y"),
        NEEDS_DISK,
    ]);
    let rules = ["unlisted-package", "unwritten-path", "process-mismatch", "missing-"];
    let mut found = found(&project, "release lint");
    found.retain(|fault| rules.iter().any(|rule| fault.contains(rule)));
    let expected = ["process-mismatch monit:3", "unlisted-package bpm.yml.hbs:5", "unwritten-path conf:1"];
    assert_eq!(found, expected.map(|fault| format!("warning {fault}")));
}

#[test]
#[ignore = "needs Ruby"]
fn a_fault_in_rendered_output_is_at_its_line_of_the_template() {
    for (template, line) in [
        ("<%\n  unused = 1\n-%>\npw: <%= '@x: #y' %>\n", 4),
        ("<% 3.times do |n| -%>\n- name: <%= n %>\n  value: <%= n == 2 ? '@' : n %>\n<% end -%>\n- last\n", 3),
        ("a: 1\n<% if false %>\nb: 2\n<% end %>\nb: |\n  <%= \"one\\n@two\" %>\nc: 3\n", 6),
        ("<%# a\nb %>\na: 1\n<%= ' - x: ]' %>\n", 4),
    ] {
        let project = edited(&[("conf: config/conf,", "conf: config/conf, data.erb: data.yml,")]);
        project.file("jobs/web/templates/data.erb", template);
        assert_eq!(
            found(&project, "deployment check m.yml --release ."),
            [format!("error invalid-yaml data.erb:{line}")]
        );
    }
}

#[test]
#[ignore = "needs Ruby"]
fn what_a_template_that_only_validates_writes_is_no_error_unless_it_is_read() {
    for (settings, severity) in [("", "warning"), ("include data.yml", "error")] {
        let project =
            edited(&[("conf: config/conf,", "conf: config/conf, data.erb: data.yml,"), ("SETTINGS", settings)]);
        project.file(
            "jobs/web/templates/data.erb",
            "<%= [{'a' => 1, 'b' => {'c' => 2}}].each { raise 'bad' if _1.empty? } %>\n",
        );
        assert_eq!(
            found(&project, "deployment check m.yml --release ."),
            [format!("{severity} invalid-yaml data.erb:1")]
        );
    }
}
