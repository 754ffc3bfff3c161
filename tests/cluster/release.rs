//! Builds the release, with stand-ins for its pinned downloads.
//!
//! Each stand-in is packed as upstream packs the real one, and the specs of a copy of the release get their digests. It
//! holds scripts that start the programs on PATH, which spares each container a copy of them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::servers::{Guard, on_path};
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

/// Where a container has the folders that the programs are installed in. bpm lets a process see `/usr`.
pub const PARTS: &str = "/usr/lib/parts";

/// In seconds since 1970.
pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub struct Release {
    folder: PathBuf,
    /// The folders that the programs are installed in, with their libraries.
    pub prefixes: BTreeSet<PathBuf>,
    _cleanup: Guard,
}

impl Release {
    pub fn shared() -> &'static Release {
        static SHARED: LazyLock<Release> = LazyLock::new(|| Release::build(Path::new(REPOSITORY)));
        &SHARED
    }

    /// The jobs and the example of version 0.1.0, with today's packages and hooks.
    pub fn first() -> Release {
        let source = Project::new();
        let archive = format!("{REPOSITORY}/tests/cluster/release-0.1.0.tgz");
        Run::of(source.command("tar").args(["--extract", "--file", &archive])).succeeds();
        // Today's hooks found a cluster only when asked.
        let (steps, now) = ("jobs/etcd/templates/hooks.yml.hbs", now());
        source.file(steps, source.read(steps).replace("- etcd-join:", &format!("- etcd-join:\n    found-at: {now}")));
        Release::build(&source.root())
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join("kubernetes.yml")
    }

    pub fn tarball(&self) -> PathBuf {
        self.folder.join("release.tgz")
    }

    /// What its packages download, which a sandbox must serve on port 80.
    pub fn mirror(&self) -> PathBuf {
        self.folder.join("mirror")
    }

    fn build(root: &Path) -> Release {
        let (folder, cleanup) = Guard::folder();
        let mut release = Release { folder, prefixes: BTreeSet::new(), _cleanup: cleanup };
        let source = Project::new();
        let mut copy = Command::new("cp");
        copy.args(["-r", "packages", "config"]).arg(root.join("jobs")).arg(source.root());
        Run::of(copy.current_dir(REPOSITORY)).succeeds();
        fs::copy(root.join("examples/kubernetes.yml"), release.manifest()).unwrap();
        for package in ["kubernetes", "etcd", "containerd", "cni"] {
            let spec = format!("packages/{package}/spec");
            source.file(&spec, release.with_stand_ins(&source.read(&spec)));
        }
        // The containers that compile are on podman's default network, whose gateway is the sandbox.
        let (mut build, mirror) = (source.command(BOSHPACK), "http://10.88.0.1/{host}");
        Run::of(build.args(["release", "build", "--download-mirror", mirror, "--tarball"]).arg(release.tarball()))
            .succeeds();
        release
    }

    /// Writes a stand-in into the mirror for each download of the spec, and gives the spec with their digests.
    fn with_stand_ins(&mut self, spec: &str) -> String {
        let mut spec: serde_yaml::Value = serde_yaml::from_str(spec).unwrap();
        for download in spec["downloads"].as_sequence_mut().unwrap() {
            let (_, mirrored) = download["url"].as_str().unwrap().split_once("://").unwrap();
            let path = self.mirror().join(mirrored);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            self.write_stand_in(&path);
            let sum = Run::of(Command::new("sha256sum").arg(&path)).succeeds().stdout;
            download["sha256"] = sum.split(' ').next().unwrap().into();
        }
        serde_yaml::to_string(&spec).unwrap()
    }

    fn write_stand_in(&mut self, path: &Path) {
        let (name, mut file) = (path.file_name().unwrap().to_str().unwrap(), File::create(path).unwrap());
        let all_on_path = |programs: &str| programs.split(' ').map(on_path).collect();
        let (folder, programs): (_, Vec<_>) = match name.split(['-', '.']).next().unwrap() {
            "etcd" => (name.trim_end_matches(".tar.gz"), all_on_path("etcd etcdctl etcdutl")),
            "containerd" => ("bin", all_on_path("containerd containerd-shim-runc-v2 ctr")),
            "cni" => (".", fs::read_dir(on_path("cni-plugins")).unwrap().map(|entry| entry.unwrap().path()).collect()),
            "kube" | "kubelet" | "kubectl" => return file.write_all(self.launcher(&on_path(name)).as_bytes()).unwrap(),
            "runc" => return file.write_all(self.launcher(&on_path("runc")).as_bytes()).unwrap(),
            _ => panic!("nothing stands in for {name}"),
        };
        let mut archive = tar::Builder::new(file);
        for program in programs {
            let (script, mut header) = (self.launcher(&program), tar::Header::new_gnu());
            header.set_size(script.len() as u64);
            header.set_mode(0o755);
            let member = Path::new(folder).join(program.file_name().unwrap());
            archive.append_data(&mut header, member, script.as_bytes()).unwrap();
        }
        archive.finish().unwrap();
    }

    fn launcher(&mut self, program: &Path) -> String {
        let program = fs::canonicalize(program).unwrap();
        self.prefixes.insert(program.ancestors().nth(2).unwrap().to_owned());
        format!("#!/bin/sh\nexec '{PARTS}{}' \"$@\"\n", program.display())
    }
}
