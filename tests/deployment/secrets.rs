//! A marker planted in every secret must show in no fault and no diff.

use proptest::prelude::*;

use crate::shop::{self, CLOUD, changed, shop};
use crate::support::{Project, seeded};

const SPEC: &str = "consumes: [{name: store, type: sql}]\nproperties: {title: {}}";

/// The diff from one value to another, of a secret that `web` reads both directly and through a link.
fn diff_of_secrets(project: &Project, old: &str, new: &str) -> String {
    for (file, secret) in [("old.yml", old), ("new.yml", new)] {
        project.file(file, serde_json::json!({ "secret": secret }).to_string());
    }
    let uses = [("/web/jobs/0/properties/title", "((secret))"), ("/db/jobs/0/properties/password?", "((secret))")];
    shop::ops(project, "uses.yml", &uses);
    changed(project, "diff -o uses.yml --old-vars-file old.yml --new-vars-file new.yml", &[]).succeeds().stdout
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_diff_is_the_same_whatever_the_secrets(old in "[!-~]{0,6}[a-zé]{6}[ -~]{0,9}Z", new in "[A-Z]{12}[!-~]{0,4}") {
        let project = shop();
        let template = "title {{p \"title\"}}\n\
            {{#if_link \"store\" as |db|}}password {{db.properties.password}}{{/if_link}}\n";
        shop::job(&project, "demo", "app", SPEC, "conf.hbs", template);
        prop_assert_eq!(diff_of_secrets(&project, &old, &new), diff_of_secrets(&project, "first", "second"));
    }
}

#[test]
fn a_secret_that_is_a_word_of_the_template_is_masked() {
    let project = shop();
    shop::job(&project, "demo", "app", SPEC, "conf.hbs", "{{! admin or root }}admin_password={{p \"title\"}}\n");
    assert!(
        diff_of_secrets(&project, "admin", "root")
            .contains("-admin_password=<redacted>\n    +admin_password=<redacted>\n")
    );
}

#[test]
#[ignore = "needs Ruby"]
fn a_diff_masks_secrets_that_a_template_transforms() {
    let project = shop();
    let template = "<% secret = link('store').p('password') -%>
        encoded: <%= Base64.strict_encode64('user:' + secret) %>
        hashed: <%= Digest::SHA256.hexdigest(secret) %>
        escaped: <%= CGI.escape(secret) %>
        reversed: <%= secret.reverse.upcase %>
        cut: <%= secret[2, 8] %>
        json: <%= secret.to_json %>\n";
    shop::job(&project, "demo", "app", SPEC, "conf.erb", template);
    let diff = diff_of_secrets(&project, "MARKERone\"&\\two", "MARKERsix\nten@#four");
    let changed_lines = diff.lines().map(str::trim).filter(|line| line.starts_with(['+', '-']));
    let values: String = changed_lines.map(|line| line.rsplit(": ").next().unwrap()).collect();
    assert_eq!(values.matches("<redacted>").count(), 13, "{diff}");
    assert!(values.replace("<redacted>", "").chars().all(|c| "+\"=".contains(c)), "{diff}");
}

#[test]
fn a_diff_names_no_key_within_a_value() {
    let project = shop();
    let manual = "{instances: [], properties: {port: {MARKER: ((n))}}}";
    for change in [("/db/jobs/0/properties/port", "{MARKER: ((n))}"), ("/web/jobs/0/consumes?/store", manual)] {
        let template = "{{#if_link \"store\" as |db|}}{{json db.properties.port}}{{/if_link}}";
        shop::job(&project, "demo", "app", SPEC, "conf.hbs", template);
        shop::job(
            &project,
            "demo",
            "db",
            "provides: [{name: c, type: sql, properties: [port]}]\nproperties: {port: {}}",
            "a.txt",
            "",
        );
        shop::ops(&project, "both.yml", &[change]);
        let run = changed(&project, "diff -o both.yml --old-var n=1 --new-var n=2", &[]);
        run.succeeds().prints(&["link store changes in port\n"]).never_shows("MARKER");
    }
}

#[test]
fn no_fault_or_reason_shows_a_secret() {
    let project = shop();
    project.file("vars.yml", "text: MARKER\nmap: {key: MARKER}\nlist: [MARKER]");
    project.file(
        "secret-cloud.yml",
        CLOUD.replace("cpu: 8", "key: ((text))").replace("az: z1,", "az: z1, cloud_properties: ((map)),"),
    );
    shop::job(
        &project,
        "demo",
        "spy",
        "properties: {value: {}}",
        "spy.json.hbs",
        "{{p \"value\"}} {{json spec.networks}}",
    );
    shop::job(&project, "demo", "shout", "properties: {value: {}}", "conf.hbs", "{{fail (p \"value\")}}");
    let cases: [&[_]; 9] = [
        &[("/db/jobs/0/properties/mode?", "((text))"), ("/db/jobs/0/properties/extra?", "((map))")],
        &[("/db/jobs/0/properties", "((list))"), ("/db/instances", "((text))"), ("/db/lifecycle?", "((text))")],
        &[("/db/networks/0/static_ips?", "((list))"), ("/db/networks/0/default?", "((list))")],
        &[("/web/jobs/0/properties/title", "((map))"), ("/web/jobs/0/consumes?/store", "((text))")],
        &[("/web/jobs/0/properties/title", "':((text))'"), ("/web/env?/bosh/password", "((text))")],
        &[("/web/jobs/0/consumes?/store", "{instances: [{address: ((text))}], properties: {port: ((text))}}")],
        &[("/web/jobs/-", "{name: spy, release: demo, properties: {value: ((text))}}"), ("/web/vm_type", "large")],
        &[("/web/jobs/-", "{name: shout, release: demo, properties: {value: ((text))}}")],
        &[("/variables?", "[{name: c, type: certificate, options: {ca: map, duration: ((text))}}]")],
    ];
    for changes in cases {
        shop::ops(&project, "ops.yml", changes);
        for command in ["check -o", "render --out out -o", "diff --new-ops-file", "diff --json --old-ops-file"] {
            let line = format!(
                "deployment {command} ops.yml shop.yml --release demo -l vars.yml --cloud-config secret-cloud.yml"
            );
            let run = project.run(&line).never_shows("MARKER");
            assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
        }
    }
    assert_eq!(std::fs::read_dir(project.home()).unwrap().count(), 0);
}
