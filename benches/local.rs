//! How long `local up` takes to start, update and leave alone one instance with one process, and to start twenty.
//!
//! It needs root, podman and monit. If `BOSH_CLI` names the bosh CLI and `BOSH_ENVIRONMENT` a director, each change is
//! also built, uploaded and deployed there, as the deployment `shop`. That director needs an ubuntu-noble stemcell, a
//! config server, and a cloud config with the AZ `z1`, the VM type `small` and the network `default`.
#![allow(dead_code, reason = "this uses only a part of the tests' modules")]

#[path = "../tests/local/fixture.rs"]
mod fixture;
#[path = "../tests/local/sandbox.rs"]
mod sandbox;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "support/mod.rs"]
mod timing;

use std::env;
use std::process::Command;

use sandbox::Sandbox;
use support::{BOSHPACK, Run};
use timing::{Table, Timing, bosh_cli, in_turns, median, time_of};

const RUNS: usize = 5;
const UP: &str = "local up manifest.yml --release . --stemcell host --quiet";

/// The release is built by boshpack, which bosh's own time would only add to.
const DEPLOY: &str = r#""$1" release build --force --tarball ../release.tgz
    "$0" -n upload-release ../release.tgz
    "$0" -n -d shop deploy manifest.yml"#;

/// A script that gets the bosh CLI and boshpack as its arguments, if there is a director.
fn with_director(sandbox: &Sandbox, script: &str) -> Option<Command> {
    let bosh = env::var_os("BOSH_ENVIRONMENT").and(bosh_cli())?;
    let mut command = sandbox.command("bash");
    command.envs(env::vars().filter(|(name, _)| name.starts_with("BOSH_")));
    command.args(["-ec", script]).arg(bosh).arg(BOSHPACK);
    Some(command)
}

fn main() {
    let sandbox = Sandbox::new();
    fixture::write_release(&sandbox);
    let add_line = |name: &str| _ = sandbox.file(name, sandbox.read(name) + "# edited\n");
    let take_down = || {
        sandbox.run("local down --delete-disks").succeeds();
        if let Some(mut delete) = with_director(&sandbox, r#""$0" -n -d shop delete-deployment"#) {
            Run::of(&mut delete).succeeds();
        }
    };
    let table = Table::start("local up --stemcell host", ["Case", "A director", "boshpack", "Speed-up"]);
    let row = |case: &str, ours: Timing, theirs: Option<Timing>| {
        let [time, speed_up] = theirs.map_or(["-".into(), "-".into()], |theirs| [theirs.time(), ours.against(&theirs)]);
        table.row([case.to_owned(), time, ours.time(), speed_up]);
    };
    let measure = |case: &str, prepare: &dyn Fn()| {
        let locally = || {
            prepare();
            time_of(sandbox.inside(BOSHPACK, UP))
        };
        let [ours, theirs] = in_turns(RUNS, [&locally, &|| time_of(with_director(&sandbox, DEPLOY)?)]);
        row(case, ours.expect("our own time"), theirs);
    };
    measure("First start, compiling its package", &|| {
        take_down();
        add_line("src/serve");
    });
    measure("A template's edit", &|| add_line("jobs/app/templates/pre-start.hbs"));
    measure("A package's edit", &|| add_line("src/serve"));
    measure("No change", &|| {});
    sandbox.edit("manifest.yml", "instances: 1", "instances: 20");
    let twenty = median(RUNS, || {
        take_down();
        sandbox.inside(BOSHPACK, UP)
    });
    row("Twenty instances: one canary, then ten at a time", twenty, None);
}
