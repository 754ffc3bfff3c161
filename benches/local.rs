//! How long `local up` takes to start, update and leave alone one instance with one process, and to start twenty.
//!
//! It needs root, podman and monit.
#![allow(dead_code, reason = "this uses only a part of the tests' modules")]

#[path = "../tests/local/fixture.rs"]
mod fixture;
#[path = "../tests/local/sandbox.rs"]
mod sandbox;
#[path = "../tests/support/mod.rs"]
mod support;
#[path = "support/mod.rs"]
mod timing;

use sandbox::Sandbox;
use support::BOSHPACK;
use timing::{Table, median};

const RUNS: usize = 5;

fn main() {
    let sandbox = Sandbox::new();
    fixture::write_release(&sandbox);
    let add_line = |name: &str| _ = sandbox.file(name, sandbox.read(name) + "# edited\n");
    let take_down = || drop(sandbox.run("local down --delete-disks").succeeds());
    let table = Table::start("local up --stemcell host", ["Case", "Time"]);
    let measure = |case: &str, prepare: &dyn Fn()| {
        let timing = median(RUNS, || {
            prepare();
            sandbox.inside(BOSHPACK, "local up manifest.yml --release . --stemcell host --quiet")
        });
        table.row([case.to_owned(), timing.time()]);
    };
    measure("First start, compiling its package", &|| {
        take_down();
        add_line("src/serve");
    });
    measure("A template's edit", &|| add_line("jobs/app/templates/pre-start.hbs"));
    measure("A package's edit", &|| add_line("src/serve"));
    measure("No change", &|| {});
    sandbox.edit("manifest.yml", "instances: 1", "instances: 20");
    measure("Twenty instances: one canary, then ten at a time", &take_down);
}
