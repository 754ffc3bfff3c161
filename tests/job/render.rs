//! `job render`, whatever the template language.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{BOSHPACK, Run};
use crate::{out, release_with, render};

const PORT: &str = "properties: {port: {}, tls.enabled: {default: true}, env: {default: {}}}";

#[test]
fn prints_every_file_or_one_or_writes_them_with_the_agents_modes() {
    let project = release_with(PORT, &[("bin/run.hbs", "port={{p \"port\"}}"), ("config/note", "plain\n")]);
    let all = render(&project, "port: 80", "").succeeds().stdout;
    assert_eq!(all, "==> monit <==\n\n==> bin/run <==\nport=80\n\n==> config/note <==\nplain\n");
    assert_eq!(render(&project, "port: 80", "--file bin/run").succeeds().stdout, "port=80");
    render(&project, "port: 80", "--file bin/rum").fails_with(&["writes no bin/rum", "did you mean 'bin/run'"]);
    assert_eq!(render(&project, "port: 80", "--json").json()[1]["content"], "port=80");

    render(&project, "port: 80", "--out out").succeeds();
    assert_eq!(["out/bin/run", "out/config/note", "out/monit"].map(|name| project.mode(name)), [0o750, 0o640, 0o640]);
    assert_eq!(project.mode("out/config") & 0o027, 0);
}

#[test]
fn later_props_files_win_key_by_key_and_variables_are_filled_in() {
    let project = release_with(PORT, &[("out.hbs", r#"{{p "port"}} {{p "tls.enabled"}} {{json (p "env")}}"#)]);
    project.file("more.yml", "port: ((port))\nenv: {B: '2'}").file("empty.yml", "# nothing\n");
    let run = render(
        &project,
        "{port: 1, tls: {enabled: false}, env: {A: '1'}}",
        "--props more.yml --props empty.yml -v port=2 --file out",
    );
    assert_eq!(run.succeeds().stdout, r#"2 false {"A":"1","B":"2"}"#);
    render(&project, "port: ((port))", "").fails_with(&["port", "props.yml:1"]);
}

#[test]
fn a_misspelt_property_is_a_warning_that_strict_makes_an_error() {
    let project = release_with(PORT, &[("out.hbs", r#"{{p "tls.enabled"}}"#)]);
    let words = ["declares no property 'tls.enabeld'", "did you mean 'tls.enabled'", "props.yml:1:7"];
    render(&project, "tls: {enabeld: true}", "").succeeds().says(&words);
    render(&project, "tls: {enabeld: true}", "--strict").fails_with(&words);
    render(&project, "tls.enabled: false", "--strict").fails_with(&["has a dot in it"]);
    assert_eq!(render(&project, "env: {ANY: thing}", "--strict").succeeds().stderr, "");
}

#[test]
fn a_value_that_the_director_changes_is_named_but_not_shown() {
    let project = release_with(PORT, &[("out", "")]);
    for (value, becomes) in
        [("'::1234'", "Ruby symbol"), ("'80,443'", "a number"), ("'yEs'", "a boolean"), ("1000000.0", "exponent")]
    {
        let props = format!("port: {value}");
        render(&project, &props, "")
            .succeeds()
            .says(&["property 'port'", becomes])
            .never_shows(value.trim_matches('\''));
        render(&project, &props, "--strict").exits(1);
    }
}

#[test]
fn one_run_reports_the_faults_of_every_file_and_writes_nothing() {
    let spec = "properties: {a: {}, b: {}, c: {schema: port}}\nconsumes: [{name: db, type: sql}]";
    let project = release_with(spec, &[("one.hbs", "x\n{{p \"a\"}} {{p \"b\"}}"), ("two.hbs", "{{jsno 1}}")]);
    let run = render(&project, "c: hunter2", "--out out").never_shows("hunter2").fails_with(&[
        "can't find property 'a'\n  --> jobs/j/templates/one.hbs:2:1\n    2 | {{p \"a\"}} {{p \"b\"}}",
        "can't find property 'b'",
        "property 'c' must be a port",
        "unknown helper 'jsno'",
        "required link 'db'",
    ]);
    assert_eq!((&*run.stdout, project.path("out").exists()), ("", false));
    assert_eq!(render(&project, "c: x", "--json").exits(1).json()["faults"].as_array().unwrap().len(), 5);
}

#[test]
fn broken_props_give_a_position_and_no_text() {
    let project = release_with(PORT, &[("out", "")]);
    for props in [
        "port: \"hunter2",
        "port: @hunter2",
        "port: *hunter2",
        "env:\n\tA: hunter2",
        "port: !!binary hunter2",
        "- hunter2",
        "port: hunter2: x",
    ] {
        render(&project, props, "").fails_with(&["props.yml:"]).never_shows("hunter2");
    }
    project
        .file("wide.yml", b"p: caf\xe9\n")
        .run("job render j --props wide.yml")
        .fails_with(&["save the file as UTF-8"]);
}

#[test]
fn files_saved_on_windows_give_the_same_values_and_templates_keep_their_bytes() {
    let project = release_with("", &[("out.hbs", "\u{feff}{{#if true}}\r\n{{p \"port\"}}\r\n{{/if}}\r\n")]);
    project.file("jobs/j/spec", "\u{feff}name: j\r\n\r\ntemplates:\r\n  out.hbs: out\r\nproperties:\r\n  port: {}\r\n");
    assert_eq!(out(&project, "\u{feff}port: порт\r\n"), "\u{feff}порт\r\n");
}

#[test]
fn the_instance_can_be_overridden_field_by_field() {
    let project =
        release_with("", &[("out.hbs", "{{spec.index}} {{spec.az}} {{spec.release.name}} {{spec.release.version}}")]);
    project.file("instance.yml", "{index: 3, release: {version: '9'}}");
    assert_eq!(render(&project, "", "--instance instance.yml --file out").succeeds().stdout, "3 z1 demo 9");
    project.file("instance.yml", "adress: x");
    render(&project, "", "--instance instance.yml").fails_with(&["did you mean 'address'"]);
}

#[test]
fn an_unknown_job_gets_a_suggestion_and_bad_usage_exits_with_two() {
    let project = release_with("", &[]);
    project.run("job render k").fails_with(&["no job 'k'", "did you mean 'j'"]);
    project.run("job render ../j").fails_with(&["no job '../j'"]);
    project.run("job render").exits(2);
}

#[test]
fn only_erb_tags_need_ruby_and_the_message_says_what_to_install() {
    let without_ruby = |templates: &[(&str, &str)]| {
        let project = release_with("", templates);
        Run::of(project.command(BOSHPACK).env("PATH", "").env_remove("BOSHPACK_RUBY").args(["job", "render", "j"]))
    };
    without_ruby(&[("a.erb", "100% plain"), ("b.hbs", "{{spec.index}}")]).succeeds();
    let run = without_ruby(&[("a.erb", "<%= 1 %>"), ("b.erb", "<%= 2 %>")]).fails_with(&["install Ruby 3.1 or later"]);
    assert_eq!(run.stderr.matches("error:").count(), 1);
}

#[test]
fn a_closed_stdout_is_a_quiet_success() {
    let project = release_with("", &[("out", &"x".repeat(1 << 20))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(project.command(BOSHPACK).args(["job", "render", "j"]).stdout(writer)).succeeds().stderr, "");
}

#[test]
fn watch_renders_again_on_each_save_and_outlives_a_fault() {
    let project = release_with(PORT, &[("out.hbs", "{{p \"port\"}}\n")]);
    project.file("props.yml", "port: 1");
    let mut command = project.command("timeout");
    command.args(["60", BOSHPACK, "job", "render", "j", "--props", "props.yml", "--file", "out", "--watch", "--quiet"]);
    let (reader, writer) = std::io::pipe().unwrap();
    let mut watcher = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    drop(command);
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "1");
    project.file("props.yml", "{}");
    assert!(lines.any(|line| line.contains("can't find property 'port'")));
    project.file("jobs/j/templates/out.hbs", "{{p \"port\" \"none\"}}\n");
    assert!(lines.any(|line| line == "none"));
    rustix::process::kill_process(rustix::process::Pid::from_child(&watcher), rustix::process::Signal::TERM).unwrap();
    watcher.wait().unwrap();
}

#[test]
fn a_job_that_a_director_would_refuse_for_want_of_monit_gets_a_warning() {
    let project = release_with("", &[("out", "text")]);
    std::fs::remove_file(project.path("jobs/j/monit")).unwrap();
    render(&project, "", "").succeeds().says(&["has no monit file"]);
}

#[test]
#[ignore = "needs Ruby"]
fn json_keeps_bytes_that_are_not_utf8() {
    let project = release_with(PORT, &[("out.erb", "<%= \"\\xff\" %>")]);
    let files = render(&project, "port: 80", "--file out --json").json();
    assert_eq!(files[0]["content_base64"], "/w==");
    assert!(files[0]["content"].is_null());
}
