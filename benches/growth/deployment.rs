//! The `deployment` commands.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use crate::{Case, case, failing, lines};

const INTERPOLATE: &str = "deployment int m.yml -o ops.yml -l vars.yml --vars-store creds.yml --var-errs";
const CHECK: &str = "deployment check m.yml --release . --cloud-config cloud.yml -o ops.yml -l vars.yml";
const RENDER: &str = "deployment render m.yml --release . --cloud-config cloud.yml -o ops.yml -l vars.yml";
const DIFF: &str = "deployment diff m.yml --release . --cloud-config cloud.yml --old-var v=old --new-var v=new";
const DIFF_SKIPPING: &str = "deployment diff m.yml --skip-missing-releases --old-var v=old --new-var v=new";

pub const CASES: &[Case] = &[
    case(INTERPOLATE, "operations on a list's items", 4000, |folder, size| {
        operations(folder, size, "replace", "/list/name=N/size?")
    }),
    case(INTERPOLATE, "items inserted", 4000, |folder, size| {
        operations(folder, size, "replace", "/list/name=N:before")
    }),
    case(INTERPOLATE, "items removed", 4000, |folder, size| operations(folder, size, "remove", "/list/name=N")),
    case(INTERPOLATE, "keys removed", 4000, |folder, size| operations(folder, size, "remove", "/map/N")),
    failing(INTERPOLATE, "failed operations", 1000, |folder, size| operations(folder, size, "remove", "/list/name=Nx")),
    case(INTERPOLATE, "given variables", 5000, |folder, size| variables(folder, size, "v")),
    failing(INTERPOLATE, "missing variables", 1000, |folder, size| variables(folder, size, "w")),
    case(INTERPOLATE, "generated variables", 2000, declared_variables),
    case(CHECK, "stand-ins", 2000, declared_variables),
    case(CHECK, "instances", 5000, instances),
    case(RENDER, "instances", 5000, instances),
    case(DIFF, "instances", 2000, instances),
    case(CHECK, "groups", 500, groups),
    case(RENDER, "groups", 500, groups),
    case(DIFF, "groups", 500, groups),
    case(DIFF_SKIPPING, "groups", 500, groups),
    case(CHECK, "jobs", 200, jobs),
    case(RENDER, "jobs", 200, jobs),
    case(DIFF, "jobs", 200, jobs),
    case(CHECK, "properties", 2000, properties),
    case(RENDER, "properties", 2000, properties),
    case(DIFF, "properties", 2000, properties),
    case(CHECK, "links", 500, links),
    case(RENDER, "links", 500, links),
    case(DIFF, "links", 500, links),
    case(CHECK, "addons", 200, addons),
    case(DIFF, "addons", 200, addons),
    case(CHECK, "subnets and AZs", 1000, subnets),
    case(DIFF, "subnets and AZs", 1000, subnets),
    case(CHECK, "static IPs", 2000, static_ips),
    case(DIFF, "static IPs", 2000, static_ips),
    case(DIFF, "changed lines", 5000, |folder, size| masked_values(folder, size, "\n")),
    case(DIFF, "masked values in one line", 5000, |folder, size| masked_values(folder, size, "-")),
    failing(CHECK, "ambiguous links", 500, ambiguous_links),
    failing(CHECK, "unknown names", 500, unknown_names),
    failing(CHECK, "failing instances", 2000, failing_instances),
    case(CHECK, "undeclared properties", 1000, undeclared_properties),
    case(CHECK, "paths that nothing writes", 5000, unwritten_paths),
];

const NETWORK: &str = "networks: [{name: net}]";
const SUBNET: &str = "{range: 10.0.0.0/8, gateway: 10.0.0.1, az: z0}";

fn write(folder: &Path, name: &str, text: impl AsRef<str>) {
    let path = folder.join(name);
    let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text.as_ref()));
    written.expect("a writable folder");
}

fn job(folder: &Path, name: &str, rest_of_spec: &str, template: &str) {
    let spec = format!("name: {name}\ntemplates: {{a.hbs: config/a}}\npackages: [boshpack]\n{rest_of_spec}");
    write(folder, &format!("jobs/{name}/spec"), spec);
    write(folder, &format!("jobs/{name}/monit"), "");
    write(folder, &format!("jobs/{name}/templates/a.hbs"), template);
}

fn cloud_config(folder: &Path, azs: usize, vm_types: usize, networks: &str) {
    let azs = lines(azs, |n| format!("- name: z{n}"));
    let vm_types = lines(vm_types, |n| format!("- name: vm{n}"));
    write(folder, "cloud.yml", format!("azs:\n{azs}vm_types:\n{vm_types}networks: [{networks}]"));
}

/// Writes every file that the commands name. `rest` starts with the groups. The job `db` provides its `port` to `app`.
fn deployment(folder: &Path, rest: &str) {
    let start = "name: d\nreleases: [{name: r, version: '1'}]\nstemcells: [{alias: s, os: jammy, version: '1'}]\n\
        update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}\ninstance_groups:\n";
    write(folder, "m.yml", format!("{start}{rest}"));
    write(folder, "ops.yml", "");
    write(folder, "vars.yml", "v: given");
    write(folder, "config/final.yml", "name: r");
    cloud_config(folder, 1, 1, &format!("{{name: net, subnets: [{SUBNET}]}}"));
    job(folder, "db", "provides: [{name: db, type: db, properties: [port]}]\nproperties: {port: {}}", "{{p 'port'}}");
    let template = "{{#if_link 'db' as |db|}}{{db.properties.port}}{{/if_link}}";
    job(folder, "app", "consumes: [{name: db, type: db}]", template);
}

const DB: &str = "{name: db, release: r, properties: {port: ((v))}}";
const APP: &str = "{name: app, release: r}";

fn group(number: usize, instances: usize, jobs: &str) -> String {
    format!(
        "- {{name: g{number}, instances: {instances}, azs: [z0], vm_type: vm0, stemcell: s, {NETWORK}, jobs: [{jobs}]}}\n"
    )
}

/// One operation for each of `size` items or keys, in a scattered order. `N` in `path` is the name.
fn operations(folder: &Path, size: usize, kind: &str, path: &str) {
    let (items, keys) = (lines(size, |n| format!("- name: k{n}")), lines(size, |n| format!("  k{n}: 1")));
    write(folder, "m.yml", format!("list:\n{items}map:\n{keys}"));
    write(folder, "vars.yml", "");
    let value = if kind == "replace" { ", value: 1" } else { "" };
    let path = |n| path.replace('N', &format!("k{}", n * 7919 % size));
    write(folder, "ops.yml", lines(size, |n| format!("- {{type: {kind}, path: '{}'{value}}}", path(n))));
}

fn variables(folder: &Path, size: usize, given: &str) {
    write(folder, "m.yml", lines(size, |n| format!("k{n}: ((v{n}))")));
    write(folder, "vars.yml", lines(size, |n| format!("{given}{n}: {n}")));
    write(folder, "ops.yml", "");
}

fn declared_variables(folder: &Path, size: usize) {
    let variables = lines(size, |n| format!("- {{name: v{n}, type: password}}"));
    deployment(folder, &format!("{}variables:\n{variables}", group(0, 1, DB)));
}

fn instances(folder: &Path, size: usize) {
    deployment(folder, &group(0, size, &format!("{DB}, {APP}")));
}

/// Each has a VM type of its own, and takes a link from the next by name.
fn groups(folder: &Path, size: usize) {
    let groups = lines(size, |n| {
        let db = format!("{{name: db, release: r, properties: {{port: ((v))}}, provides: {{db: {{as: db{n}}}}}}}");
        let app = format!("{{name: app, release: r, consumes: {{db: {{from: db{}}}}}}}", (n + 1) % size);
        group(n, 1, &format!("{db}, {app}")).replace("vm0", &format!("vm{n}"))
    });
    deployment(folder, &groups);
    cloud_config(folder, 1, size, &format!("{{name: net, subnets: [{SUBNET}]}}"));
}

fn numbered_jobs(folder: &Path, size: usize) {
    (0..size).for_each(|n| job(folder, &format!("j{n}"), "properties: {port: {}}", "{{p 'port'}}"));
}

fn jobs(folder: &Path, size: usize) {
    numbered_jobs(folder, size);
    deployment(folder, &group(0, 2, &lines(size, |n| DB.replace("db", &format!("j{n}")) + ",")));
}

fn addons(folder: &Path, size: usize) {
    numbered_jobs(folder, size);
    let addons = lines(size, |n| format!("- {{name: a{n}, jobs: [{}]}}", DB.replace("db", &format!("j{n}"))));
    deployment(folder, &format!("{}{}addons:\n{addons}", group(0, 1, ""), group(1, 1, "")));
}

fn properties(folder: &Path, size: usize) {
    let values = lines(size, |n| format!("  p{n}: ((v))-{n}"));
    deployment(folder, &format!("{}properties:\n{values}", group(0, 1, APP)));
    let declared = lines(size, |n| format!("  p{n}: {{}}"));
    job(folder, "app", &format!("properties:\n{declared}"), &lines(size, |n| format!("p{n}={{{{p 'p{n}'}}}}")));
}

fn undeclared_properties(folder: &Path, size: usize) {
    properties(folder, size);
    job(folder, "app", &format!("properties:\n{}", lines(size, |n| format!("  q{n}: {{}}"))), "");
}

fn links(folder: &Path, size: usize) {
    deployment(folder, &(group(0, 2, DB) + &group(1, 2, APP)));
    let provided = lines(size, |n| format!("- {{name: l{n}, type: t{n}, properties: [port]}}"));
    job(folder, "db", &format!("properties: {{port: {{}}}}\nprovides:\n{provided}"), "");
    let consumed = lines(size, |n| format!("- {{name: l{n}, type: t{n}}}"));
    let template = lines(size, |n| format!("{{{{#if_link 'l{n}' as |l|}}}}{{{{l.properties.port}}}}{{{{/if_link}}}}"));
    job(folder, "app", &format!("consumes:\n{consumed}"), &template);
}

fn address(number: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(0x0A00_0000 + number as u32)
}

/// Half of them are in the first AZ, and the others each in its own. Each has room for one instance.
fn subnets(folder: &Path, size: usize) {
    let azs = lines(size / 2, |n| format!("z{n},"));
    deployment(folder, &(group(0, size / 2, DB).replace("z0", &azs) + &group(1, size / 2, DB)));
    let subnet = |n: usize| {
        format!(
            "{{range: {}/30, gateway: {}, az: z{}}},",
            address(4 * n),
            address(4 * n + 1),
            n.saturating_sub(size / 2)
        )
    };
    cloud_config(folder, size / 2, 1, &format!("{{name: net, subnets: [{}]}}", lines(size, subnet)));
}

/// Each is listed alone, and every instance also gets one from the pool of a VIP network.
fn static_ips(folder: &Path, size: usize) {
    let listed = lines(size, |n| format!("{},", address(2 * n + 2)));
    let networks = format!("networks: [{{name: net, default: [dns, gateway], static_ips: [{listed}]}}, {{name: vip}}]");
    deployment(folder, &group(0, size, DB).replace(NETWORK, &networks));
    let subnet = SUBNET.replace("az:", &format!("static: [{listed}], az:"));
    let vip = "{name: vip, type: vip, subnets: [{az: z0, static: 172.16.0.0/12}]}";
    cloud_config(folder, 1, 1, &format!("{{name: net, subnets: [{subnet}]}}, {vip}"));
}

fn masked_values(folder: &Path, size: usize, separator: &str) {
    let values = lines(size, |n| format!("'host {n} ((v))',"));
    deployment(folder, &group(0, 1, &DB.replace("((v))", &format!("[{values}]"))));
    let template = format!("{{{{#each (p 'port') as |one|}}}}key={{{{one}}}}{separator}{{{{/each}}}}");
    job(folder, "db", "properties: {port: {}}", &template);
}

fn ambiguous_links(folder: &Path, size: usize) {
    deployment(folder, &lines(size, |n| group(n, 1, &format!("{DB}, {APP}"))));
}

fn unknown_names(folder: &Path, size: usize) {
    let group = |n| group(n, 1, &format!("{{name: absent{n}, release: r}}")).replace("vm0", &format!("type{n}"));
    deployment(folder, &lines(size, group));
    cloud_config(folder, 1, size, &format!("{{name: net, subnets: [{SUBNET}]}}"));
}

fn failing_instances(folder: &Path, size: usize) {
    deployment(folder, &lines(size / 2, |n| group(n, 2, DB)));
    job(folder, "db", "properties: {port: {}}", "{{fail 'not here'}}");
}

fn unwritten_paths(folder: &Path, size: usize) {
    deployment(folder, &group(0, 1, DB));
    let command = |n| format!("d{n}=/var/vcap/jobs/db/x{n}; /var/vcap/packages/p{n}/run $d{n}/{{{{p 'port'}}}}");
    job(folder, "db", "properties: {port: {}}", &format!("#!/bin/sh\n{}", lines(size, command)));
}
