//! Whose `pre_packaging` output a release gets, and what is shown of a script's run.

use std::fs;

use serde_json::Value as Json;

use crate::fixture::{Release, release};
use crate::support::{BOSHPACK, Project, Run};

/// The script's output is whatever `STAMP` is when it runs.
fn stamping() -> Project {
    let project = release();
    project.file("packages/app/pre_packaging", "printf %s \"$STAMP\" > stamp\n");
    project
}

fn run(project: &Project, line: &str, variables: &[(&str, &str)]) -> Run {
    Run::of(project.command(BOSHPACK).args(line.split_whitespace()).envs(variables.to_vec()))
}

fn stamp_in(project: &Project, built: &Json) -> String {
    String::from_utf8(project.packed(built, "app").remove("stamp").unwrap().content).unwrap()
}

fn stamp_of_build(project: &Project, arguments: &str, stamp: &str) -> String {
    stamp_in(
        project,
        &run(project, &format!("release build --json {arguments}"), &[("STAMP", stamp)]).succeeds().json(),
    )
}

#[test]
fn output_is_reused_only_by_dev_builds_of_the_same_folder() {
    let project = stamping();
    assert_eq!(stamp_of_build(&project, "", "first"), "first");
    assert_eq!(stamp_of_build(&project, "", "second"), "first");

    Run::of(project.command("cp").args(["-r", ".", "../copy"])).succeeds();
    assert_eq!(stamp_of_build(&project, "--dir ../copy", "copy"), "copy");
    assert_eq!(stamp_of_build(&project, "", "third"), "first");
    assert_eq!(stamp_of_build(project.remove(".boshpack"), "", "reset"), "reset");
}

#[test]
fn a_final_release_runs_the_script_unless_the_index_has_the_package() {
    let project = stamping();
    assert_eq!(stamp_of_build(&project, "", "dev"), "dev");
    assert_eq!(stamp_of_build(&project, "--final", "final"), "final");
    assert_eq!(stamp_of_build(&project, "--final", "later"), "final");
}

#[test]
fn a_dev_build_is_vendored_with_its_own_output() {
    let project = stamping();
    stamp_of_build(&project, "", "theirs");
    project.file("../ours/config/final.yml", project.read("config/final.yml"));
    project.run("package vendor app . --dir ../ours").succeeds();
    assert_eq!(stamp_of_build(&project, "--dir ../ours", "ours"), "theirs");
}

#[test]
fn no_trace_shows_a_value_however_the_shell_would_quote_it() {
    let project = release();
    let variables = [("LC_ALL", "C"), ("CURL_AUTH", "-u deploy:hunter2!pw"), ("PASSWORD", "hunter2é-pw")];
    let uses = "true $CURL_AUTH \"$PASSWORD\" \"${PASSWORD%-pw}\" \"$(printf hunter%s 2)\"\n";
    project.file("uses", uses);
    for start in
        ["", "set -x\n", "bash -x \"$RELEASE_DIR/uses\"\n", "sh -x \"$RELEASE_DIR/uses\"\n", "echo ${CURL_AUTH#-u}\n"]
    {
        project.file("packages/app/pre_packaging", format!("{start}{uses}echo said\ntest -z \"$PASSWORD\"\n"));
        let failed = run(&project, "release build", &variables).never_shows("hunter2");
        failed.fails_with(&["pre_packaging of package 'app' failed", "said", "failed: test -z \"$PASSWORD\""]);
    }
}

#[test]
fn a_script_has_its_own_name_no_input_and_the_users_startup_file() {
    let project = release();
    let script = "set -e\n[ \"$0\" = \"${BASH_SOURCE[0]}\" ]\n[ -z \"$(cat)\" ]\nbash -c from_startup > out\nfrom_startup >> out\n";
    project.file("packages/app/pre_packaging", script).file("../startup", "from_startup() { echo here; }\n");
    let built = run(&project, "release build --json", &[("BASH_ENV", project.path("../startup").to_str().unwrap())]);
    assert_eq!(project.packed(&built.succeeds().json(), "app")["out"].content, b"here\nhere\n");
    assert_eq!(fs::read_dir(project.cache().join("staging")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_full_disk_is_not_blamed_on_the_script() {
    let project = release();
    project.file("packages/app/pre_packaging", "set -e\nhead -c 2000000 /dev/zero 2> /dev/null > big\n");
    let script = "mount -t tmpfs -o size=1m tmpfs \"$HOME\" && \"$0\" release build";
    let run = Run::of(project.command("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, BOSHPACK]));
    run.fails_with(&["is full", "XDG_CACHE_HOME"]);
}
