//! Runs the examples in the README, in docs/ and in every `--help`.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/walkthrough.rs"]
mod walkthrough;

use std::fs;
use std::path::{Path, PathBuf};

use support::{BOSHPACK, Project, REPOSITORY, Run};

/// Commands that need a director, or that build or test this repository itself.
const NOT_RUN: [&str; 4] = ["bosh ", "cargo ", "scripts/", "BOSH_"];

/// The pages whose examples build on one another.
const WALKTHROUGHS: [&str; 2] = ["docs/tutorial.md", "docs/adopting.md"];

const SHOP: &str = "name: shop
releases: [{name: work, version: latest}]
stemcells: [{alias: default, os: ubuntu-jammy, version: latest}]
update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1000, update_watch_time: 1000}
instance_groups:
- {name: web, instances: 1, azs: [z1], vm_type: small, stemcell: default, networks: [{name: default}], jobs: [{name: app, release: work}]}
variables: [{name: admin_password, type: password}]
";

const CLOUD: &str = "azs: [{name: z1}]
vm_types: [{name: small}]
networks: [{name: default, type: dynamic, subnets: [{az: z1}]}]
compilation: {workers: 1, az: z1, vm_type: small, network: default}
";

/// Makes all that the examples take for granted, in and around a small release.
const SET_UP: &str = r#"
mkdir ~/Downloads ../bosh-package-golang-release && echo redis > ~/Downloads/redis-8.0.tar.gz
(cd ../bosh-package-golang-release && boshpack release init && boshpack package new golang-1.25-linux && boshpack release build)
boshpack release init --git && boshpack job new app
printf 'blobstore: {provider: local, options: {blobstore_path: ../store}}\n' >> config/final.yml
boshpack blob add ~/Downloads/redis-8.0.tar.gz redis/redis-7.4.tar.gz
for name in release release-1 tested; do boshpack release build --tarball $name.tgz; done
git add . && git commit -m Start
"#;

/// Commands that need a container engine, which `tests/local` runs.
const IN_CONTAINERS: [&str; 3] = ["boshpack local ", "boshpack job run ", "boshpack release compile "];

fn shell(project: &Project, script: &str) -> Run {
    let path = format!("{}:{}", Path::new(BOSHPACK).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let script = script
        .lines()
        .filter(|line| !NOT_RUN.iter().any(|start| line.starts_with(start)))
        .filter(|line| !IN_CONTAINERS.iter().any(|start| line.trim_start().starts_with(start)))
        .collect::<Vec<_>>()
        .join("\n");
    println!("{script}");
    Run::of(project.command("bash").env("PATH", path).args(["-ec", &script.replace(" /tmp/", " ../")])).succeeds()
}

/// A copy of this repository's release if the example is about that, and otherwise a small one.
fn project_for(example: &str) -> Project {
    let project = Project::new();
    fs::write(project.home().join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n").unwrap();
    if example.contains("kube") {
        let parts =
            ["jobs", "packages", "config", "spec", "examples", "docs"].map(|part| format!("{REPOSITORY}/{part}"));
        Run::of(project.command("cp").arg("-R").args(parts).arg(".")).succeeds();
    } else {
        project.file("shop.yml", SHOP).file("cloud.yml", CLOUD).file("creds.yml", "admin_password: sesame");
        project.file("scale.yml", "[{type: replace, path: /instance_groups/name=web/instances, value: 3}]");
        shell(&project, SET_UP);
    }
    project
}

fn pages() -> Vec<(PathBuf, String)> {
    let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(|name| Path::new(REPOSITORY).join(name));
    let docs = fs::read_dir(format!("{REPOSITORY}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = top.into_iter().chain(docs.filter(|path| path.is_file()));
    paths
        .filter(|path| path.extension().unwrap() == "md")
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The pages whose examples stand alone.
fn reference_pages() -> Vec<(PathBuf, String)> {
    pages().into_iter().filter(|(path, _)| !WALKTHROUGHS.iter().any(|page| path.ends_with(page))).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(name, _)| *name == language).map(|(_, text)| text).collect()
}

#[test]
#[ignore = "needs Ruby and git"]
fn every_shell_example_runs() {
    let scripts: Vec<_> = pages()
        .iter()
        .map(|(_, page)| blocks(page, "sh").concat())
        .filter(|script| script.contains("boshpack "))
        .collect();
    assert!(scripts.len() >= 9);
    for script in scripts {
        shell(&project_for(&script), &script);
    }
}

#[test]
#[ignore = "needs Ruby and git"]
fn every_walkthrough_can_be_followed_but_for_its_containers() {
    let needs_containers = |line: &str| IN_CONTAINERS.iter().chain(&["curl "]).any(|start| line.starts_with(start));
    for page in WALKTHROUGHS.into_iter().chain(["README.md"]) {
        let project = Project::new();
        assert!(walkthrough::follow(page, &project, || project.command("bash"), needs_containers) >= 5);
    }
}

#[test]
#[ignore = "needs git"]
fn every_command_has_an_example_that_runs() {
    let help = |command: &str| Project::new().run(&format!("{command} --help")).succeeds().stdout;
    let (mut pending, mut examples) = (vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help = help(&command);
        let listed = help.split_once("Commands:\n").map(|(_, rest)| rest.split("\n\n").next().unwrap());
        let names = listed.into_iter().flat_map(str::lines).filter_map(|line| line.split_whitespace().next());
        pending.extend(names.filter(|name| *name != "help").map(|name| format!("{command} {name}")));
        if listed.is_none() {
            let (_, example) = help.split_once("Example").unwrap_or_else(|| panic!("{command} has no example"));
            let example = example.split_once('\n').unwrap().1;
            assert!(example.contains(command.trim()), "{example}");
            shell(&project_for(example), example);
            examples += 1;
        }
    }
    assert!(examples >= 25);
}

/// A YAML example whose first line is a comment with a path is written there, in a release with the job `web`.
#[test]
fn every_yaml_example_parses_and_those_with_a_path_work_there() {
    let mut placed = 0;
    for (path, page) in reference_pages() {
        let project = Project::new();
        shell(&project, "boshpack release init && boshpack job new web");
        project.file("jobs/web/templates/hooks.yml.hbs", "");
        for example in blocks(&page, "yaml") {
            project.file("example.yml", example).run("deployment interpolate example.yml").succeeds();
            let named =
                example.strip_prefix("# ").and_then(|rest| rest.lines().next()).filter(|name| !name.contains(' '));
            named.into_iter().for_each(|name| _ = project.file(name, example));
            placed += usize::from(named.is_some());
        }
        println!("{}", path.display());
        project.run("job bundle web").succeeds();
        project.run("release lint").succeeds();
        if page.contains("# spec/") {
            project.run("job test").succeeds();
        }
    }
    assert!(placed >= 5);
}

#[test]
fn every_handlebars_example_renders() {
    let examples: String = reference_pages().iter().map(|(_, page)| blocks(page, "handlebars").concat()).collect();
    let spec = "{name: j, templates: {t.hbs: t}, consumes: [{name: etcd, type: etcd}], properties: {api-token: {}, http_proxy: {}, args: {}}}";
    let project = Project::new();
    project
        .file("jobs/j/spec", spec)
        .file("jobs/j/templates/t.hbs", examples)
        .file("jobs/_kubeconfig.hbs", "{{user}} {{token}}\n");
    project.file("props.yml", "{api-token: t, http_proxy: p, args: {v: 1}}");
    project.file("links.yml", "etcd: {instances: [{address: a}], properties: {port: 1}}");
    let expected = ["token: \"t\"\nexport http_proxy='p'\n- https://a:1\n", "kubelet t\n", "exec server '--v=1'\n"];
    project.run("job render j --props props.yml --links links.yml").succeeds().prints(&expected);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, page) in pages() {
        let targets =
            page.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|target| !target.contains("://"));
        for target in targets {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let linked = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(linked.exists(), "{} links to {target}", path.display());
            let anchor_of = |heading: &str| {
                heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', '.', ','], "")
            };
            let has_anchor = || {
                fs::read_to_string(&linked)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{} links to {target}", path.display());
        }
    }
}

#[test]
fn the_manual_names_every_helper_rule_and_type() {
    let lists: [(&[&str], Vec<&str>); 3] = [
        (&["templates"], boshpack::internals::helper_names().collect()),
        (
            &["lint", "instance-checks", "deployments", "deployment-inputs", "director"],
            boshpack::internals::Rule::ALL.iter().map(|rule| rule.name()).collect(),
        ),
        (&["specs"], boshpack::internals::SHORT_NAMES.map(|(name, _)| name).into()),
    ];
    for (pages, names) in lists {
        let read = |page: &&str| fs::read_to_string(format!("{REPOSITORY}/docs/{page}.md")).unwrap();
        let text: String = pages.iter().map(read).collect();
        let missing: Vec<_> = names
            .iter()
            .filter(|name| !text.contains(&format!("`{name}`")) && !text.contains(&format!("`{name} ")))
            .collect();
        assert!(missing.is_empty(), "{pages:?} lack {missing:?}");
    }
}

#[test]
fn imports_point_only_down_the_architectures_table() {
    let page = fs::read_to_string(format!("{REPOSITORY}/ARCHITECTURE.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Module")).take_while(|line| !line.is_empty());
    let modules: Vec<_> = table.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
    let sources = Path::new(REPOSITORY).join("src");
    for file in walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap().into_path()) {
        let owner = file.strip_prefix(&sources).unwrap().iter().next().and_then(|top| Path::new(top).file_stem());
        let owner = owner.unwrap_or_default().to_str().unwrap();
        if file.extension().is_none_or(|kind| kind != "rs") || ["lib", "main", "hooks"].contains(&owner) {
            continue;
        }
        let place = modules.iter().position(|module| *module == owner).expect("a row for each module");
        let code = fs::read_to_string(&file).unwrap();
        let upward = modules[..place].iter().find(|above| code.contains(&format!("crate::{above}")));
        assert_eq!(upward, None, "{}", file.display());
    }
}
