//! A small release and deployment that need no Ruby: `web` reads the port and addresses of `db` through a link.

use crate::support::{Project, Run};

pub const MANIFEST: &str = "\
name: shop
releases: [{name: demo, version: latest}]
stemcells: [{alias: default, os: ubuntu-jammy, version: '1.1'}]
update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}
instance_groups:
- name: db
  instances: 2
  azs: [z1, z2]
  vm_type: small
  stemcell: default
  networks: [{name: default}]
  jobs:
  - name: db
    release: demo
    properties: {port: 5432}
- name: web
  instances: 3
  azs: [z1, z2]
  vm_type: small
  stemcell: default
  networks: [{name: default}]
  jobs:
  - name: app
    release: demo
    properties: {title: Shop}
";

pub const CLOUD: &str = "\
azs: [{name: z1}, {name: z2}, {name: z3}]
vm_types:
- {name: small, cloud_properties: {cpu: 1}}
- {name: tiny, cloud_properties: {cpu: 1}}
- {name: large, cloud_properties: {cpu: 8}}
disk_types: [{name: 1GB, disk_size: 1024}]
networks:
- name: default
  subnets:
  - {range: 10.1.1.0/24, gateway: 10.1.1.1, az: z1, reserved: [10.1.1.2 - 10.1.1.9], static: [10.1.1.10 - 10.1.1.19]}
  - {range: 10.1.2.0/24, gateway: 10.1.2.1, az: z2, static: 10.1.2.10 - 10.1.2.19}
  - {range: 10.1.3.0/30, gateway: 10.1.3.1, az: z3}
- {name: cloudy, type: dynamic, subnets: [{azs: [z1, z2]}]}
- {name: public, type: vip}
compilation: {workers: 1, az: z1, network: default, vm_type: small}
";

const DB_SPEC: &str = "\
packages: [boshpack, engine]
provides: [{name: conn, type: sql, properties: [port, password]}]
properties:
  port: {default: 1}
  password: {default: none}
  mode: {default: safe, schema: {enum: [safe, fast]}}
";

const APP_SPEC: &str = "packages: [boshpack]\nconsumes: [{name: store, type: sql}]\nproperties: {title: {}}\n";

const APP_TEMPLATE: &str = "\
title={{p \"title\"}}
{{#if_link \"store\" as |store|}}
port={{store.properties.port}}
{{#each store.instances as |one|}}
db={{one.address}}
{{/each}}
{{/if_link}}
";

pub fn shop() -> Project {
    let project = Project::new();
    project.file("shop.yml", MANIFEST).file("cloud.yml", CLOUD);
    release(&project, "demo");
    project
}

/// Writes the release `demo` into `folder`.
pub fn release(project: &Project, folder: &str) {
    project.file(&format!("{folder}/config/final.yml"), "name: demo\n");
    job(project, folder, "db", DB_SPEC, "conf.hbs", "port={{p \"port\"}}\n");
    job(project, folder, "app", APP_SPEC, "conf.hbs", APP_TEMPLATE);
    package(project, folder, "engine", "[library]", "1");
    package(project, folder, "library", "[]", "1");
}

/// Writes a job whose one template goes to `config/`, under its name less the last extension.
pub fn job(project: &Project, release: &str, name: &str, spec: &str, template: &str, text: &str) {
    let (folder, destination) = (format!("{release}/jobs/{name}"), template.rsplit_once('.').unwrap().0);
    project.file(
        &format!("{folder}/spec"),
        format!("name: {name}\ntemplates: {{{template}: config/{destination}}}\n{spec}"),
    );
    project.file(&format!("{folder}/monit"), "").file(&format!("{folder}/templates/{template}"), text);
}

pub fn package(project: &Project, release: &str, name: &str, dependencies: &str, source: &str) {
    let spec = format!("name: {name}\ndependencies: {dependencies}\nfiles: [{name}.c]\n");
    project.file(&format!("{release}/packages/{name}/spec"), spec).file(&format!("{release}/src/{name}.c"), source);
    project.file(&format!("{release}/packages/{name}/packaging"), "set -e\n");
}

/// Writes an ops file that sets each path to its value. Operation number N is on line N.
pub fn ops(project: &Project, file: &str, changes: &[(&str, &str)]) {
    let operation = |(path, value): &(&str, &str)| {
        let path = path.replace("/db/", "/instance_groups/name=db/").replace("/web/", "/instance_groups/name=web/");
        format!("- {{type: replace, path: '{path}', value: {value}}}\n")
    };
    project.file(file, changes.iter().map(operation).collect::<String>());
}

/// Runs a `deployment` command on the shop with `changes` made to it.
pub fn changed(project: &Project, command: &str, changes: &[(&str, &str)]) -> Run {
    ops(project, "ops.yml", changes);
    let flag = if command.starts_with("diff") { "--new-ops-file" } else { "-o" };
    project.run(&format!("deployment {command} shop.yml --release demo --cloud-config cloud.yml {flag} ops.yml"))
}

/// The lines of a diff that say what happens, without the reasons under them.
pub fn verdicts(run: &Run) -> Vec<&str> {
    run.stdout
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with(' ') && !line.ends_with("unchanged"))
        .filter(|line| !line.starts_with("Shared change"))
        .collect()
}
