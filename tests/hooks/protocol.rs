//! What the agent relies on, whatever the steps.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::agent::{BINARY, DrainAnswer, Job};
use crate::servers::until;
use crate::support::{Project, Run};

#[test]
fn drain_prints_only_zero_even_when_a_step_prints() {
    let job = Job::with_plan("drain: [command: {run: [sh, -c, 'echo 42; echo warning >&2']}]");
    job.run("drain").drained();
    assert!(job.root.read("sys/log/web/drain.log").contains("42 warning"));
}

#[test]
fn a_failed_step_stops_the_hook_and_prints_no_integer() {
    let job = Job::with_plan(
        "drain:\n- command: {run: [sh, -c, 'echo 0; exit 3'], once: true}\n- command: {run: [touch, $ROOT/later]}",
    );
    job.run("drain").refused(&["step 1 (command)", "exit status: 3"]);
    assert!(!job.root.path("later").exists());
}

#[test]
fn each_hook_runs_its_own_steps_and_may_have_none() {
    let hooks = ["pre-start", "post-start", "post-deploy", "pre-stop", "drain", "post-stop"];
    let job =
        Job::with_plan(&hooks.map(|hook| format!("{hook}: [command: {{run: [touch, $ROOT/{hook}]}}]\n")).concat());
    for (count, hook) in hooks.iter().enumerate() {
        job.run(hook).succeeds();
        assert_eq!(
            hooks.iter().filter(|hook| job.root.path(hook).exists()).collect::<Vec<_>>(),
            Vec::from_iter(&hooks[..=count])
        );
    }
    for empty in ["", "# nothing\n", "{}", "drain:\n"] {
        job.set_plan(empty);
        job.run("drain").drained();
    }
}

#[test]
fn sigterm_ends_the_hook_and_what_it_started() {
    let job =
        Job::with_plan("drain: [command: {run: [sh, -c, 'sleep 600 & echo $! > $ROOT/child; wait'], timeout: 0s}]");
    let drain = job.start("drain");
    until("the command started", || {
        std::fs::read_to_string(job.root.path("child")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    kill_process(Pid::from_child(&drain.child), Signal::TERM).unwrap();
    drain.finish().refused(&["cancelled by SIGTERM"]);
    let command_line = format!("/proc/{}/cmdline", job.root.read("child").trim());
    until("the command's child ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
}

#[test]
fn a_mistake_in_the_plan_is_placed_and_explained() {
    for (step, phrase) in [
        ("htpp: {}", "unknown variant `htpp`"),
        ("tcp: {adress: x}", "unknown field `adress`"),
        ("tcp: {address: 'x:1', timeout: 30}", "a duration with a unit"),
        ("tcp: {address: 'x:1', timeout: -1s}", "a duration with a unit"),
        ("kubernetes-drain: {kubeconfig: x, selector: ''}", "would match every node"),
    ] {
        Job::with_plan(&format!("drain:\n- {step}")).run("drain").refused(&["hooks.yml", "line 2", phrase]);
    }
    Job::with_plan("darin: []").run("drain").refused(&["unknown field `darin`"]);
}

#[test]
fn a_bad_drain_step_shows_at_start_and_a_bad_start_step_does_not_block_drain() {
    Job::with_plan("drain: [htpp: {}]").run("post-start").refused(&["htpp"]);
    Job::with_plan("post-start: [htpp: {}]").run("drain").drained();
}

#[test]
fn reads_a_plan_saved_on_windows() {
    let job = Job::with_plan("\u{feff}drain:\r\n\r\n- command:\r\n    run: [touch, $ROOT/готово]\r\n");
    job.run("drain").drained();
    assert!(job.root.path("готово").exists());
}

#[test]
fn bad_usage_exits_with_two() {
    Run::of(Command::new(&*BINARY).args(["restart", "/"])).exits(2).says(&["usage"]);
}

#[test]
#[ignore = "needs root or user namespaces"]
fn runs_in_an_empty_chroot() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let root = Project::new();
    root.file("jobs/web/config/hooks.yml", format!("drain: [http: {{url: 'http://{}/'}}]", server.server_addr()));
    Run::of(Command::new("install").arg(&*BINARY).arg(root.path("hooks"))).succeeds();
    std::thread::spawn(move || server.recv().unwrap().respond(tiny_http::Response::empty(200)));
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--root"]).arg(root.root()).args(["/hooks", "drain", "/jobs/web"]);
    Run::of(&mut command).drained();
    assert!(root.read("sys/log/web/drain.log").contains("drain finished"));
}

#[test]
fn post_deploy_runs_the_steps_that_post_start_postponed() {
    let job = Job::with_plan("postpone-if: $ROOT/stalled\npost-start: [file: {path: $ROOT/ready, timeout: 60s}]");
    let mut post_start = job.start("post-start");
    post_start.keeps_waiting();
    job.root.file("stalled", "");
    post_start.finish().succeeds().says(&["left to post-deploy"]);

    let mut post_deploy = job.start("post-deploy");
    post_deploy.keeps_waiting();
    job.root.file("ready", "");
    post_deploy.finish().succeeds().says(&["post-start step 1"]);
    job.run("post-deploy").succeeds().never_shows("post-start");
}
