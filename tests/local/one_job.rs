//! `job run`, and the stand-in for bpm.

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::Sandbox;

const LOOK_AROUND: &str = r#"id -un; echo "$HOME $PWD"
for folder in /var/vcap/{jobs,sys/log,store}/app /tmp; do touch $folder/new 2> /dev/null && echo "writes $folder"; done
[ -e /var/vcap/bosh ] || echo confined
trap 'echo goodbye; exit' TERM
while true"#;

#[test]
#[ignore = "needs root, podman and monit"]
fn a_new_job_runs_as_under_bpm_until_it_is_interrupted() {
    let sandbox = Sandbox::new();
    sandbox.run("release init").succeeds();
    sandbox.run("job new app").succeeds();
    sandbox.file("props.yml", r#"{greeting: "It's $(me)", interval: 1}"#);
    sandbox.edit("jobs/app/templates/greet.hbs", "while true", LOOK_AROUND);
    let mut run = sandbox.spawn("job run app --props props.yml --stemcell host", "log");
    sandbox.await_log("log", "It's $(me) from 10.0.0.2", 1);
    kill_process(Pid::from_child(&run.0), Signal::INT).unwrap();
    assert!(run.0.wait().unwrap().success(), "{}", sandbox.read("log"));

    let log = sandbox.read("log");
    let lines: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("app/0 app/app.stdout.log | ")).collect();
    let start =
        ["vcap", "/var/vcap/data/app /var/vcap/jobs/app", "writes /var/vcap/sys/log/app", "writes /tmp", "confined"];
    assert!(lines.starts_with(&start) && lines.ends_with(&["goodbye"]) && log.contains("a stand-in"), "{log}");
    sandbox.assert_is_empty();

    sandbox.edit("jobs/app/templates/bpm.yml.hbs", "  env:", "  unsafe: {privileged: true}\n  env:");
    sandbox.run("job run app --stemcell host").fails_with(&["privileged process", "--privileged"]);
    sandbox.file("props.yml", "interval: 0").run("job render app --props props.yml").exits(1);
    sandbox.run("job run app --props props.yml --stemcell host").fails_with(&["'interval'", "props.yml:1"]);
}

#[test]
#[ignore = "needs root, podman and monit"]
fn a_job_with_hook_steps_gets_their_package_and_stays_up_when_one_fails() {
    let sandbox = Sandbox::new();
    sandbox.run("release init").succeeds();
    sandbox.file("jobs/app/monit", "");
    let spec = "{name: app, packages: [boshpack], hooks: [post-start], templates: {hooks.yml: config/hooks.yml}}";
    sandbox.file("jobs/app/spec", spec);
    sandbox.file("jobs/app/templates/hooks.yml", "post-start: [http: {url: 'http://127.0.0.1:1/', timeout: 1s}]");
    sandbox.run("job run app --stemcell host").fails_with(&["app/0: post-start of job 'app' failed", "127.0.0.1:1"]);
    sandbox.run("local exec app/0 -- ls /var/vcap/packages").succeeds().prints(&["-hooks"]);
    sandbox.run("local down --delete-disks").succeeds();
    sandbox.assert_is_empty();
}
