//! `deployment check`: every fault in one run, at the line that caused it.

use crate::shop::{self, MANIFEST, changed, shop};
use crate::support::Run;

/// Each error's place, as `FILE:LINE`, and its message.
fn errors(run: &Run) -> Vec<(String, String)> {
    let faults = run.json()["faults"].as_array().unwrap().clone();
    let errors = faults.iter().filter(|fault| fault["severity"] == "error");
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    errors.map(|fault| (format!("{}:{}", text(&fault["file"]), fault["line"]), text(&fault["message"]))).collect()
}

#[test]
fn a_sound_deployment_passes() {
    let run = changed(&shop(), "check --strict", &[]).succeeds();
    assert_eq!((&*run.stdout, &*run.stderr), ("Checked 5 instances: 0 errors, 0 warnings\n", ""));
}

#[test]
fn each_fault_is_told_once_at_the_line_of_its_operation() {
    let faults = [
        ("/db/persistent_disk_tpye?", "1GB", "unknown key 'persistent_disk_tpye'"),
        ("/db/jobs/0/properties/mode?", "slow", "'mode'"),
        ("/db/jobs/0/properties/password?", "((pw))", "variable 'pw' has no value"),
        ("/db/vm_type", "smal", "no VM type 'smal'"),
        ("/db/azs/-", "z9", "no AZ 'z9'"),
        ("/db/stemcell", "jammy", "no stemcell 'jammy'"),
        ("/db/jobs/-", "{name: dbb, release: demo}", "no job 'dbb'"),
        ("/db/jobs/-", "{name: other, release: dmeo}", "no release 'dmeo'"),
        ("/web/networks/0/name", "private", "no network 'private'"),
        ("/web/persistent_disk_type?", "2GB", "no disk type '2GB'"),
        ("/web/vm_extensions?", "[lb]", "no VM extension 'lb'"),
        ("/web/jobs/0/consumes?/store", "{from: primary}", "cannot resolve link 'store'"),
        ("/web/lifecycle?", "erand", "service or errand"),
        ("/web/env?", "((env))", "variable 'env' has no value"),
        ("/web/nothing/here", "1", "has no key 'nothing'"),
    ];
    let run = changed(&shop(), "check --json", &faults.map(|(path, value, _)| (path, value))).exits(1);
    let errors = errors(&run);
    for (line, (_, _, message)) in (1..).zip(faults) {
        let is_it = |(at, told): &(String, String)| *at == format!("ops.yml:{line}") && told.contains(message);
        assert!(errors.iter().any(is_it), "no {message:?} at line {line} in {errors:#?}");
    }
    assert_eq!(errors.len(), faults.len(), "{errors:#?}");
}

#[test]
fn a_misspelt_instance_groups_is_an_error_and_an_empty_one_is_not() {
    let project = shop();
    project.file("shop.yml", MANIFEST.replace("instance_groups", "instance-groups"));
    for command in ["check", "render"] {
        changed(&project, command, &[]).fails_with(&[
            "did you mean 'instance_groups'",
            "shop.yml:5:1",
            "delete every VM",
        ]);
    }
    project.file("shop.yml", format!("{}instance_groups: []\n", MANIFEST.split_once("instance_groups").unwrap().0));
    changed(&project, "check --strict", &[]).succeeds();
}

#[test]
fn a_misspelt_property_is_a_warning_unless_strict() {
    let (project, changes) = (shop(), [("/db/jobs/0/properties/prot?", "1")]);
    changed(&project, "check", &changes).succeeds().says(&["ops.yml:1:", "did you mean 'port'"]);
    changed(&project, "check --strict", &changes).exits(1);
}

#[test]
fn a_shared_property_is_reported_only_if_no_job_declares_it() {
    let jobs = "[{name: db, release: demo}, {name: app, release: demo}]";
    let changes = [("/db/jobs", jobs), ("/web/jobs", "[]"), ("/properties?", "{port: 80, title: Shop, mdoe: fast}")];
    let run = changed(&shop(), "check", &changes).succeeds().prints(&["1 warning\n"]);
    run.says(&["declares 'mdoe'", "ops.yml:3:", "did you mean 'mode'"]);
}

#[test]
fn what_only_a_director_needs_fails_check_and_not_render() {
    let project = shop();
    project.file("bare.yml", "name: d\ninstance_groups: [{name: g, instances: 1, jobs: [{name: db, release: demo}]}]");
    project.run("deployment render bare.yml --release demo").succeeds().prints(&["port=1"]);
    project.run("deployment check bare.yml --release demo").fails_with(&[
        "no 'update'",
        "no 'stemcell'",
        "no 'networks'",
    ]);
}

#[test]
fn the_same_fault_on_500_instances_is_shown_once() {
    let project = shop();
    shop::job(
        &project,
        "demo",
        "app",
        "properties: {title: {}}",
        "conf.hbs",
        "\n{{fail (concat \"no room for \" spec.id)}}",
    );
    project.file("shop.yml", MANIFEST.replace("instances: 3", "instances: 500"));
    let run = project.run("deployment check shop.yml --release demo --json");
    let run = run.fails_with(&["job 'app' on web/0, web/1, web/2 and 497 more (shop.yml:23:11)"]);
    assert_eq!(errors(&run).into_iter().map(|(at, _)| at).collect::<Vec<_>>(), ["demo/jobs/app/templates/conf.hbs:2"]);
}

#[test]
fn an_addons_fault_is_shown_once_with_its_groups() {
    let run = changed(&shop(), "check", &[("/addons?", "[{name: a, jobs: [{name: absent, release: demo}]}]")]);
    run.fails_with(&["in instance group 'db'", "in instance group 'web'"]).prints(&["1 error,"]);
}

#[test]
fn a_group_with_no_instances_is_not_held_to_its_schema() {
    changed(&shop(), "check", &[("/db/instances", "0"), ("/db/jobs/0/properties/mode?", "slow")]).succeeds();
}

#[test]
fn addresses_must_fit_their_networks() {
    let project = shop();
    let (db, web) = ("/db/networks/0/static_ips?", "/web/networks/0/static_ips?");
    for (changes, said) in [
        (&[(db, "[10.1.1.10]")][..], "'instances' is 2, but 'static_ips' lists 1"),
        (&[(db, "[10.0.0.0/8]")], "'static_ips' lists"),
        (&[(db, "[10.1.1.10, ten]")], "expected an IP address"),
        (&[(db, "[10.1.1.10, 10.1.1.50]")], "static IP 10.1.1.50 is in no 'static' range"),
        (&[(db, "[10.1.1.10, 10.1.2.10]"), ("/db/azs", "[z1]")], "static IP 10.1.2.10 is in none of the group's AZs"),
        (&[(db, "10.1.1.10-10.1.1.11"), (web, "10.1.1.11-10.1.1.13")], "already used by instance group 'db'"),
        (&[("/db/azs", "[z3]")], "runs out of addresses"),
        (&[("/db/azs", "[z3]"), ("/db/networks/0/name", "cloudy")], "no subnet in AZ 'z3'"),
        (&[("/db/networks/-", "{name: cloudy}")], "default for 'gateway'"),
        (&[("/db/instances", "99999999999")], "limit of 100000 instances"),
        (&[("/db/name", "../x")], "cannot be the name of a folder"),
    ] {
        changed(&project, "check", changes).fails_with(&[said]);
    }
}

#[test]
fn colocated_packages_must_agree() {
    let project = shop();
    project.file("extra/config/final.yml", "name: extra");
    shop::job(&project, "extra", "backup", "packages: [engine]", "conf.txt", "");
    shop::package(&project, "extra", "library", "[]", "another");
    shop::package(&project, "extra", "engine", "[library]", "1");
    let changes = [("/releases/-", "{name: extra, version: latest}"), ("/db/jobs/-", "{name: backup, release: extra}")];
    changed(&project, "check --release extra --strict", &changes).succeeds();
    shop::package(&project, "extra", "engine", "[library]", "2");
    changed(&project, "check --release extra", &changes)
        .fails_with(&["need different packages 'engine'", "ops.yml:2:"]);
}

#[test]
fn rendered_files_must_be_well_formed() {
    let project = shop();
    shop::job(&project, "demo", "app", "properties: {title: {}}", "app.yml.hbs", "title: {{p \"title\"}}\n");
    changed(&project, "check", &[]).succeeds();
    changed(&project, "check", &[("/web/jobs/0/properties/title", "'a: b: c'")])
        .fails_with(&["config/app.yml", "YAML"]);
    let broken = [("/web/jobs/0/properties/title", "'a: b: c'")];
    changed(&project, "check --allow invalid-yaml:app.yml.hbs", &broken).succeeds();
    changed(&project, "check --allow invalid-yaml:other.yml.hbs --allow unknown-key", &broken).exits(1);
    shop::job(&project, "demo", "app", "properties: {title: {}}", "bpm.yml.hbs", "processes: {web: {executable: x}}\n");
    changed(&project, "check", &[]).fails_with(&["processes", "list"]);
}

#[test]
#[ignore = "needs Ruby"]
fn stand_ins_are_well_formed_and_are_not_saved() {
    let project = shop();
    let template = "<% tls = p('title'); leaf = OpenSSL::X509::Certificate.new(tls['certificate'])
        raise 'unsigned' unless leaf.verify(OpenSSL::X509::Certificate.new(tls['ca']).public_key)
        raise 'wrong key' unless leaf.check_private_key(OpenSSL::PKey::RSA.new(tls['private_key'])) %>";
    shop::job(&project, "demo", "app", "properties: {title: {}}", "conf.erb", template);
    let variables = "[{name: ca, type: certificate, options: {is_ca: true}}, {name: u, type: user}, \
        {name: tls, type: certificate, options: {ca: ca, common_name: a, key_usage: [digital_signature]}}]";
    let changes = [
        ("/variables?", variables),
        ("/web/jobs/0/properties/title", "((tls))"),
        ("/db/jobs/0/properties/password?", "((u.password))"),
    ];
    changed(&project, "check --vars-store creds.yml", &changes).succeeds();
    assert!(!project.path("creds.yml").exists());
}

#[test]
fn an_allowance_must_name_a_rule() {
    let project = shop();
    changed(&project, "check --allow misspelt-key", &[]).succeeds();
    changed(&project, "check --allow no-such-rule", &[]).fails_with(&["no-such-rule"]);
}

#[test]
fn advice_names_only_flags_that_the_command_has() {
    let project = shop();
    project.run("job render absent --dir demo").fails_with(&["--dir"]);
    let run = changed(&project, "check", &[("/web/jobs/0/name", "absent")]).fails_with(&["absent"]);
    assert!(!run.stderr.contains("--dir"), "{}", run.stderr);

    project.run("job render app --dir demo").fails_with(&["--links"]);
    project.file("demo/spec/app_test.yml", "job: app\ntests: [{it: t, props: {title: x}, expect: [snapshot: true]}]\n");
    let run = project.run("job test --dir demo").fails_with(&["store"]);
    assert!(!(run.stdout + &run.stderr).contains("--links"));
}

#[test]
fn the_monit_files_of_an_instance_are_checked_together() {
    let project = shop();
    let check = |command: &str, first: &str, second: &str| {
        for (job, service) in [("a", first), ("b", second)] {
            let (name, more) = service.split_once(' ').unwrap_or((service, ""));
            shop::job(&project, "demo", job, "", "conf.hbs", "");
            let monit = format!("check process {name}\n with pidfile /p\n group vcap\n {more}\n");
            project.file(&format!("demo/jobs/{job}/monit"), monit);
        }
        changed(&project, command, &[("/web/jobs", "[{name: a, release: demo}, {name: b, release: demo}]")])
    };
    check("check --strict", "one", "two depends on one").succeeds();
    check("check", "one", "one").fails_with(&["two services have this name", "job 'b' on web/0, web/1, web/2"]);
    check("check", "one", "two depends on absent").fails_with(&["no job on the instance has"]);
    check("check", "one depends on two", "two depends on one").fails_with(&["cycle"]);
    check("check --strict --job b", "one", "two depends on one").succeeds();
}
