//! Variables that live in CredHub: its export as a vars file, and stand-ins for those that are not at hand.

use serde_json::{Value as Json, json};

use crate::shop::{self, changed, shop, verdicts};
use crate::support::Project;

const TITLE: &str = "/web/jobs/0/properties/title";

/// As `credhub export` prints it. A signed certificate names its CA, and does not hold it.
const EXPORT: &str = "\
credentials:
    - name: /main/other/password
      type: password
      value: of-another-deployment
    - name: /main/shop/password
      type: password
      value: ours
      metadata:
        owner: shop
    - name: /main/other/token
      type: value
      value: of-another-deployment
    - name: /token
      type: value
      value: at-the-root
    - name: /main/shop/db/login
      type: user
      value:
        password: sesame
        username: admin
    - name: /main/shop/tls
      type: certificate
      value:
        ca_name: /shared/ca
        certificate: |
            LEAF
        private_key: KEY
    - name: /shared/ca
      type: certificate
      value:
        ca: ROOT
        certificate: ROOT
";

fn interpolated(project: &Project, document: &str, flags: &str) -> Json {
    project.file("m.yml", document).run(&format!("deployment interpolate m.yml --json {flags}")).succeeds().json()
}

#[test]
fn an_export_gives_what_a_director_would_be_given() {
    let project = Project::new();
    let as_json = serde_yaml::from_str::<Json>(EXPORT).unwrap().to_string();
    let with_capitals = ["Credentials", "Name", "Type", "Value"]
        .iter()
        .fold(as_json, |text, key| text.replace(&format!("\"{}\":", key.to_lowercase()), &format!("\"{key}\":")));
    let document = "name: ((n))\nall: [((password)), ((token)), ((/token)), ((db/login.username)), ((tls)), \
        ((/main/other/password))]";
    for export in [EXPORT, &with_capitals] {
        project.file("export", export);
        let tls = json!({"ca": "ROOT", "certificate": "LEAF\n", "private_key": "KEY"});
        assert_eq!(
            interpolated(&project, document, "-l export -v n=shop --var-errs-unused")["all"],
            json!(["ours", "((token))", "at-the-root", "admin", tls, "of-another-deployment"])
        );
    }
    assert_eq!(interpolated(&project, "a: ((password))", "-l export")["a"], "((password))");
}

#[test]
fn an_export_takes_its_turn_among_the_other_sources() {
    let project = Project::new();
    project.file("export.yml", EXPORT).file("vars.yml", "password: plain").file("list.yml", "credentials: [{name: a}]");
    for (flags, expected) in [
        ("-l vars.yml -l export.yml", "ours"),
        ("-l export.yml -l vars.yml", "plain"),
        ("-l export.yml --vars-store vars.yml", "ours"),
        ("-v password=typed -l export.yml", "typed"),
    ] {
        assert_eq!(interpolated(&project, "{name: shop, a: ((password))}", flags)["a"], expected, "{flags}");
    }
    assert_eq!(interpolated(&project, "a: ((credentials.0.name))", "-l list.yml")["a"], "a");
}

#[test]
fn an_export_that_is_ambiguous_or_incomplete_says_so() {
    let project = shop();
    let uses = [("/variables?", "[{name: password, type: password}]"), (TITLE, "((password))")];
    project.file("two.yml", EXPORT.replace("/main/other/", "/second/shop/"));
    let run = changed(&project, "render -l two.yml", &uses);
    run.fails_with(&["credentials of 'shop': main, second", "--director-name"]).never_shows("ours");
    changed(&project, "render -l two.yml --director-name main", &uses).succeeds().prints(&["title=ours"]);

    project.file("none.yml", EXPORT.replace("/shop/", "/shop2/"));
    changed(&project, "check -l none.yml", &uses).succeeds().says(&["has none of the variables of 'shop'"]);
    project.file("lone.yml", EXPORT.replace("- name: /shared/ca", "- name: /elsewhere"));
    let run = changed(&project, "diff -l lone.yml", &[(TITLE, "((tls.ca))")]);
    run.succeeds().says(&["the export lacks '/shared/ca'", "lone.yml:24:"]);
    project.file("cut.yml", EXPORT.replace("      value: ours\n", ""));
    changed(&project, "check -l cut.yml", &uses).fails_with(&["'/main/shop/password' has no 'value'", "cut.yml:5:"]);
}

#[test]
fn an_exported_value_is_renewed_when_credhub_would_renew_it() {
    let project = shop();
    project.file("export.yml", EXPORT).file("rotated.yml", EXPORT.replace("ours", "rotated"));
    shop::ops(&project, "both.yml", &[("/variables?", "[{name: password, type: password}]"), (TITLE, "((password))")]);
    let diff = |flags: &str, changes| {
        changed(&project, &format!("diff -o both.yml -l export.yml --exit-code {flags}"), changes)
    };
    diff("", &[("/variables/0/options?/length", "40")]).succeeds();
    diff("", &[("/variables/0/update_mode?", "overwrite")]).exits(1).never_shows("ours");
    diff("--new-vars-file rotated.yml --no-redact", &[]).exits(1).prints(&["-title=ours", "+title=rotated"]);
}

#[test]
fn check_refuses_a_variable_with_no_value_unless_it_is_allowed_a_stand_in() {
    let project = shop();
    let uses =
        [(TITLE, "'((/shared/title)) ((tls.certificate))'"), ("/db/jobs/0/properties/mode?", "((/shared/mode))")];
    changed(&project, "check", &uses).fails_with(&["'/shared/title' has no value", "--stand-in tls"]);
    changed(&project, "check --stand-in /shared/*", &uses).fails_with(&["'tls' has no value"]).never_shows("/shared");
    changed(&project, "check --stand-in /shared/* --stand-in tls --strict", &uses).succeeds();
    changed(&project, "render --stand-in *", &uses).succeeds().prints(&["title=stand-in-", "BEGIN CERTIFICATE"]);
    let run = changed(&project, "render --stand-in me=user --vars-store store.yml", &[(TITLE, "((me.pasword))")]);
    run.fails_with(&["did you mean 'password'?"]);
    assert!(!project.path("store.yml").exists());
    let run = changed(&project, "check --stand-in *", &[("/web/vm_type", "((size))")]);
    run.fails_with(&["'size' has no value"]).never_shows("--stand-in");
    changed(&project, "check --stand-in a=text", &[]).exits(2).says(&["the types are password"]);
}

#[test]
fn a_diff_goes_on_without_a_value_and_vouches_only_for_what_it_can() {
    let project = shop();
    let template = "{{#if (eq (p \"title\") \"debug\")}}{{p \"level\"}}{{/if}}{{p \"title\"}} {{p \"port\"}}\n";
    let spec = "properties: {title: {}, level: {default: 1}, port: {default: 1}}";
    shop::job(&project, "demo", "app", spec, "conf.hbs", template);
    shop::ops(&project, "both.yml", &[(TITLE, "((/x/y))"), ("/db/jobs/0/properties/password?", "((x.private_key))")]);
    for (changes, expected) in [
        (&[][..], &[][..]),
        (&[("/db/jobs/0/properties/port", "2")], &["db/0-1: restart"]),
        (&[("/web/jobs/0/properties/port?", "2")], &["web/0-2: restart"]),
        (&[("/web/jobs/0/properties/level?", "2")], &["web/0-2: may change"]),
        (&[(TITLE, "((/x/z))")], &["web/0-2: may change"]),
        (&[(TITLE, "known")], &["web/0-2: may change"]),
        (&[(TITLE, "((/x/y))s")], &["web/0-2: restart"]),
    ] {
        let run = changed(&project, "diff -o both.yml --exit-code", changes).exits((!expected.is_empty()).into());
        assert_eq!(verdicts(&run.says(&["'x' has no value, so a stand-in takes its place"])), expected, "{changes:?}");
    }
    changed(&project, "diff -o both.yml --strict", &[]).fails_with(&["'/x/y' has no value"]);
    changed(&project, "diff -o both.yml --strict --stand-in /x/y --stand-in x", &[]).succeeds();
}

#[test]
fn a_stand_in_of_the_wrong_type_fails_no_diff() {
    let project = shop();
    let spec = "packages: [boshpack]\nconsumes: [{name: store, type: sql}]\n\
        properties: {tls.ca: {required: true}, count: {schema: {type: integer}}, title: {}, extra: {default: 1}}";
    shop::job(&project, "demo", "app", spec, "conf.hbs", "{{p \"tls.ca\"}} {{p \"count\"}} {{p \"extra\"}}");
    shop::ops(&project, "both.yml", &[("/web/jobs/0/properties", "{tls: ((/a)), count: ((/b))}")]);
    assert_eq!(changed(&project, "diff -o both.yml", &[]).succeeds().stdout, "5 instances unchanged\n");
    for change in [("/web/jobs/0/properties/extra?", "2"), ("/web/jobs/0/properties/tls", "((/c))")] {
        let run = changed(&project, "diff -o both.yml", &[change]).succeeds().says(&["stand-in may be the cause"]);
        assert_eq!(verdicts(&run), ["web/0-2: may change"]);
    }

    shop::job(
        &project,
        "demo",
        "app",
        "properties: {title: {}, count: {}}",
        "conf.hbs",
        "{{p \"count\"}} {{p \"title\"}}",
    );
    shop::ops(&project, "both.yml", &[("/web/jobs/0/properties/count?", "((/b))")]);
    let run = changed(&project, "diff -o both.yml", &[("/web/jobs/0/properties", "{count: ((/b))}")]);
    run.fails_with(&["title"]).never_shows("may be the cause");
}

#[test]
fn doubt_travels_through_a_link_only_with_the_variable() {
    let project = shop();
    let (mode, port) = (("/db/jobs/0/properties/mode?", "((/m))"), "/db/jobs/0/properties/port");
    assert_eq!(verdicts(&changed(&project, "diff", &[mode]).succeeds()), ["db/0-1: may change"]);
    let run = changed(&project, "diff", &[(port, "((/p))")]).succeeds();
    assert_eq!(verdicts(&run), ["db/0-1: may change", "web/0-2: may change"]);
}
