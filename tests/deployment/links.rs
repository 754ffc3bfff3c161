//! The rules of links that the recorded deployments do not reach.

use crate::shop::{self, MANIFEST, changed, shop};

const STORE: &str = "/web/jobs/0/consumes?/store";

#[test]
fn a_manual_link_is_used_as_given() {
    let project = shop();
    let link = "{instances: [{address: rds.test}], properties: {port: 3306}}";
    changed(&project, "render", &[(STORE, link)]).succeeds().prints(&["port=3306\ndb=rds.test\n"]);
    changed(&project, "render", &[(STORE, "{properties: {}}")]).fails_with(&["needs 'instances'", "ops.yml:1:"]);
    changed(&project, "render", &[(STORE, "{from: conn, instances: []}")]).fails_with(&["cannot have 'from'"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_manual_links_instance_has_properties_of_its_own() {
    let (project, spec) = (shop(), "consumes: [{name: store, type: sql}]\nproperties: {title: {}}");
    let link = "{instances: [{address: a, properties: {weight: heavy}}, {address: b}]}";
    let with = |name: &str, template: &str, command: &str| {
        shop::job(&project, "demo", "app", spec, name, template);
        changed(&project, command, &[(STORE, link)])
    };
    let weights = "link('store').instances.map { |one| one.p('weight', 1) }";
    with("conf.erb", &format!("<%= {weights}.join(',') %>"), "render").succeeds().prints(&["heavy,1"]);
    with("conf.erb", &format!("<%= {weights}[0].then {{ Signal.trap(_1) }} %>"), "render")
        .exits(1)
        .never_shows("heavy");
    let [native, compiled] = ["render", "render --as-director"]
        .map(|command| with("conf.hbs", "{{json (link \"store\")}}", command).succeeds().stdout);
    assert_eq!(native, compiled);
}

#[test]
fn any_map_makes_a_link_match_by_name() {
    let project = shop();
    changed(&project, "render", &[(STORE, "{}")])
        .fails_with(&["nothing offers that type as 'store'", "provides 'conn'"]);
    changed(&project, "render", &[(STORE, "{from: shop.db.conn}")]).succeeds();
    changed(&project, "render", &[(STORE, "{from: con}")]).fails_with(&["did you mean 'conn'"]);
    changed(&project, "render", &[("/web/jobs/0/consumes?", "{store: ~}")])
        .fails_with(&["a map or the word nil, not null"]);
    changed(&project, "render", &[("/web/jobs/0/consumes?/stroe", "nil")]).succeeds().says(&["did you mean 'store'"]);
}

#[test]
fn features_and_the_consumer_choose_the_addresses() {
    let project = shop();
    let dns = ("/features?/use_dns_addresses", "true");
    changed(&project, "render", &[dns]).succeeds().prints(&[".db.default.shop.bosh\n"]);
    changed(&project, "render", &[dns, (STORE, "{from: conn, ip_addresses: true}")])
        .succeeds()
        .prints(&["db=10.1.1.20"]);
    changed(&project, "render", &[("/features?/use_link_dns_names", "true")]).succeeds().prints(&["db=q-m", "s0.q-g"]);
    let second = ("/db/networks", "[{name: default, default: [dns, gateway]}, {name: cloudy}]");
    let on_second = (STORE, "{from: conn, network: cloudy}");
    changed(&project, "render", &[second, on_second]).succeeds().prints(&[".db.cloudy.shop.bosh\n"]);
    changed(&project, "render", &[on_second]).fails_with(&["is not on network 'cloudy'"]);
}

#[test]
fn another_deployment_must_be_given_and_must_share_its_link() {
    let project = shop();
    let consumer = [(STORE, "{from: conn, deployment: data}")];
    changed(&project, "render", &consumer).fails_with(&["deployment 'data'", "--linked"]);
    let other = MANIFEST.replace("name: shop", "name: data");
    project.file("data.yml", &other);
    changed(&project, "render --linked data.yml", &consumer).fails_with(&["without 'shared: true'"]);
    let sharing = |port: &str| {
        other.replace("{port: 5432}", &format!("{{port: {port}}}\n    provides: {{conn: {{shared: true}}}}"))
    };
    project.file("data.yml", sharing("7000"));
    changed(&project, "render --linked data.yml", &consumer).succeeds().prints(&["port=7000\ndb=10.1.1.23\n"]);
    project.file("data.yml", sharing("((port))"));
    changed(&project, "render --linked data.yml -v port=1", &consumer)
        .fails_with(&["other deployment's variable 'port'"]);
}

#[test]
fn a_named_disk_is_a_link() {
    let project = shop();
    let template = "{{#if_link \"data\" as |disk|}}disk={{disk.properties.name}}{{/if_link}}";
    shop::job(&project, "demo", "app", "consumes: [{name: data, type: disk}]", "conf.hbs", template);
    let disks = ("/web/persistent_disks?", "[{name: logs, type: 1GB}, {name: data, type: 1GB}]");
    changed(&project, "render", &[disks]).fails_with(&["2 providers match"]);
    changed(&project, "render", &[disks, ("/web/jobs/0/consumes?/data", "{}")]).succeeds().prints(&["disk=data"]);
}

#[test]
fn a_custom_provider_needs_a_new_name_and_known_properties() {
    let definitions = "[{name: conn, type: x}, {name: more, type: x, properties: [prot]}]";
    let run = changed(&shop(), "render", &[("/db/jobs/0/custom_provider_definitions?", definitions)]);
    run.fails_with(&["already provides a link 'conn'", "exports 'prot'", "did you mean 'port'"]);
}

#[test]
#[ignore = "needs Ruby"]
fn a_link_address_can_be_narrowed() {
    let project = shop();
    let template = "<%= link('store').address(azs: ['z2'], status: 'healthy').sub(/\\d+/, 'N') %>";
    shop::job(&project, "demo", "app", "consumes: [{name: store, type: sql}]", "conf.erb", template);
    changed(&project, "render", &[]).succeeds().prints(&["q-aNs3.db.default.shop.bosh"]);
}
