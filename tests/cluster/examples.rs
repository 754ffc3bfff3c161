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
    Run::of(command.args("--release bpm -v registry=mirror.test -v now=1 --stand-ins --strict --out out".split(' ')))
        .succeeds();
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
    let small = render(&["found", "noble", "metrics-server", "shared-kubelet-identity", "single-node"]);
    assert!(!small.path("out/worker").exists());
    assert!(small.read("out/master/0/containerd/config/config.toml").contains("SystemdCgroup = true"));
    assert!(small.read("out/master/0/kubelet/config/kubeletconfig.yml").contains("cgroupDriver: systemd"));
}

#[test]
#[ignore = "needs shellcheck"]
fn the_rendered_scripts_pass_shellcheck() {
    let project = render(&[]);
    let files = walkdir::WalkDir::new(project.path("out/master/0")).into_iter().map(|entry| entry.unwrap().into_path());
    let scripts: Vec<_> = files.filter(|path| path.is_file() && path.iter().any(|part| part == "bin")).collect();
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

#[test]
#[ignore = "needs curl"]
fn a_script_moves_the_release_one_minor_version_at_a_time() {
    let project = Project::new();
    let mut copy = Command::new("cp");
    Run::of(copy.args(["-r", "jobs", "packages", "config", "scripts"]).arg(project.root()).current_dir(REPOSITORY))
        .succeeds();
    for version in ["1.35.8", "1.36.4"] {
        for program in "kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl".split(' ') {
            project.file(&format!("site/release/v{version}/bin/linux/amd64/{program}.sha256"), "ab".repeat(32));
        }
    }
    let site = format!("file://{}", project.path("site").display());
    let switch =
        |version: &str| Run::of(project.command(project.path("scripts/use-kubernetes")).args([version, &site]));
    let pins = || project.read("packages/kubernetes/spec");
    let before = pins();
    switch("1.36.4").fails_with(&["cannot skip a minor version"]);
    switch("1.35.99").fails_with(&["is 1.35.99 a published version?"]);
    assert_eq!(pins(), before);

    for (version, pause) in [("1.35.8", "pause:3.10.1"), ("1.36.4", "pause:3.10.2")] {
        switch(version).succeeds();
        assert_eq!(
            [pins().matches(&format!("/v{version}/")).count(), pins().matches(&"ab".repeat(32)).count()],
            [6, 6]
        );
        assert!(project.run("job render containerd --file config/config.toml").succeeds().stdout.contains(pause));
    }
    switch("1.37.0").fails_with(&["the jobs know Kubernetes 1.34 to 1.36"]);
}
