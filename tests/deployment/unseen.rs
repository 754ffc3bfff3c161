//! `deployment diff` says "unchanged" only of what it saw, and no command takes one version for another in silence.

use serde_json::json;

use crate::shop::{self, MANIFEST, changed, ops, shop, verdicts};
use crate::support::{Project, Run};

const EVERY_INSTANCE: [&str; 2] = ["db/0-1: may change", "web/0-2: may change"];

/// The shop, with the job `db` taken from a release `sql` that is not given.
fn shop_without_sql() -> Project {
    let project = shop();
    ops(&project, "sql.yml", &[("/releases/-", "{name: sql, version: '1'}"), ("/db/jobs/0/release", "sql")]);
    project
}

fn skipping(project: &Project, changes: &[(&str, &str)]) -> Run {
    changed(project, "diff -o sql.yml --skip-missing-releases --exit-code", changes)
}

/// Builds `demo` as each version, and writes a manifest that wants it.
fn build(project: &Project, versions: &[&str]) {
    for version in versions {
        project
            .run(&format!("release build --dir demo --force --version {version} --tarball {version}.tgz"))
            .succeeds();
        project.file(&format!("{version}.yml"), MANIFEST.replace("latest", version));
    }
}

#[test]
fn a_skipped_job_is_unchanged_only_if_all_that_it_could_read_is() {
    let project = shop_without_sql();
    assert_eq!(skipping(&project, &[("/update/canaries", "2")]).succeeds().stdout, "5 instances unchanged\n");
    for (change, expected, reason) in [
        (("/releases/1/version", "'2'"), &EVERY_INSTANCE[..], "release sql goes from 1 to 2, but was not given"),
        (("/db/jobs/0/properties/port", "1"), &EVERY_INSTANCE, "job db gets other properties or links"),
        (("/features?/use_dns_addresses", "true"), &EVERY_INSTANCE, "job db gets another spec"),
        (("/web/jobs/0/properties/title", "New"), &["web/0-2: may change"], "job app gets other properties"),
        (
            ("/db/instances", "1"),
            &["db/0: may change", "web/0-2: may change", "db/1: delete"],
            "job app may have a link",
        ),
    ] {
        let run = skipping(&project, &[change]).exits(1).prints(&[reason]);
        assert_eq!(verdicts(&run), expected, "{change:?}");
    }
}

#[test]
fn what_may_change_is_counted_apart_in_text_and_json() {
    let (project, bump) = (shop_without_sql(), [("/releases/1/version", "'2'")]);
    skipping(&project, &bump).exits(1).prints(&["5 instances may change, 0 instances unchanged\n\n"]);
    let result = changed(&project, "diff -o sql.yml --skip-missing-releases --json", &bump).succeeds().json();
    assert_eq!([&result["unchanged"], &result["changes"][0]["action"]], [&json!(0), &json!("may change")]);
    let change = "goes from 1 to 2, but was not given";
    let reason = json!({"kind": "release", "job": null, "name": "sql", "change": change, "unseen": true});
    assert_eq!(result["changes"][0]["reasons"][0], reason);
}

#[test]
fn a_skipped_release_that_is_latest_or_given_once_may_change() {
    let project = shop_without_sql();
    ops(&project, "latest.yml", &[("/releases/1/version", "latest")]);
    let line = "deployment diff shop.yml -o sql.yml --release demo --skip-missing-releases --exit-code";
    project.run(&format!("{line} -o latest.yml")).exits(1).prints(&["release sql is 'latest', but was not given"]);
    project.run(&format!("{line} --new-release sql=demo")).exits(1).prints(&["was not given for the old state"]);
}

#[test]
fn a_skipped_addon_may_change_the_groups_that_have_it_and_the_consumers_of_optional_links() {
    let project = shop();
    let addon = "addons: [{name: a, jobs: [{name: agent, release: tools}], include: {instance_groups: [db]}}]";
    for version in ["1", "2"] {
        project.file(&format!("{version}.yml"), format!("releases: [{{name: tools, version: '{version}'}}]\n{addon}"));
    }
    let command = "diff --skip-missing-releases --old-runtime-config 1.yml --new-runtime-config 2.yml";
    assert_eq!(verdicts(&changed(&project, command, &[]).succeeds()), ["db/0-1: may change"]);
    let optional = "consumes: [{name: log, type: log, optional: true}]\nproperties: {title: {}}";
    shop::job(&project, "demo", "app", optional, "conf.txt", "");
    assert_eq!(verdicts(&changed(&project, command, &[]).succeeds()), EVERY_INSTANCE);
}

#[test]
fn a_skipped_job_may_consume_a_link_that_is_seen_to_change() {
    let project = shop();
    ops(&project, "sql.yml", &[("/releases/-", "{name: front, version: '1'}"), ("/web/jobs/0/release", "front")]);
    let run = skipping(&project, &[("/db/jobs/0/properties/password?", "new")]).exits(1);
    assert_eq!(verdicts(&run), ["web/0-2: may change"]);
}

#[test]
fn a_new_version_needs_both_copies() {
    let project = shop();
    build(&project, &["1", "2"]);
    let diff = |arguments: &str| project.run(&format!("deployment diff --exit-code {arguments}"));
    diff("1.yml 2.yml --release 1.tgz --release 2.tgz --strict").succeeds();
    diff("1.yml 2.yml --old-release 1.tgz --new-release demo --strict").succeeds();
    diff("1.yml shop.yml --old-release 1.tgz --new-release demo --strict").succeeds();
    for (arguments, reason) in [
        ("1.yml 2.yml --release 1.tgz", "goes from 1 to 2, but one copy stands for both"),
        ("1.yml 2.yml --release 2.tgz", "one copy stands for both"),
        ("1.yml 2.yml --old-release demo --new-release ./demo/", "one copy stands for both"),
        ("2.yml shop.yml --release demo", "goes from 2 to latest, but one copy"),
        ("1.yml 2.yml --old-release 2.tgz --new-release demo", "goes from 1 to 2, but 2.tgz is 2"),
    ] {
        assert_eq!(verdicts(&diff(arguments).exits(1).prints(&[reason])), EVERY_INSTANCE, "{arguments}");
    }
}

#[test]
fn a_provider_whose_new_version_was_not_seen_may_change_its_consumers() {
    let project = shop_without_sql();
    let run = changed(&project, "diff -o sql.yml --release sql=demo", &[("/releases/1/version", "'2'")]);
    assert_eq!(verdicts(&run.succeeds()), EVERY_INSTANCE);
}

#[test]
fn every_command_warns_of_a_release_that_is_another_version() {
    let project = shop();
    project.file("7.yml", MANIFEST.replace("latest", "7"));
    project.run("deployment check 7.yml --release demo --strict").succeeds();
    project.run("release build --dir demo --force").succeeds();
    project.run("deployment check 7.yml --release demo").says(&["the newest in demo is 0+dev.1"]);
    build(&project, &["1"]);
    for (release, given) in [("demo", "the newest in demo is 1"), ("1.tgz", "1.tgz is 1")] {
        for command in ["check", "render", "diff", "diff 1.yml", "check --job app"] {
            let line = format!("deployment {command} 7.yml --release {release}");
            project.run(&line).succeeds().says(&["warning[other-version]", "wants release 'demo' 7", given]);
            project.run(&format!("{line} --strict")).fails_with(&["error[other-version]"]);
        }
    }
    project.run("deployment diff 7.yml 1.yml --release demo").succeeds().says(&["other-version", "in the old state"]);
    // Version 1 writes no `mode`, and version 7 may.
    ops(&project, "mode.yml", &[("/db/jobs/0/properties/mode?", "fast")]);
    let run = project.run("deployment diff 7.yml --release 1.tgz --new-ops-file mode.yml").succeeds();
    assert_eq!(verdicts(&run), EVERY_INSTANCE);
}

#[test]
fn packages_that_cannot_be_read_may_change() {
    let project = shop();
    shop::release(&project, "next");
    std::fs::remove_file(project.path("next/src/library.c")).unwrap();
    let run = project.run("deployment diff shop.yml --old-release demo --new-release next --exit-code");
    assert_eq!(verdicts(&run.exits(1).prints(&["package engine cannot be compared"])), ["db/0-1: may change"]);
}

#[test]
fn a_stemcell_that_becomes_latest_may_change_and_one_that_stays_so_gets_a_warning() {
    let (project, latest) = (shop(), [("/stemcells/0/version", "latest")]);
    assert_eq!(verdicts(&changed(&project, "diff --exit-code", &latest).exits(1)), EVERY_INSTANCE);
    changed(&project, "diff -o ops.yml", &latest).succeeds().says(&["warning[unpinned-stemcell]"]);
    changed(&project, "diff -o ops.yml --strict --exit-code", &latest).exits(2);
}

#[test]
fn a_cloud_config_in_one_state_is_checked_and_cannot_be_compared() {
    let project = shop();
    for state in ["old", "new"] {
        let line = format!("deployment diff shop.yml --release demo --{state}-cloud-config cloud.yml");
        assert_eq!(
            verdicts(&project.run(&line).succeeds().prints(&["only one state has a cloud config"])),
            EVERY_INSTANCE
        );
        ops(&project, "huge.yml", &[("/db/vm_type", "huge")]);
        project.run(&format!("{line} -o huge.yml")).fails_with(&["no VM type 'huge'"]);
    }
}

#[test]
fn choosing_a_job_does_not_vouch_for_its_neighbours() {
    let project = shop();
    shop::job(&project, "demo", "agent", "properties: {level: {}}", "conf.txt", "");
    ops(&project, "agent.yml", &[("/web/jobs/-", "{name: agent, release: demo}")]);
    let diff = |change| changed(&project, "diff -o agent.yml --job agent", &[change]).succeeds();
    assert_eq!(diff(("/db/vm_type", "large")).stdout, "3 instances unchanged\n");
    assert_eq!(verdicts(&diff(("/web/jobs/0/properties/title", "New"))), ["web/0-2: may change"]);
    assert_eq!(verdicts(&diff(("/db/jobs/0/properties/port", "1"))), ["web/0-2: may change"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_template_that_reads_the_clock_may_change() {
    let project = shop();
    let diff = |template| {
        shop::job(&project, "demo", "app", "properties: {title: {}}", "conf.erb", template);
        changed(&project, "diff --exit-code", &[])
    };
    assert_eq!(verdicts(&diff("<%= Time.now.year %>").exits(1).prints(&["calls Time.now"])), ["web/0-2: may change"]);
    assert_eq!(verdicts(&diff("<%= SecureRandom.hex %>").exits(1)), ["web/0-2: restart"]);
    diff("Time.now <%# Time.now %><%= [1, 2].shuffle(random: Random.new(1)) %>").succeeds();
}

#[test]
fn a_failure_has_its_own_exit_code_when_1_means_a_difference() {
    let (project, wrong) = (shop(), [("/db/vm_type", "huge")]);
    changed(&project, "diff", &wrong).exits(1);
    changed(&project, "diff --exit-code", &wrong).exits(2);
    project.run("deployment diff absent.yml --exit-code --json").exits(2).prints(&["faults"]);
}
