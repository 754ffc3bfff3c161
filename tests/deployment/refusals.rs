//! Settings that a director refuses or changes, and that rendering can do without.

use crate::shop::{self, CLOUD, changed, shop};

#[test]
fn a_refused_setting_fails_check_and_diff_and_not_render() {
    let project = shop();
    for (change, message) in [
        (("/update/canary_watch_time", "30s"), "'canary_watch_time' is not a number of milliseconds"),
        (("/update/update_watch_time", "9-1"), "a rising range"),
        (("/db/update?/vm_strategy", "swap"), "is not delete-create or create-swap-delete"),
        (("/db/instance_states?", "{'0': asleep}"), "this state is not started"),
        (("/db/migrated_from?", "[{name: old, az: z3}]"), "AZ 'z3' is not among the group's"),
        (("/db/migrated_from?", "[{name: web}]"), "is still in the manifest"),
    ] {
        changed(&project, "check", &[change]).fails_with(&["error[refused-setting]", message]);
        changed(&project, "diff", &[change]).fails_with(&[message]);
        changed(&project, "render", &[change]).succeeds().says(&["warning[refused-setting]"]);
    }
    changed(&project, "check", &[("/db/lifecycle?", "errand")]).fails_with(&["link 'conn' comes from errand 'db'"]);
    let sound = [
        ("/update/max_in_flight", "25%"),
        ("/update/canary_watch_time", "1000 - 2000"),
        ("/db/update?/serial", "false"),
    ];
    changed(&project, "check --strict", &sound).succeeds();
}

#[test]
fn a_subnet_must_hold_its_own_addresses() {
    let project = shop();
    for (old, new, message) in [
        ("gateway: 10.1.1.1,", "gateway: 10.1.1.0,", "is the first or last address of 10.1.1.0/24"),
        ("gateway: 10.1.1.1,", "gateway: 10.9.1.1,", "gateway 10.9.1.1 is outside"),
        ("gateway: 10.1.1.1,", "", "a subnet has no 'gateway'"),
        ("10.1.1.2 - 10.1.1.9", "10.1.2.2", "'reserved' holds 10.1.2.2/32, which is outside"),
        ("10.1.1.10 - 10.1.1.19", "10.1.1.250 - 10.1.2.0", "'static' holds 10.1.2.0/32, which is outside"),
        ("10.1.1.10 - 10.1.1.19", "10.1.1.9 - 10.1.1.19", "'static' holds 10.1.1.9, which is reserved"),
        ("10.1.3.0/30, gateway: 10.1.3.1", "10.1.2.0/30, gateway: 10.1.2.1", "10.1.2.0/30 overlaps 10.1.2.0/24"),
        (", az: z3}", "}", "this subnet has no AZ"),
    ] {
        project.file("cloud.yml", CLOUD.replace(old, new));
        changed(&project, "check", &[]).fails_with(&[message, "cloud.yml:"]);
    }
}

#[test]
fn a_runtime_config_pins_and_lists_its_releases_and_lends_its_variables() {
    let project = shop();
    shop::job(&project, "demo", "agent", "", "conf.txt", "");
    for (releases, message) in [("[{name: demo, version: latest}]", "does not pin"), ("[]", "does not list")] {
        project.file(
            "runtime.yml",
            format!("releases: {releases}\naddons: [{{name: a, jobs: [{{name: agent, release: demo}}]}}]"),
        );
        changed(&project, "check --runtime-config runtime.yml", &[]).fails_with(&[message]);
    }
    let signer = "{name: /signer, type: certificate, options: {ca: /ca, extended_key_usage: [code_signing]}}";
    project.file("runtime.yml", format!("variables: [{signer}]"));
    let title = [("/web/jobs/0/properties/title", "((/signer.certificate))")];
    changed(&project, "check --runtime-config runtime.yml --strict", &title).succeeds();
}

#[test]
fn warns_of_text_that_means_something_else_on_the_way_to_a_director() {
    let project = shop();
    shop::job(&project, "demo", "app", "consumes: [{name: store, type: sql}]\nproperties: {title: {}}", "conf.txt", "");
    for (change, message) in [
        (("/stemcells/0/version", "1.80"), "sends version 1.80 as 1.8"),
        (("/releases/0/version", "1.10"), "sends version 1.10 as 1.1"),
        (("/web/jobs/0/properties/title", "'$((MARKER + 1))'"), "[invalid-variable]"),
        (("/update/max_in_flight", "half"), "[invalid-count]"),
        (("/web/jobs/0/consumes?/store", "{address: db.test}"), "[manual-link]"),
    ] {
        changed(&project, "check", &[change]).succeeds().says(&[message, "ops.yml:1"]).never_shows("MARKER");
    }
    changed(&project, "check --strict", &[("/stemcells/0/version", "1.81")]).succeeds();
}

#[test]
fn an_optional_link_that_fails_to_resolve_is_not_blamed_on_the_template() {
    let project = shop();
    let spec = "consumes: [{name: bus, type: bus, optional: true}]\nproperties: {title: {}}";
    shop::job(&project, "demo", "app", spec, "conf.hbs", "{{#if_link \"bus\"}}{{else}}{{fail \"no bus\"}}{{/if_link}}");
    changed(&project, "check", &[]).fails_with(&["no bus"]);
    let foreign = [("/web/jobs/0/consumes?/bus", "{deployment: other}")];
    changed(&project, "check", &foreign).fails_with(&["cannot resolve link 'bus'"]).never_shows("no bus");
}

#[test]
fn a_diff_fails_on_a_key_that_only_the_new_state_lacks_and_on_a_count_that_is_read() {
    let project = shop();
    changed(&project, "diff", &[("/update", "{canaries: 1}")]).fails_with(&["'update' has no 'max_in_flight'"]);
    let count = ("/update/max_in_flight", "all");
    changed(&project, "diff", &[count]).succeeds().says(&["warning[invalid-count]"]);
    changed(&project, "diff", &[count, ("/db/instances", "3")]).fails_with(&["error[invalid-count]"]);
}

#[test]
fn a_diff_says_where_it_rests_on_made_up_placements() {
    let project = shop();
    project.file("new.yml", CLOUD.replace("10.1.1.2 - 10.1.1.9", "10.1.1.2 - 10.1.1.9, 10.1.1.200"));
    let line = "deployment diff shop.yml --release demo --old-cloud-config cloud.yml --new-cloud-config new.yml";
    project.run(line).succeeds().says(&["warning[assumed-placement]", "sets other addresses aside", "--director"]);

    project.file("shop.yml", format!("{}features: {{randomize_az_placement: true}}\n", shop::MANIFEST));
    changed(&project, "diff", &[("/web/instances", "1")]).succeeds().says(&["are in random AZs"]);
    changed(&project, "diff", &[("/web/instances", "4")]).succeeds().never_shows("random");
}
