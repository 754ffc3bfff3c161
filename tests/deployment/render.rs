//! `deployment render`: planning instances, and where their files go.

use std::collections::BTreeMap;
use std::fs;

use crate::shop::{self, MANIFEST, changed, shop};
use crate::support::{Project, recorded_cases};

fn tree(project: &Project, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let root = project.path(folder);
    let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let named =
        |path: &std::path::Path| (path.strip_prefix(&root).unwrap().display().to_string(), fs::read(path).unwrap());
    files.map(|entry| named(entry.path())).collect()
}

#[test]
#[ignore = "needs Ruby"]
fn recorded_cases_hold() {
    for case in recorded_cases("deployment") {
        let (project, mut line) = (Project::new(), "deployment render manifest --release release --out out".to_owned());
        for (name, text) in case["files"].as_object().unwrap() {
            project.file(&format!("release/{name}"), text.as_str().unwrap());
        }
        project.file("manifest", case["manifest"].as_str().unwrap());
        for key in ["cloud_config", "runtime_config"].into_iter().filter(|key| case[key].is_string()) {
            project.file(key, case[key].as_str().unwrap());
            line += &format!(" --{} {key}", key.replace('_', "-"));
        }
        let run = project.run(&line);
        if let Some(words) = case["error"].as_array() {
            run.fails_with(&words.iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>());
            continue;
        }
        run.succeeds();
        let mut files = tree(&project, "out");
        files.retain(|path, _| !path.ends_with("/monit") && !path.ends_with("/.bosh/links.json"));
        let texts = files.into_iter().map(|(path, content)| (path, String::from_utf8(content).unwrap()));
        assert_eq!(serde_json::Value::from_iter(texts), case["expect"], "{}", case["name"]);
    }
}

#[test]
fn writes_only_to_the_output_folder() {
    let project = shop();
    shop::ops(&project, "ops.yml", &[("/db/jobs/0/properties/port", "80")]);
    let before = tree(&project, "..");
    project.run("deployment render shop.yml -o ops.yml --release demo --out out --instance db/1").succeeds();
    let mut written = tree(&project, "..");
    written.retain(|path, content| before.get(path) != Some(content));
    let paths = [".bosh/links.json", "config/conf", "monit"].map(|path| format!("work/out/db/1/db/{path}"));
    assert_eq!(written.into_keys().collect::<Vec<_>>(), paths);
    assert_eq!(
        (project.read("out/db/1/db/config/conf"), project.mode("out/db/1/db/config/conf")),
        ("port=80\n".into(), 0o640)
    );
    assert!(
        project
            .read("out/db/1/db/.bosh/links.json")
            .starts_with("[\n  {\n    \"name\": \"conn\",\n    \"type\": \"sql\",")
    );
}

#[test]
fn a_failed_run_changes_no_file_and_a_good_one_keeps_strangers() {
    let project = shop();
    project.file("out/db/0/db/notes", "mine").file("out/.boshpack-tmp-render-dead/db/secret", "left by a killed run");
    changed(&project, "render --out out", &[]).succeeds();
    let before = tree(&project, "out");
    assert!(before.contains_key("db/0/db/notes") && !before.keys().any(|path| path.starts_with('.')));
    let changes = [("/db/jobs/0/properties/port", "80"), ("/web/jobs/0/properties", "{}")];
    changed(&project, "render --out out", &changes).fails_with(&["can't find property 'title'"]);
    assert_eq!(tree(&project, "out"), before);
}

#[test]
fn prints_what_the_filters_pick() {
    let project = shop();
    let run = changed(&project, "render --group web --job app", &[("/db/jobs/0/properties/mode?", "wrong")]);
    run.succeeds()
        .prints(&["==> web/2/app/config/conf <==\ntitle=Shop\nport=5432\ndb=10.1.1.20\ndb=10.1.2.2\n"])
        .never_shows("db/0");
    let files = changed(&project, "render --instance db/0 --json", &[]).succeeds().json();
    assert_eq!(files["files"][1]["content"], "port=5432\n");
    let said = ["did you mean 'web'", "no instance db/2", "job 'apps'"];
    changed(&project, "render --group wbe --instance db/2 --job apps", &[]).fails_with(&said);
}

#[test]
fn a_tarball_or_a_file_url_gives_what_the_folder_gives() {
    let project = shop();
    project.run("release build --dir demo --force --version 7 --tarball demo.tgz").succeeds();
    let from_folder = project.run("deployment render shop.yml --release demo").succeeds().stdout;
    assert_eq!(project.run("deployment render shop.yml --release demo.tgz").succeeds().stdout, from_folder);
    project.file("url.yml", MANIFEST.replace("version: latest", "version: '6', url: 'file://demo.tgz'"));
    let run = project.run("deployment render url.yml").succeeds().says(&["wants release 'demo' 6, but demo.tgz is 7"]);
    assert_eq!(run.stdout, from_folder);
}

#[test]
fn a_compiled_release_renders_and_is_compared_by_its_source_fingerprints() {
    let project = shop();
    project.run("release build --dir demo --force --version 7 --tarball demo.tgz").succeeds();
    let mut source =
        tar::Archive::new(flate2::read::MultiGzDecoder::new(fs::File::open(project.path("demo.tgz")).unwrap()));
    source.unpack(project.path("unpacked")).unwrap();
    let mut manifest: serde_yaml::Value = serde_yaml::from_str(&project.read("unpacked/release.MF")).unwrap();
    let mut packages = manifest.as_mapping_mut().unwrap().remove("packages").unwrap();
    packages.as_sequence_mut().unwrap().iter_mut().for_each(|package| package["stemcell"] = "ubuntu-jammy/1.1".into());
    manifest["compiled_packages"] = packages;
    project.file("unpacked/release.MF", serde_yaml::to_string(&manifest).unwrap());
    fs::rename(project.path("unpacked/packages"), project.path("unpacked/compiled_packages")).unwrap();
    let mut compiled = tar::Builder::new(fs::File::create(project.path("compiled.tgz")).unwrap());
    compiled.append_dir_all(".", project.path("unpacked")).and_then(|()| compiled.finish()).unwrap();

    project.run("deployment render shop.yml --release compiled.tgz").succeeds().prints(&["port=5432"]);
    let run = project.run("deployment diff shop.yml --old-release demo --new-release compiled.tgz").succeeds();
    assert_eq!((&*run.stdout, &*run.stderr), ("5 instances unchanged\n", ""));
}

#[test]
fn a_release_that_was_not_given_is_an_error_unless_skipped() {
    let project = shop();
    let changes = [("/releases/-", "{name: far, version: 1}"), ("/db/jobs/0/release", "far")];
    changed(&project, "render", &changes).fails_with(&["release 'far' was not given", "may be in a release"]);
    changed(&project, "render --skip-missing-releases", &changes).succeeds().says(&["so the job is left out"]);
    changed(&project, "render --release far=demo", &changes).succeeds().prints(&["db/0/db/config/conf"]);
}

#[test]
fn static_dynamic_and_vip_networks_give_their_addresses() {
    let project = shop();
    shop::job(&project, "demo", "app", "", "conf.hbs", "{{spec.az}} {{spec.address}} {{json spec.networks}}");
    let networks = "[{name: public, static_ips: [192.0.2.1 - 192.0.2.3]}, {name: cloudy, default: [addressable]}, \
        {name: default, default: [dns, gateway], static_ips: [10.1.2.11, 10.1.1.10 - 10.1.1.11]}]";
    changed(&project, "render --out out", &[("/web/networks", networks)]).succeeds();
    let text = project.read("out/web/0/app/config/conf");
    let [az, address, networks] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    let networks: serde_json::Value = serde_json::from_str(networks).unwrap();
    assert_eq!((az, address.split_once('.').unwrap().1), ("z2", "web.cloudy.shop.bosh"));
    assert_eq!((&networks["public"]["ip"], &networks["default"]["ip"]), (&"192.0.2.1".into(), &"10.1.2.11".into()));
    assert_eq!(networks["default"]["gateway"], "10.1.2.1");
    assert_eq!(networks["default"]["dns_record_name"], "0.web.default.shop.bosh");
}

#[test]
fn a_subnet_with_a_prefix_deals_out_whole_blocks() {
    let project = shop();
    shop::job(&project, "demo", "app", "", "conf.hbs", "at {{spec.ip}}/{{spec.networks.default.prefix}}");
    let with = |first: &str, second: &str, changes: &[(&str, &str)]| {
        let cloud = shop::CLOUD.replace("az: z1,", &format!("az: z1, prefix: {first},"));
        let cloud = cloud.replace("az: z2,", &format!("az: z2, prefix: {second},"));
        project.file("cloud.yml", cloud.replace("  - {range: 10.1.3.0/30, gateway: 10.1.3.1, az: z3}\n", ""));
        changed(&project, "render", changes)
    };
    // The first two blocks of each subnet hold its gateway and its static range, and `db` has the third.
    with("28", "28", &[]).succeeds().prints(&["at 10.1.1.48/28", "at 10.1.2.48/28", "at 10.1.1.64/28"]);
    with("26", "26", &[]).fails_with(&["runs out of addresses"]);
    with("23", "23", &[]).fails_with(&["'prefix' must be from 24 to 32", "cloud.yml:"]);
    with("28", "29", &[]).fails_with(&["same 'prefix'"]);
    with("28", "28", &[("/db/networks/0/static_ips?", "[10.1.1.16, 10.1.2.16]")]).succeeds();
    with("28", "28", &[("/db/networks/0/static_ips?", "[10.1.1.16, 10.1.2.17]")]).fails_with(&["10.1.2.17"]);
}

#[test]
fn a_runtime_config_can_filter_by_team() {
    let project = shop();
    shop::job(&project, "demo", "agent", "", "conf.txt", "watching");
    project.file("runtime.yml", "addons: [{name: a, jobs: [{name: agent, release: demo}], include: {teams: [ops]}}]");
    changed(&project, "render --runtime-config runtime.yml", &[]).succeeds().never_shows("watching");
    changed(&project, "render --runtime-config runtime.yml --team ops", &[]).succeeds().prints(&["watching"]);
}

#[test]
fn variables_come_from_the_store_or_from_stand_ins() {
    let project = shop();
    let changes = [("/variables?", "[{name: pw, type: password}]"), ("/web/jobs/0/properties/title", "((pw))")];
    changed(&project, "render", &changes).fails_with(&["'pw' has no value", "--vars-store"]);
    changed(&project, "render --stand-ins --vars-store creds.yml", &changes).succeeds();
    assert!(!project.path("creds.yml").exists());
    let run = changed(&project, "render --vars-store creds.yml", &changes).succeeds();
    run.prints(&[&project.read("creds.yml").replace("pw: ", "title=")]);
}

#[test]
fn files_saved_on_windows_render_the_same() {
    let project = shop();
    let expected = changed(&project, "render", &[]).succeeds().stdout;
    for name in ["shop.yml", "cloud.yml"] {
        project.file(name, format!("\u{feff}{}", project.read(name).replace('\n', "\r\n\r\n")));
    }
    assert_eq!(changed(&project, "render", &[]).succeeds().stdout, expected);
}

fn a_large_group_is_the_same_at_any_thread_count(instances: usize, template: &str, text: &str) {
    let project = shop();
    let spec = "provides: [{name: peers, type: ring}]\nconsumes: [{name: peers, type: ring}]\n";
    shop::job(&project, "demo", "app", spec, template, text);
    project.file("shop.yml", MANIFEST.replace("instances: 3", &format!("instances: {instances}")));
    let render =
        |threads| project.run(&format!("deployment render shop.yml --release demo --parallel {threads}")).succeeds();
    let (alone, together) = (render(1).stdout, render(7).stdout);
    assert_eq!(alone.matches("peer 10.").count(), instances * instances);
    assert!(alone == together);
}

#[test]
fn a_thousand_handlebars_peers_list_each_other() {
    let text =
        "{{#if_link \"peers\" as |all|}}{{#each all.instances as |one|}}peer {{one.address}}\n{{/each}}{{/if_link}}";
    a_large_group_is_the_same_at_any_thread_count(1000, "conf.hbs", text);
}

#[test]
#[ignore = "needs Ruby"]
fn a_thousand_erb_peers_list_each_other() {
    let text = "<% link('peers').instances.each do |one| %>peer <%= one.address %>\n<% end %>";
    a_large_group_is_the_same_at_any_thread_count(1000, "conf.erb", text);
}

#[test]
#[ignore = "needs Ruby"]
fn as_director_gives_the_same_bytes() {
    let project = shop();
    let native = changed(&project, "render", &[]).succeeds().stdout;
    assert_eq!(changed(&project, "render --as-director", &[]).succeeds().stdout, native);
}
