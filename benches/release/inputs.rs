//! The release folders that the benchmark builds. What compresses is real code, since made-up text would not
//! compress as code does.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::{Random, once, write};

pub fn skeleton(release: &Path) {
    let settings = "name: bench\nblobstore:\n  provider: local\n  options:\n    blobstore_path: ../store\n";
    write(release.join("config/final.yml"), settings);
    write(release.join("config/blobs.yml"), "--- {}\n");
    write(release.join(".gitignore"), "blobs\n.dev_builds\ndev_releases\n");
    write(release.join("src/.keep"), "");
    jobs(release, 1);
}

pub fn jobs(release: &Path, count: usize) {
    for name in (0..count).map(|index| format!("job-{index}")) {
        let properties: String = (0..20).map(|index| format!("  setting_{index}: {{default: {index}}}\n")).collect();
        let spec = format!("name: {name}\ntemplates:\n  config.erb: config/config.yml\nproperties:\n{properties}");
        let template: String = (0..20).map(|index| format!("s{index}: <%= p('setting_{index}') %>\n")).collect();
        let folder = release.join("jobs").join(name);
        write(folder.join("spec"), spec);
        write(folder.join("monit"), "");
        write(folder.join("templates/config.erb"), template);
    }
}

fn package(release: &Path, name: &str, pattern: &str) {
    write(release.join("packages").join(name).join("spec"), format!("name: {name}\nfiles:\n- {pattern}\n"));
    write(release.join("packages").join(name).join("packaging"), "set -e\ncp -r . \"$BOSH_INSTALL_TARGET\"\n");
}

/// One package of `count` files, cut from the Rust and C sources of the libraries that cargo has downloaded.
pub fn sources(release: &Path, count: usize, total_bytes: usize) {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let files = WalkDir::new(cargo_home.expect("cargo's home").join("registry/src")).sort_by_file_name().into_iter();
    let mut code = Vec::new();
    for file in files.flatten().filter(|file| file.metadata().is_ok_and(|file| file.is_file() && file.len() < 200_000))
    {
        if code.len() < total_bytes && file.path().extension().is_some_and(|kind| kind == "rs" || kind == "c") {
            code.extend(fs::read(file.path()).expect("readable source"));
        }
    }
    let (mut random, mut start) = (Random(1), 0);
    for index in 0..count {
        let size = random.below(2 * total_bytes / count);
        start = if start + size > code.len() { 0 } else { start };
        write(release.join(format!("src/tree/{}/{}/{index}.rs", index / 200, index / 10)), &code[start..start + size]);
        start += size;
    }
    package(release, "sources", "tree/**/*");
}

/// Kubernetes, if it is on PATH, or else the largest files of the Rust toolchain.
pub fn large_programs() -> Vec<PathBuf> {
    let names = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubectl"];
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| env::split_paths(&path).map(|folder| folder.join(name)).find(|program| program.is_file());
    names.into_iter().map(find).collect::<Option<_>>().unwrap_or_else(|| {
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().expect("rustc").stdout;
        let files = WalkDir::new(String::from_utf8_lossy(&sysroot).trim()).max_depth(2).into_iter().flatten();
        let mut files: Vec<_> = files.filter(|file| file.file_type().is_file()).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.metadata().map_or(0, |file| file.len())));
        files.into_iter().take(names.len()).map(walkdir::DirEntry::into_path).collect()
    })
}

/// One package of all the `programs`, kept as blobs.
pub fn executables(release: &Path, programs: &[PathBuf]) {
    let records = programs.iter().enumerate().map(|(index, program)| {
        blob(release, &format!("bin/{index}"), std::iter::once(fs::read(program).expect("a readable program")))
    });
    write(release.join("config/blobs.yml"), records.collect::<String>());
    package(release, "programs", "bin/*");
}

/// One package of `count` blobs that do not compress.
pub fn blobs(release: &Path, count: usize, bytes_each: usize) {
    const PIECE: usize = 1_000_000;
    let mut random = Random(2);
    let records = (0..count)
        .map(|index| blob(release, &format!("data/{index}.tgz"), (0..bytes_each / PIECE).map(|_| random.bytes(PIECE))));
    write(release.join("config/blobs.yml"), records.collect::<String>());
    package(release, "data", "data/*");
}

/// The jobs, packages and sources of a real release. What its blobstore holds is left out, so that neither tool goes
/// there: each blob and each vendored package is empty.
pub fn real(release: &Path, checkout: &Path) {
    for folder in ["jobs", "packages", "src"].map(|name| checkout.join(name)).iter().filter(|folder| folder.exists()) {
        once(Command::new("cp").arg("-R").arg(folder).arg(release));
    }
    for folder in fs::read_dir(release.join("packages")).into_iter().flatten().flatten() {
        if fs::remove_file(folder.path().join("spec.lock")).is_ok() {
            package(release, &folder.file_name().to_string_lossy(), ".keep");
        }
    }
    let invocation =
        boshpack::internals::Invocation { dir: checkout, offline: true, report: &boshpack::internals::Silent };
    let records = boshpack::internals::blob::list(invocation).expect("the release's list of blobs");
    let records = records.iter().map(|record| blob(release, &record.name, std::iter::empty()));
    write(release.join("config/blobs.yml"), records.collect::<String>());
}

/// Writes a blob, and gives its record.
fn blob(release: &Path, name: &str, pieces: impl Iterator<Item = Vec<u8>>) -> String {
    let path = release.join("blobs").join(name);
    write(&path, "");
    let (mut file, mut digest, mut size) = (File::create(path).expect("a new blob"), Sha256::new(), 0);
    for piece in pieces {
        file.write_all(&piece).expect("room on the disk");
        digest.update(&piece);
        size += piece.len();
    }
    format!("{name}:\n  size: {size}\n  sha: sha256:{}\n", hex::encode(digest.finalize()))
}
