//! The limits on releases.

use std::io::Write;
use std::net::TcpListener;
use std::thread;

use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::support::{BOSHPACK, Project, Run};

const MIB: usize = 1 << 20;

fn release(files: &str) -> Project {
    let project = Project::new();
    project.file("config/final.yml", "name: demo").file("packages/p/packaging", "").file("src/f", "");
    project.file("packages/p/spec", format!("name: p\nfiles: [{files}]\n"));
    project
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(bytes).and_then(|()| gzip.finish()).unwrap()
}

fn header(name: &str, kind: EntryType, size: usize) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size as u64);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn entry(name: &str, kind: EntryType, content: &[u8]) -> Vec<u8> {
    let mut entry = [&header(name, kind, content.len()), content].concat();
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

/// A file of zeros, gzipped. Gzip members can be joined, so little has to be compressed here.
fn zeros(name: &str, mebibytes: usize) -> Vec<u8> {
    [gzip(&header(name, EntryType::Regular, mebibytes * MIB)), gzip(&vec![0; MIB]).repeat(mebibytes)].concat()
}

/// `r.tgz`, whose manifest lists the jobs or packages `n0`, `n1` and so on with one digest. `member` gives each.
fn tarball(kind: &str, count: usize, digest: &[u8], member: impl Fn(&str) -> Vec<u8>) -> Project {
    let listed = (0..count).map(|n| format!("- {{name: n{n}, version: v, sha1: 'sha256:{}'}}\n", hex::encode(digest)));
    let manifest = format!("name: r\nversion: '1'\n{kind}:\n{}", listed.collect::<String>());
    let mut bytes = gzip(&entry("release.MF", EntryType::Regular, manifest.as_bytes()));
    bytes.extend((0..count).flat_map(|n| member(&format!("{kind}/n{n}.tgz"))));
    let project = release("f");
    project.file("r.tgz", bytes);
    project
}

/// A release whose jobs or packages are each the tarball `inner`.
fn holding(kind: &str, count: usize, inner: &[u8]) -> Project {
    tarball(kind, count, &Sha256::digest(inner), |member| gzip(&entry(member, EntryType::Regular, inner)))
}

/// A release whose jobs or packages are each that many zeros, in place of a tarball.
fn holding_zeros(kind: &str, count: usize, mebibytes: usize) -> Project {
    tarball(kind, count, &[0; 32], |member| zeros(member, mebibytes))
}

#[test]
fn a_tarballs_expansion() {
    let project = holding_zeros("packages", 4, 500);
    project.run_capped("release inspect r.tgz").fails_with(&["expands past the limit of 1"]);
    let project = holding("packages", 1, &zeros("big", 500).repeat(4));
    project.run_capped("release verify r.tgz").fails_with(&["expands past the limit of 1"]);
}

#[test]
fn a_tar_header_and_a_path() {
    for (length, limit) in [(2 * MIB, "over the limit of 1 MiB"), (4097, "over the limit of 4096 bytes")] {
        let long_name = entry("long", EntryType::GNULongName, &vec![b'a'; length]);
        let project = holding("packages", 1, &[long_name, entry("a", EntryType::Regular, b"")].concat());
        project.run_capped("release verify r.tgz").fails_with(&[limit]);
    }
}

#[test]
fn the_entries_of_a_tarball_and_their_names() {
    let many = gzip(&entry("a", EntryType::Regular, b"").repeat(1000)).repeat(600);
    holding("packages", 1, &many).run_capped("release verify r.tgz").fails_with(&["over 500000 entries"]);

    let deep = entry("long", EntryType::GNULongName, "a/".repeat(2047).as_bytes());
    let deep = gzip(&[deep, entry("a", EntryType::Regular, b"")].concat().repeat(100)).repeat(200);
    let project = holding("packages", 1, &[gzip(&entry("link", EntryType::Symlink, b"")), deep].concat());
    project.run_capped("release verify r.tgz").fails_with(&["64 MiB of names"]);
}

#[test]
fn the_entries_of_many_packages_count_towards_the_expansion() {
    let named = |number: usize| {
        let name = entry("long", EntryType::GNULongName, format!("{number:a>4000}").as_bytes());
        [name, entry("a", EntryType::Regular, b"")].concat()
    };
    let files = gzip(&(0..2000).flat_map(named).collect::<Vec<u8>>());
    let (project, other) = (holding("packages", 100, &files), holding("packages", 100, &gzip(&named(0))));
    let run = project.run_capped(&format!("release diff r.tgz {}", other.path("r.tgz").display()));
    run.fails_with(&["expands past the limit of 1"]);

    let empty_files = gzip(&entry("a", EntryType::Regular, b"").repeat(1000)).repeat(100);
    holding("packages", 30, &empty_files)
        .run_capped("release verify r.tgz")
        .fails_with(&["expands past the limit of 1"]);
}

#[test]
fn one_job_in_a_tarball() {
    let packed = holding_zeros("jobs", 1, 65);
    packed.run_capped("job list --from r.tgz").fails_with(&["over the limit of 64 MiB"]);
    let unpacked = holding("jobs", 1, &["a", "b", "c"].map(|name| zeros(name, 60)).concat());
    for line in ["job list --from r.tgz", "release verify r.tgz", "release diff r.tgz r.tgz"] {
        unpacked.run_capped(line).fails_with(&["past the limit of 128 MiB"]);
    }
}

#[test]
fn all_jobs_in_a_tarball() {
    let packed = holding_zeros("jobs", 16, 60);
    packed.run_capped("job list --from r.tgz").fails_with(&["256 MiB for all of a release's jobs"]);
    let unpacked = holding("jobs", 16, &zeros("source/spec", 60));
    for line in ["job list --from r.tgz", "release diff r.tgz r.tgz"] {
        unpacked.run_capped(line).fails_with(&["256 MiB for all of a release's jobs"]);
    }
}

#[test]
fn a_packages_patterns() {
    let braces = "{a,b}".repeat(10);
    for (patterns, limit) in [
        (format!("'{}'", "a".repeat(4097)), "over the limit of 4096 bytes"),
        (format!("'{braces}{{a,b}}'"), "over 1024 alternatives"),
        (format!("'{}'", "{".repeat(33)), "braces over 32 deep"),
        (format!("'{braces}{}', ", "?".repeat(4000)).repeat(20), "over 131072 characters"),
        (format!("'{braces}{}', ", "/?".repeat(50)).repeat(10_000), "'files' has over 2097152 characters"),
    ] {
        release(&patterns).run_capped("release build").fails_with(&[limit]);
    }
}

#[test]
fn the_depth_of_src() {
    let project = release("'**/*'");
    project.file(&format!("src/{}f", "d/".repeat(201)), "");
    project.run_capped("release build").fails_with(&["over 200 levels"]);
}

#[test]
fn what_src_reaches_through_links() {
    let maze = |files: &str| {
        let project = release(files);
        for level in 0..30 {
            let next = format!("../l{}", level + 1);
            project.file(&format!("src/l{level}/f"), "").symlink(&format!("src/l{level}/to-file"), "f");
            project.symlink(&format!("src/l{level}/a"), &next).symlink(&format!("src/l{level}/b"), &next);
        }
        project.run_capped("release build")
    };
    maze("'**/f'").fails_with(&["1000000 files"]);
    maze("'**/to-file'").fails_with(&["50000 links behind links"]);
    // Nothing lies behind a link that is packed.
    maze("'**/*'").succeeds();
}

#[test]
fn the_name_of_a_release_or_package() {
    let (project, name) = (release("f"), "n".repeat(201));
    project.run_capped(&format!("release build --name {name}")).fails_with(&["up to 200"]);
    project.file("packages/p/spec", format!("name: {name}")).run_capped("release build").fails_with(&["up to 200"]);
}

#[test]
fn the_attempts_of_a_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options =
        format!("bucket_name: b, host: 127.0.0.1, port: {}, use_ssl: false", listener.local_addr().unwrap().port());
    let project = release("f");
    project.file("config/final.yml", format!("blobstore: {{provider: s3, options: {{{options}}}}}"));
    project.file("config/blobs.yml", format!("a: {{object_id: o, sha: 'sha256:{}'}}", "0".repeat(64)));
    let dropping = thread::spawn(move || {
        listener.incoming().take(3).for_each(drop);
        listener
    });
    project.run_capped("blob sync").fails_with(&["tried 3 times"]);
    let listener = dropping.join().unwrap();
    assert!(listener.set_nonblocking(true).and_then(|()| listener.accept()).is_err());
}

#[test]
fn the_size_of_the_cache() {
    let project = release("f");
    let archives = || std::fs::read_dir(project.home().join(".cache/boshpack/archives")).unwrap().count();
    project.run_capped("release build").succeeds();
    assert_eq!(archives(), 1);
    let mut build = project.file("src/f", "changed").command(BOSHPACK);
    Run::of(build.args(["release", "build"]).env("BOSHPACK_CACHE_LIMIT_MIB", "0")).succeeds();
    assert_eq!(archives(), 0);
}
