//! What a failure says, and how the next command recovers.

use crate::fixture::write_release;
use crate::sandbox::Sandbox;
use crate::support::{BOSHPACK, Project, Run};

const UP: &str = "local up manifest.yml --release . --stemcell host -v token=sesame-seed";

#[test]
#[ignore = "needs root, podman and monit"]
fn a_failure_names_the_instance_job_step_log_and_line_and_stops_at_the_canary() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    sandbox.edit("manifest.yml", "instances: 1", "instances: 2");
    sandbox.edit("packages/server/packaging", "install serve", "install absent");
    sandbox.run(UP).fails_with(&["package 'server'", "packages/server/packaging", "cannot stat 'absent'"]);
    sandbox.assert_is_empty();
    sandbox.edit("packages/server/packaging", "install absent", "install serve");

    let broken = "{{#if false}}\nskipped\n{{/if}}\necho {{p \"token\"}} >&2\nno-such-program || exit 7";
    sandbox.edit("jobs/app/templates/pre-start.hbs", "# more", broken);
    let says = [
        "web/0: pre-start of job 'app' failed: it exited with 7",
        "pre-start.hbs:7",
        "command not found",
        "<redacted>",
    ];
    sandbox.run(UP).fails_with(&says).never_shows("sesame-seed");
    sandbox.shell("web/0", "grep pre-start /var/vcap/store/record").succeeds();
    sandbox.shell("web/1", "test ! -e /var/vcap/store/record").succeeds();

    sandbox.edit("jobs/app/templates/pre-start.hbs", broken, "");
    sandbox.edit("jobs/app/templates/drain.hbs", "# more", "echo chatter");
    sandbox.run(UP).succeeds();
    sandbox.edit("jobs/app/templates/drain.hbs", "echo chatter", "");
    sandbox.run(UP).fails_with(&["web/0: drain of job 'app' failed", "one integer", "chatter", "--skip-drain"]);

    sandbox.edit("manifest.yml", "1000-60000", "4000");
    sandbox.edit("src/serve", "exec sleep 100000", "echo out of cheese; exit 1");
    let says = ["web/0: monit cannot start 'app' of job 'app'", "/var/vcap/sys/log/app/server.log", "out of cheese"];
    sandbox.run(&format!("{UP} --skip-drain --full-watch-time")).fails_with(&says);
    assert_eq!(sandbox.run("local status --json").json()["instances"][0]["state"], "failing");
}

#[test]
#[ignore = "needs root, podman and monit"]
fn the_next_command_recovers_from_a_kill() {
    let sandbox = Sandbox::new();
    write_release(&sandbox);
    let kill_at = |phrase| {
        let _up = sandbox.spawn(&format!("{UP} --verbose"), "log");
        sandbox.await_log("log", phrase, 1);
    };
    sandbox.edit("jobs/app/templates/post-start.hbs", "# more", "sleep 1000");
    ["Compiling", "web/0: ", "web/0: post-start"].into_iter().for_each(kill_at);
    sandbox.edit("jobs/app/templates/post-start.hbs", "sleep 1000", "");
    sandbox.run(UP).succeeds().says(&["Restarting web/0"]);
    sandbox.shell("web/0", "echo kept > /var/vcap/store/file; ! grep -az '^1000$' /proc/[0-9]*/cmdline").succeeds();

    // As after a reboot.
    sandbox.podman("kill --all");
    sandbox.run("local status").succeeds().prints(&["missing"]);
    sandbox.run(UP).succeeds().says(&["Recreating web/0"]);
    sandbox.shell("web/0", "cat /var/vcap/store/file").prints(&["kept"]);

    sandbox.edit("jobs/app/templates/drain.hbs", "# more", "sleep 1000");
    sandbox.run(UP).succeeds();
    let down = sandbox.spawn("local down --verbose", "log");
    sandbox.await_log("log", "web/0: drain", 1);
    drop(down);
    sandbox.run("local down --skip-drain --delete-disks").succeeds();
    sandbox.assert_is_empty();
}

#[test]
fn with_no_engine_the_message_says_what_to_install() {
    let project = Project::new();
    write_release(&project);
    let run = |line: &str| Run::of(project.command(BOSHPACK).env("PATH", "/nowhere").args(line.split(' ')));
    run(UP).fails_with(&["neither podman nor docker", "install podman"]);
    run("local status").fails_with(&["no deployment is up"]);
    run("local down").succeeds().says(&["nothing to take down"]);
    run("release compile --stemcell host").fails_with(&["'host' is no stemcell"]);
    run("local up manifest.yml --publish 80").exits(2).says(&["GROUP/INDEX:PORT"]);
}
