//! boshpack and the real bosh CLI, taking turns in one repository.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::bucket::{Bucket, KEYS};
use crate::fixture::{Entries, Release, entries, noise, release};
use crate::support::{Project, Run, bosh_cli, seeded};

pub fn bosh(project: &Project, line: &str) -> Run {
    Run::of(project.command(bosh_cli()).args(line.split(' ')))
}

/// The manifest without its digests, and the files of each job and package.
pub fn essence(project: &Project, tarball: &str) -> (Vec<String>, BTreeMap<String, Entries>) {
    let mut members = entries(&fs::read(project.path(tarball)).unwrap());
    let manifest = String::from_utf8(members.remove("release.MF").unwrap().content).unwrap();
    let lines = manifest.lines().filter(|line| !line.contains("sha1: ")).map(str::to_owned).collect();
    members.retain(|name, _| name.ends_with(".tgz"));
    (lines, members.into_iter().map(|(name, member)| (name, entries(&member.content))).collect())
}

/// Leaves only what git holds.
fn clone_afresh(project: &Project) {
    project.commit().git("clean -fdxq");
    project.remove(project.home()).file("../home/.keep", "");
}

fn take_turns(project: &Project) {
    project.file("../one", noise(1, 50_000)).file("../two", noise(2, 50_000)).commit();
    project.run("blob add ../one app/one").succeeds();
    bosh(project, "upload-blobs").succeeds();
    bosh(project, "add-blob ../two app/two").succeeds();
    project.run("blob upload").succeeds();
    let records = project.read("config/blobs.yml");
    bosh(project, "add-blob ../one spare").succeeds();
    bosh(project, "remove-blob spare").succeeds();
    assert_eq!(project.read("config/blobs.yml"), records, "bosh writes the file as we do");

    clone_afresh(project);
    bosh(project, "create-release --final --tarball ../1.tgz").succeeds();
    clone_afresh(project);
    project.file("jobs/web/monit", "# two\n").commit().build("--final --tarball ../2.tgz");

    clone_afresh(project);
    project.file("src/app/main.c", "three").commit().build("--tarball ../ours.tgz");
    bosh(project, "finalize-release ../ours.tgz").succeeds();
    project.file("src/app/main.c", "four").commit();
    bosh(project, "create-release --tarball ../theirs.tgz").succeeds();
    project.run("release verify ../theirs.tgz").succeeds().never_shows("warning");
    assert_eq!(project.run("release finalize ../theirs.tgz --json").succeeds().json()["version"], "4");
    let numbers = project.git("diff --numstat");
    assert!(numbers.lines().all(|line| line.split('\t').nth(1) == Some("0")), "indexes only gain lines:\n{numbers}");

    for version in 1..=4 {
        clone_afresh(project);
        project.build(&format!("releases/demo/demo-{version}.yml --tarball ../ours.tgz"));
        bosh(project, &format!("create-release releases/demo/demo-{version}.yml --tarball ../theirs.tgz")).succeeds();
        assert_eq!(essence(project, "../ours.tgz").1, essence(project, "../theirs.tgz").1);
        bosh(project, "inspect-local-release ../ours.tgz").succeeds();
    }
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_and_boshpack_take_turns_with_a_local_blobstore() {
    take_turns(&release());
}

#[test]
#[ignore = "needs the bosh CLI and rclone"]
fn bosh_cli_and_boshpack_take_turns_with_s3() {
    let (bucket, project) = (Bucket::start(true), release());
    bucket.serve(&project, KEYS);
    take_turns(&project);
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_and_boshpack_vendor_from_and_for_each_other() {
    let (source, project) = (release(), release());
    let from = source.root().display().to_string();
    source.package("libc", "").package("go", "dependencies: [libc]\nfiles: [app/main.c]").build("--final");
    bosh(&project, &format!("vendor-package go {from} --prefix a")).succeeds();
    source.file("src/app/main.c", "newer");
    bosh(&project, &format!("create-release --dir {from}")).succeeds();
    project.run(&format!("package vendor go {from} --prefix b")).succeeds().says(&["1+dev.1"]);
    assert_eq!(
        project.read("packages/a-libc/spec.lock").replace("a-libc", "b-libc"),
        project.read("packages/b-libc/spec.lock")
    );

    clone_afresh(&project);
    project.build("--tarball ../ours.tgz");
    bosh(&project, "create-release --tarball ../theirs.tgz").succeeds();
    let ours = essence(&project, "../ours.tgz");
    assert_eq!(ours, essence(&project, "../theirs.tgz"));
    assert_eq!(ours.1["packages/b-go.tgz"]["app/main.c"].content, b"newer");
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_builds_what_init_made_and_refuses_our_additions() {
    let project = Project::new();
    project.run("release init").succeeds();
    project.run("package new tool").succeeds();
    project.build("");
    bosh(&project, "create-release").succeeds();
    project.package(
        "tool",
        &format!(
            "dependencies: [boshpack]\ndownloads: [{{path: a, url: 'http://127.0.0.1:9/a', sha256: {}}}]",
            "a".repeat(64)
        ),
    );
    project.build("");
    bosh(&project, "create-release").fails_with(&["boshpack"]);
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_packs_the_same_files_for_generated_patterns() {
    let project = release();
    for folder in ["", "a/", "a/b/", "a/b/a/", "ab/", ".h/", "b/é/"] {
        for name in ["x", "ax.go", ".x", "[x]"] {
            project.file_with_mode(&format!("src/{folder}{name}"), name, if name == "x" { 0o755 } else { 0o644 });
        }
    }
    project.symlink("src/a/dangling", "nowhere").symlink("src/a/b/link", "x").symlink("src/b/linked", "../ab");
    let folder = r"(a|b|ab|\*|\*\*|\*\*|\?|\.|a\*|\{a,b\}|\{a/b,ab\}|\{\*\*,a\}|\{a/\*\*,b\}|\[a-b\]|\[\^a\])/";
    let name =
        r"(x|\*|\*\*|\*x|\*\.go|\*\*x|\?x|\\\[x\\\]|\[x\]|\{x,l\*\}|x\{,y\}|d\*|\*\{,x\}|\{\*,\*/\*\}|\{\*o,\*\*/x\})";
    let pattern = prop::string::string_regex(&format!("({folder}){{0,3}}{name}")).unwrap();
    let mut runner = TestRunner::new(seeded(1));
    let mut next = || pattern.new_tree(&mut runner).unwrap().current();
    for index in 0..150 {
        // Any pattern may exclude, even one that matches nothing. Every pattern to include must match.
        project.package(&format!("p{index}"), &format!("files: ['**/*']\nexcluded_files: ['{}']", next()));
        project.package(&format!("q{index}"), &format!("files: ['{}']", next()));
    }
    let (ours, theirs) = (project.run("release build"), bosh(&project, "create-release"));
    for index in 0..150 {
        let refused = ours.stderr.contains(&format!("package 'q{index}' matches no file"));
        assert_eq!(
            refused,
            theirs.stderr.contains(&format!("packages/q{index}'")),
            "{}",
            project.read(&format!("packages/q{index}/spec"))
        );
        refused.then(|| project.remove(format!("packages/q{index}")));
    }
    project.build("--version 5 --tarball ../ours.tgz");
    bosh(&project, "create-release --version 5 --tarball ../theirs.tgz").succeeds();
    let (ours, theirs) = (essence(&project, "../ours.tgz"), essence(&project, "../theirs.tgz"));
    for (member, files) in &theirs.1 {
        let spec = || fs::read_to_string(project.path(member.replace(".tgz", "/spec")));
        assert_eq!(&ours.1[member], files, "{:?}", spec());
    }
    assert_eq!(ours.0, theirs.0);
}
