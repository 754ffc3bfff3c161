//! `deployment diff`: which instances a change touches, and why.

use serde_json::json;

use crate::shop::{self, MANIFEST, changed, shop, verdicts};

#[test]
fn a_changed_port_restarts_its_group_and_those_that_read_it_through_a_link() {
    let (project, changes) =
        (shop(), [("/db/jobs/0/properties/port", "6543"), ("/db/jobs/0/properties/mode?", "fast")]);
    let expected = "\
5 instances to restart, 0 instances unchanged

db/0-1: restart
  db: property port changes
  db: file config/conf changes (as on db/0)
    @@ -1 +1 @@
    -port=<redacted>
    +port=<redacted>

web/0-2: restart
  app: link store changes in port
  app: file config/conf changes (as on web/0)
    @@ -1,4 +1,4 @@
     title=<redacted>
    -port=<redacted>
    +port=<redacted>
     db=10.1.1.20
     db=10.1.2.2
";
    assert_eq!(changed(&project, "diff", &changes).succeeds().stdout, expected);
    changed(&project, "diff --no-redact --exit-code", &changes).exits(1).prints(&["-port=5432\n    +port=6543"]);
    let change = &changed(&project, "diff --json --instance web/2", &changes).succeeds().json()["changes"][0];
    assert_eq!(
        [&change["group"], &change["indexes"], &change["action"]],
        [&json!("web"), &json!([2]), &json!("restart")]
    );
    assert_eq!(
        change["reasons"][0],
        json!({"kind": "link", "job": "app", "name": "store", "change": "changes in port"})
    );
}

#[test]
fn what_changes_no_file_and_no_vm_touches_nothing() {
    let changes = [
        ("/db/jobs/0/properties/mode?", "fast"),
        ("/db/vm_type", "tiny"),
        ("/update/canaries", "2"),
        ("/db/azs", "[z2, z1]"),
    ];
    assert_eq!(changed(&shop(), "diff --exit-code", &changes).succeeds().stdout, "5 instances unchanged\n");
}

#[test]
fn each_kind_of_change_has_its_action_and_reason() {
    let project = shop();
    shop::job(&project, "demo", "agent", "", "conf.txt", "");
    for (change, expected, reason) in [
        (("/web/vm_type", "large"), &["web/0-2: recreate"][..], "VM changes in cpu"),
        (("/web/env?", "{bosh: {keep_root_password: true}}"), &["web/0-2: recreate"], "env changes in bosh"),
        (("/web/networks/0/name", "cloudy"), &["web/0-2: recreate"], "network default is removed"),
        (("/web/persistent_disk_type?", "1GB"), &["web/0-2: restart"], "persistent disk is added"),
        (("/web/jobs/-", "{name: agent, release: demo}"), &["web/0-2: restart"], "job agent is added"),
        (("/db/jobs/0/provides?", "{conn: {as: main}}"), &["db/0-1: restart"], "file .bosh/links.json changes"),
        (("/stemcells/0/version", "'1.2'"), &["db/0-1: recreate", "web/0-2: recreate"], "1.1 becomes ubuntu-jammy 1.2"),
        (("/db/instances", "3"), &["db/2: create", "web/0-2: restart"], "link store changes in its instances"),
        (("/web/instances", "1"), &["web/1-2: delete"], "2 instances to delete, 3 instances unchanged"),
        (("/web/azs", "[z1]"), &["web/3: create", "web/1: delete"], "4 instances unchanged"),
        (("/web/name", "front"), &["front/0-2: create", "web/0-2: delete"], "2 instances unchanged"),
    ] {
        let run = changed(&project, "diff", &[change]).succeeds().prints(&[reason]);
        assert_eq!(verdicts(&run), expected, "{change:?}");
    }
}

#[test]
fn instances_keep_their_addresses_when_others_come_and_go() {
    let project = shop();
    shop::job(&project, "demo", "app", "properties: {title: {}}", "conf.hbs", "{{spec.ip}} {{spec.id}}");
    assert_eq!(verdicts(&changed(&project, "diff", &[("/db/instances", "6")]).succeeds()), ["db/2-5: create"]);
    shop::ops(&project, "static.yml", &[("/db/networks/0/static_ips?", "[10.1.1.10, 10.1.2.10]")]);
    let reordered = [("/db/networks/0/static_ips", "[10.1.2.10, 10.1.1.10]")];
    changed(&project, "diff -o static.yml --exit-code", &reordered).succeeds();
    let moved = [("/db/networks/0/static_ips/1", "10.1.2.11")];
    assert_eq!(verdicts(&changed(&project, "diff -o static.yml", &moved).succeeds()), ["db/1: recreate"]);
}

#[test]
fn disks_keep_instances_in_their_az_and_migration_keeps_instances() {
    let project = shop();
    shop::ops(&project, "disk.yml", &[("/web/persistent_disk?", "100")]);
    changed(&project, "diff -o disk.yml --exit-code", &[("/web/azs/-", "z3")]).succeeds();
    changed(&project, "diff -o disk.yml", &[("/web/name", "front")]).succeeds().prints(&["is orphaned, with its data"]);
    let migration = [("/web/migrated_from?", "[{name: web}]"), ("/web/name", "front")];
    let run =
        changed(&project, "diff -o disk.yml", &migration).succeeds().prints(&["instance group web becomes front"]);
    assert_eq!(verdicts(&run), ["front/0-2: restart"]);
}

#[test]
fn migration_gives_an_az_to_instances_that_have_none() {
    let project = shop();
    let old = MANIFEST.replace("  azs: [z1, z2]\n", "").replace("instances: 3", "instances: 1\n  persistent_disk: 9");
    project.file("old.yml", old);
    let diff = |migration| {
        let changes = [("/web/migrated_from?", migration), ("/web/azs?", "[z1]"), ("/web/name", "front")];
        shop::ops(&project, "ops.yml", &changes);
        project.run("deployment diff old.yml --release demo --new-ops-file ops.yml")
    };
    diff("[{name: web, az: z1}]").succeeds().prints(&["instance group web becomes front"]).never_shows("delete");
    diff("[{name: web}]").fails_with(&["its instances have no AZ"]);
}

#[test]
fn a_state_stops_starts_or_recreates_instances() {
    let project = shop();
    shop::ops(&project, "stopped.yml", &[("/web/state?", "stopped")]);
    for (command, change, expected) in [
        ("diff", ("/web/state?", "detached"), &["web/0-2: stop"][..]),
        ("diff", ("/web/instance_states?", "{'1': recreate}"), &["web/1: recreate"]),
        ("diff", ("/web/instance_states?", "{some-id: stopped}"), &["web/0-2: may change"]),
        ("diff", ("/web/state?", "started"), &[]),
        ("diff -o stopped.yml", ("/web/state", "stopped"), &[]),
        ("diff -o stopped.yml", ("/web/state", "started"), &["web/0-2: restart"]),
    ] {
        assert_eq!(verdicts(&changed(&project, command, &[change]).succeeds()), expected, "{change:?}");
    }
}

#[test]
fn an_extension_replaces_a_cloud_property_whole() {
    let project = shop();
    shop::ops(&project, "both.yml", &[("/web/vm_type", "large"), ("/web/vm_extensions?", "[disk]")]);
    let cloud = |of_type: &str, of_extension: &str| {
        let extension = format!("vm_extensions: [{{name: disk, cloud_properties: {{disk: {of_extension}}}}}]");
        shop::CLOUD.replace("cpu: 8", &format!("disk: {of_type}")) + &extension
    };
    project.file("old.yml", cloud("{kind: a}", "{size: 1}"));
    let line =
        "deployment diff shop.yml -o both.yml --release demo --old-cloud-config old.yml --new-cloud-config new.yml";
    assert_eq!(project.file("new.yml", cloud("{kind: b}", "{size: 1}")).run(line).stdout, "5 instances unchanged\n");
    assert_eq!(
        verdicts(&project.file("new.yml", cloud("{kind: a}", "{size: 1, kind: a}")).run(line)),
        ["web/0-2: recreate"]
    );
}

#[test]
fn a_new_release_restarts_only_the_jobs_and_packages_that_differ() {
    let project = shop();
    shop::release(&project, "next");
    let line = "deployment diff shop.yml --old-release demo --new-release next";
    assert_eq!(project.run(line).succeeds().stdout, "5 instances unchanged\n");
    shop::package(&project, "next", "library", "[]", "2");
    let run = project.run(line).succeeds().prints(&["package engine is compiled again, because library changes"]);
    assert_eq!(verdicts(&run), ["db/0-1: restart"]);
    project.file("next/jobs/app/spec", project.read("demo/jobs/app/spec") + "description: Reworded.\n");
    project.run(line).succeeds().prints(&["web/0-2: restart\n  job app has a new fingerprint\n"]);
}

#[test]
fn each_manifest_picks_its_version_among_the_tarballs() {
    let project = shop();
    for version in ["1", "2"] {
        shop::package(&project, "demo", "engine", "[library]", version);
        project
            .run(&format!("release build --dir demo --force --version {version} --tarball {version}.tgz"))
            .succeeds();
        project.file(&format!("{version}.yml"), MANIFEST.replace("latest", version));
    }
    project
        .run("deployment diff 1.yml 2.yml --release 2.tgz --release 1.tgz")
        .succeeds()
        .prints(&["package engine changes"]);
}

#[test]
fn variables_differ_by_state_and_stand_ins_do_not() {
    let project = shop();
    let variables = ("/variables?", "[{name: tls, type: certificate, options: {is_ca: true}}]");
    shop::ops(&project, "both.yml", &[variables, ("/web/jobs/0/properties/title", "'((tls.ca)) ((name))'")]);
    changed(&project, "diff -o both.yml -v name=a --exit-code", &[]).succeeds();
    let run = changed(&project, "diff -o both.yml -v name=a --new-var name=b", &[]).succeeds();
    assert_eq!(verdicts(&run), ["web/0-2: restart"]);
    shop::ops(&project, "count.yml", &[("/web/instances", "((count))")]);
    changed(&project, "diff -o count.yml --new-var count=1", &[])
        .fails_with(&["'count' has no value", "in the old state"]);
}

#[test]
fn a_stand_in_is_renewed_only_when_a_config_server_would_renew_the_value() {
    let project = shop();
    let variables = "[{name: ca, type: certificate, options: {is_ca: true}}, \
        {name: tls, type: certificate, options: {ca: ca, common_name: a}}]";
    shop::ops(
        &project,
        "both.yml",
        &[("/variables?", variables), ("/web/jobs/0/properties/title", "((tls.private_key))")],
    );
    let (longer, converge) = (("/variables/1/options/key_length?", "4096"), ("/features?/converge_variables", "true"));
    for (changes, restarts) in [
        (&[longer][..], false),
        (&[converge], false),
        (&[longer, converge], true),
        (&[longer, converge, ("/variables/1/update_mode?", "no-overwrite")], false),
        (&[("/variables/1/update_mode?", "overwrite")], true),
        (&[("/variables/0/update_mode?", "overwrite")], false),
        (&[("/variables/0/update_mode?", "overwrite"), converge], true),
    ] {
        changed(&project, "diff -o both.yml --exit-code", changes).exits(restarts.into());
    }
}

#[test]
fn the_keys_of_two_variables_differ() {
    let project = shop();
    let fields =
        [("rsa", "private_key"), ("rsa", "public_key"), ("ssh", "public_key"), ("ssh", "public_key_fingerprint")];
    for (kind, field) in fields.into_iter().chain([("certificate, options: {is_ca: true}", "private_key")]) {
        let variables = format!("[{{name: a, type: {kind}}}, {{name: b, type: {kind}}}]");
        let title = "/web/jobs/0/properties/title";
        shop::ops(&project, "both.yml", &[("/variables?", &variables), (title, &format!("((a.{field}))"))]);
        let run = changed(&project, "diff -o both.yml", &[(title, &format!("((b.{field}))"))]).succeeds();
        assert_eq!(verdicts(&run), ["web/0-2: restart"], "{kind} {field}");
    }
}

#[test]
#[ignore = "needs Ruby"]
fn ruby_can_read_the_keys_that_a_diff_makes_up() {
    let project = shop();
    let template = "<%= p('title').values.map { |pem| OpenSSL::PKey::RSA.new(pem).n.num_bits } %>";
    shop::job(&project, "demo", "app", "properties: {title: {}}", "conf.erb", template);
    shop::ops(
        &project,
        "both.yml",
        &[("/variables?", "[{name: key, type: rsa}]"), ("/web/jobs/0/properties/title", "((key))")],
    );
    changed(&project, "diff -o both.yml --exit-code", &[]).succeeds();
}

#[test]
fn a_deploy_leaves_errands_alone() {
    let project = shop();
    shop::ops(&project, "errand.yml", &[("/web/lifecycle?", "errand")]);
    let run =
        changed(&project, "diff -o errand.yml --exit-code", &[("/web/jobs/0/properties/title", "New")]).succeeds();
    assert_eq!(verdicts(&run), ["web/0-2: changes when the errand next runs"]);
    let run = changed(&project, "diff --exit-code", &[("/web/lifecycle?", "errand")]).exits(1);
    assert!(verdicts(&run).contains(&"web/0-2: restart"), "a director leaves a new errand its VMs: {run:?}");
}
