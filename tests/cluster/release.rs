//! Builds the release, and compiles its packages as a compilation VM does.
//!
//! The programs on PATH stand in for the pinned downloads. They are packed as upstream packs them and served on
//! loopback, and the specs of a copy of the release get their digests.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::servers::{Guard, on_path};
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

pub struct Release {
    pub folder: PathBuf,
    _cleanup: Guard,
}

fn shell(folder: &Path, script: &str) -> String {
    Run::of(Command::new("bash").args(["-euc", script]).current_dir(folder)).succeeds().stdout
}

impl Release {
    pub fn shared() -> &'static Release {
        static SHARED: LazyLock<Release> = LazyLock::new(Release::build);
        &SHARED
    }

    pub fn tarball(&self) -> PathBuf {
        self.folder.join("release.tgz")
    }

    pub fn packages(&self) -> PathBuf {
        self.folder.join("packages")
    }

    pub fn packages_of(&self, job: &str) -> Vec<String> {
        let manifest = shell(&self.folder, &format!("tar -xOf unpacked/jobs/{job}.tgz --wildcards '*job.MF'"));
        let manifest: serde_yaml::Value = serde_yaml::from_str(&manifest).unwrap();
        serde_yaml::from_value(manifest["packages"].clone()).unwrap_or_default()
    }

    fn build() -> Release {
        let (folder, cleanup) = Guard::folder();
        let release = Release { folder, _cleanup: cleanup };
        let source = Project::new();
        Run::of(
            Command::new("cp")
                .arg("-r")
                .args(["jobs", "packages", "config"])
                .arg(source.root())
                .current_dir(REPOSITORY),
        )
        .succeeds();
        for package in ["kubernetes", "etcd", "containerd", "cni"] {
            let spec = format!("packages/{package}/spec");
            source.file(&spec, with_stand_ins(&source.read(&spec), &source.path("mirror")));
        }
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let (mirror_url, mirror) = (format!("http://{}", server.server_addr()), source.path("mirror"));
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let file = File::open(mirror.join(request.url().rsplit('/').next().unwrap())).unwrap();
                request.respond(tiny_http::Response::from_file(file)).unwrap();
            }
        });
        let mut build = source.command(BOSHPACK);
        Run::of(build.args(["release", "build", "--download-mirror", &mirror_url, "--tarball"]).arg(release.tarball()))
            .succeeds();

        shell(
            &release.folder,
            r#"mkdir unpacked packages && tar -xf release.tgz -C unpacked
            for archive in "$PWD"/unpacked/packages/*.tgz; do
              export BOSH_COMPILE_TARGET=$PWD/compile BOSH_INSTALL_TARGET=$PWD/packages/$(basename "$archive" .tgz)
              mkdir "$BOSH_COMPILE_TARGET" "$BOSH_INSTALL_TARGET"
              (cd compile && tar -xf "$archive" && no_proxy=127.0.0.1 bash -x packaging)
              rm -r compile
            done"#,
        );
        release
    }
}

/// Writes a stand-in into `mirror` for each download of the spec, and gives the spec with their digests.
fn with_stand_ins(spec: &str, mirror: &Path) -> String {
    fs::create_dir_all(mirror).unwrap();
    let mut spec: serde_yaml::Value = serde_yaml::from_str(spec).unwrap();
    for download in spec["downloads"].as_sequence_mut().unwrap() {
        let name = download["url"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        write_stand_in(&name, File::create(mirror.join(&name)).unwrap());
        let algorithm = if download.get("sha512").is_some() { "sha512" } else { "sha256" };
        download[algorithm] = shell(mirror, &format!("{algorithm}sum {name}")).split(' ').next().unwrap().into();
    }
    serde_yaml::to_string(&spec).unwrap()
}

fn write_stand_in(name: &str, mut file: File) {
    let pack = |folder: &str, programs: &str| {
        let mut archive = tar::Builder::new(&file);
        for program in programs.split(' ') {
            archive.append_path_with_name(on_path(program), format!("{folder}/{program}")).unwrap();
        }
        archive.finish().unwrap();
    };
    match name.split(['-', '.']).next().unwrap() {
        "kubernetes" => pack(
            "kubernetes/server/bin",
            "kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl",
        ),
        "etcd" => pack(name.trim_end_matches(".tar.gz"), "etcd etcdctl"),
        "containerd" => pack("bin", "containerd containerd-shim-runc-v2 ctr"),
        "cni" => {
            let mut archive = tar::Builder::new(&file);
            archive.append_dir_all(".", on_path("cni-plugins")).unwrap();
            archive.finish().unwrap();
        }
        // conda-forge's runc finds its libraries from where it is installed.
        "runc" => {
            let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", on_path("runc").display());
            std::io::Write::write_all(&mut file, script.as_bytes()).unwrap();
        }
        _ => panic!("nothing stands in for {name}"),
    }
}
