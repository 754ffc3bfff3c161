//! Times the `deployment` commands, beside the bosh CLI where it has the same command.
//!
//! `BOSH_CLI` names the bosh CLI. `CF_DEPLOYMENT` names a checkout of cloudfoundry/cf-deployment, which is measured
//! as well as the generated manifests. The sections are `interpolate`, `store`, `render`, `diff` and `director`.
//!
//! The last checks cf-deployment. `CF_RELEASES` names a folder with a folder or tarball of each release. `CF_CLOUD_CONFIG`
//! names a cloud config, and `CF_OPS_FILES` any ops files, such as one that drops the jobs of a release that is not there,
//! with `:` between them. If `BOSH_ENVIRONMENT` names a director that has these releases, that cloud config and the
//! stemcell, `bosh deploy --dry-run` is timed too, with the caller's other `BOSH_` variables.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use support::{BOSHPACK, Table, Timing, bosh_cli, command, in_turns, median, scratch, time_of, wanted, write};

const TEN_OPS_FILES: [&str; 10] = [
    "use-compiled-releases",
    "scale-to-one-az",
    "use-postgres",
    "enable-service-discovery",
    "use-haproxy",
    "stop-skipping-tls-validation",
    "set-bbs-active-key",
    "rename-network-and-deployment",
    "use-latest-stemcell",
    "add-persistent-isolation-segment-diego-cell",
];

const SPEC: &str = "\
provides: [{name: peers, type: ring, properties: [port]}]
consumes: [{name: peers, type: ring}]
properties: {port: {default: 7000}, token: {}, level: {default: info}}
";

/// Each template's destination, and its text in ERB and in Handlebars.
const TEMPLATES: [(&str, &str, &str); 5] = [
    ("bin/ctl", "#!/bin/sh\nexec node --port <%= p('port') %>\n", "#!/bin/sh\nexec node --port {{p \"port\"}}\n"),
    ("config/token", "<%= p('token') %>\n", "{{p \"token\"}}\n"),
    ("config/log.yml", "level: <%= p('level') %>\n", "level: {{p \"level\"}}\n"),
    ("config/self", "<%= spec.id %> <%= spec.address %>\n", "{{spec.id}} {{spec.address}}\n"),
    (
        "config/peers",
        "<% link('peers').instances.each do |peer| -%>\n<%= peer.index %> <%= peer.address %>\n<% end -%>\n",
        "{{#if_link \"peers\" as |peers|}}\n{{#each peers.instances as |peer|}}\n{{peer.index}} {{peer.address}}\n\
         {{/each}}\n{{/if_link}}\n",
    ),
];

fn main() {
    let folder = scratch();
    let (folder, cf) = (folder.path(), env::var_os("CF_DEPLOYMENT").map(PathBuf::from));
    let cf = cf.map(|cf| fs::canonicalize(cf).expect("CF_DEPLOYMENT names a folder"));
    if wanted("interpolate") {
        interpolate(folder, cf.as_deref());
    }
    if wanted("store") {
        store(folder, cf.as_deref());
    }
    write_ring_release(folder);
    if wanted("render") {
        render(folder);
    }
    if wanted("diff") {
        check_and_diff(folder);
    }
    if let Some(cf) = cf.filter(|_| wanted("director")) {
        beside_director(folder, &cf);
    }
}

fn boshpack(folder: &Path, arguments: &[String]) -> Command {
    let mut command = command(BOSHPACK, folder, folder);
    command.arg("deployment").args(arguments);
    command
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// A row that compares `interpolate` in both tools. Each run starts with no vars store.
fn beside_bosh(label: &str, folder: &Path, runs: usize, arguments: &[String]) -> [String; 4] {
    let afresh = |command: Command| {
        let _ = fs::remove_file(folder.join("creds.yml"));
        command
    };
    let bosh = || {
        let mut bosh = command(bosh_cli()?, folder, folder);
        bosh.args(arguments);
        time_of(afresh(bosh))
    };
    let [ours, theirs] = in_turns(runs, [&|| time_of(afresh(boshpack(folder, arguments))), &bosh]);
    compared(label, theirs, ours)
}

fn compared(label: &str, theirs: Option<Timing>, ours: Option<Timing>) -> [String; 4] {
    let ours = ours.expect("our own time");
    let cell = |text: &dyn Fn(&Timing) -> String| theirs.as_ref().map_or("-".to_owned(), text);
    [label.to_owned(), cell(&Timing::time), ours.time(), cell(&|theirs| ours.against(theirs))]
}

fn interpolate(folder: &Path, cf: Option<&Path>) {
    let table = Table::start("deployment interpolate", ["Input", "bosh", "boshpack", "Speed-up"]);
    if let Some(cf) = cf {
        let mut arguments = vec!["interpolate".to_owned(), cf.join("cf-deployment.yml").display().to_string()];
        arguments.extend(TEN_OPS_FILES.map(|name| format!("--ops-file={}/operations/{name}.yml", cf.display())));
        table.row(beside_bosh("cf-deployment, ten ops files", folder, 101, &arguments));
    }
    for groups in [5, 500, 5000] {
        let each = |line: &dyn Fn(usize) -> String| (0..groups).map(line).collect::<String>();
        let group = |n| format!("- name: g{n}\n  jobs:\n  - name: a\n    properties: {{key: ((key{n})), port: 80}}\n");
        write(folder.join("groups.yml"), format!("instance_groups:\n{}", each(&group)));
        let operation = |n| format!("- {{type: replace, path: '/instance_groups/name=g{n}/instances?', value: 2}}\n");
        write(folder.join("ops.yml"), each(&operation));
        write(folder.join("vars.yml"), each(&|n| format!("key{n}: value{n}\n")));
        let label = format!("{groups} groups, each with an operation and a variable");
        let runs = if groups > 500 { 1 } else { 11 };
        table.row(beside_bosh(&label, folder, runs, &words("interpolate groups.yml -o ops.yml -l vars.yml")));
    }
}

fn store(folder: &Path, cf: Option<&Path>) {
    let table = Table::start("Generating a vars store", ["Input", "bosh", "boshpack", "Speed-up"]);
    let leaf = |n| format!("- {{name: tls{n}, type: certificate, options: {{ca: ca, common_name: n{n}}}}}\n");
    let leaves: String = (1..10).map(leaf).collect();
    write(
        folder.join("pki.yml"),
        format!("variables:\n- {{name: ca, type: certificate, options: {{is_ca: true}}}}\n{leaves}"),
    );
    table.row(beside_bosh("Ten certificates", folder, 5, &words("interpolate pki.yml --vars-store creds.yml")));
    if let Some(cf) = cf {
        let mut arguments = words("interpolate --vars-store creds.yml -v system_domain=cf.test");
        arguments.push(cf.join("cf-deployment.yml").display().to_string());
        table.row(beside_bosh("cf-deployment", folder, 3, &arguments));
    }
}

/// A release with the same job in both languages, as the jobs `erb` and `hbs`.
fn write_ring_release(folder: &Path) {
    write(folder.join("ring/config/final.yml"), "name: ring\n");
    for language in ["erb", "hbs"] {
        let (job, mut spec) =
            (folder.join("ring/jobs").join(language), format!("name: {language}\n{SPEC}templates:\n"));
        for (number, (destination, erb, handlebars)) in TEMPLATES.into_iter().enumerate() {
            write(job.join(format!("templates/{number}.{language}")), if language == "erb" { erb } else { handlebars });
            spec += &format!("  {number}.{language}: {destination}\n");
        }
        write(job.join("spec"), spec);
        write(job.join("monit"), "");
    }
}

fn write_ring_manifest(path: &Path, job: &str, instances: usize) {
    let manifest = format!(
        "name: ring\nreleases: [{{name: ring, version: latest}}]\n\
         update: {{canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}}\n\
         stemcells: [{{alias: default, os: ubuntu-noble, version: latest}}]\n\
         instance_groups:\n- {{name: node, instances: {instances}, azs: [z1, z2, z3], vm_type: small, \
         stemcell: default, networks: [{{name: default}}], \
         jobs: [{{name: {job}, release: ring, properties: {{token: t}}}}]}}\n"
    );
    write(path, manifest);
}

const LANGUAGES: [(&str, &str); 2] = [("erb", "ERB"), ("hbs", "Handlebars")];

fn render(folder: &Path) {
    let title = "deployment render --out: five templates, one listing every instance";
    let table = Table::start(title, ["Instances", "Templates", "Time", "Peak memory, without Ruby's"]);
    for instances in [5, 200, 500, 1000, 5000] {
        for (job, language) in LANGUAGES {
            write_ring_manifest(&folder.join("ring.yml"), job, instances);
            let timing = median(if instances > 1000 { 1 } else { 5 }, || {
                let _ = fs::remove_dir_all(folder.join("out"));
                boshpack(folder, &words("render ring.yml --release ring --out out"))
            });
            table.row([instances.to_string(), language.to_owned(), timing.time(), timing.memory()]);
        }
    }
}

fn check_and_diff(folder: &Path) {
    let table =
        Table::start("deployment check, and diff of one more instance", ["Instances", "Templates", "check", "diff"]);
    for instances in [5, 500] {
        for (job, language) in LANGUAGES {
            write_ring_manifest(&folder.join("ring.yml"), job, instances);
            write_ring_manifest(&folder.join("more.yml"), job, instances + 1);
            let time = |line: &str| median(3, || boshpack(folder, &words(line))).time();
            let (check, diff) = (time("check ring.yml --release ring"), time("diff ring.yml more.yml --release ring"));
            table.row([instances.to_string(), language.to_owned(), check, diff]);
        }
    }
}

/// The paths in a variable, made absolute.
fn paths_in(variable: &str) -> Vec<PathBuf> {
    let absolute = |path| fs::canonicalize(path).unwrap_or_else(|error| panic!("{variable}: {error}"));
    env::var_os(variable).map(|paths| env::split_paths(&paths).map(absolute).collect()).unwrap_or_default()
}

fn flags(flag: &str, paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| format!("--{flag}={}", path.display())).collect()
}

fn beside_director(folder: &Path, cf: &Path) {
    let Some(listing) = paths_in("CF_RELEASES").pop().and_then(|releases| fs::read_dir(releases).ok()) else { return };
    let is_release = |path: &PathBuf| path.join("jobs").is_dir() || path.extension().is_some_and(|kind| kind == "tgz");
    let releases: Vec<_> = listing.flatten().map(|entry| entry.path()).filter(is_release).collect();
    let mut manifest = vec![cf.join("cf-deployment.yml").display().to_string(), "--var=system_domain=cf.test".into()];
    manifest.extend(flags("ops-file", &paths_in("CF_OPS_FILES")));
    let inputs = [flags("release", &releases), flags("cloud-config", &paths_in("CF_CLOUD_CONFIG"))].concat();
    let check = |more: &str| time_of(boshpack(folder, &[words(more), manifest.clone(), inputs.clone()].concat()));

    // Neither the keys of a vars store nor the CLI's look at each release's URL is a director's work.
    let interpolate = [words("interpolate --vars-store cf-creds.yml"), manifest.clone()].concat();
    let filled = boshpack(folder, &interpolate).output().expect("a manifest").stdout;
    let mut filled: serde_yaml::Value = serde_yaml::from_slice(&filled).expect("a manifest in YAML");
    for release in filled["releases"].as_sequence_mut().into_iter().flatten().filter_map(|one| one.as_mapping_mut()) {
        release.retain(|key, _| key != "url" && key != "sha1");
    }
    write(folder.join("cf.yml"), serde_yaml::to_string(&filled).expect("a manifest in YAML"));
    let dry_run = || {
        let mut bosh = command(env::var_os("BOSH_ENVIRONMENT").and(bosh_cli())?, folder, folder);
        bosh.envs(env::vars().filter(|(name, _)| name.starts_with("BOSH_")));
        bosh.args(["-n", "-d", filled["name"].as_str()?, "deploy", "--dry-run", "cf.yml"]);
        time_of(bosh)
    };

    let (with_secrets, on_one_core) = ("check --vars-store cf-creds.yml", "check --parallel 1");
    let [theirs, ours @ ..] =
        in_turns(7, [&dry_run, &|| check("check"), &|| check(with_secrets), &|| check(on_one_core)]);
    let title = format!("deployment check of cf-deployment, with {} releases", releases.len());
    let table = Table::start(&title, ["Run", "bosh deploy --dry-run", "boshpack", "Speed-up"]);
    for (label, ours) in
        ["With stand-ins", "With a vars store", "With stand-ins and --parallel 1"].into_iter().zip(ours)
    {
        table.row(compared(label, theirs, ours));
    }
}
