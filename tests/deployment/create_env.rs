//! Manifests for `bosh create-env`, which has no director and rules of its own.

use crate::shop::{job, ops};
use crate::support::{Project, Run, bosh_cli};

const MANIFEST: &str = "\
name: env
releases: [{name: demo, url: 'file://demo.tgz'}]
resource_pools: [{name: vms, network: default, stemcell: {url: 'file://stemcell.tgz'}}]
disk_pools: [{name: disks, disk_size: 1024}]
networks: [{name: default, type: manual, subnets: [{range: 10.0.0.0/24, gateway: 10.0.0.1}]}]
instance_groups:
- name: vm
  instances: 1
  resource_pool: vms
  persistent_disk_pool: disks
  networks: [{name: default, static_ips: [10.0.0.6]}]
  jobs: [{name: app, release: demo}]
  properties: {title: Shop}
cloud_provider:
  template: {name: cpi, release: demo}
  mbus: 'https://mbus:secret@127.0.0.1:1'
  properties: {given: {z: 2.0, a: [{'yes': 1000000.0, b: '::1'}], c: '80,443'}}
";

/// It shows what it was given on standard error, and fails, so that create-env goes no further.
const CPI: &str = r#"#!/bin/sh
cat >&2 <<'END'
<%= [name, index, spec.az, spec.address, spec.ip, spec.networks.default.ip, spec["id"], if_link("db") { 1 }].to_json %>
<%= [raw_properties.to_json, properties.given.c, respond_to?(:link), defined?(Shellwords), JSON.dump("é")].join(" ") %>
END
exit 1
"#;

const CPI_OUTPUT: &str = r#"["cpi",0,"unknown",null,null,"",null,false]
{"a":{"float":1000,"symbol":":s"},"given":{"a":[{"b":"::1","yes":1000000}],"c":"80,443","z":2}} 80,443 false  "é""#;

const APP_SPEC: &str = "consumes: [{name: db, type: db}]\nproperties: {title: {required: true}}\n";

fn environment(template: &str, text: &str) -> Project {
    let project = Project::new();
    project.file("env.yml", MANIFEST).file("demo/config/final.yml", "name: demo\n");
    let guard = if template.ends_with(".hbs") { "packages: [boshpack]\n" } else { "" };
    job(&project, "demo", "app", &format!("{APP_SPEC}{guard}"), template, text);
    let properties = "\n  given: {}\n  a.symbol:\n    default: :s\n  a.float: {default: 1e3}";
    project.file("demo/jobs/cpi/spec", format!("name: cpi\ntemplates: {{cpi: bin/cpi}}\nproperties: {properties}\n"));
    project.file("demo/jobs/cpi/monit", "").file("demo/jobs/cpi/templates/cpi", CPI);
    project
}

fn changed(project: &Project, command: &str, changes: &[(&str, &str)]) -> Run {
    ops(project, "ops.yml", changes);
    let flag = if command.starts_with("diff") { "--new-ops-file" } else { "-o" };
    project.run(&format!("deployment {command} env.yml --release demo {flag} ops.yml"))
}

#[test]
#[ignore = "needs Ruby"]
fn the_vm_and_the_cpi_render_with_no_links_and_no_director() {
    let project = environment("conf.hbs", "{{p \"title\"}} {{spec.address}} {{spec.az}} {{spec.job.name}}\n");
    let expected =
        ["vm/0/app/config/conf <==\nShop 10.0.0.6 unknown app\n", "cloud_provider/0/cpi/bin/cpi", CPI_OUTPUT];
    for command in ["render", "render --as-director"] {
        changed(&project, command, &[]).succeeds().prints(&expected).never_shows("links.json");
    }
    changed(&project, "check", &[]).succeeds().says(&["warning[create-env]", "no value for spec.ip"]);
}

#[test]
#[ignore = "needs Ruby and the bosh CLI"]
fn the_bosh_cli_gives_the_cpi_the_same_bytes() {
    let project = environment("conf.erb", "");
    project.run("release build --dir demo --force --tarball demo.tgz").succeeds();
    project.file("stemcell/stemcell.MF", "{name: s, version: '1', operating_system: o, sha1: x, cloud_properties: {}}");
    project.file("stemcell/image", "");
    Run::of(project.command("tar").args(["-czf", "stemcell.tgz", "-C", "stemcell", "stemcell.MF", "image"])).succeeds();
    let run = Run::of(project.command(bosh_cli()).env("LANG", "C.UTF-8").args(["create-env", "env.yml", "--tty"]));
    run.fails_with(&CPI_OUTPUT.lines().collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Ruby"]
fn a_template_that_needs_a_director_fails_check_and_is_named_by_lint() {
    for (text, failure, finding) in [
        ("<%= link('db').address %>", "undefined variable or method 'link'", "link(\"db\") fails"),
        ("<% if_link('db') do %><% end.else do %><% end %>", "undefined method 'else'", "'else' fails"),
        ("<%= Base64.encode64('a') %>", "uninitialized constant Base64", "does not load the library 'base64'"),
        ("<%= 'a'.shellescape %>", "undefined method 'shellescape'", "does not load the library 'shellwords'"),
        ("<%= spec.release.name %>", "undefined method 'name' for nil", "no value for spec.release"),
    ] {
        let project = environment("conf.erb", &format!("\n{text}"));
        changed(&project, "check", &[]).fails_with(&[failure, "conf.erb:2"]);
        project.run("release lint --dir demo --create-env").says(&["warning[create-env]", finding, "conf.erb:2"]);
        project.run("release lint --dir demo").never_shows("create-env");
    }
    let project = environment("conf.erb", "<% require 'shellwords' %><%= 'a b'.shellescape %>");
    changed(&project, "render --job app", &[]).succeeds().prints(&["a\\ b"]);
    project.run("release lint --dir demo --create-env").never_shows("conf.erb");
}

#[test]
#[ignore = "needs Ruby"]
fn a_template_sees_nothing_that_an_earlier_one_left() {
    let project = environment("conf.erb", "<%= [defined?(left), $left, defined?(Shellwords)].inspect %>");
    project.file("demo/jobs/app/monit", "<% require 'shellwords'; $left = 1; def left = 1 -%>");
    changed(&project, "render --job app", &[]).succeeds().prints(&["[nil, nil, nil]"]);
}

#[test]
fn check_refuses_what_create_env_refuses() {
    let project = environment("conf.hbs", "");
    for (change, message) in [
        (("/instance_groups/0/instances", "2"), "'instances' is not 1"),
        (("/instance_groups/-", "{name: other}"), "exactly one instance group"),
        (("/instance_groups/0/resource_pool", "vm"), "has no resource pool 'vm'"),
        (("/instance_groups/0/persistent_disk_pool", "disk"), "has no disk pool 'disk'"),
        (("/instance_groups/0/networks/0/static_ips", "[10.0.1.6]"), "10.0.1.6 is outside 10.0.0.0/24"),
        (("/instance_groups/0/networks/0/static_ips", "[]"), "no static IP on its default network"),
        (("/networks/0/subnets/0/gateway", "10.0.0.255"), "the first or last address"),
        (("/networks/0", "{name: default}"), "a network has no 'type'"),
        (("/releases/0/url", "'https://example.com/demo.tgz'"), "has no 'sha1'"),
        (("/resource_pools/0/stemcell", "{}"), "stemcell has no 'url'"),
        (("/disk_pools/0/disk_size", "0"), "no 'disk_size' above 0"),
        (("/cloud_provider", "{mbus: m}"), "has no 'template'"),
    ] {
        changed(&project, "check --job app", &[change]).fails_with(&[message]).never_shows("director");
    }
    changed(&project, "check --job app --strict", &[]).succeeds();
}

#[test]
#[ignore = "needs Ruby"]
fn any_change_replaces_the_vm() {
    let project = environment("conf.hbs", "{{p \"title\"}}\n");
    changed(&project, "diff --exit-code", &[]).succeeds().prints(&["1 instance unchanged"]);
    for (change, reason) in [
        (("/instance_groups/0/properties/title", "Sale"), "file config/conf changes"),
        (("/tags?", "{owner: me}"), "the manifest changes in tags"),
        (("/cloud_provider/properties/given/z", "3"), "cpi: file bin/cpi changes"),
    ] {
        let run = changed(&project, "diff --exit-code", &[change]).exits(1).never_shows("errand");
        run.prints(&["1 instance to recreate, 0 instances unchanged", "vm/0: recreate", reason]);
    }
}
