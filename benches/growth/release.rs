//! The `release`, `package` and `blob` commands.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::support::write;
use crate::{Case, case, failing, lines, prepare};

pub const CASES: &[Case] = &[
    case("release build", "files", 2000, files),
    case("release build", "packages", 200, packages),
    case("release build", "jobs", 200, jobs),
    case("release build", "patterns, each for one file", 2000, patterns),
    case("release build", "patterns, each for one blob", 1000, blob_patterns),
    case("release build", "packages, each with one blob", 200, blob_packages),
    case("release build", "dependencies", 200, dependencies),
    case("release build", "linked folders", 500, linked_folders),
    case("release build", "downloads", 1000, downloads),
    case("release build", "versions in an index", 2000, versions),
    failing("release build", "patterns that match nothing", 1000, unmatched_patterns),
    failing("release build", "malformed patterns", 2000, malformed_patterns),
    failing("release build", "unknown dependencies", 200, unknown_dependencies),
    case("release build --list", "files", 2000, files),
    case("release build --final", "packages", 100, packages),
    case("release build --final", "versions in an index", 2000, versions),
    case("release build releases/r/r-1.yml", "packages", 100, final_release),
    case("release finalize r.tgz", "packages and jobs", 100, tarball_of_parts),
    case("release inspect r.tgz", "packages and jobs", 200, tarball_of_parts),
    case("release verify r.tgz", "packages and jobs", 200, tarball_of_parts),
    case("release verify r.tgz", "files", 2000, tarball_of_files),
    case("release diff r.tgz .", "packages and jobs", 200, tarball_of_parts),
    case("release diff r.tgz .", "changed files", 2000, changed_files),
    case("release eject --out ../plain", "files", 2000, files),
    case("release eject --out ../plain", "jobs", 200, jobs),
    case("release eject --out ../plain", "patterns, each for one file", 2000, patterns),
    case("package vendor top . --dir other", "dependencies", 100, to_vendor),
    case("package new fresh", "packages", 200, packages),
    case("blob add config/final.yml new", "blobs", 2000, blob_records),
    case("blob remove b0", "blobs", 2000, blob_records),
    case("blob list", "blobs", 2000, blob_records),
    case("blob upload", "blobs", 200, blobs),
    case("blob sync", "blobs", 200, blobs_to_download),
    failing("blob sync", "blobs never uploaded", 1000, blob_records),
];

fn settings(folder: &Path) {
    write(folder.join("config/final.yml"), "name: r\nblobstore: {provider: local, options: {blobstore_path: store}}\n");
}

fn package(folder: &Path, name: &str, spec: &str) {
    write(folder.join(format!("packages/{name}/spec")), format!("name: {name}\n{spec}"));
    write(folder.join(format!("packages/{name}/packaging")), format!("echo {name}\n"));
}

/// A release whose one package lists `count` things under `key`.
fn listing(folder: &Path, key: &str, count: usize, item: impl Fn(usize) -> String) {
    settings(folder);
    package(folder, "top", &format!("{key}:\n{}", lines(count, |n| format!("- {}", item(n)))));
}

fn sources(folder: &Path, count: usize, content: &str) {
    (0..count).for_each(|n| write(folder.join(format!("src/app/f{n}.c")), content));
}

fn files(folder: &Path, count: usize) {
    listing(folder, "files", 1, |_| "app/**/*".into());
    sources(folder, count, "old");
}

fn patterns(folder: &Path, count: usize) {
    listing(folder, "files", count, |n| format!("app/f{n}.{}", if n % 2 == 0 { "c" } else { "*" }));
    sources(folder, count, "old");
}

fn packages(folder: &Path, count: usize) {
    settings(folder);
    (0..count).for_each(|n| package(folder, &format!("p{n}"), ""));
}

/// Each needs a package of its own.
fn jobs(folder: &Path, count: usize) {
    packages(folder, count);
    for n in 0..count {
        write(folder.join(format!("jobs/j{n}/spec")), format!("name: j{n}\npackages: [p{n}]\n"));
        write(folder.join(format!("jobs/j{n}/monit")), "");
    }
}

/// A chain, and one package that needs all of it.
fn dependencies(folder: &Path, count: usize) {
    listing(folder, "dependencies", count, |n| format!("p{n}"));
    package(folder, "p0", "");
    (1..count).for_each(|n| package(folder, &format!("p{n}"), &format!("dependencies: [p{}]", n - 1)));
}

fn unknown_dependencies(folder: &Path, count: usize) {
    jobs(folder, count);
    fs::remove_dir_all(folder.join("packages")).expect("a folder of ours");
    (0..count).for_each(|n| package(folder, &format!("q{n}"), &format!("dependencies: [p{n}]")));
}

fn linked_folders(folder: &Path, count: usize) {
    listing(folder, "files", 1, |_| "'**/*'".into());
    for n in 0..count {
        write(folder.join(format!("src/d{n}/file")), "");
        symlink("file", folder.join(format!("src/d{n}/link"))).expect("a new link");
        symlink(format!("d{n}"), folder.join(format!("src/l{n}"))).expect("a new link");
    }
}

fn downloads(folder: &Path, count: usize) {
    let download = |n| format!("{{path: d{n}, url: 'https://example.com/{n}', sha256: '{n:064}'}}");
    listing(folder, "dependencies: [boshpack]\ndownloads", count, download);
}

fn versions(folder: &Path, count: usize) {
    packages(folder, 1);
    let releases = lines(count, |n| format!("  v{n}:\n    version: '{n}'"));
    write(folder.join("releases/r/index.yml"), format!("builds:\n{releases}"));
    let builds = lines(count, |n| format!("  f{n}:\n    version: f{n}\n    blobstore_id: b{n}\n    sha1: s{n}"));
    write(folder.join(".final_builds/packages/p0/index.yml"), format!("builds:\n{builds}"));
}

fn unmatched_patterns(folder: &Path, count: usize) {
    blobs(folder, count);
    listing(folder, "files", count, |n| format!("gone{n}"));
}

fn malformed_patterns(folder: &Path, count: usize) {
    listing(folder, "files", count, |n| format!("'app/[{n}'"));
}

fn final_release(folder: &Path, count: usize) {
    packages(folder, count);
    prepare(folder, "release build --final --tarball r.tgz");
}

fn tarball_of_parts(folder: &Path, count: usize) {
    jobs(folder, count);
    prepare(folder, "release build --tarball r.tgz");
}

fn tarball_of_files(folder: &Path, count: usize) {
    files(folder, count);
    prepare(folder, "release build --tarball r.tgz");
}

fn changed_files(folder: &Path, count: usize) {
    tarball_of_files(folder, count);
    sources(folder, count, "new");
}

fn to_vendor(folder: &Path, count: usize) {
    dependencies(folder, count);
    prepare(folder, "release build");
    settings(&folder.join("other"));
}

fn blob_records(folder: &Path, count: usize) {
    settings(folder);
    let digest = hex::encode(Sha256::digest("x"));
    write(folder.join("config/blobs.yml"), lines(count, |n| format!("b{n}:\n  size: 1\n  sha: sha256:{digest}")));
}

fn blobs(folder: &Path, count: usize) {
    blob_records(folder, count);
    (0..count).for_each(|n| write(folder.join(format!("blobs/b{n}")), "x"));
}

fn blob_patterns(folder: &Path, count: usize) {
    blobs(folder, count);
    listing(folder, "files", count, |n| format!("b{n}"));
}

fn blob_packages(folder: &Path, count: usize) {
    blobs(folder, count);
    (0..count).for_each(|n| package(folder, &format!("p{n}"), &format!("files: [b{n}]")));
}

fn blobs_to_download(folder: &Path, count: usize) {
    blobs(folder, count);
    prepare(folder, "blob upload");
    fs::remove_dir_all(folder.join("blobs")).expect("a folder of ours");
}
