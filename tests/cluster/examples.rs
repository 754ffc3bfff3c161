//! The examples and the rendered scripts, with no cluster.

use std::process::Command;

use crate::servers::on_path;
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

#[test]
fn each_props_file_renders_as_it_is() {
    for job in ["kubelet", "kube-controller-manager", "cloud-provider"] {
        let props = format!("{REPOSITORY}/examples/{job}.yml");
        Project::new().run_args(&["job", "render", job, "--dir", REPOSITORY, "--props", &props, "--strict"]).succeeds();
    }
}

/// Renders the example manifest from the repository into `out`, with all of `ops`.
fn render(ops: &[&str]) -> Project {
    let project = Project::new();
    project
        .file("bpm/config/final.yml", "name: bpm")
        .file("bpm/jobs/bpm/spec", "name: bpm")
        .file("bpm/jobs/bpm/monit", "");
    let mut command = project.command(BOSHPACK);
    command.args(["deployment", "render", &format!("{REPOSITORY}/examples/kubernetes.yml"), "--release", REPOSITORY]);
    command.args(["--cloud-config", &format!("{REPOSITORY}/examples/cloud-config.yml")]);
    command.args(ops.iter().map(|name| format!("--ops-file={REPOSITORY}/examples/ops/{name}.yml")));
    Run::of(command.args("--release bpm -v registry=mirror.test --stand-ins --strict --out out".split(' '))).succeeds();
    project
}

#[test]
fn the_manifest_renders_with_each_ops_file() {
    let large = render(&["three-masters", "events-store", "registry"]);
    assert!(
        large.read("out/master/2/kube-apiserver/config/bpm.yml").contains("--etcd-servers-overrides=/events#https://")
    );
    assert!(large.read("out/worker/1/containerd/config/config.toml").contains("mirror.test/pause:"));
    assert!(large.read("out/master/0/apply/manifests/dns.yml").contains("mirror.test/coredns/"));
    assert!(!render(&["single-node"]).path("out/worker").exists());
}

#[test]
#[ignore = "needs shellcheck"]
fn the_rendered_scripts_pass_shellcheck() {
    let project = render(&[]);
    let files = walkdir::WalkDir::new(project.path("out/master/0")).into_iter().map(|entry| entry.unwrap().into_path());
    let scripts: Vec<_> = files.filter(|path| path.parent().is_some_and(|folder| folder.ends_with("bin"))).collect();
    assert!(scripts.len() > 20);
    Run::of(Command::new(on_path("shellcheck")).args(scripts)).succeeds();
}

#[test]
#[ignore = "needs kubelet"]
fn the_kubelet_job_drops_only_flags_that_the_kubelet_refuses() {
    let spec = std::fs::read(format!("{REPOSITORY}/jobs/kubelet/spec")).unwrap();
    let spec: serde_json::Value = serde_yaml::from_slice(&spec).unwrap();
    let listed = spec["properties"]["dropped-flags"]["computed"].as_array().unwrap();
    let dropped: Vec<_> = listed.iter().filter_map(|flag| flag.as_str()).filter(|flag| !flag.contains("{{")).collect();
    assert!(dropped.len() > 20);
    for flag in dropped {
        let run = Run::of(Command::new(on_path("kubelet")).args(["--version", &format!("--{flag}=1")]));
        run.fails_with(&["unknown flag"]);
    }
}
